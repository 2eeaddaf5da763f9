// The page that a notice links to: one approval.
import { Refusal, api } from "./api.js";
import { approvalCard } from "./approval.js";
import { empty, fill, h, languageButton, say } from "./dom.js";

const POLL_MS = 2000;
const main = h("main.single", { "aria-live": "polite" });
const header = h("header.top", {}, h("strong.brand", {}, "dsh-gateway"), languageButton());
fill(document.body, header, main);

/** Whether the outcome on show is this page's own doing. */
let decidedHere = false;
/** @type {string | undefined} */
let shown;

/**
 * @typedef {object} ApprovalView What this visitor may see and do.
 * @property {import("./approval.js").LocatedApproval} approval
 * @property {boolean} hidden Whether the details are withheld.
 * @property {boolean} mayAllow
 * @property {boolean} paired
 */

/** @param {ApprovalView} view */
function noteFor({ approval, hidden, mayAllow, paired }) {
  if (approval.outcome) {
    if (decidedHere) return say("dsh 已收到你的决定。", "dsh has your decision.");
    return say("这件事已经处理过了。", "This was already decided.");
  }
  if (mayAllow || paired) return null;
  const limit = hidden
    ? say("内容只在已配对的设备上显示。", "Only a paired device is shown what this is. ")
    : say("只有已配对的设备才能允许或回答。", "Only a paired device can allow or answer. ");
  const remedy = say(
    "要配对，请在电脑上运行 dsh-gateway pair。",
    "To pair, run dsh-gateway pair on the computer.",
  );
  return limit + remedy;
}

/** @param {ApprovalView} view */
function show(view) {
  const { approval, mayAllow, paired } = view;
  const latest = `${approval.outcome} ${decidedHere}`;
  // Redrawing an unchanged question would wipe a half-typed answer.
  if (latest === shown) return;
  shown = latest;

  const note = noteFor(view);
  const card = approvalCard(approval, decide, mayAllow, note && h("p.note", {}, note));
  const consoleButton = h("a.button", { href: "/gateway/" }, say("打开控制台", "Open the console"));
  fill(main, card, paired && consoleButton);
}

/** @param {object} decision */
async function decide(decision) {
  try {
    const view = await api(location.pathname, decision);
    decidedHere = true;
    show(view);
  } catch (error) {
    const wasAlreadyDecided = error instanceof Refusal && error.status === 409;
    if (!wasAlreadyDecided) throw error;
    show(await api(`${location.pathname}/state`));
  }
}

async function refresh() {
  try {
    const view = await api(`${location.pathname}/state`);
    show(view);
    if (view.approval.outcome) return;
  } catch (error) {
    if (error instanceof Refusal && error.status < 500) return fill(main, empty(error.message));
  }
  setTimeout(refresh, POLL_MS);
}

refresh();
