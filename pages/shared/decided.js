// What came of an approval or a question: what was decided, by whom and why.
import { Badge } from "./controls.js";
import { say, when } from "./language.js";
import { describeActor } from "./names.js";
import { html } from "./preact.js";
import { isEmpty } from "./question.js";
import { visible } from "./visible.js";

/** @param {Approval} approval */
export const hasExpired = ({ decidedBy }) => decidedBy === "timeout";

/**
 * An answer's words in one order, since an option with a note is stored as one text.
 * @param {Answer[]} answers
 */
const spelled = (answers) =>
  answers
    .map(({ selected = [], custom }) => [...selected, custom].join("").replace(/\s/g, ""))
    .join();

/**
 * Whether the outcome is the one that a person asked for, whoever brought it about.
 * @param {Approval} approval
 * @param {Decision} meant
 */
export function isAsMeant(approval, meant) {
  const { outcome, decision } = approval;
  if (meant.answers)
    return spelled(decision?.answers ?? []) === spelled(meant.answers) && outcome === "answered";
  if (meant.outcome === "rejected")
    return outcome === "rejected" && (!meant.reason || meant.reason === decision?.reason);
  const allowance = decision?.outcome ?? outcome;
  return approval.kind === "budget" ? outcome === "allowed-once" : allowance === meant.outcome;
}

/**
 * @param {Approval} approval
 * @returns {{tone: string, label: string}}
 */
function standingOf(approval) {
  const { kind, outcome, decision } = approval;
  if (!outcome) return { tone: "wait", label: say("等待决定", "Needs you") };
  if (hasExpired(approval)) return { tone: "plain", label: say("已过期", "Expired") };
  if (outcome === "rejected") {
    const label = kind === "budget" ? say("已停止", "Stopped") : say("已拒绝", "Rejected");
    return { tone: "bad", label };
  }
  if (outcome === "allowed-once") {
    const label = kind === "budget" ? say("已继续", "Went on") : say("已允许", "Allowed");
    return { tone: "ok", label };
  }
  if (outcome !== "answered") return { tone: "plain", label: say("已撤回", "Withdrawn") };
  if (decision?.answers?.every(isEmpty)) return { tone: "plain", label: say("已跳过", "Skipped") };
  return { tone: "ok", label: say("已回答", "Answered") };
}

/** @param {{approval: Approval}} props */
export function OutcomeBadge({ approval }) {
  const { tone, label } = standingOf(approval);
  return html`<${Badge} tone=${tone}>${label}<//>`;
}

/** @param {Approval} approval One that has an outcome. */
export function describeOutcome(approval) {
  const { kind, outcome, decision, decidedBy, decidedAt } = approval;
  if (hasExpired(approval) && kind === "question") {
    return say(
      "没有人及时回答。dsh 已被告知：沉默不代表同意。",
      "Nobody answered in time. dsh was told that silence is not consent.",
    );
  }
  if (hasExpired(approval)) {
    return say("没有人及时决定，所以没有执行。", "Nobody decided in time, so it was not run.");
  }
  if (outcome === "cancelled" || outcome === "unavailable") {
    return say("还没有人决定，它所在的回合就结束了。", "Its turn ended before anybody decided.");
  }
  let { label } = standingOf(approval);
  if (kind === "budget" && outcome === "allowed-once") label = say("已允许继续", "Let go on");
  else if (decision?.outcome === "allowed-for-op")
    label = say("已在整个任务内允许", "Allowed for the whole op");
  const who = decidedBy && visible(describeActor(decidedBy));
  const what = who ? say(`${label}，决定者：${who}`, `${label} by ${who}`) : label;
  return decidedAt ? `${what} · ${when(decidedAt)}` : what;
}

export const describeLateness = () =>
  say("你的决定晚了一步，没有生效。", "Your decision came too late, and did not count.");

/** @param {{approval: Approval, meant?: Decision}} props `meant` is what this person sent. */
export function Decided({ approval, meant }) {
  const isLate = meant && !isAsMeant(approval, meant);
  const reason = approval.decision?.reason;
  return html`<div class="note decided ${isLate ? "late" : ""}" role=${isLate ? "alert" : "status"}>
    ${isLate && html`<strong>${describeLateness()}</strong>`}
    <p>${describeOutcome(approval)}</p>
    ${reason && html`<p class="prose">${say("理由：", "Reason: ")}${visible(reason)}</p>`}
  </div>`;
}
