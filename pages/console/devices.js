// Logged-in devices, and what they and others have done.
import { api } from "./api.js";
import { actionButton, badge, empty, fill, h, say } from "./dom.js";
import { when } from "./format.js";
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
  "approval.rejected": say("拒绝", "Rejected"),
  "approval.answered": say("回答问题", "Answered"),
};

/**
 * What an entry is about. That of a decision holds the tool call as JSON.
 * @param {AuditEntry} entry
 * @returns {string}
 */
function subjectOf({ action, detail }) {
  if (!action.startsWith("approval.")) return detail;
  const { toolName, args } = JSON.parse(detail);
  if (!toolName) return detail;
  const gist = args?.command ?? args?.questions?.[0]?.question ?? JSON.stringify(args);
  return `${toolName}: ${gist}`;
}

/** @param {AuditEntry} entry */
function auditRow(entry) {
  const { time, action, actor } = entry;
  return h(
    "li.row",
    {},
    h("span.title", {}, `${ACTIONS[action] ?? action} · ${visible(actor)}`),
    h("small.figure", {}, when(time)),
    h("small.wide", {}, visible(subjectOf(entry).slice(0, 300))),
  );
}

/**
 * @param {HTMLElement} root
 * @returns {import("./console.js").View}
 */
export function devicesView(root) {
  /** @param {Device} device */
  function deviceRow({ deviceId, name, createdAt, expiresAt, current }) {
    const revoke = async () => {
      await api(`devices/${deviceId}`, undefined, "DELETE");
      if (current) location.reload();
      else await refresh();
    };
    const revokeLabel = current ? say("退出登录", "Log out") : say("撤销", "Revoke");
    const [since, until] = [when(createdAt), when(expiresAt)];
    const lifetime = say(`${since} 登录，${until} 到期`, `Since ${since}, until ${until}`);
    const description = h(
      "div",
      {},
      h("strong", {}, name),
      " ",
      current && badge("busy", say("本设备", "This device")),
      h("small", {}, `${lifetime} · ${deviceId}`),
    );
    const revokeButton = actionButton("button.danger", revokeLabel, revoke, deviceId);
    return h("li.device", {}, description, h("div.buttons", {}, revokeButton));
  }

  async function refresh() {
    const [{ devices }, { entries }] = await Promise.all([api("devices"), api("audit")]);
    const deviceList = devices.length
      ? h("ul.card.list", {}, devices.map(deviceRow))
      : empty(say("还没有浏览器登录过。", "No browser has logged in."));
    const howToAdd = say(
      "要添加设备，请在网关所在的电脑上运行 dsh-gateway pair。",
      "To add a device, run dsh-gateway pair on the gateway's machine.",
    );
    const activity = entries.length > 0 && [
      h("h2", {}, say("最近的操作", "Recent activity")),
      h("ul.card.list", {}, entries.slice(0, SHOWN_ENTRIES).map(auditRow)),
    ];
    fill(root, deviceList, h("small", {}, howToAdd), activity);
  }
  return { refresh };
}
