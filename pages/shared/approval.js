// An approval or a question, answerable in place. Every argument is shown whole, above the buttons.
import { BudgetQuestion, budgetTitle } from "./budget-question.js";
import { Badge, Buttons, SteadyButton, useAction } from "./controls.js";
import { say, when } from "./language.js";
import { html, useState } from "./preact.js";
import { QuestionForm, isEmpty } from "./question.js";
import { visible } from "./visible.js";

/** @typedef {import("./question.js").Answer} Answer */

/** Arguments that are sentences or labels, and not code. */
const PROSE_ARGUMENTS = ["description", "justification", "sandbox_permissions"];

/**
 * @typedef {object} CardProps
 * @property {Approval} approval
 * @property {(decision: object) => Promise<unknown>} decide
 * @property {boolean} [mayAllow]
 * @property {boolean} [paired] False for a link alone, which gives no reason and no lasting grant.
 * @property {string} [opLink] Where its op is shown.
 * @property {unknown} [children] A note, above the buttons.
 */

/** @param {CardProps} props */
export function ApprovalCard(props) {
  const { approval, decide, mayAllow = true, paired = true, opLink, children } = props;
  const { kind, cwd, project, task, toolName, expiresAt, outcome } = approval;
  const { title, Body } = {
    approval: {
      title: say(`dsh 请求使用 ${toolName ?? "?"}`, `dsh asks to use ${toolName ?? "?"}`),
      Body: Call,
    },
    question: { title: say("dsh 有个问题", "dsh has a question"), Body: Questions },
    budget: { title: budgetTitle(approval), Body: BudgetQuestion },
  }[kind];
  const deadline = expiresAt && when(expiresAt);
  return html` <article class="card ask ${outcome ? "settled" : ""}">
    <header>
      <h3>${visible(title)}</h3>
      <${OutcomeBadge} kind=${kind} outcome=${outcome} />
    </header>
    ${task && html`<a class="asker" href=${opLink}>${visible(task)}</a>`}
    ${cwd && html`<small>${visible(placeOf(cwd, project))}</small>`}
    <${Body} ...${{ approval, decide, mayAllow, paired }}>${children}<//>
    ${deadline && !outcome && html`<small>${say(`${deadline} 前无人处理则视为拒绝`, `Rejected at ${deadline} if nobody answers`)}</small>`}
  </article>`;
}

/** @param {Pick<Approval, "kind" | "outcome">} props */
function OutcomeBadge({ kind, outcome }) {
  const isBudget = kind === "budget";
  /** @type {Record<string, string[]>} */
  const badges = {
    pending: ["wait", say("等待决定", "Needs you")],
    "allowed-once": ["ok", isBudget ? say("已继续", "Went on") : say("已允许", "Allowed")],
    answered: ["ok", say("已回答", "Answered")],
    rejected: ["bad", isBudget ? say("已停止", "Stopped") : say("已拒绝", "Rejected")],
  };
  const [tone, label] = badges[outcome ?? "pending"] ?? ["plain", say("已撤回", "Withdrawn")];
  return html`<${Badge} tone=${tone}>${label}<//>`;
}

/** @param {CardProps} props */
function Questions({ approval: { questions, outcome }, decide, mayAllow, children }) {
  const [given, setGiven] = useState(/** @type {Record<number, Answer>} */ ({}));
  const action = useAction();
  const answers = (questions ?? []).map(
    ({ id }, index) => given[index] ?? { id, selected: [], custom: "" },
  );
  const isReadOnly = !mayAllow || Boolean(outcome);
  const forms = questions?.map((question, index) => {
    const onChange = (/** @type {Answer} */ answer) =>
      setGiven((others) => ({ ...others, [index]: answer }));
    return html`<${QuestionForm}
      ...${{ question, answer: answers[index], isReadOnly, onChange }}
    />`;
  });
  return html`${forms}${children}
  ${
    !isReadOnly &&
    html` <${Buttons} action=${action}>
      <${SteadyButton}
        kind="primary"
        isOff=${answers.some(isEmpty)}
        onClick=${() => action.run(() => decide({ answers }))}
        >${say("回答", "Answer")}<//
      >
    <//>`
  }`;
}

/** @param {CardProps} props */
function Call({ approval, decide, mayAllow, paired, children }) {
  const action = useAction();
  const [reason, setReason] = useState("");
  /** @param {object} decision */
  const send = (decision) => () => action.run(() => decide(decision));
  const canAllow = mayAllow && approval.args !== null;
  const hint = say("拒绝的理由（可不填）", "Why you reject it (optional)");
  /** @param {{target: HTMLInputElement}} event */
  const write = ({ target }) => setReason(target.value);
  // An allowance would drop the reason, which may be a condition.
  const hasReason = reason.trim() !== "";
  const allowForOp = html`<${SteadyButton} isOff=${hasReason} onClick=${send({ outcome: "allowed-for-op" })}>${say("本任务内允许", "Allow in this op")}<//>`;
  const allowOnce = html`<${SteadyButton} kind="primary" isOff=${hasReason} onClick=${send({ outcome: "allowed-once" })}>${say("允许一次", "Allow once")}<//>`;
  return html`<${Arguments} ...${approval} />${children}
    ${
      !approval.outcome &&
      html` ${paired && html`<input type="text" placeholder=${hint} aria-label=${hint} value=${reason} onInput=${write} />`}
        <${Buttons} action=${action}>
          <${SteadyButton}
            onClick=${send({ outcome: "rejected", reason: hasReason ? reason : undefined })}
            >${say("拒绝", "Reject")}<//
          >
          ${canAllow && paired && allowForOp} ${canAllow && allowOnce}
        <//>`
    }`;
}

/** @param {Approval} props */
function Arguments({ args, reason }) {
  if (args === null)
    return html`<p class="muted">
      ${say("参数未知或未显示。", "The arguments are unknown or not shown.")}
    </p>`;
  const entries = typeof args === "object" ? Object.entries(args) : [["", args]];
  const rows = entries.map(([name, value]) => {
    const text = visible(typeof value === "string" ? value : JSON.stringify(value, null, 2));
    const label = html`<small>${visible(String(name))}</small>`;
    if (PROSE_ARGUMENTS.includes(String(name)))
      return html`<div class="argument prose">${label}<span>${text}</span></div>`;
    return html`<div class="argument">
      ${label}
      <pre>${text}</pre>
    </div>`;
  });
  const isRepeat = entries.some(([name]) => name === "justification");
  const stated =
    reason &&
    !isRepeat &&
    html`<p class="muted">${say("声称的理由：", "Stated reason: ")}${visible(reason)}</p>`;
  return html`<div class="arguments">${rows}${stated}</div>`;
}

/**
 * A worktree's own path says nothing to anybody.
 * @param {string} cwd
 * @param {string | null} project
 */
function placeOf(cwd, project) {
  const isCopy = project && /[\\/]worktrees[\\/]copy_/.test(cwd);
  return isCopy ? say(`${project} 的副本`, `A copy of ${project}`) : cwd;
}
