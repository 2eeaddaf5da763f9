// The audit log in words: who logged in, decided or undid what.
import { say, when } from "./language.js";
import { useApi } from "./live.js";
import { describeActor } from "./names.js";
import { html } from "./preact.js";
import { visible } from "./visible.js";

const SHOWN_ENTRIES = 50;
const SUBJECT_CHARS = 300;

const ACTIONS = new Map([
  ["login", say("登录", "Logged in")],
  ["login.failed", say("登录失败", "Login failed")],
  ["rename", say("给设备改名", "Renamed a device")],
  ["revoke", say("撤销设备", "Revoked a device")],
  ["revoke.unclaimed", say("取代了未完成的登录", "Replaced an unfinished login")],
  ["key.set", say("保存 API Key", "Saved an API key")],
  ["key.unset", say("删除 API Key", "Removed the API key")],
  ["dsh.upgrade", say("同意更换 dsh 版本", "Accepted a move to dsh")],
  ["forget", say("删除会话的记录", "Deleted a session's records")],
  ["undo", say("撤销改动", "Undid changes")],
  ["apply", say("应用改动", "Applied changes")],
  ["rewind", say("回退会话", "Rewound a session")],
  ["approval.allowed-once", say("允许", "Allowed")],
  ["approval.allowed-for-op", say("本任务内允许", "Allowed in its op")],
  ["approval.rejected", say("拒绝", "Rejected")],
  ["approval.answered", say("回答问题", "Answered")],
]);

/**
 * @param {string} detail A decision's, which is JSON. A forgotten session's has no arguments.
 * @returns {{text?: string, opId?: string}}
 */
function subjectOfDecision(detail) {
  const { opId, toolName, args, limits } = JSON.parse(detail);
  if (limits) return { opId, text: say("超出预算后继续", "Going past a budget") };
  const gist = args?.command ?? args?.questions?.[0]?.question ?? args?.file_path ?? args?.path;
  return { opId, text: typeof gist === "string" ? gist : toolName };
}

/**
 * @param {AuditEntry} entry
 * @returns {{text?: string, opId?: string}}
 */
function subjectOf({ action, detail }) {
  const [kind] = action.split(".");
  if (kind === "approval") return subjectOfDecision(detail);
  if (kind === "login") return { text: detail.replace(/^from /, say("来自 ", "From ")) };
  if (kind === "revoke" || kind === "rename") return { text: describeActor(detail) };
  if (kind === "undo" || kind === "apply" || kind === "rewind") return { opId: detail };
  return kind === "forget" ? {} : { text: detail };
}

/** @param {{entry: AuditEntry, devices: Device[]}} props */
function Entry({ entry, devices }) {
  const { text, opId } = subjectOf(entry);
  const actor = visible(describeActor(entry.actor, devices));
  const link =
    opId &&
    html`<a class="link" href="#ops/${encodeURIComponent(opId)}">${say("查看任务", "See the op")}</a>`;
  const gist = text && visible(text.slice(0, SUBJECT_CHARS));
  return html`<li class="row">
    <span>${ACTIONS.get(entry.action) ?? entry.action} · ${actor}</span>
    <small class="figure">${when(entry.time)}</small>
    ${(gist || link) && html`<small class="wide">${gist}${gist && link && " · "}${link}</small>`}
  </li>`;
}

/** @param {{devices: Device[]}} props */
export function Activity({ devices }) {
  /** @type {AuditEntry[]} */
  const entries = useApi("audit").data?.entries ?? [];
  if (!entries.length) return null;
  return html`<h2>${say("最近的操作", "Recent activity")}</h2>
    <ul class="card list">
      ${entries.slice(0, SHOWN_ENTRIES).map((entry) => html`<${Entry} entry=${entry} devices=${devices} />`)}
    </ul>`;
}
