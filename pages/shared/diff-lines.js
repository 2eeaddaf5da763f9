// The lines of one file's diff, each of which takes a comment.
import {
  describePlace,
  dropComments,
  isOnSameLine,
  saveComment,
  showComposer,
  useComments,
} from "./comments.js";
import { SteadyButton } from "./controls.js";
import { plural, say } from "./language.js";
import { html, useLayoutEffect, useMemo, useRef, useState } from "./preact.js";
import { visible } from "./visible.js";
import { markChangedWords } from "./word-marks.js";

/** @typedef {import("./patch.js").Line} Line */
/** @typedef {import("./word-marks.js").Mark} Mark */
/** @typedef {import("./comments.js").Comment} Comment */

export const FIRST_LINES = 500;
const MORE_LINES = 2000;
const SHOWN_CHARACTERS = 1000;
const QUOTED_CHARACTERS = 300;
/** How much of a line that is cut is kept before its first change. */
const LEAD_IN = 60;
const SIGNS = { added: "+", deleted: "−", same: " " };

/** @param {number} number */
const figure = (number) => number.toLocaleString("en");

/**
 * The part of a line that is shown, which has its first change.
 * @param {string} text
 * @param {Mark[]} marks
 * @param {number} room
 * @returns {Mark}
 */
function excerpt(text, marks, room) {
  if (text.length <= room) return [0, text.length];
  const firstChange = marks[0]?.[0] ?? 0;
  const start = firstChange < room - LEAD_IN ? 0 : firstChange - LEAD_IN;
  return [start, Math.min(text.length, start + room)];
}

/** @param {string} text @param {Mark[]} marks */
function quoteOf(text, marks) {
  const [start, end] = excerpt(text, marks, QUOTED_CHARACTERS);
  const part = visible(text.slice(start, end).toWellFormed());
  return (start > 0 ? "…" : "") + part + (end < text.length ? "…" : "");
}

/** @param {{text: string, marks: Mark[]}} props */
function MarkedText({ text, marks }) {
  const [room, setRoom] = useState(SHOWN_CHARACTERS);
  const [start, end] = excerpt(text, marks, room);
  /** @type {unknown[]} */
  const parts = [];
  let at = start;
  /** @param {number} position */
  const takeUpTo = (position) => visible(text.slice(at, (at = Math.min(position, end))));
  for (const [from, to] of marks.filter(([from]) => from < end))
    parts.push(takeUpTo(from), html`<mark>${takeUpTo(to)}</mark>`);
  parts.push(takeUpTo(end));
  if (end - start === text.length) return parts;
  const size = figure(text.length);
  return html`${start > 0 && "…"}${parts}${end < text.length && "…"}
    <button type="button" class="whole" onClick=${() => setRoom(Infinity)}>
      ${say(`显示全部 ${size} 个字符`, `Show all ${size} characters`)}
    </button>`;
}

/** @param {Line} line @param {boolean} hasMixedEndings */
function describeEnding({ kind, ending }, hasMixedEndings) {
  if (kind === "same") return "";
  if (!ending) return say("文件末尾没有换行", "no newline at the end");
  return hasMixedEndings && ending === "\r\n" ? "CRLF" : "";
}

/** @param {{opId: string, comment: Comment}} props It is kept as it is typed. */
function CommentBox({ opId, comment }) {
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => void (comment.text || box.current?.focus()), []);
  /** @param {{target: HTMLTextAreaElement}} event */
  const write = ({ target }) => saveComment(opId, { ...comment, text: target.value });
  const place = describePlace(comment);
  return html`<div class="comment">
    <textarea
      ref=${box}
      rows="2"
      aria-label=${say(`评论 ${place}`, `Comment on ${place}`)}
      placeholder=${say("这一行该怎么改？", "What should change here?")}
      value=${comment.text}
      onInput=${write}
    ></textarea>
    <div class="buttons">
      <small>${say("各条评论会一起发送", "Your comments are sent together")}</small>
      <${SteadyButton} onClick=${() => dropComments(opId, [comment])}>${say("删除", "Delete")}<//>
      <button type="button" aria-disabled=${!comment.text.trim()} onClick=${showComposer}>
        ${say("去发送…", "Go to send…")}
      </button>
    </div>
  </div>`;
}

/** @param {KeyboardEvent} event Tab stops once in a file, and the arrows go from line to line. */
function moveFocus(event) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const { target, currentTarget } = /** @type {any} */ (event);
  if (!step || !target.matches(".gutter")) return;
  event.preventDefault();
  const gutters = [...currentTarget.querySelectorAll(".gutter")];
  gutters[gutters.indexOf(target) + step]?.focus();
}

/**
 * @param {object} props
 * @param {Line} props.line
 * @param {Mark[]} props.marks
 * @param {string} props.ending
 * @param {boolean} props.isFirst
 * @param {(() => void) | undefined} props.onComment
 */
function Row({ line, marks, ending, isFirst, onComment }) {
  const { kind, oldNumber, newNumber, text, skipped } = line;
  const numbers = html`<span>${oldNumber}</span><span>${newNumber}</span>`;
  const label =
    kind === "deleted"
      ? say(`评论已删除的第 ${oldNumber} 行`, `Comment on deleted line ${oldNumber}`)
      : say(`评论第 ${newNumber} 行`, `Comment on line ${newNumber}`);
  const gutter = onComment
    ? html`<button type="button" class="gutter" title=${label} aria-label=${label} tabindex=${isFirst ? 0 : -1} onClick=${onComment}>${numbers}</button>`
    : html`<span class="gutter">${numbers}</span>`;
  const gap = say(
    `${figure(skipped)} 行未改动`,
    `${figure(skipped)} unchanged ${plural(skipped, "line", "lines")}`,
  );
  return html`${skipped > 0 && html`<div class="gap">${gap}</div>`}
    <div class="line" data-kind=${kind}>
      ${gutter}
      <span class="source"
        ><span class="sign">${SIGNS[kind]}</span><${MarkedText} text=${text} marks=${marks} />${ending && html`<span class="line-ending">${ending}</span>`}</span
      >
    </div>`;
}

/** @param {Line} line @param {string} path */
const placeOf = ({ kind, oldNumber, newNumber }, path) => ({
  path,
  line: newNumber ?? oldNumber ?? 0,
  isDeleted: kind === "deleted",
});

/** @param {{lines: Line[], path: string, opId?: string}} props With no `opId` it takes no comments. */
export function DiffLines({ lines, path, opId = "" }) {
  const [count, setCount] = useState(FIRST_LINES);
  const comments = useComments(opId, path);
  const latest = Object.assign(useRef({ comments }).current, { comments });
  /** @param {Line} line */
  const commentAt = (line) => latest.comments.find((it) => isOnSameLine(it, placeOf(line, path)));
  const rows = useMemo(() => {
    const marksOf = markChangedWords(lines, count);
    const hasMixedEndings = lines.some(({ ending }) => ending === "\n");
    return lines.slice(0, count).map((line, index) => {
      const marks = marksOf.get(line) ?? [];
      function toggleComment() {
        const earlier = commentAt(line);
        const quote = quoteOf(line.text, marks);
        if (!earlier) saveComment(opId, { ...placeOf(line, path), quote, text: "" });
        else if (!earlier.text) dropComments(opId, [earlier]);
      }
      const ending = describeEnding(line, hasMixedEndings);
      const onComment = opId ? toggleComment : undefined;
      return html`<${Row} key=${index} isFirst=${index === 0} ...${{ line, marks, ending, onComment }} />`;
    });
  }, [lines, count]);
  const withComments = rows.flatMap((row, index) => {
    const comment = commentAt(lines[index]);
    if (!comment) return [row];
    return [row, html`<${CommentBox} key="comment ${index}" opId=${opId} comment=${comment} />`];
  });
  const highest = Math.max(lines.at(-1)?.oldNumber ?? 0, lines.at(-1)?.newNumber ?? 0);
  const left = lines.length - count;
  return html`<div class="lines-of-diff" style=${{ "--digits": String(highest + 9).length }} onKeyDown=${moveFocus}>
    ${withComments}
    ${
      left > 0 &&
      html`<button type="button" class="more" onClick=${() => setCount(count + MORE_LINES)}>
        ${say(`显示更多（还有 ${figure(left)} 行）`, `Show more (${figure(left)} ${plural(left, "line", "lines")} left)`)}
      </button>`
    }
  </div>`;
}
