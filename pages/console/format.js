// Numbers, money and links as people read them.
import { say } from "./language.js";

/** @param {number} number */
export function count(number) {
  const notation = number >= 100_000 ? "compact" : "standard";
  return number.toLocaleString(document.documentElement.lang, {
    notation,
    maximumFractionDigits: 1,
  });
}

/** @param {number} amount */
export function yuan(amount) {
  const decimals = amount && amount < 1 ? 4 : 2;
  return `¥${amount.toFixed(decimals)}`;
}

/**
 * A `+` marks a cost that leaves unpriced requests out.
 * @param {{cost: number | null, unpricedRequests?: number}} usage
 */
export function cost(usage) {
  if (usage.cost === null) return say("未定价", "unpriced");
  return yuan(usage.cost) + (usage.unpricedRequests ? "+" : "");
}

/** @param {number | null} rate */
export const percent = (rate) => (rate === null ? "–" : `${(rate * 100).toFixed(1)}%`);

/**
 * Joins the parts that have a value.
 * @param {...(string | false | null | undefined)} parts
 */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {string} sessionId */
export const sessionLink = (sessionId) => `/webui?${new URLSearchParams({ session: sessionId })}`;
