// The two languages. Each page sets `lang` on its root before it draws anything.

/**
 * @param {string} zh
 * @param {string} en
 */
export const say = (zh, en) => (document.documentElement.lang.startsWith("zh") ? zh : en);

const ENGLISH_PLURALS = new Intl.PluralRules("en");

/**
 * The English form that goes with a count.
 * @param {number} count
 * @param {string} one
 * @param {string} other
 */
export const plural = (count, one, other) =>
  ENGLISH_PLURALS.select(count) === "one" ? one : other;

/** @param {string} time Its year is named unless it is this one. */
export function when(time) {
  const date = new Date(time);
  return date.toLocaleString(document.documentElement.lang, {
    year: date.getFullYear() === new Date().getFullYear() ? undefined : "numeric",
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });
}

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours) return say(`${hours} 小时 ${minutes % 60} 分`, `${hours}h ${minutes % 60}m`);
  if (minutes) return say(`${minutes} 分 ${seconds % 60} 秒`, `${minutes}m ${seconds % 60}s`);
  return say(`${seconds} 秒`, `${seconds}s`);
}
