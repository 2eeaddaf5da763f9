// A list of changed files, each of which opens to its diff.
import { describeDoubt, isUndone, moveFor, verbFor, visiblePath } from "./change-words.js";
import { commentsOn } from "./comments.js";
import { Badge } from "./controls.js";
import { FileDiff } from "./file-diff.js";
import { useKept } from "./kept.js";
import { say } from "./language.js";
import { html, useMemo, useRef, useState } from "./preact.js";
import { DuringCommand, runLengthAt } from "./receipt.js";

/**
 * What every row of a list has.
 * @typedef {object} Context
 * @property {Changes["state"]} state
 * @property {(kind: import("./change-words.js").MoveKind, paths: string[]) => void} onMove
 * @property {import("./file-diff.js").LoadDiff} [loadDiff] Without it, no file opens.
 * @property {string} opId
 */

const FILES_AT_A_TIME = 1000;
const FILTER_FROM_FILES = 10;
const LONG_DIFF_LINES = 400;
const GENERATED = [
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|packages\.lock\.json|go\.sum)$/,
  /\.(lock|lockfile|snap|min\.js|min\.css|js\.map|css\.map|pb\.go|g\.dart)$/,
  /(_pb2\.py|\.generated\.\w+)$/,
  /(^|\/)(node_modules|dist|__generated__)\//,
];

/**
 * Why a file stays closed when the others open, if it has a reason that its status does not give.
 * @param {ChangedFile} file
 */
function foldingOf({ path, added, deleted, movedFrom }) {
  if (GENERATED.some((pattern) => pattern.test(path))) return say("生成的文件", "generated");
  const isLong = !movedFrom && (added ?? 0) + (deleted ?? 0) > LONG_DIFF_LINES;
  return isLong ? say("较长", "long") : "";
}

/** @param {{added: number, deleted: number}} props */
export const LineCounts = ({ added, deleted }) =>
  html`<span class="added">+${added}</span> <span class="deleted">−${deleted}</span>`;

/** @param {ChangedFile} file @param {boolean} isMoved */
function countsOf({ added, deleted, doubt }, isMoved) {
  if (added === null) return doubt === "not-stored" ? "" : say("二进制", "binary");
  return !isMoved && html`<${LineCounts} added=${added} deleted=${deleted} />`;
}

/** @param {string} folder A narrow page breaks it after a slash, and not inside a name. */
const withBreaks = (folder) => folder.split(/(?<=\/)/).map((part) => html`${part}<wbr />`);

/**
 * The paths of the deleted files for which the row of the added one can stand.
 * @param {ChangedFile[]} files
 */
function sourcesWithoutRows(files) {
  const byPath = new Map(files.map((file) => [file.path, file]));
  /** @param {ChangedFile | undefined} file */
  const standing = (file) => file && [file.undone, file.certain, file.doubt].join();
  const whole = files.filter(
    (file) => standing(byPath.get(file.movedFrom ?? "")) === standing(file),
  );
  return new Set(whole.map(({ movedFrom }) => movedFrom));
}

/** @param {ChangedFile} file @param {string | undefined} movedTo */
function describeMove({ movedFrom }, movedTo) {
  const other = visiblePath(movedFrom ?? movedTo ?? "");
  if (movedFrom) return say(`从 ${other} 移来`, `Moved from ${other}`);
  return other && say(`移到了 ${other}`, `Moved to ${other}`);
}

/**
 * @param {object} props
 * @param {ChangedFile} props.file
 * @param {string} [props.movedTo]
 * @param {boolean} props.standsForSource Whether the file that was moved here has no row.
 * @param {number} props.runLength How many rows share its command, if it is the last of them.
 * @param {boolean} props.areAllOpen
 * @param {boolean} props.hasComments
 * @param {Context} props.context
 */
function FileRow({ file, movedTo, standsForSource, runLength, areAllOpen, hasComments, context }) {
  const { status, certain, doubt, command } = file;
  const { state, onMove, loadDiff, opId } = context;
  // The reader's choice for this file lasts until they open or close all.
  const [chosen, setChoice] = useKept(
    `open ${opId} ${file.path}`,
    /** @type {{isOpen: boolean, areAllOpen: boolean} | null} */ (null),
  );
  const isOutdated = chosen && chosen.areAllOpen !== areAllOpen;
  if (isOutdated) setChoice(null);
  const choice = isOutdated ? null : chosen;
  const row = useRef(/** @type {HTMLElement | null} */ (null));
  const canOpen = loadDiff && file.added !== null;
  const folding = canOpen && foldingOf(file);
  const opensWithAll = areAllOpen && !folding && status !== "deleted";
  const hadComments = useRef(hasComments).current;
  const isOpen = canOpen && (choice?.isOpen ?? (opensWithAll || hadComments));
  function toggle() {
    setChoice({ isOpen: !isOpen, areAllOpen });
    // Its heading may be stuck to the top of the screen, far below where the closed file will be.
    if (isOpen) requestAnimationFrame(() => row.current?.scrollIntoView({ block: "nearest" }));
  }
  const statuses = {
    added: say("新增", "added"),
    modified: say("修改", "modified"),
    deleted: say("删除", "deleted"),
  };
  const path = visiblePath(file.path);
  const nameStart = path.lastIndexOf("/") + 1;
  const move = describeMove(file, movedTo);
  const doubtMark = certain ? say("部分存疑", "partly in doubt") : say("存疑", "in doubt");
  const title = html`<span class="name">
      <code><span class="folder">${withBreaks(path.slice(0, nameStart))}</span>${path.slice(nameStart)}</code>
      ${folding && html`<small class="folding">${folding}</small>`}
      ${isUndone(file, state) && html`<${Badge} tone="plain">${say("已撤销", "undone")}<//>`}
      ${doubt && html`<${Badge} tone="wait">${doubtMark}<//>`}
    </span>
    <small class="facts-of-file">
      <span>${move ? say("移动", "moved") : statuses[status]}</span>
      <span>${countsOf(file, Boolean(move))}</span>
    </small>`;
  const kind = moveFor(file, state);
  const paths = standsForSource && file.movedFrom ? [file.path, file.movedFrom] : [file.path];
  const mover =
    kind &&
    html`<button type="button" class="mover" aria-label="${verbFor(kind)} ${path}" onClick=${() => onMove(kind, paths)}>
      ${verbFor(kind)}
    </button>`;
  // A file whose counts have changed is loaded again.
  const version = [state, file.undone, file.added, file.deleted].join();
  return html`<li ref=${row}>
    <div class="file-head">
      ${
        canOpen
          ? html`<button type="button" class="file-title" aria-expanded=${String(isOpen)} onClick=${toggle}>${title}</button>`
          : html`<div class="file-title">${title}</div>`
      }
      ${mover}
    </div>
    ${move && html`<small class="remark">${move}</small>`}
    ${doubt && html`<small class="remark">${describeDoubt(doubt)}</small>`}
    ${command && runLength > 0 && html`<${DuringCommand} command=${command} count=${runLength} />`}
    ${isOpen && html`<${FileDiff} key=${version} file=${file} loadDiff=${loadDiff} opId=${opId} />`}
  </li>`;
}

/**
 * @param {object} props
 * @param {ChangedFile[]} props.files
 * @param {number} props.count With those that `files` leaves out.
 * @param {boolean} props.areAllOpen
 * @param {Context} props.context The rows are drawn again only when this or `files` is another.
 */
export function FileList({ files, count, areAllOpen, context }) {
  const [filter, setFilter] = useKept(`filter ${context.opId} ${Boolean(context.loadDiff)}`, "");
  const [limit, setLimit] = useState(FILES_AT_A_TIME);
  const hasFilter = files.length >= FILTER_FROM_FILES;
  const wanted = hasFilter ? filter.trim().toLowerCase().replaceAll("\\", "/") : "";
  const merged = useMemo(() => sourcesWithoutRows(files), [files]);
  /** @param {string | null} [name] */
  const fits = (name) => name?.toLowerCase().includes(wanted);
  const fitting = files.filter(
    (it) => !merged.has(it.path) && (fits(it.path) || fits(it.movedFrom)),
  );
  const rows = useMemo(() => {
    const targets = new Map(files.map(({ movedFrom, path }) => [movedFrom, path]));
    const commented = new Set(commentsOn(context.opId).map(({ path }) => path));
    return fitting.slice(0, limit).map((file, index) => {
      const movedTo = targets.get(file.path);
      const standsForSource = merged.has(file.movedFrom);
      const runLength = runLengthAt(fitting, index);
      const hasComments = commented.has(file.path);
      return html`<${FileRow} key=${file.path} ...${{ file, movedTo, standsForSource, runLength, hasComments, areAllOpen, context }} />`;
    });
  }, [files, wanted, limit, areAllOpen, context]);
  const label = say("按名字筛选文件", "Filter the files by name");
  /** @param {{target: HTMLInputElement}} event */
  const write = ({ target }) => setFilter(target.value);
  const [unshown, unlisted] = [fitting.length - limit, count - files.length];
  return html`${hasFilter && html`<input type="search" placeholder=${label} aria-label=${label} value=${filter} onInput=${write} />`}
    <ul class="file-list" hidden=${!rows.length}>
      ${rows}
    </ul>
    ${!rows.length && html`<small>${say("没有匹配的文件。", "No file has that in its name.")}</small>`}
    ${unshown > 0 && html`<button type="button" onClick=${() => setLimit(limit + FILES_AT_A_TIME)}>${say(`显示更多文件（还有 ${unshown} 个）`, `Show more files (${unshown} left)`)}</button>`}
    ${unlisted > 0 && html`<small>${say(`…… 另有 ${unlisted} 个`, `… and ${unlisted} more`)}</small>`}`;
}
