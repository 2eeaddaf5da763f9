// One file's diff, which is loaded when it comes near the screen.
import { DiffLines, FIRST_LINES } from "./diff-lines.js";
import { say } from "./language.js";
import { compareMoved, readPatch } from "./patch.js";
import { html, useLayoutEffect, useRef, useState } from "./preact.js";
import { visible } from "./visible.js";

/** @typedef {import("./patch.js").FileChange} FileChange */
/** @typedef {(path: string) => Promise<string>} LoadDiff */

const LINK_MODE = "120000";
const LOAD_AHEAD = "600px";
/** The context and the gaps around a typical change. */
const EXTRA_LINES = 6;

/**
 * @param {ChangedFile} file
 * @param {LoadDiff} loadDiff
 */
async function loadChange({ path, movedFrom }, loadDiff) {
  /** @param {string} name */
  const read = async (name) => readPatch(await loadDiff(name), name);
  if (!movedFrom) return read(path);
  const [deleted, added] = await Promise.all([read(movedFrom), read(path)]);
  return compareMoved(deleted, added);
}

/**
 * What its lines do not show.
 * @param {FileChange} change
 * @param {ChangedFile} file
 */
function remarksOn({ lines, oldMode, newMode }, { status, movedFrom }) {
  const [from, to] = [oldMode, newMode].map((mode) => mode?.slice(-3));
  const isLink = (newMode ?? oldMode) === LINK_MODE;
  const wasLink = !isLink && oldMode === LINK_MODE;
  const hasNewMode = from && to && from !== to && !isLink && !wasLink;
  const noLines =
    status === "modified" || movedFrom
      ? say("内容没有变。", "Its content is the same.")
      : say("这是一个空文件。", "The file is empty.");
  return [
    isLink && say("这是一个符号链接。", "It is a symbolic link."),
    wasLink && say("它原来是一个符号链接。", "It was a symbolic link."),
    hasNewMode &&
      say(`权限从 ${from} 改为 ${to}。`, `Its permissions changed from ${from} to ${to}.`),
    !lines.length && noLines,
    lines.some(({ text }) => text.includes("\ufffd")) &&
      say(
        "它可能不是 UTF-8 编码，有些字符无法显示。",
        "It may not be UTF-8, so some characters cannot be shown.",
      ),
  ].filter(Boolean);
}

/** @param {{file: ChangedFile, loadDiff: LoadDiff, opId?: string}} props */
export function FileDiff({ file, loadDiff, opId }) {
  const [{ change, error }, setLoaded] = useState(
    /** @type {{change?: FileChange, error?: Error}} */ ({}),
  );
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  function load() {
    setLoaded({});
    loadChange(file, loadDiff).then(
      (change) => setLoaded({ change }),
      (error) => setLoaded({ error }),
    );
  }
  useLayoutEffect(() => {
    /** @param {IntersectionObserverEntry[]} entries */
    function loadIfNear(entries) {
      if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
      observer.disconnect();
      load();
    }
    const observer = new IntersectionObserver(loadIfNear, { rootMargin: LOAD_AHEAD });
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  if (error) {
    return html`<div class="patch">
      <p class="about failure" role="alert">${visible(error.message)}</p>
      <button type="button" class="more" onClick=${load}>${say("重试", "Try again")}</button>
    </div>`;
  }
  if (!change) {
    // It holds about the room that it will need, so that the files below are not loaded with it.
    const changed = file.movedFrom ? 0 : (file.added ?? 0) + (file.deleted ?? 0);
    const extra = file.status === "modified" ? EXTRA_LINES : 0;
    const style = { "--lines": String(Math.min(changed + extra, FIRST_LINES)) };
    return html`<div class="patch" aria-busy="true" style=${style} ref=${box}>
      <p class="about">${say("正在加载…", "Loading…")}</p>
    </div>`;
  }
  const remarks = remarksOn(change, file);
  return html`<div class="patch">
    ${remarks.length > 0 && html`<p class="about">${remarks.join(say("", " "))}</p>`}
    <${DiffLines} lines=${change.lines} path=${file.path} opId=${opId} />
  </div>`;
}
