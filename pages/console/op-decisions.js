// What was asked during an op, and what was decided, by whom and why.
import { Decided, OutcomeBadge } from "./decided.js";
import { budgetTitle } from "./budget-question.js";
import { say } from "./language.js";
import { useApi } from "./live.js";
import { describeCall, describePermission } from "./names.js";
import { html } from "./preact.js";
import { visible } from "./visible.js";

/** @param {Approval} approval */
function describeQuestions({ questions, decision }) {
  return (questions ?? []).map(({ id, question }) => {
    const answer = decision?.answers?.find((it) => it.id === id);
    const words = [...(answer?.selected ?? []), answer?.custom].filter(Boolean).join(" · ");
    return html`<p class="prose">${visible(question)} <strong>${visible(words)}</strong></p>`;
  });
}

/** @param {{approval: Approval}} props */
function Asked({ approval }) {
  if (approval.kind === "question") return html`${describeQuestions(approval)}`;
  if (approval.kind === "budget") return html`<p>${visible(budgetTitle(approval))}</p>`;
  const { command, file_path: file, sandbox_permissions: mode } = Object(approval.args);
  const call = describeCall(approval.toolName);
  const subject = command ?? file;
  return html`<p>
      ${visible(say(`请求${call}`, `Asked to ${call}`))}
      ${mode && html` · <strong>${visible(describePermission(String(mode)))}</strong>`}
    </p>
    ${subject && html`<pre class="scrolls" tabindex="0">${visible(String(subject))}</pre>`}`;
}

/** @param {{route: string}} props */
export function OpDecisions({ route }) {
  /** @type {Approval[]} */
  const approvals = useApi(`${route}/approvals`).data?.approvals ?? [];
  const rows = approvals
    .filter(({ outcome }) => outcome)
    .map(
      (approval) =>
        html`<li key=${approval.approvalId}>
          <div><${Asked} approval=${approval} /><${Decided} approval=${approval} /></div>
          <${OutcomeBadge} approval=${approval} />
        </li>`,
    );
  if (!rows.length) return null;
  return html`<article class="card">
    <h3>${say("做过的决定", "Decisions")} (${rows.length})</h3>
    <ol class="decisions">
      ${rows}
    </ol>
  </article>`;
}
