// The question to the person whose op is held at a budget: go on, or stop.
import { Buttons, SteadyButton, useAction } from "./controls.js";
import { yuan, yuanLimit } from "./cost.js";
import { say } from "./language.js";
import { html } from "./preact.js";
import { visible } from "./visible.js";

/** @param {Limit} limit */
const isUncounted = ({ kind }) => kind === "unpriced" || kind === "unmetered";

/**
 * Whether no sum was reached, and the answer therefore holds for the session.
 * @param {Approval} approval
 */
const isAboutModel = ({ limits }) => Boolean(limits?.length && limits.every(isUncounted));

/** @param {Approval} approval */
export const budgetTitle = (approval) =>
  isAboutModel(approval)
    ? say("预算算不到这个模型的费用", "The budget cannot count this model")
    : say("已到预算，要继续吗？", "A budget is reached. Go on?");

/** @param {Limit} reached */
function describeLimit(reached) {
  const [spent, limit] = [yuan(reached.spent ?? 0), yuanLimit(reached.limit ?? 0)];
  const model = visible(reached.model ?? say("这个模型", "This model"));
  return {
    op: say(
      `这个任务已花费 ${spent}，单个任务的上限是 ${limit}。`,
      `This op has cost ${spent}, and the limit for one op is ${limit}.`,
    ),
    day: say(
      `今天已花费 ${spent}，每日预算是 ${limit}。`,
      `Today's spend is ${spent}, and the daily budget is ${limit}.`,
    ),
    month: say(
      `本月已花费 ${spent}，每月预算是 ${limit}。`,
      `This month's spend is ${spent}, and the monthly budget is ${limit}.`,
    ),
    unpriced: say(
      `${model} 没有价格，它的费用不计入任何预算。`,
      `${model} has no price, so what it costs counts against no budget.`,
    ),
    unmetered: say(
      `${model} 不报告用量，它的费用不计入任何预算。`,
      `${model} reports no usage, so what it costs counts against no budget.`,
    ),
  }[reached.kind];
}

/** @param {import("./approval.js").CardProps} props */
export function BudgetQuestion({ approval, decide, mayAllow, children }) {
  const action = useAction();
  /** @param {Verdict} outcome */
  const send = (outcome) => () => action.run(() => decide({ outcome }));
  const goOn = isAboutModel(approval)
    ? say("本会话继续", "Go on in this session")
    : say("本任务继续", "Go on for this op");
  const waiting = say(
    "在你决定之前，任务会一直等待，不再向模型发请求。",
    "The op waits, and asks the model nothing more, until you decide.",
  );
  return html`<div class="limits">
      ${approval.limits?.map((limit) => html`<p>${describeLimit(limit)}</p>`)}
      ${!approval.outcome && html`<p class="muted">${waiting}</p>`}
    </div>
    ${children}
    ${
      !approval.outcome &&
      html`<${Buttons} action=${action}>
        <${SteadyButton} onClick=${send("rejected")}>${say("停止", "Stop")}<//>
        ${mayAllow && html`<${SteadyButton} kind="primary" onClick=${send("allowed-for-op")}>${goOn}<//>`}
      <//>`
    }`;
}
