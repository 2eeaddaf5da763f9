// The files that an op changed, with its diff, and the buttons that move the changes.
import { Buttons, SteadyButton, useAction } from "./controls.js";
import { say } from "./language.js";
import { html, useState } from "./preact.js";
import { visible } from "./visible.js";

const SHOWN_LINES = 5000;

/** @param {{patch: string}} props */
function Diff({ patch }) {
  const lines = visible(
    patch.replace(/^GIT binary patch\n[^]*?(?=^diff --git|$(?![^]))/gm, "(binary)\n"),
  ).split("\n");
  /** @type {Record<string, string>} */
  const classes = { "+": "added", "-": "deleted", "@": "hunk", d: "file" };
  const shown = lines
    .slice(0, SHOWN_LINES)
    .map((line) => html`<span class=${classes[line[0]]}>${line + "\n"}</span>`);
  const rest = say(
    "…… 其余部分请用 dsh-gateway ops OPID --diff 查看",
    "… dsh-gateway ops OPID --diff has the rest",
  );
  return html`<pre class="diff" tabindex="0">${shown}${lines.length > SHOWN_LINES && rest}</pre>`;
}

/** @param {Changes["files"][number]} file */
function FileRow({ path, status, added, deleted }) {
  const statuses = {
    added: say("新增", "added"),
    modified: say("修改", "modified"),
    deleted: say("删除", "deleted"),
  };
  const counts = added === null ? say("二进制", "binary") : `+${added} −${deleted}`;
  return html`<li>
    <small class=${status}>${statuses[status]}</small><code>${visible(path)}</code
    ><small>${counts}</small>
  </li>`;
}

/**
 * @param {object} props
 * @param {Changes} props.changes
 * @param {() => Promise<string>} props.loadDiff
 * @param {(direction: "undo" | "apply") => Promise<unknown>} props.move
 */
export function ChangedFiles({ changes: { files, fileCount, detail, state }, loadDiff, move }) {
  const [patch, setPatch] = useState(/** @type {string | null} */ (null));
  const action = useAction();
  const standing = {
    "in-project": "",
    "in-worktree": say("，仅在副本中", ", in the worktree only"),
    undone: say("，已撤销", ", undone"),
  }[state];
  const toggleDiff = () =>
    action.run(async () => setPatch(patch === null ? await loadDiff() : null));
  /** @param {"undo" | "apply"} direction @param {string} label */
  const mover = (direction, label) =>
    html`<${SteadyButton}
      key=${direction + state}
      onClick=${() => action.run(() => move(direction))}
      >${label}<//
    >`;
  return html` <section class="card changes">
    <h3>${say("改动的文件", "Changed files")} (${fileCount}${standing})</h3>
    ${detail && html`<p class="note">${say("不完整：", "Incomplete: ")}${visible(detail)}</p>`}
    <ul class="files">
      ${files.map(FileRow)}
    </ul>
    <${Buttons} action=${action}>
      ${fileCount > 0 && html`<button onClick=${toggleDiff} aria-expanded=${patch !== null}>${say("差异", "Diff")}</button>`}
      ${state !== "undone" && mover("undo", say("撤销", "Undo"))}
      ${state !== "in-project" && mover("apply", say("应用", "Apply"))}
    <//>
    ${patch !== null && html`<${Diff} patch=${patch} />`}
  </section>`;
}

/** @param {Op} op */
export const hasChangesToShow = ({ changes, worktree }) =>
  Boolean(changes && (changes.fileCount || changes.detail || worktree));
