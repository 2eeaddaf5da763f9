// Numbers, times and untrusted text as people read them.
import { language, say } from "./dom.js";

/** Control and direction characters are spelled out, so that what is read is what is there. @param {string} text */
export const visible = (text) =>
  text.replaceAll("\r\n", "\n").replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** @param {number} number */
export const count = (number) => number.toLocaleString(language, { notation: number >= 100_000 ? "compact" : "standard", maximumFractionDigits: 1 });

/** @param {number} amount */
export const yuan = (amount) => `¥${amount.toFixed(amount && amount < 1 ? 4 : 2)}`;

/** A `+` marks a cost that leaves unpriced requests out. @param {{cost: number | null, unpricedRequests?: number}} usage */
export const cost = ({ cost, unpricedRequests }) => (cost === null ? say("未定价", "unpriced") : yuan(cost) + (unpricedRequests ? "+" : ""));

/** @param {number | null} rate */
export const percent = (rate) => (rate === null ? "–" : `${(rate * 100).toFixed(1)}%`);

/** @param {string} time */
export const when = (time) => new Date(time).toLocaleString(language, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 60) return `${seconds}s`;
  return seconds < 3600 ? `${Math.floor(seconds / 60)}m ${seconds % 60}s` : `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
}
