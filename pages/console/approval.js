// An approval or a question, answerable in place. Every argument is shown whole, above the buttons.
import { actionButton, badge, h, say } from "./dom.js";
import { when } from "./format.js";
import { questionInputs } from "./question.js";
import { visible } from "./visible.js";

/** @typedef {Approval & {cwd: string | null}} LocatedApproval */
/** @typedef {(decision: object) => Promise<unknown>} Decide */

/** Arguments that are sentences or labels, and not code. */
const PROSE_ARGUMENTS = ["description", "justification", "sandbox_permissions"];

/**
 * @param {LocatedApproval} approval
 * @param {Decide} decide
 * @param {boolean} mayAllow
 * @param {import("./dom.js").Child} [note]
 */
export function approvalCard(approval, decide, mayAllow, note) {
  const { kind, cwd, questions, expiresAt, outcome } = approval;
  const isReadOnly = !mayAllow || Boolean(outcome);
  const forms = questions?.map((question) => questionForm(question, isReadOnly));
  const body =
    forms?.map((form) => form.element) ?? (kind === "approval" && argumentList(approval));

  const reject = () => decide({ outcome: "rejected" });
  const allow = () => decide({ outcome: "allowed-once" });
  const answer = () => decide({ answers: forms?.map((form) => form.read()) });
  const buttons = h("div.buttons");
  if (kind === "question") {
    if (mayAllow) buttons.append(actionButton("button.primary", say("回答", "Answer"), answer));
  } else {
    buttons.append(actionButton("button", say("拒绝", "Reject"), reject));
    if (mayAllow && approval.args !== null) {
      buttons.append(actionButton("button.primary", say("允许一次", "Allow once"), allow));
    }
  }

  return h(
    outcome ? "article.card.ask.settled" : "article.card.ask",
    {},
    h("header", {}, h("h3", {}, visible(titleOf(approval))), outcomeBadge(outcome)),
    cwd && h("small.path", {}, visible(cwd)),
    body,
    note,
    !outcome && h("footer", {}, expiresAt && deadlineNote(expiresAt), buttons),
  );
}

/** @param {Approval} approval */
function titleOf({ kind, toolName }) {
  if (kind === "question") return say("dsh 有个问题", "dsh has a question");
  const tool = toolName ?? "?";
  return say(`dsh 请求使用 ${tool}`, `dsh asks to use ${tool}`);
}

/** @param {string} expiresAt */
function deadlineNote(expiresAt) {
  const time = when(expiresAt);
  const text = say(`${time} 前无人处理则视为拒绝`, `Rejected at ${time} if nobody answers`);
  return h("small", {}, text);
}

/** @param {string | null} outcome */
function outcomeBadge(outcome) {
  if (!outcome) return badge("wait", say("等待决定", "Needs you"));
  if (outcome === "allowed-once") return badge("ok", say("已允许", "Allowed"));
  if (outcome === "answered") return badge("ok", say("已回答", "Answered"));
  if (outcome === "rejected") return badge("bad", say("已拒绝", "Rejected"));
  return badge("plain", say("已撤回", "Withdrawn"));
}

/** @param {Approval} approval */
function argumentList({ args, reason }) {
  if (args === null) {
    return h("p.muted", {}, say("参数未知或未显示。", "The arguments are unknown or not shown."));
  }
  const entries = typeof args === "object" ? Object.entries(args) : [["", args]];
  const rows = entries.map(([name, value]) => argumentRow(String(name), value));
  const repeatsJustification = entries.some(([name]) => name === "justification");
  const statedReason =
    reason &&
    !repeatsJustification &&
    h("p.muted", {}, say("声称的理由：", "Stated reason: "), visible(reason));
  return h("div.arguments", {}, rows, statedReason);
}

/**
 * @param {string} name
 * @param {unknown} value
 */
function argumentRow(name, value) {
  const label = h("small", {}, visible(name));
  const text = visible(typeof value === "string" ? value : JSON.stringify(value, null, 2));
  if (PROSE_ARGUMENTS.includes(name))
    return h("div.argument.prose", {}, label, h("span", {}, text));
  return h("div.argument", {}, label, h("pre", {}, text));
}

/**
 * @param {Question} question
 * @param {boolean} disabled
 */
function questionForm(question, disabled) {
  const { choices, ownWords, read } = questionInputs(
    question,
    say("或者自己写", "Or your own answer"),
  );
  const labels = question.options.map(({ label, description }, index) => {
    const explanation = description && h("small", {}, ` ${visible(description)}`);
    return h("label", {}, choices[index], h("span", {}, visible(label), explanation));
  });
  const fieldset = h(
    "fieldset",
    { disabled },
    h("legend", {}, visible(question.question)),
    question.detail && h("pre", {}, visible(question.detail)),
    labels,
    !disabled && ownWords,
  );
  /** @param {Event} event */
  const onsubmit = (event) => event.preventDefault();
  // A form keeps its radio buttons apart from those of another approval with the same question ids.
  return { element: h("form", { onsubmit }, fieldset), read };
}
