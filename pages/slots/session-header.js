// In a session's header: its cost, today's spend, and the decisions that wait in other sessions.
import { BudgetMeters, budgetUse } from "./budgets.js";
import { Cost, describeGaps } from "./cost.js";
import { Icon } from "./icons.js";
import { plural, say } from "./language.js";
import { describeCall, projectName } from "./names.js";
import { isAskedHere, useOverview } from "./overview.js";
import { Popover } from "./popover.js";
import { html } from "./preact.js";
import { visible } from "./visible.js";

/** @param {import("./mount.js").PartProps} props */
export function SessionHeader({ page, overview }) {
  const latest = useOverview(overview, () => overview.latest);
  if (!latest) return null;
  const elsewhere = latest.approvals.filter((approval) => !isAskedHere(approval, overview));
  return html`<div class="header">
    <${Spend} ...${latest} />
    ${elsewhere.length > 0 && html`<${Waiting} approvals=${elsewhere} page=${page} />`}
  </div>`;
}

/** @param {SessionOverview} props */
function Spend({ usage, budget, stale }) {
  const [day, month] = [budget.day, budget.month].map(budgetUse);
  const isMonthTighter = Boolean(month.level) && month.share > day.share;
  const [name, period] = isMonthTighter
    ? [say("本月 ", "This month "), budget.month]
    : [say("今天 ", "Today "), budget.day];
  const label = html`<${Icon} name="cost" /><${Cost} usage=${usage} />
    <span class="today ${budgetUse(period).level}"
      >${name}<${Cost} usage=${period.usage} limit=${period.limit}
    /></span>`;
  const remarks = [
    describeGaps(usage),
    stale &&
      say(
        "账本落后于 dsh，实际费用可能更高。",
        "The ledger is behind dsh, so the real figures may be higher.",
      ),
  ];
  return html`<${Popover} kind="spend" label=${label} title=${say("费用", "Spend")}>
    <ul class="shares">
      <li>
        <span>${say("本会话", "This session")}</span>
        <span class="figure"><${Cost} usage=${usage} /></span>
      </li>
    </ul>
    <${BudgetMeters} budget=${budget} />
    ${remarks.filter(Boolean).map((remark) => html`<small>${remark}</small>`)}
    <a class="item" href="/gateway/#spend">${say("在控制台查看明细", "See the details in the console")}</a>
  <//>`;
}

/** @param {Approval} approval */
function describeAsk({ kind, toolName }) {
  if (kind === "budget") return say("在预算处等待", "Waits at a budget");
  if (kind === "question") return say("有个问题", "Has a question");
  const call = describeCall(toolName);
  return say(`请求${call}`, `Asks to ${call}`);
}

/** @param {{approvals: Approval[], page: import("./mount.js").Page}} props */
function Waiting({ approvals, page }) {
  const count = approvals.length;
  const title = say(
    `其他会话里有 ${count} 件事等你决定`,
    `${count} ${plural(count, "decision waits in another session", "decisions wait in other sessions")}`,
  );
  const label = html`${count}<span class="word">${say("待决定", "waiting")}</span>`;
  const items = approvals.map((approval) => {
    const { approvalId, sessionId, task, project } = approval;
    const about = [describeAsk(approval), project && projectName(project)];
    return html`<button key=${approvalId} class="item" onClick=${() => page.goToSession(sessionId)}>
      <span>${visible(task || sessionId)}</span>
      <small>${visible(about.filter(Boolean).join(" · "))}</small>
    </button>`;
  });
  return html`<${Popover} kind="waiting" label=${label} title=${title}>
    <small>${title}</small>
    <div>${items}</div>
    <a class="item" href="/gateway/">${say("在控制台处理", "Decide in the console")}</a>
  <//>`;
}
