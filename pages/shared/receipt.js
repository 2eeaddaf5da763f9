// What an undo, an apply or a rewind did, or after a dry run would do.
import { describeDoubt, describeIrreversible, visiblePath } from "./change-words.js";
import { say } from "./language.js";
import { html } from "./preact.js";
import { visible } from "./visible.js";

/** @typedef {import("./change-words.js").MoveKind} MoveKind */
/** @typedef {Pick<MovedOp, "actions" | "folders" | "skipped" | "irreversible" | "dryRun" | "planId" | "refs" | "branch" | "resolution">} Receipt */

/**
 * How many files in a row changed during one command, if the one at `index` is the last. Else 0.
 * @param {{command: string | null}[]} files
 * @param {number} index
 */
export function runLengthAt(files, index) {
  const { command } = files[index];
  if (!command || command === files[index + 1]?.command) return 0;
  let first = index;
  while (files[first - 1]?.command === command) first--;
  return index - first + 1;
}

/** @param {{command: string, count: number}} props */
export function DuringCommand({ command, count }) {
  const label =
    count > 1
      ? say(`以上 ${count} 个在这条命令期间变化：`, `These ${count} changed during: `)
      : say("在这条命令期间：", "During: ");
  return html`<small class="remark command" title=${visible(command)}
    >${label}<code>${visible(command)}</code></small
  >`;
}

/** @param {{heading: string, tone?: string, rows: unknown[]}} props */
function Group({ heading, tone, rows }) {
  if (!rows.length) return null;
  return html`<div class="group">
    <h4 class=${tone}>${heading} (${rows.length})</h4>
    <ul tabindex="0">
      ${rows.map((row) => html`<li>${row}</li>`)}
    </ul>
  </div>`;
}

/** @param {{irreversible: Irreversible[]}} props */
export function Irreversibles({ irreversible }) {
  const rows = irreversible.map(
    ({ kind, brief }) =>
      html`<code>${visible(brief)}</code><small class="remark">${describeIrreversible(kind)}</small>`,
  );
  const heading = say("无法撤销", "Cannot be taken back");
  return html`<${Group} heading=${heading} tone="doubt" rows=${rows} />`;
}

/**
 * @param {MoveKind} kind
 * @param {boolean} dryRun
 */
function headings(kind, dryRun) {
  const isApply = kind === "apply";
  if (dryRun) {
    return {
      restore: isApply ? say("将写入", "To write") : say("将恢复", "To restore"),
      merge: say("将与之后的修改合并", "To merge with the edits made since"),
      delete: say("将删除", "To delete"),
      folders: say("将改动的目录", "Folders to change"),
      skip: say("将保持不动", "To leave alone"),
    };
  }
  return {
    restore: isApply ? say("已写入", "Written") : say("已恢复", "Restored"),
    merge: say("已与之后的修改合并", "Merged with the edits made since"),
    delete: say("已删除", "Deleted"),
    folders: say("已改动的目录", "Folders changed"),
    skip: say("未改动", "Left alone"),
  };
}

/** @param {{resolution: Resolution, dryRun: boolean}} props */
function ResolutionView({ resolution: { conflicts }, dryRun }) {
  const outcome = dryRun
    ? say(
        "项目的改动会带进副本。你的文件不变。",
        "The project's changes will be brought into the worktree. Your files stay as they are.",
      )
    : say(
        "项目的改动已带进副本。请检查结果，再应用。",
        "The project's changes are now in the worktree. Check the result, and apply it.",
      );
  const heading = say("交给 Agent 解决的冲突", "Conflicts for the agent to resolve");
  const rows = conflicts.map((path) => html`<code>${visiblePath(path)}</code>`);
  return html`<p>${outcome}</p>
    <${Group} heading=${heading} tone="doubt" rows=${rows} />`;
}

/** @param {{receipt: Receipt, kind: MoveKind}} props */
export function ReceiptView({ receipt, kind }) {
  const { actions, folders, skipped, irreversible, dryRun, branch, resolution } = receipt;
  if (resolution) return html`<${ResolutionView} resolution=${resolution} dryRun=${dryRun} />`;
  const refs = html`<${Group}
    heading=${say("保存在 git 里的提交和 stash", "Commits and stashes kept in git")}
    rows=${receipt.refs.map((name) => html`<code>${visible(name)}</code>`)}
  />`;
  if (branch) {
    const outcome = dryRun
      ? say(
          "你的文件不变，改动会放到新分支：",
          "Your files stay as they are. The work goes on the new branch ",
        )
      : say(
          "你的文件没有变，改动已在新分支：",
          "Your files are as they were. The work is on the new branch ",
        );
    return html`<p>${outcome}<code>${visible(branch)}</code></p>
      ${refs}`;
  }
  const heading = headings(kind, dryRun);
  const nothing = {
    undo: say("没有可撤销的内容。", "There is nothing to undo."),
    apply: say("没有可应用的内容。", "There is nothing to apply."),
    rewind: say("没有需要回退的文件。", "There is no file to take back."),
  }[kind];
  /** @type {(file: MovedFile, index: number, files: MovedFile[]) => unknown} */
  const movedRow = ({ path, command }, index, files) => {
    const count = runLengthAt(files, index);
    return html`<code>${visiblePath(path)}</code>${count > 0 && html`<${DuringCommand} command=${command} count=${count} />`}`;
  };
  /** @param {MovedFile["action"]} wanted */
  const moved = (wanted) => actions.filter(({ action }) => action === wanted).map(movedRow);
  const leftAlone = skipped.map(
    ({ path, reason }) =>
      html`<code>${visiblePath(path)}</code><small class="remark">${describeDoubt(reason)}</small>`,
  );
  const caveat = say(
    "命令运行期间你自己保存的内容，看起来和任务的改动一样。被覆盖或删除的内容都会先保存。",
    "A save of yours during a command looks like the op's change. All that is overwritten or deleted is stored first.",
  );
  return html`${!actions.length && !folders.length && html`<p>${nothing}</p>`}
    <${Group} heading=${heading.restore} rows=${moved("restore")} />
    <${Group} heading=${heading.merge} rows=${moved("merge")} />
    <${Group} heading=${heading.delete} tone="deleted" rows=${moved("delete")} />
    <${Group} heading=${heading.folders} rows=${folders.map((path) => html`<code>${visiblePath(path)}</code>`)} />
    <${Group} heading=${heading.skip} rows=${leftAlone} />
    ${refs}
    <${Irreversibles} irreversible=${irreversible} />
    ${dryRun && actions.some(({ command }) => command) && html`<small>${caveat}</small>`}`;
}
