// An approval or a question, answerable in place.
import { BudgetQuestion, budgetTitle } from "./budget-question.js";
import { Arguments } from "./call.js";
import { Buttons, SteadyButton, useAction } from "./controls.js";
import { Decided, OutcomeBadge, hasExpired } from "./decided.js";
import { unsentWords, useDraft } from "./drafts.js";
import { say, when } from "./language.js";
import { describeCall, projectName } from "./names.js";
import { html } from "./preact.js";
import { QuestionForm, isEmpty } from "./question.js";
import { visible } from "./visible.js";

/**
 * @typedef {object} CardProps
 * @property {Approval} approval
 * @property {(decision: Decision) => Promise<unknown>} decide
 * @property {Decision} [meant] What this person has sent, if anything.
 * @property {boolean} [mayAllow]
 * @property {boolean} [paired] False for a link alone, which gives no reason and no lasting grant.
 * @property {string} [opLink] Where its op is shown.
 * @property {unknown} [children] A note, above the buttons.
 */

/** @param {CardProps} props */
export function ApprovalCard(props) {
  const { approval, decide, meant, mayAllow = true, paired = true, opLink, children } = props;
  const { kind, cwd, project, task, toolName, outcome } = approval;
  const call = describeCall(toolName);
  const { title, Body } = {
    approval: { title: say(`dsh 请求${call}`, `dsh asks to ${call}`), Body: Call },
    question: { title: say("dsh 有个问题", "dsh has a question"), Body: Questions },
    budget: { title: budgetTitle(approval), Body: BudgetQuestion },
  }[kind];
  return html`<article class="card ask ${outcome ? "settled" : ""}">
    <header>
      <h3>${visible(title)}</h3>
      <${OutcomeBadge} approval=${approval} />
    </header>
    ${task && html`<a class="asker" href=${opLink}>${visible(task)}</a>`}
    ${cwd && html`<${Place} cwd=${cwd} project=${project} />`}
    <${Body} ...${{ approval, decide, mayAllow, paired }}>
      ${outcome && html`<${Decided} approval=${approval} meant=${meant} /><${Unsent} approval=${approval} />`}${children}
    <//>
    ${!outcome && html`<${Deadline} approval=${approval} />`}
  </article>`;
}

/** @param {{approval: Approval}} props */
function Unsent({ approval }) {
  const words = unsentWords(approval);
  const label = say("你写的这些话没有发出：", "What you wrote was not sent: ");
  return words && html`<p class="prose">${label}${visible(words)}</p>`;
}

/** @param {{cwd: string, project: string | null}} props A worktree's own path says nothing to anybody. */
function Place({ cwd, project }) {
  const isCopy = project !== null && /[\\/]worktrees[\\/]copy_/.test(cwd);
  const name = projectName(project ?? cwd);
  const title = isCopy ? say(`${name} 的副本`, `A copy of ${name}`) : name;
  return html`<small><strong>${visible(title)}</strong> · ${visible(isCopy ? project : cwd)}</small>`;
}

/** @param {{approval: Approval}} props */
function Deadline({ approval: { kind, expiresAt } }) {
  if (!expiresAt) return null;
  const time = when(expiresAt);
  const words =
    kind === "question"
      ? say(`${time} 前无人回答则跳过`, `Skipped at ${time} if nobody answers`)
      : say(`${time} 前无人处理则视为拒绝`, `Rejected at ${time} if nobody answers`);
  return html`<small>${words}</small>`;
}

/** @param {CardProps} props */
function Questions({ approval, decide, mayAllow, children }) {
  const { questions, outcome, decision } = approval;
  const [draft, setDraft] = useDraft(approval);
  const action = useAction();
  const given = hasExpired(approval) ? [] : (decision?.answers ?? []);
  // Once it is settled, only what dsh got is ticked.
  const shown = outcome ? given : draft.answers;
  const answers = (questions ?? []).map(
    ({ id }) => shown.find((answer) => answer.id === id) ?? { id, selected: [], custom: "" },
  );
  const isReadOnly = !mayAllow || Boolean(outcome);
  /** @param {Answer} answer */
  const onChange = (answer) =>
    setDraft((last) => {
      const others = last.answers.filter(({ id }) => id !== answer.id);
      return { ...last, answers: [...others, answer] };
    });
  const forms = questions?.map(
    (question, index) =>
      html`<${QuestionForm} ...${{ question, answer: answers[index], isReadOnly, onChange }} />`,
  );
  if (isReadOnly) return html`${forms}${children}`;
  const send = () => action.run(() => decide({ answers }));
  const isBegun = !answers.every(isEmpty);
  const isWhole = !answers.some(isEmpty);
  const skip = isBegun && !isWhole ? say("跳过其余的", "Skip the rest") : say("跳过", "Skip");
  return html`${forms}${children}
    <${Buttons} action=${action}>
      <${SteadyButton} isOff=${isWhole} onClick=${send}>${skip}<//>
      <${SteadyButton} kind="primary" isOff=${!isWhole} onClick=${send}>${say("回答", "Answer")}<//>
    <//>`;
}

/** @param {CardProps} props */
function Call({ approval, decide, mayAllow, paired, children }) {
  const action = useAction();
  const [{ reason }, setDraft] = useDraft(approval);
  const call = html`<${Arguments} approval=${approval} />${children}`;
  if (approval.outcome) return call;
  /** @param {Decision} decision */
  const send = (decision) => () => action.run(() => decide(decision));
  const canAllow = mayAllow && approval.args !== null;
  const hint = say("拒绝的理由（可不填）", "Why you reject it (optional)");
  /** @param {{target: HTMLInputElement}} event */
  const write = ({ target }) => setDraft((last) => ({ ...last, reason: target.value }));
  // An allowance would drop the reason, which may be a condition.
  const hasReason = Boolean(paired) && reason.trim() !== "";
  const reject = send({ outcome: "rejected", reason: hasReason ? reason : undefined });
  const allowForOp = html`<${SteadyButton} isOff=${hasReason} onClick=${send({ outcome: "allowed-for-op" })}>${say("本任务内允许", "Allow in this op")}<//>`;
  const allowOnce = html`<${SteadyButton} kind="primary" isOff=${hasReason} onClick=${send({ outcome: "allowed-once" })}>${say("允许一次", "Allow once")}<//>`;
  return html`${call}
    ${paired && html`<input type="text" placeholder=${hint} aria-label=${hint} value=${reason} onInput=${write} />`}
    <${Buttons} action=${action}>
      <${SteadyButton} onClick=${reject}>${say("拒绝", "Reject")}<//>
      ${canAllow && paired && allowForOp} ${canAllow && allowOnce}
    <//>`;
}
