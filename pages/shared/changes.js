// What an op changed, and the buttons that move the changes.
import { moveFor, verbFor } from "./change-words.js";
import { Buttons } from "./controls.js";
import { FileList, LineCounts } from "./file-list.js";
import { useKept } from "./kept.js";
import { say } from "./language.js";
import { html, useEffect, useMemo, useRef, useState } from "./preact.js";
import { Preview, useMove } from "./preview.js";
import { Irreversibles, ReceiptView } from "./receipt.js";
import { visible } from "./visible.js";
import { WorktreeWays } from "./worktree-ways.js";

/** @typedef {import("./change-words.js").MoveKind} MoveKind */
/** @typedef {import("./file-list.js").Context} Context */

/** With more files than this, their list says more than the first few diffs would. */
const MAX_OPEN_AT_FIRST = 20;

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
 * An op lists only its first files, and a person may have edited its worktree since. The result is
 * the same object for as long as it says the same.
 * @param {Changes} listed
 * @param {(() => Promise<Changes>) | undefined} loadChanges
 */
function useAllChanges(listed, loadChanges) {
  const version = useMemo(() => JSON.stringify(listed), [listed]);
  const [loaded, setLoaded] = useState({ version: "", changes: listed });
  useEffect(() => {
    const isCut =
      listed.fileCount > listed.files.length || listed.ignoredCount > listed.ignored.length;
    if (!isCut && listed.state !== "in-worktree") return undefined;
    let isWanted = true;
    // If it fails, the op's own list stays, and says how many it leaves out.
    loadChanges?.().then(
      (changes) => isWanted && setLoaded({ version, changes }),
      () => {},
    );
    return () => void (isWanted = false);
  }, [version]);
  return useMemo(() => (loaded.version === version ? loaded.changes : listed), [version, loaded]);
}

/** @param {{changes: Changes}} props */
function Heading({ changes: { files, fileCount, state } }) {
  const standing = {
    "in-project": "",
    "in-worktree": say("，仅在副本中", ", in the worktree only"),
    "in-branch": say("，在分支上", ", on a branch"),
    undone: say("，已撤销", ", undone"),
  }[state];
  /** @param {"added" | "deleted"} side */
  const sum = (side) => files.reduce((total, file) => total + (file[side] ?? 0), 0);
  const hasTotals = fileCount > 1 && fileCount === files.length;
  return html`<h3>${say("改动的文件", "Changed files")} (${fileCount}${standing})</h3>
    ${hasTotals && html`<small><${LineCounts} added=${sum("added")} deleted=${sum("deleted")} /></small>`}`;
}

/**
 * @param {object} props
 * @param {Changes} props.changes
 * @param {import("./file-diff.js").LoadDiff} props.loadDiff Gets `ops/{opId}/diff?path=`.
 * @param {() => Promise<Changes>} [props.loadChanges] Gets `ops/{opId}/changes`.
 * @param {(kind: MoveKind, request: import("./preview.js").MoveRequest) => Promise<MovedOp>} props.move
 * @param {string} props.opId Comments on lines go to the `Composer` of this op.
 * @param {boolean} [props.startsOpen] Whether the diffs of a small change show at once.
 */
export function ChangedFiles({
  changes: listed,
  loadDiff,
  loadChanges,
  move: send,
  opId,
  startsOpen,
}) {
  const changes = useAllChanges(listed, loadChanges);
  const { files, fileCount, ignored, ignoredCount, irreversible, detail, state } = changes;
  const opensAtFirst = Boolean(startsOpen) && fileCount <= MAX_OPEN_AT_FIRST;
  const [areAllOpen, setAllOpen] = useKept(`all open ${opId} ${opensAtFirst}`, opensAtFirst);
  const move = useMove(send);
  const latest = Object.assign(useRef({ move, loadDiff }).current, { move, loadDiff });
  const [forFiles, forIgnored] = useMemo(() => {
    /** @type {Context} */
    const closed = { state, opId, onMove: (kind, paths) => latest.move.preview(kind, { paths }) };
    /** @type {Context} */
    const opening = { ...closed, loadDiff: (path) => latest.loadDiff(path) };
    return [opening, closed];
  }, [state, opId]);
  const head = useRef(/** @type {HTMLElement | null} */ (null));
  // The button that was refused may be far down the list.
  useEffect(() => {
    if (move.action.failure) head.current?.scrollIntoView({ block: "center" });
  }, [move.action.failure]);

  const movers = movesFor(changes).map(
    (kind) =>
      html`<button key=${kind} onClick=${() => move.preview(kind)}>${verbFor(kind)}…</button>`,
  );
  const buttons = html`<${Buttons} action=${move.action}>
    ${fileCount > 0 && html`<button onClick=${() => setAllOpen(!areAllOpen)}>${areAllOpen ? say("全部收起", "Close all") : say("差异", "Diff")}</button>`}
    ${(fileCount + ignoredCount > 0 || state === "in-worktree") && movers}
  <//>`;
  const ignoredFiles = html`<div class="changes-body">
    <h4>${say("git 忽略的文件，不在差异里", "Ignored by git, and in no diff")} (${ignoredCount})</h4>
    <${FileList} files=${ignored} count=${ignoredCount} areAllOpen=${false} context=${forIgnored} />
  </div>`;
  const receipt =
    move.latest &&
    !move.isAsking &&
    html`<div class="receipt" role="status">
      <${ReceiptView} receipt=${move.latest.receipt} kind=${move.latest.kind} />
    </div>`;
  const isInReceipt = Boolean(move.latest?.receipt.irreversible.length);
  const canComment = files.some(({ added }) => added !== null);
  // The files are only hidden during a preview, so that they are as they were after it.
  return html`<section class="card changes">
    <div class="changes-head" ref=${head}><${Heading} changes=${changes} />${!move.isAsking && buttons}</div>
    ${detail && html`<p class="note">${say("不完整：", "Incomplete: ")}${visible(detail)}</p>`}
    ${move.isAsking && html`<${MovePreview} move=${move} state=${state} />`}
    <div class="changes-body" hidden=${move.isAsking}>
      ${receipt}
      ${!isInReceipt && html`<${Irreversibles} irreversible=${irreversible} />`}
      ${state === "in-worktree" && fileCount > 0 && html`<${WorktreeWays} move=${move} />`}
      ${canComment && html`<small>${say("点行号可以评论那一行。", "Press a line's number to comment on it.")}</small>`}
      ${fileCount > 0 && html`<${FileList} files=${files} count=${fileCount} areAllOpen=${areAllOpen} context=${forFiles} />`}
      ${ignoredCount > 0 && ignoredFiles}
    </div>
  </section>`;
}

/** @param {Op} op */
export function hasChangesToShow({ changes, worktree }) {
  if (!changes) return false;
  const { fileCount, ignoredCount, irreversible, detail } = changes;
  return Boolean(fileCount || ignoredCount || irreversible.length || detail || worktree);
}
