// Today's and this month's spend against their budgets.
import { Cost, yuanLimit } from "./cost.js";
import { say } from "./language.js";
import { html } from "./preact.js";

/** The share of a budget at which the gateway sends its notice. */
const NEAR = 0.8;

/** @param {BudgetUse} budget */
export function budgetUse({ limit, usage }) {
  const spent = usage.cost ?? 0;
  if (limit === null) return { share: 0, level: "" };
  if (spent >= limit) return { share: 1, level: "over" };
  return { share: spent / limit, level: spent >= limit * NEAR ? "near" : "" };
}

/** @param {{budget: BudgetReport}} props */
export function BudgetMeters({ budget: { day, month, maxCost } }) {
  const periods = [
    { name: say("今天", "Today"), ...day },
    { name: say("本月", "This month"), ...month },
  ];
  const rows = periods.map(({ name, limit, usage }) => {
    const { share, level } = budgetUse({ limit, usage });
    return html`<li>
      <span>${name}</span><span class="figure"><${Cost} usage=${usage} limit=${limit} /></span>
      ${limit !== null && html`<div class="meter ${level}" style=${{ "--share": String(share) }}></div>`}
    </li>`;
  });
  const cap = maxCost !== null && yuanLimit(maxCost);
  return html`<ul class="shares budgets">
      ${rows}
    </ul>
    ${cap && html`<small>${say(`单个任务的上限是 ${cap}。`, `The limit for one op is ${cap}.`)}</small>`}`;
}
