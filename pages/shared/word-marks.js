// Finds the words that differ between the lines that a change deletes and those that it adds.
import { diffArrays } from "./jsdiff.js";

/** @typedef {import("./patch.js").Line} Line */
/** @typedef {[start: number, end: number]} Mark */

/** Beyond these, comparing words is slow, and its result is too scattered to help. */
const MAX_COMPARED_LENGTH = 5000;
const MAX_EDITS = 200;
/** Texts that share less than this of the shorter one are a rewrite, and get no marks. */
const MIN_SHARED = 0.35;

// It knows where Chinese words end.
const segmenter = new Intl.Segmenter("zh", { granularity: "word" });

/** @param {string} text The segmenter takes `cart.total` for one word, and code does not. */
const wordsOf = (text) =>
  Array.from(segmenter.segment(text)).flatMap(({ segment }) => segment.split(/([.,:;'])/));

/**
 * All between the start and the end that two texts share.
 * @param {string} before
 * @param {string} after
 * @returns {Mark[][]}
 */
function markMiddle(before, after) {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  if (!head && !tail) return [[], []];
  return [before, after].map((text) => [[head, text.length - tail]]);
}

/**
 * @param {string} before
 * @param {string} after
 * @returns {Mark[][]} Those in `before`, and those in `after`.
 */
function markWords(before, after) {
  const changes = diffArrays(wordsOf(before), wordsOf(after), { maxEditLength: MAX_EDITS }) ?? [];
  const sides = [before, after].map((text) => ({ text, at: 0, marks: /** @type {Mark[]} */ ([]) }));
  let shared = 0;
  for (const { value, added, removed } of changes) {
    const words = value.join("");
    if (!added && !removed) {
      shared += words.trim().length;
      for (const side of sides) side.at += words.length;
      continue;
    }
    const side = sides[added ? 1 : 0];
    const last = side.marks.at(-1);
    const start = side.at;
    side.at += words.length;
    // Words with only a space between them read as one change.
    if (last && !side.text.slice(last[1], start).trim()) last[1] = side.at;
    else side.marks.push([start, side.at]);
  }
  const isRewrite = shared < MIN_SHARED * Math.min(before.trim().length, after.trim().length);
  return sides.map(({ marks }) => (isRewrite ? [] : marks));
}

/**
 * @param {Line[]} deleted
 * @param {Line[]} added
 * @param {Map<Line, Mark[]>} found
 */
function markBlock(deleted, added, found) {
  const [before, after] = [deleted, added].map((lines) => lines.map(({ text }) => text).join("\n"));
  const isLong = Math.max(before.length, after.length) > MAX_COMPARED_LENGTH;
  if (isLong && deleted.length + added.length > 2) return;
  const marks = isLong ? markMiddle(before, after) : markWords(before, after);
  for (const [side, lines] of [deleted, added].entries()) {
    let offset = 0;
    for (const line of lines) {
      const { length } = line.text;
      /** @type {Mark[]} */
      const within = marks[side].map(([start, end]) => [
        Math.max(0, start - offset),
        Math.min(length, end - offset),
      ]);
      // A line that is new as a whole says so by its colour.
      const isPart = (/** @type {Mark} */ [start, end]) => start < end && end - start < length;
      found.set(line, within.filter(isPart));
      offset += length + 1;
    }
  }
}

/**
 * @param {Line[]} lines
 * @param {number} count Only so many from the start are shown, and need marks.
 * @returns {Map<Line, Mark[]>}
 */
export function markChangedWords(lines, count = lines.length) {
  const found = new Map();
  let next = 0;
  /** @param {Line["kind"]} kind */
  function takeRun(kind) {
    const start = next;
    while (lines[next]?.kind === kind) next++;
    return lines.slice(start, next);
  }
  while (next < Math.min(count, lines.length)) {
    takeRun("same");
    const room = count - next;
    const [deleted, added] = [takeRun("deleted"), takeRun("added")];
    if (deleted.length === added.length) {
      for (const [index, line] of deleted.slice(0, Math.max(0, room)).entries())
        markBlock([line], [added[index]], found);
    } else if (deleted.length && added.length) {
      markBlock(deleted, added, found);
    }
  }
  return found;
}
