// Logged-in devices, and what they and others have done.
import { api } from "./api.js";
import { actionButton, badge, empty, fill, h, say } from "./dom.js";
import { visible, when } from "./format.js";

/** @typedef {{deviceId: string, name: string, createdAt: string, expiresAt: string, current: boolean}} Device */
/** @typedef {{time: string, action: string, actor: string, detail: string}} AuditEntry */

const SHOWN_ENTRIES = 50;

/** @type {Record<string, string>} */
const ACTIONS = {
  login: say("登录", "Logged in"),
  "login.failed": say("登录失败", "Login failed"),
  revoke: say("撤销设备", "Revoked a device"),
  "approval.allowed-once": say("允许", "Allowed"),
  "approval.rejected": say("拒绝", "Rejected"),
  "approval.answered": say("回答问题", "Answered"),
};

/** @param {AuditEntry} entry */
function auditRow({ time, action, actor, detail }) {
  const { toolName, args } = action.startsWith("approval.") ? JSON.parse(detail) : { toolName: "", args: null };
  const what = toolName ? `${toolName}: ${args?.command ?? args?.questions?.[0]?.question ?? JSON.stringify(args)}` : detail;
  return h("li.row", {}, h("span.title", {}, `${ACTIONS[action] ?? action} · ${visible(actor)}`), h("small.figure", {}, when(time)), h("small.wide", {}, visible(what.slice(0, 300))));
}

/** @param {HTMLElement} root @returns {import("./console.js").View} */
export function devicesView(root) {
  /** @param {Device} device */
  const deviceRow = ({ deviceId, name, createdAt, expiresAt, current }) => {
    const revoke = () => api(`devices/${deviceId}`, undefined, "DELETE").then(() => (current ? location.reload() : refresh()));
    const about = say(`${when(createdAt)} 登录，${when(expiresAt)} 到期`, `Since ${when(createdAt)}, until ${when(expiresAt)}`);
    return h(
      "li.device",
      {},
      h("div", {}, h("strong", {}, name), " ", current && badge("busy", say("本设备", "This device")), h("small", {}, `${about} · ${deviceId}`)),
      h("div.buttons", {}, actionButton("button.danger", current ? say("退出登录", "Log out") : say("撤销", "Revoke"), revoke, deviceId)),
    );
  };
  const refresh = async () => {
    const [{ devices }, { entries }] = await Promise.all([api("devices"), api("audit")]);
    fill(
      root,
      devices.length ? h("ul.card.list", {}, devices.map(deviceRow)) : empty(say("还没有浏览器登录过。", "No browser has logged in.")),
      h("small", {}, say("要添加设备，请在网关所在的电脑上运行 dsh-gateway pair。", "To add a device, run dsh-gateway pair on the gateway's machine.")),
      entries.length > 0 && [h("h2", {}, say("最近的操作", "Recent activity")), h("ul.card.list", {}, entries.slice(0, SHOWN_ENTRIES).map(auditRow))],
    );
  };
  return { refresh };
}
