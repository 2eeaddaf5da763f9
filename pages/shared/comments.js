// Comments on the lines of an op's diff, until they are sent. The diff and the composer share them.
import { visiblePath } from "./change-words.js";
import { keep, recall } from "./kept.js";
import { say } from "./language.js";
import { useLayoutEffect, useState } from "./preact.js";

/**
 * @typedef {object} Comment
 * @property {string} path
 * @property {number} line In the new file, or for a deleted line in the old one.
 * @property {boolean} isDeleted
 * @property {string} quote
 * @property {string} text
 */

const events = new EventTarget();

/** @param {string} opId @returns {Comment[]} */
export const commentsOn = (opId) => recall(`comments ${opId}`) ?? [];

/** @param {Comment} one @param {Omit<Comment, "text" | "quote">} other */
export const isOnSameLine = (one, other) =>
  one.path === other.path && one.line === other.line && one.isDeleted === other.isDeleted;

/** @param {string} opId @param {Comment[]} comments */
function store(opId, comments) {
  keep(`comments ${opId}`, comments.length ? comments : undefined);
  events.dispatchEvent(new Event("change"));
}

/** @param {string} opId @param {Comment} comment It replaces the one on its line. */
export function saveComment(opId, comment) {
  const comments = commentsOn(opId);
  const index = comments.findIndex((other) => isOnSameLine(other, comment));
  store(opId, index < 0 ? [...comments, comment] : comments.with(index, comment));
}

/** @param {string} opId @param {Comment[]} gone One that has been edited since stays. */
export function dropComments(opId, gone) {
  const isGone = (/** @type {Comment} */ comment) =>
    gone.some((other) => isOnSameLine(other, comment) && other.text === comment.text);
  store(
    opId,
    commentsOn(opId).filter((comment) => !isGone(comment)),
  );
}

/**
 * @param {string} name
 * @param {(event: Event) => void} listener
 * @param {unknown[]} inputs
 */
function useEvent(name, listener, inputs) {
  useLayoutEffect(() => {
    events.addEventListener(name, listener);
    return () => events.removeEventListener(name, listener);
  }, inputs);
}

/**
 * @param {string} opId
 * @param {string} [path] Typing in another file's comment then redraws nothing here.
 */
export function useComments(opId, path) {
  const current = () => commentsOn(opId).filter((it) => path === undefined || it.path === path);
  const [, redrawFor] = useState(() => JSON.stringify(current()));
  useEvent("change", () => redrawFor(JSON.stringify(current())), [opId, path]);
  return current();
}

/** Takes the reader from a comment to the composer, which may be a thousand files away. */
export const showComposer = () => events.dispatchEvent(new Event("compose"));

/** @param {() => void} show */
export const useShowComposer = (show) => useEvent("compose", show, []);

/** @param {Comment} comment */
export function describePlace({ path, line, isDeleted }) {
  const name = visiblePath(path);
  return isDeleted
    ? say(`${name}，已删除的原第 ${line} 行`, `${name}, deleted line ${line} of the old file`)
    : say(`${name}，第 ${line} 行`, `${name}, line ${line}`);
}

/**
 * What the agent reads.
 * @param {string} text
 * @param {Comment[]} comments
 */
export function withComments(text, comments) {
  if (!comments.length) return text.trim();
  const heading = say(
    "请处理下面这些对你的改动的评论。路径从项目根目录算起。",
    "Address these comments on your changes. Paths are from the project's root.",
  );
  const entries = comments.map((it) => `${describePlace(it)}\n> ${it.quote}\n${it.text.trim()}`);
  return [text.trim(), heading, ...entries].filter(Boolean).join("\n\n");
}
