// Numbers and links as people read them.

/** @param {number} number */
export function count(number) {
  const notation = number >= 100_000 ? "compact" : "standard";
  return number.toLocaleString(document.documentElement.lang, {
    notation,
    maximumFractionDigits: 1,
  });
}

/** @param {number} size */
export function bytes(size) {
  const [unit, scale] =
    size >= 1e9 ? ["gigabyte", 1e9] : size >= 1e6 ? ["megabyte", 1e6] : ["kilobyte", 1e3];
  const format = /** @type {const} */ ({ style: "unit", unit, maximumFractionDigits: 1 });
  return (size / scale).toLocaleString(document.documentElement.lang, format);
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
