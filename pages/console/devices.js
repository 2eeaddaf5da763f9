// Logged-in devices, and what they and others have done.
import { api } from "./api.js";
import { Badge, Buttons, SteadyButton, useAction } from "./controls.js";
import { say, when } from "./language.js";
import { Empty, Loading } from "./layout.js";
import { reload, useApi } from "./live.js";
import { html, useState } from "./preact.js";
import { visible } from "./visible.js";

/**
 * @typedef {object} Device
 * @property {string} deviceId
 * @property {string} name
 * @property {string} createdAt
 * @property {string} expiresAt
 * @property {boolean} current Whether it is this browser.
 */

/** @typedef {{time: string, action: string, actor: string, detail: string}} AuditEntry */

const SHOWN_ENTRIES = 50;

/** @type {Record<string, string>} */
const ACTIONS = {
  login: say("登录", "Logged in"),
  "login.failed": say("登录失败", "Login failed"),
  revoke: say("撤销设备", "Revoked a device"),
  "approval.allowed-once": say("允许", "Allowed"),
  "dsh.upgrade": say("更换 dsh 版本", "Accepted a move to dsh"),
  undo: say("撤销改动", "Undid"),
  apply: say("应用改动", "Applied"),
  "approval.allowed-for-op": say("本任务内允许", "Allowed in its op"),
  "approval.rejected": say("拒绝", "Rejected"),
  "approval.answered": say("回答问题", "Answered"),
};

/**
 * What an entry is about. That of a decision holds the tool call as JSON.
 * @param {AuditEntry} entry
 * @returns {string}
 */
function subjectOf({ action, detail }) {
  if (action.startsWith("login")) return detail.replace(/^from /, say("来自 ", "from "));
  if (!action.startsWith("approval.")) return detail;
  const { toolName, args } = JSON.parse(detail);
  if (!toolName) return detail;
  const gist = args?.command ?? args?.questions?.[0]?.question ?? JSON.stringify(args);
  return `${toolName}: ${gist}`;
}

/** @param {AuditEntry} entry */
const auditRow = (entry) =>
  html` <li class="row" key=${entry.time + entry.action}>
    <span class="title">${ACTIONS[entry.action] ?? entry.action} · ${visible(entry.actor)}</span>
    <small class="figure">${when(entry.time)}</small>
    <small class="wide">${visible(subjectOf(entry).slice(0, 300))}</small>
  </li>`;

/** @param {Device} props */
function DeviceRow({ deviceId, name, createdAt, expiresAt, current }) {
  const [isAsking, setAsking] = useState(false);
  const action = useAction();
  const label = current ? say("退出登录", "Log out") : say("撤销", "Revoke");
  const revoke = () =>
    action.run(() => api(`devices/${deviceId}`, undefined, { method: "DELETE" }).then(reload));
  const [since, until] = [when(createdAt), when(expiresAt)];
  const warning = say(
    "这台设备会立即退出登录。丢失的手机仍会收到推送，请同时在 config.toml 里更换通知的主题或密钥。",
    "This device is logged out at once. A lost phone still gets pushes, so also change your notifiers' topics or keys in config.toml.",
  );
  const period = say(`${since} 登录，${until} 到期`, `Since ${since}, until ${until}`);
  return html`<li class="device">
    <div>
      <strong>${visible(name)}</strong>${" "}
      ${current && html`<${Badge} tone="busy">${say("本设备", "This device")}<//>`}
      <small>${period} · ${deviceId}</small>
    </div>
    <button class="danger" aria-expanded=${isAsking} onClick=${() => setAsking(!isAsking)}>
      ${isAsking ? say("保留", "Keep it") : label}
    </button>
    ${
      isAsking &&
      html`<div class="wide stack">
        <p class="note">${warning}</p>
        <${Buttons} action=${action}
          ><${SteadyButton} kind="primary" onClick=${revoke}
            >${say(`确认${label}`, `Yes, ${label.toLowerCase()}`)}<//
          ><//
        >
      </div>`
    }
  </li>`;
}

export function Devices() {
  const { data, error } = useApi("devices");
  /** @type {AuditEntry[]} */
  const entries = useApi("audit").data?.entries ?? [];
  if (!data) return html`<${Loading} error=${error} />`;
  const rows = data.devices.map(
    (/** @type {Device} */ device) => html`<${DeviceRow} key=${device.deviceId} ...${device} />`,
  );
  return html` ${
    rows.length
      ? html`<ul class="card list">
            ${rows}
          </ul>`
      : html`<${Empty}>${say("还没有浏览器登录过。", "No browser has logged in.")}<//>`
  }
    <small
      >${say("要添加设备，请在网关所在的电脑上运行 dsh-gateway pair。", "To add a device, run dsh-gateway pair on the gateway's machine.")}</small
    >
    ${
      entries.length > 0 &&
      html`<h2>${say("最近的操作", "Recent activity")}</h2>
        <ul class="card list">
          ${entries.slice(0, SHOWN_ENTRIES).map(auditRow)}
        </ul>`
    }`;
}
