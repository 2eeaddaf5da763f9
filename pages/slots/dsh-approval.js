// Adds to dsh's own approval panel what it leaves out: what full access means, and that a decision
// came too late.
import { api, loadApproval } from "./api.js";
import { describeReach } from "./call.js";
import { describeLateness, describeOutcome } from "./decided.js";

const FULL_ACCESS = "danger-full-access";
const LOOK_EVERY_MS = 500;
const MAX_LOOKS = 60;

/** @param {Approval} approval */
async function onceDecided(approval) {
  for (let looks = 0; looks < MAX_LOOKS; looks++) {
    await new Promise((resolve) => setTimeout(resolve, LOOK_EVERY_MS));
    const now = await loadApproval(approval).catch(() => null);
    if (now?.outcome) return now;
  }
  return null;
}

/**
 * @param {HTMLElement} panel
 * @returns {Promise<"rejected" | "allowed-once">} Never settles if the panel goes unanswered.
 */
function choiceIn(panel) {
  const buttons = [...panel.querySelectorAll("button")];
  return new Promise((resolve) => {
    buttons.at(-2)?.addEventListener("click", () => resolve("rejected"));
    buttons.at(-1)?.addEventListener("click", () => resolve("allowed-once"));
    panel.addEventListener("keydown", ({ key }) => key === "Escape" && resolve("rejected"));
  });
}

/**
 * @param {HTMLElement} panel
 * @param {string | undefined} sessionId
 * @param {(text: string) => void} tell
 */
export async function followPanel(panel, sessionId, tell) {
  const choice = choiceIn(panel);
  const reach = describeReach(FULL_ACCESS) ?? "";
  const explain = () =>
    panel.querySelector("[data-approval-scroll]")?.setAttribute("data-reach", reach);
  if (panel.textContent?.includes(FULL_ACCESS)) explain();
  // By then the ledger has it, and no click has been taken yet.
  await Promise.allSettled(panel.getAnimations().map(({ finished }) => finished));
  /** @type {{approvals: Approval[]}} */
  const { approvals } = await api("approvals");
  const here = approvals.filter((it) => it.kind === "approval" && it.sessionId === sessionId);
  // The panel does not say which of several it shows.
  if (here.length !== 1) return;
  if (Object(here[0].args).sandbox_permissions === FULL_ACCESS) explain();
  const meant = await choice;
  const decided = await onceDecided(here[0]);
  if (decided && decided.outcome !== meant)
    tell(`${describeLateness()} ${describeOutcome(decided)}`);
}
