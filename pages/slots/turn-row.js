// The row under a turn: its cost, and for an op's last turn its files and what can be done with them.
import { api } from "./api.js";
import { verbFor, visiblePath } from "./change-words.js";
import { Cost, describeGaps, describeRequests, requestCount } from "./cost.js";
import { Icon } from "./icons.js";
import { plural, say } from "./language.js";
import { useOverview } from "./overview.js";
import { describeEnding } from "./op-status.js";
import { html, useLayoutEffect, useState } from "./preact.js";
import { visible } from "./visible.js";

/** @typedef {import("./op-dialog.js").ViewName} ViewName */

/** @param {import("./mount.js").PartProps & {place: import("./overview.js").Place}} props */
export function TurnRow({ page, overview, element, place }) {
  useLayoutEffect(() => overview.follow(element, place), []);
  const turn = useOverview(overview, () => overview.turnAt(place));
  const [hasFailed, setFailed] = useState(false);
  if (!turn) return null;
  const { op } = turn;
  const isLast = op !== null && op.turn === op.turnCount;
  /** @param {ViewName} view */
  const open = (view) =>
    import("./op-dialog.js")
      .then(({ openDialog }) => op && openDialog({ page, overview, opId: op.opId, view }))
      .catch(() => setFailed(true));
  const actions = (isLast ? actionsFor(op) : []).map(
    (view) =>
      html`<button key=${view} class="chip" aria-haspopup="dialog" onClick=${() => open(view)}>
        <${Icon} name=${view} />${view === "diff" ? say("差异", "Diff") : verbFor(view)}
      </button>`,
  );
  return html`<div class="turn">
    <${TurnCost} turn=${turn} />
    ${op && html`<${Standing} op=${op} />`}
    ${isLast && op.canResume && html`<${Resume} opId=${op.opId} overview=${overview} />`}
    ${isLast && op.changes && html`<${Files} changes=${op.changes} onClick=${() => open("files")} />`}
    ${actions.length > 0 && html`<span class="actions">${actions}</span>`}
    ${hasFailed && html`<span class="failure" role="alert">${say("打不开，请刷新页面。", "It did not load. Reload the page.")}</span>`}
  </div>`;
}

/** @param {{opId: string, overview: import("./mount.js").PartProps["overview"]}} props */
function Resume({ opId, overview }) {
  const [{ isBusy, failure }, setState] = useState({ isBusy: false, failure: "" });
  async function resume() {
    setState({ isBusy: true, failure: "" });
    const sent = api(`ops/${encodeURIComponent(opId)}/resume`, {});
    const refusal = await sent.then(
      () => "",
      (error) => error.message,
    );
    await overview.reload();
    setState({ isBusy: false, failure: refusal });
  }
  return html`<button class="chip" disabled=${isBusy} onClick=${resume}>
      <${Icon} name="resume" />${say("继续", "Resume")}
    </button>
    ${failure && html`<span class="failure" role="alert">${visible(failure)}</span>`}`;
}

/** @param {OpOverview} op */
function actionsFor({ changes, canRewind, running }) {
  /** @type {Exclude<ViewName, "files">[]} */
  const views = [];
  if (changes?.hasDiff) views.push("diff");
  if (changes?.fileCount && !running) views.push(changes.state === "in-project" ? "undo" : "apply");
  if (canRewind) views.push("rewind");
  return views;
}

/** @param {{turn: TurnOverview}} props */
function TurnCost({ turn: { usage, inherited } }) {
  const origin = say("计入分支前的会话", "Booked to the session that this one was forked from");
  const about = [describeRequests(usage), describeGaps(usage), inherited && origin];
  return html`<span class="chip" title=${about.filter(Boolean).join("\n")}>
    <${Icon} name="cost" />
    ${requestCount(usage) ? html`<${Cost} usage=${usage} />` : say("无费用", "No cost")}
    ${inherited && html`<span>${say("（继承）", "(inherited)")}</span>`}
  </span>`;
}

/** @param {{op: OpOverview}} props */
function Standing({ op: { turn, turnCount, running, waiting, status, stopReason } }) {
  // dsh may call such a turn completed, since it is the gateway that ended it.
  if (!running && status !== "ok" && turn === turnCount)
    return html`<span class="chip ending">${describeEnding(status, stopReason)}</span>`;
  if (waiting && turn === turnCount)
    return html`<span class="chip">${say("任务在等你决定", "The op waits for you")}</span>`;
  if (running && turn === turnCount)
    return html`<span class="chip">${say("任务还在进行", "The op is still at work")}</span>`;
  if (turnCount === 1) return null;
  const about = say(
    "这几轮来自同一条消息。它们改动的文件都列在最后一轮下面。",
    "One prompt set off these turns. The files that they changed are under the last.",
  );
  return html`<span class="chip" title=${about}
    >${say(`第 ${turn} 轮，共 ${turnCount} 轮`, `Turn ${turn} of ${turnCount}`)}</span
  >`;
}

/**
 * The page's style chooses between the names and the count, which is all that is shown beside dsh's
 * own list.
 * @param {{changes: ChangesOverview, onClick: () => void}} props
 */
function Files({ changes, onClick }) {
  const { paths, fileCount, added, deleted, complete, hasIrreversible, state } = changes;
  if (!fileCount && complete && !hasIrreversible) return null;
  const count = say(`${fileCount} 个文件`, `${fileCount} ${plural(fileCount, "file", "files")}`);
  const names = paths.map((path) => visiblePath(path.split("/").at(-1) ?? path));
  const more = fileCount > paths.length ? "…" : "";
  const marks = [
    state === "undone" && say("已撤销", "undone"),
    state === "in-worktree" && say("仅在副本中", "in a worktree"),
    state === "in-branch" && say("在分支上", "on a branch"),
    !complete && say("不完整", "incomplete"),
    !fileCount && hasIrreversible && say("有无法撤销的操作", "cannot be undone"),
  ].filter(Boolean);
  const lines = html`<span class="lines"><span class="added">+${added}</span> <span class="deleted">−${deleted}</span></span>`;
  return html`<button class="chip changed ${state}" aria-haspopup="dialog" onClick=${onClick}>
    <${Icon} name="file" />
    ${fileCount > 0 && html`<span class="file-names">${names.join(say("、", ", ")) + more}</span><span class="file-count">${count}</span>`}
    ${Boolean(added || deleted) && lines}
    ${marks.map((mark) => html`<span class="tag">${mark}</span>`)}
  </button>`;
}
