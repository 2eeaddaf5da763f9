// The files that an op changed, with its diff, and the buttons that move the changes.
import { describeDoubt, verbFor, visiblePath } from "./change-words.js";
import { Badge, Buttons } from "./controls.js";
import { say } from "./language.js";
import { html, useState } from "./preact.js";
import { Preview, useMove } from "./preview.js";
import { DuringCommand, Irreversibles, ReceiptView } from "./receipt.js";
import { visible } from "./visible.js";
import { WorktreeWays } from "./worktree-ways.js";

/** @typedef {import("./change-words.js").MoveKind} MoveKind */

const SHOWN_LINES = 5000;

/** @param {{patch: string}} props */
export function Diff({ patch }) {
  const lines = visible(
    patch.replace(/^GIT binary patch\n[^]*?(?=^diff --git|$(?![^]))/gm, "(binary)\n"),
  ).split("\n");
  /** @type {Record<string, string>} */
  const classes = { "+": "added", "-": "deleted", "@": "hunk" };
  let isInHeader = false;
  const shown = lines.slice(0, SHOWN_LINES).map((line) => {
    const isFile = line.startsWith("diff --git ");
    isInHeader = isFile || (isInHeader && !line.startsWith("@@"));
    // These only repeat the file's name, or give the ids of its contents.
    if (!line || (isInHeader && /^(index |--- |\+\+\+ )/.test(line))) return null;
    const kind = isInHeader ? "about" : classes[line[0]];
    return html`<span class=${isFile ? "file" : kind}>${line + "\n"}</span>`;
  });
  const rest = say(
    "…… 其余部分请用 dsh-gateway ops OPID --diff 查看",
    "… dsh-gateway ops OPID --diff has the rest",
  );
  return html`<pre class="diff" tabindex="0">${shown}${lines.length > SHOWN_LINES && rest}</pre>`;
}

/**
 * @param {ChangedFile} file
 * @param {Changes["state"]} state
 */
const isUndone = ({ undone, certain }, state) => undone || (certain && state === "undone");

/**
 * What can be done with one file.
 * @param {ChangedFile} file
 * @param {Changes["state"]} state
 * @returns {MoveKind | null}
 */
function moveFor(file, state) {
  if (file.doubt === "not-stored" && !file.certain) return null;
  const isElsewhere = state === "in-worktree" || state === "in-branch";
  return isUndone(file, state) || isElsewhere ? "apply" : "undo";
}

/** @param {ChangedFile} file */
function countsOf({ added, deleted, doubt }) {
  if (added !== null) return `+${added} −${deleted}`;
  return doubt === "not-stored" ? "" : say("二进制", "binary");
}

/** @typedef {(kind: MoveKind, path: string) => void} OnMove */

/** @param {{file: ChangedFile, state: Changes["state"], onMove: OnMove}} props */
function FileRow({ file, state, onMove }) {
  const { status, certain, doubt, command } = file;
  const statuses = {
    added: say("新增", "added"),
    modified: say("修改", "modified"),
    deleted: say("删除", "deleted"),
  };
  const path = visiblePath(file.path);
  const kind = moveFor(file, state);
  const doubtMark = certain ? say("部分存疑", "partly in doubt") : say("存疑", "in doubt");
  const mover =
    kind &&
    html`<button class="quiet" aria-label="${verbFor(kind)} ${path}" onClick=${() => onMove(kind, file.path)}>
      ${verbFor(kind)}
    </button>`;
  return html`<li>
    <small class="status ${status}">${statuses[status]}</small>
    <div class="name">
      <code>${path}</code>
      ${isUndone(file, state) && html`<${Badge} tone="plain">${say("已撤销", "undone")}<//>`}
      ${doubt && html`<${Badge} tone="wait">${doubtMark}<//>`}
    </div>
    <small class="counts">${countsOf(file)}</small>
    ${mover}
    ${doubt && html`<small class="remark">${describeDoubt(doubt)}</small>`}
    ${command && html`<${DuringCommand} command=${command} />`}
  </li>`;
}

/** @param {{files: ChangedFile[], count: number, state: Changes["state"], onMove: OnMove}} props */
function FileList({ files, count, state, onMove }) {
  const more = count - files.length;
  return html`<ul class="files">
      ${files.map((file) => html`<${FileRow} key=${file.path} file=${file} state=${state} onMove=${onMove} />`)}
    </ul>
    ${more > 0 && html`<small>${say(`…… 另有 ${more} 个`, `… and ${more} more`)}</small>`}`;
}

/**
 * What can be done with all of an op's changes.
 * @param {Changes} changes
 * @returns {MoveKind[]}
 */
function movesFor({ files, ignored, state }) {
  const forFiles = [...files, ...ignored].map((file) => moveFor(file, state));
  /** @type {MoveKind[]} */
  const kinds = [];
  if (state === "in-project" || state === "in-worktree" || forFiles.includes("undo"))
    kinds.push("undo");
  if (state !== "in-project" || forFiles.includes("apply")) kinds.push("apply");
  return kinds;
}

/** @param {{move: ReturnType<typeof useMove>, state: Changes["state"], onCancel?: () => void}} props */
export function MovePreview({ move, state, onCancel }) {
  if (!move.latest) return null;
  const { kind, receipt } = move.latest;
  let question = say("应用这些改动？", "Apply these changes?");
  if (kind === "undo") question = say("撤销这些改动？", "Undo these changes?");
  if (receipt.branch) question = say("建成分支？", "Make a branch of this work?");
  if (receipt.resolution) question = say("把项目的改动带进副本？", "Update the worktree?");
  // A worktree with no changes is still removed.
  const isPointless = !receipt.actions.length && !receipt.folders.length && state !== "in-worktree";
  return html`<${Preview} ...${{ move, question, isPointless, onCancel }} />`;
}

/**
 * @param {object} props
 * @param {Changes} props.changes
 * @param {() => Promise<string>} props.loadDiff
 * @param {(kind: MoveKind, request: import("./preview.js").MoveRequest) => Promise<MovedOp>} props.move
 */
export function ChangedFiles({ changes, loadDiff, move: send }) {
  const { files, fileCount, ignored, ignoredCount, irreversible, detail, state } = changes;
  const [patch, setPatch] = useState(/** @type {string | null} */ (null));
  const move = useMove(send);
  const standing = {
    "in-project": "",
    "in-worktree": say("，仅在副本中", ", in the worktree only"),
    "in-branch": say("，在分支上", ", on a branch"),
    undone: say("，已撤销", ", undone"),
  }[state];
  const heading = html`<h3>${say("改动的文件", "Changed files")} (${fileCount}${standing})</h3>
    ${detail && html`<p class="note">${say("不完整：", "Incomplete: ")}${visible(detail)}</p>`}`;
  if (move.isAsking) {
    return html`<section class="card changes">
      ${heading}<${MovePreview} move=${move} state=${state} />
    </section>`;
  }
  const toggleDiff = () =>
    move.action.run(async () => setPatch(patch === null ? await loadDiff() : null));
  /** @type {OnMove} */
  const onMove = (kind, path) => move.preview(kind, { paths: [path] });
  const movers = movesFor(changes).map(
    (kind) =>
      html`<button key=${kind} onClick=${() => move.preview(kind)}>${verbFor(kind)}…</button>`,
  );
  const ignoredFiles = html`<div class="group">
    <h4>${say("git 忽略的文件，不在差异里", "Ignored by git, and in no diff")} (${ignoredCount})</h4>
    <${FileList} files=${ignored} count=${ignoredCount} state=${state} onMove=${onMove} />
  </div>`;
  const receipt =
    move.latest &&
    html`<div class="receipt" role="status">
      <${ReceiptView} receipt=${move.latest.receipt} kind=${move.latest.kind} />
    </div>`;
  const isInReceipt = Boolean(move.latest?.receipt.irreversible.length);
  return html`<section class="card changes">
    ${heading}
    ${fileCount > 0 && html`<${FileList} files=${files} count=${fileCount} state=${state} onMove=${onMove} />`}
    ${ignoredCount > 0 && ignoredFiles}
    ${!isInReceipt && html`<${Irreversibles} irreversible=${irreversible} />`}
    ${receipt}
    <${Buttons} action=${move.action}>
      ${fileCount > 0 && html`<button onClick=${toggleDiff} aria-expanded=${patch !== null}>${say("差异", "Diff")}</button>`}
      ${(fileCount + ignoredCount > 0 || state === "in-worktree") && movers}
    <//>
    ${state === "in-worktree" && fileCount > 0 && html`<${WorktreeWays} move=${move} />`}
    ${patch !== null && html`<${Diff} patch=${patch} />`}
  </section>`;
}

/** @param {Op} op */
export function hasChangesToShow({ changes, worktree }) {
  if (!changes) return false;
  const { fileCount, ignoredCount, irreversible, detail } = changes;
  return Boolean(fileCount || ignoredCount || irreversible.length || detail || worktree);
}
