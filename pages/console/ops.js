// The list of ops, with its filters.
import { setQuery, usePlace } from "./address.js";
import { api } from "./api.js";
import { Badge } from "./controls.js";
import { Cost } from "./cost.js";
import { dotted } from "./format.js";
import { keep, recall } from "./kept.js";
import { duration, say, when } from "./language.js";
import { Empty, Loading, SearchBox, Select } from "./layout.js";
import { useApi, useLoaded, useNow } from "./live.js";
import { describeCaller, projectName, projectOptions } from "./names.js";
import { describeStatus } from "./op-status.js";
import { html } from "./preact.js";
import { visible } from "./visible.js";

const FIRST_PAGE = 25;
const LARGEST_PAGE = 500;
const TONES = {
  waiting: "wait",
  running: "busy",
  ok: "ok",
  partial: "wait",
  cancelled: "plain",
  failed: "bad",
};

/** @typedef {{ops: Op[], next: string | null}} Page */

/** @param {string} opId */
export const opLink = (opId) => `#ops/${encodeURIComponent(opId)}`;

/** @param {{op: Op}} props */
export function StatusBadge({ op }) {
  const { phase, label } = describeStatus(op);
  return html`<${Badge} tone=${TONES[phase]}>${label}<//>`;
}

/**
 * @param {Op} op
 * @param {number} now
 */
export function timeTaken({ status, queued, queuedFor, startedAt, durationMs }, now) {
  if (queued && queuedFor === "time") return false;
  if (status === "running") return duration(now - Date.parse(startedAt));
  return durationMs !== null && duration(durationMs);
}

/**
 * Renews the newest page and the older ops that were running, and adds pages up to `wanted` ops.
 * @param {string} filter
 * @param {number} wanted
 * @param {Page | undefined} previous
 * @returns {Promise<Page>}
 */
async function loadOps(filter, wanted, previous) {
  /** @type {Page} */
  let { ops, next } = await api(`ops?${filter}&limit=${FIRST_PAGE}`);
  const joint = previous?.ops.findIndex(({ opId }) => opId === next) ?? -1;
  if (previous && joint >= 0 && joint < previous.ops.length - 1) {
    const renew = (/** @type {Op} */ op) =>
      op.status === "running" ? api(`ops/${encodeURIComponent(op.opId)}`) : op;
    ops = [...ops, ...(await Promise.all(previous.ops.slice(joint + 1).map(renew)))];
    next = previous.next;
  }
  while (next && ops.length < wanted) {
    const limit = Math.min(wanted - ops.length, LARGEST_PAGE);
    /** @type {Page} */
    const older = await api(`ops?${filter}&limit=${limit}&cursor=${encodeURIComponent(next)}`);
    [ops, next] = [[...ops, ...older.ops], older.next];
  }
  return { ops, next };
}

/** @param {{op: Op, now: number}} props */
function Row({ op, now }) {
  const project = op.project && projectName(op.project);
  const caller = describeCaller(op.caller);
  const about = visible(dotted(project, caller, when(op.startedAt), timeTaken(op, now)));
  return html`<li>
    <a class="row" href=${opLink(op.opId)}>
      <span class="title"
        >${visible(op.task.slice(0, 200)) || say("（没有文字）", "(no text)")}</span
      >
      <${StatusBadge} op=${op} /><small>${about}</small
      ><small class="figure"><${Cost} usage=${op.usage} /></small>
    </a>
  </li>`;
}

/** @param {{query: URLSearchParams}} props */
function Filters({ query }) {
  /** @type {string[]} */
  const projects = useApi("projects").data?.projects ?? [];
  const cwd = query.get("cwd") ?? "";
  const folders = projectOptions([...new Set([...projects, cwd])].filter(Boolean));
  const statuses = [
    ["", say("全部状态", "Any status")],
    ["running", say("运行中", "Running")],
    ["ok", say("已完成", "Done")],
    ["error,interrupted", say("未完成", "Not done")],
    ["interrupted", say("已中断", "Interrupted")],
  ];
  /** @param {string} name @returns {(value: string) => void} */
  const set = (name) => (value) => setQuery({ [name]: value });
  return html`<div class="filters">
    <${SearchBox}
      label=${say("任务里的文字", "Text in the task")}
      value=${query.get("q") ?? ""}
      onPause=${set("q")}
    />
    <${Select}
      label=${say("项目", "Project")}
      value=${cwd}
      options=${[["", say("全部项目", "Any project")], ...folders]}
      onChange=${set("cwd")}
    />
    <${Select}
      label=${say("状态", "Status")}
      value=${query.get("status") ?? ""}
      options=${statuses}
      onChange=${set("status")}
    />
  </div>`;
}

/** @param {{query: URLSearchParams}} props */
export function OpList({ query }) {
  const filter = String(query);
  const wanted = () => recall(`count ops ${filter}`) ?? FIRST_PAGE;
  const { data, error, refresh } = useLoaded(filter, (/** @type {Page | undefined} */ previous) =>
    loadOps(filter, wanted(), previous),
  );
  const now = useNow();
  usePlace(`ops ${filter}`, Boolean(data));
  keep("list", filter);
  function showOlder() {
    const count = (data?.ops.length ?? 0) + Math.min(data?.ops.length ?? 0, LARGEST_PAGE);
    keep(`count ops ${filter}`, count);
    refresh();
  }
  const none = filter
    ? say("没有符合条件的任务。", "No op matches.")
    : say(
        "还没有任务。在 dsh 里发一条消息，或新建一个任务。",
        "No ops yet. Send dsh a message, or start a new task.",
      );
  return html`<div class="heading">
      <h2>${say("任务", "Ops")}</h2>
      <a class="link" href="#worktrees">${say("副本", "Worktrees")}</a>
      <a class="button primary" href="#new">${say("＋ 新任务", "+ New task")}</a>
    </div>
    <${Filters} query=${query} />
    ${!data && html`<${Loading} error=${error} />`}
    ${data?.ops.length === 0 && html`<${Empty}>${none}<//>`}
    ${
      data?.ops[0] &&
      html`<ul class="card list">
        ${data.ops.map((op) => html`<${Row} key=${op.opId} op=${op} now=${now} />`)}
      </ul>`
    }
    ${data?.next && html`<div class="buttons centred"><button onClick=${showOlder}>${say("更早的任务", "Older ops")}</button></div>`}`;
}
