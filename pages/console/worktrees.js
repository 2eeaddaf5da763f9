// The copies of projects that are kept, with what each holds and the room that it takes.
import { api } from "./api.js";
import { Badge, Buttons, SteadyButton, useAction } from "./controls.js";
import { bytes, dotted } from "./format.js";
import { plural, say, when } from "./language.js";
import { Empty, Loading } from "./layout.js";
import { reload, useApi } from "./live.js";
import { projectName } from "./names.js";
import { opLink } from "./ops.js";
import { html } from "./preact.js";
import { visible } from "./visible.js";

/** @param {WorktreeInfo} worktree */
function holdings({ isInUse, state, fileCount }) {
  if (isInUse) return html`<${Badge} tone="busy">${say("使用中", "In use")}<//>`;
  if (state !== "in-worktree" || !fileCount) {
    return html`<${Badge} tone="plain">${say("被忽略的文件或提交", "Ignored files or commits")}<//>`;
  }
  const files = `${fileCount} ${plural(fileCount, "file", "files")} to apply`;
  return html`<${Badge} tone="wait">${say(`${fileCount} 个文件待应用`, files)}<//>`;
}

/** @param {{worktree: WorktreeInfo}} props */
function Row({ worktree }) {
  const project = projectName(worktree.project);
  return html`<li>
    <a class="row" href=${opLink(worktree.opId)} title=${visible(worktree.path)}>
      <span class="title">${visible(worktree.task.slice(0, 200))}</span>
      ${holdings(worktree)}<small>${visible(dotted(project, when(worktree.startedAt)))}</small
      ><small class="figure">${bytes(worktree.size)}</small>
    </a>
  </li>`;
}

export function Worktrees() {
  const { data, error } = useApi("worktrees");
  const action = useAction();
  const back = html`<a class="back" href="#ops">${say("← 全部任务", "← All ops")}</a>`;
  if (!data) return html`${back}<${Loading} error=${error} />`;
  /** @type {WorktreeInfo[]} */
  const worktrees = data.worktrees;
  if (!worktrees.length) {
    return html`${back}<${Empty}>${say("没有保留的副本。", "No worktree is kept.")}<//>`;
  }
  const prune = () => action.run(() => api("worktrees/prune", {}).finally(reload));
  return html`${back}
    <ul class="card list">
      ${worktrees.map((worktree) => html`<${Row} key=${worktree.path} worktree=${worktree} />`)}
    </ul>
    <${Buttons} action=${action}>
      <${SteadyButton} onClick=${prune}>${say("移除空的副本", "Remove those that hold nothing")}<//>
    <//>`;
}
