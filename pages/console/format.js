// Numbers, money and times as people read them.
import { language, say } from "./dom.js";

/** @param {number} number */
export function count(number) {
  const notation = number >= 100_000 ? "compact" : "standard";
  return number.toLocaleString(language, { notation, maximumFractionDigits: 1 });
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

/** @param {string} time */
export const when = (time) =>
  new Date(time).toLocaleString(language, {
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours) return `${hours}h ${minutes % 60}m`;
  if (minutes) return `${minutes}m ${seconds % 60}s`;
  return `${seconds}s`;
}
