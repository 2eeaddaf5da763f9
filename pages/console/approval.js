// An approval or a question, answerable in place. Every argument is shown whole, above the buttons.
import { actionButton, badge, h, say } from "./dom.js";
import { visible, when } from "./format.js";

/** @typedef {(decision: object) => Promise<unknown>} Decide */

/** @param {Approval & {cwd: string | null}} approval @param {Decide} decide @param {boolean} mayAllow @param {import("./dom.js").Child} [note] */
export function approvalCard(approval, decide, mayAllow, note) {
  const { kind, toolName, cwd, questions, expiresAt, outcome } = approval;
  const title = kind === "question" ? say("dsh 有个问题", "dsh has a question") : say(`dsh 请求使用 ${toolName ?? "?"}`, `dsh asks to use ${toolName ?? "?"}`);
  const fields = questions?.map((question) => questionFields(question, !mayAllow || Boolean(outcome)));
  const reject = () => actionButton("button", say("拒绝", "Reject"), () => decide({ outcome: "rejected" }));
  const allow = () => actionButton("button.primary", say("允许一次", "Allow once"), () => decide({ outcome: "allowed-once" }));
  const answer = () => actionButton("button.primary", say("回答", "Answer"), () => decide({ answers: fields?.map(({ read }) => read()) }));
  const buttons = kind === "question" ? [mayAllow && answer()] : [reject(), mayAllow && approval.args !== null && allow()];
  const deadline = expiresAt && say(`${when(expiresAt)} 前无人处理则视为拒绝`, `Rejected at ${when(expiresAt)} if nobody answers`);
  return h(
    `article.card.ask${outcome ? ".settled" : ""}`,
    {},
    h("header", {}, h("h3", {}, visible(title)), outcome ? outcomeBadge(outcome) : badge("wait", say("等待决定", "Needs you"))),
    cwd && h("small.path", {}, visible(cwd)),
    fields?.map(({ element }) => element) ?? (kind === "approval" && argumentList(approval)),
    note,
    !outcome && h("footer", {}, deadline && h("small", {}, deadline), h("div.buttons", {}, buttons)),
  );
}

/** @param {string} outcome */
function outcomeBadge(outcome) {
  if (outcome === "allowed-once") return badge("ok", say("已允许", "Allowed"));
  if (outcome === "answered") return badge("ok", say("已回答", "Answered"));
  return outcome === "rejected" ? badge("bad", say("已拒绝", "Rejected")) : badge("plain", say("已撤回", "Withdrawn"));
}

/** @param {Approval} approval */
function argumentList({ args, reason }) {
  if (args === null) return h("p.muted", {}, say("参数未知或未显示。", "The arguments are unknown or not shown."));
  const entries = typeof args === "object" ? Object.entries(args) : [["", args]];
  const rows = entries.map(([name, value]) => {
    const text = visible(typeof value === "string" ? value : JSON.stringify(value, null, 2));
    const isProse = ["description", "justification", "sandbox_permissions"].includes(String(name));
    return h(isProse ? "div.argument.prose" : "div.argument", {}, h("small", {}, visible(String(name))), h(isProse ? "span" : "pre", {}, text));
  });
  const repeatsJustification = entries.some(([name]) => name === "justification");
  return h("div.arguments", {}, rows, reason && !repeatsJustification && h("p.muted", {}, say("声称的理由：", "Stated reason: "), visible(reason)));
}

/** @param {NonNullable<Approval["questions"]>[number]} question @param {boolean} disabled */
function questionFields({ id, question, detail, options, multiSelect }, disabled) {
  /** @param {Record<string, any>} attributes */
  const input = (attributes) => /** @type {HTMLInputElement} */ (h("input", attributes));
  const choices = options.map(({ label }) => input({ type: multiSelect ? "checkbox" : "radio", name: id, value: label }));
  const ownWords = say("或者自己写", "Or your own answer");
  const custom = input({ type: "text", placeholder: ownWords, "aria-label": ownWords });
  const labels = options.map(({ label, description }, at) => h("label", {}, choices[at], h("span", {}, visible(label), description && h("small", {}, ` ${visible(description)}`))));
  // A form keeps its radio buttons apart from those of another approval with the same question ids.
  const fieldset = h("fieldset", { disabled }, h("legend", {}, visible(question)), detail && h("pre", {}, visible(detail)), labels, !disabled && custom);
  const selected = () => choices.filter(({ checked }) => checked).map(({ value }) => value);
  return {
    element: h("form", { onsubmit: (/** @type {Event} */ event) => event.preventDefault() }, fieldset),
    read: () => ({ id, custom: custom.value, selected: custom.value.trim() && !multiSelect ? [] : selected() }),
  };
}
