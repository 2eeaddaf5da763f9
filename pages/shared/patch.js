// Reads the gateway's patch of one file into the rows that a reader sees.
import { parsePatch, structuredPatch } from "./jsdiff.js";

/** @typedef {import("./jsdiff.js").Hunk} Hunk */

/**
 * @typedef {object} Line
 * @property {"same" | "added" | "deleted"} kind
 * @property {number | null} oldNumber
 * @property {number | null} newNumber
 * @property {string} text Without its ending.
 * @property {"\n" | "\r\n" | ""} ending
 * @property {number} skipped How many unchanged lines are left out above it.
 */

/** @typedef {{lines: Line[], oldMode?: string, newMode?: string}} FileChange */

const CONTEXT_LINES = 3;
const COMPARE_FOR_MS = 1000;
/** @type {Record<string, Line["kind"]>} */
const KINDS = { "+": "added", "-": "deleted" };

/** @param {Hunk[]} hunks */
function linesOf(hunks) {
  /** @type {Line[]} */
  const lines = [];
  let oldNumber = 1;
  for (const hunk of hunks) {
    let skipped = Math.max(0, hunk.oldStart - oldNumber);
    let newNumber = hunk.newStart;
    oldNumber = hunk.oldStart;
    for (const [index, raw] of hunk.lines.entries()) {
      if (raw.startsWith("\\")) continue;
      const kind = KINDS[raw[0]] ?? "same";
      const isUnended = hunk.lines[index + 1]?.startsWith("\\");
      const isCrlf = !isUnended && raw.endsWith("\r");
      lines.push({
        kind,
        oldNumber: kind === "added" ? null : oldNumber++,
        newNumber: kind === "deleted" ? null : newNumber++,
        text: raw.slice(1, isCrlf ? -1 : undefined),
        ending: isUnended ? "" : isCrlf ? "\r\n" : "\n",
        skipped,
      });
      skipped = 0;
    }
  }
  return lines;
}

/** @param {import("./jsdiff.js").FilePatch} part */
const nameIn = ({ oldFileName = "", newFileName = "" }) =>
  (newFileName === "/dev/null" ? oldFileName : newFileName).slice("a/".length);

/**
 * @param {string} patch It may hold other files too, as when a folder has replaced this one.
 * @param {string} path
 * @returns {FileChange}
 */
export function readPatch(patch, path) {
  // What git cannot apply is behind `# `.
  const parts = parsePatch(patch.replace(/(^|\n)# /g, "$1"));
  // A patch spells a name otherwise if it is absolute, or is not Unicode.
  const name = parts.map(nameIn).find((it) => it === path) ?? nameIn(parts[0] ?? { hunks: [] });
  // A file that has become a link has two parts.
  const own = parts.filter((part) => nameIn(part) === name);
  return {
    lines: own.flatMap((part) => linesOf(part.hunks)),
    oldMode: own[0]?.oldMode,
    newMode: own.at(-1)?.newMode,
  };
}

/** @param {FileChange} change Of a file that was added or deleted, so that it has every line. */
const contentOf = ({ lines }) => lines.map(({ text, ending }) => text + ending).join("");

/**
 * A patch has a move as a deletion and an addition. This is what differs between the two.
 * @param {FileChange} deleted
 * @param {FileChange} added
 * @returns {FileChange}
 */
export function compareMoved(deleted, added) {
  const options = { context: CONTEXT_LINES, timeout: COMPARE_FOR_MS };
  const [before, after] = [deleted, added].map(contentOf);
  const compared = structuredPatch("", "", before, after, undefined, undefined, options);
  const lines = compared ? linesOf(compared.hunks) : [...deleted.lines, ...added.lines];
  return { lines, oldMode: deleted.oldMode, newMode: added.newMode };
}
