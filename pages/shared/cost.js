// Money as people read it. Every cost goes through here, so that none hides what it leaves out.
import { plural, say } from "./language.js";
import { html } from "./preact.js";

/** @typedef {Pick<Usage, "cost" | "requests" | "unpricedRequests" | "unmeteredRequests">} Spent */

/** @param {number} amount */
export function yuan(amount) {
  const decimals = amount && amount < 1 ? 4 : 2;
  return `¥${amount.toFixed(decimals)}`;
}

/** @param {number} limit It is never rounded, and a whole sum has no decimals. */
export function yuanLimit(limit) {
  const decimals = {
    minimumFractionDigits: Number.isInteger(limit) ? 0 : 2,
    maximumFractionDigits: 10,
  };
  return `¥${limit.toLocaleString("en", { ...decimals, useGrouping: false })}`;
}

/**
 * @param {Spent} usage
 * @returns {[figure: string, remark: string]}
 */
function wordsFor({ cost, requests, unpricedRequests, unmeteredRequests }) {
  const gaps = [
    unmeteredRequests > 0 && say("未计量", "unmetered"),
    unpricedRequests > 0 && say("未定价", "unpriced"),
  ]
    .filter(Boolean)
    .join(say("、", " and "));
  const isUnknown = cost === null || (gaps && !requests);
  return [
    isUnknown ? gaps : yuan(cost),
    gaps && !isUnknown ? say(`（部分${gaps}）`, ` (partly ${gaps})`) : "",
  ];
}

/** @param {Spent} usage */
export const describeCost = (usage) => wordsFor(usage).join("");

/**
 * Sentences on the requests that a cost leaves out. Empty if it is whole.
 * @param {Spent} usage
 */
export function describeGaps({ unpricedRequests: unpriced, unmeteredRequests: unmetered }) {
  const requests = (/** @type {number} */ count) =>
    `${count} ${plural(count, "request", "requests")}`;
  return [
    unmetered > 0 &&
      say(
        `有 ${unmetered} 次请求没有报告用量（例如回复被中断），未计入费用。`,
        `The cost leaves out ${requests(unmetered)} that reported no usage, as when a reply is cut off.`,
      ),
    unpriced > 0 &&
      say(
        `有 ${unpriced} 次请求的模型没有价格，未计入费用。`,
        `The cost leaves out ${requests(unpriced)} to a model with no price.`,
      ),
  ]
    .filter(Boolean)
    .join(say("", " "));
}

/** @param {Spent} usage */
export const requestCount = ({ requests, unmeteredRequests }) => requests + unmeteredRequests;

/** @param {Spent} usage */
export function describeRequests(usage) {
  const count = requestCount(usage);
  return `${count.toLocaleString("en")} ${say("次请求", plural(count, "request", "requests"))}`;
}

/**
 * Empty if no request reported any.
 * @param {Pick<Usage, "inputTokens" | "cacheReadTokens" | "outputTokens">} usage
 */
export function describeTokens({ inputTokens, cacheReadTokens, outputTokens }) {
  const counts = [inputTokens + cacheReadTokens, cacheReadTokens, outputTokens];
  if (!counts.some(Boolean)) return "";
  const [read, cached, written] = counts.map((count) => count.toLocaleString("en"));
  const ofWhich = cacheReadTokens
    ? say(`（${cached} 来自缓存）`, ` (${cached} from the cache)`)
    : "";
  return say(
    `读入 ${read} 个词元${ofWhich}，写出 ${written} 个`,
    `${read} tokens read${ofWhich}, ${written} written`,
  );
}

/** @param {{usage: Spent, limit?: number | null}} props */
export function Cost({ usage, limit = null }) {
  const [figure, remark] = wordsFor(usage);
  const outOf = limit !== null && ` / ${yuanLimit(limit)}`;
  return html`<span class="cost" title=${describeGaps(usage) || undefined}
    ><span class="amount">${figure}</span>${outOf}${remark && html`<span class="partly">${remark}</span>`}</span
  >`;
}
