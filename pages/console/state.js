// The state of dsh, and the doctor's checks.
import { api } from "./api.js";
import { Badge, Buttons, useAction } from "./controls.js";
import { say } from "./language.js";
import { Facts, Loading } from "./layout.js";
import { useLive } from "./live.js";
import { html, useState } from "./preact.js";
import { visible } from "./visible.js";

/** @typedef {{name: string, grade: string, detail: string, remedy?: string | null}} Check */

/** @type {Record<string, string>} */
const COMPATIBILITY = {
  tested: say("已测试的版本", "A tested release"),
  rehearsed: say("已在本机演练通过", "Rehearsed on this machine"),
  pending: say("尚未演练", "Not rehearsed yet"),
  failed: say("演练未通过", "Failed its rehearsal"),
};
/** @type {Record<string, string[]>} */
const GRADES = {
  ok: ["ok", say("正常", "OK")],
  warning: ["wait", say("注意", "Warning")],
  failed: ["bad", say("故障", "Failed")],
};

/** @type {Record<string, string>} */
const CHECKS = {
  node: "Node.js",
  dsh: "dsh",
  compatibility: say("兼容性", "Compatibility"),
  advisories: say("安全公告", "Security advisories"),
  wire: say("与 dsh 的连接", "Connection to dsh"),
  sandbox: say("沙箱", "Sandbox"),
  guard: say("防护", "Guard"),
  key: say("API Key", "API key"),
  port: say("端口", "Port"),
  certificate: say("证书", "Certificate"),
  hana: "Hana",
  ledger: say("账本", "Ledger"),
  checkpoints: say("用于撤销的副本", "Copies for undo"),
  budget: say("预算", "Budget"),
  notifier: say("通知", "Notices"),
  tunnel: say("隧道", "Tunnel"),
  config: say("配置", "Settings"),
  balance: say("余额", "Balance"),
};
/** @type {Record<Layer, string>} */
const LAYERS_OFF = {
  port: say("dsh 的端口未受保护", "dsh's port is open"),
  gate: say("Agent 可能自行批准", "The agent may approve itself"),
  secrets: say("密钥未对 Agent 隐藏", "Secrets are not hidden"),
};

/**
 * @param {ReturnType<typeof useLive>} live
 * @param {boolean} lacksKey
 */
function toneAndLabel({ standing, isBehind, health }, lacksKey) {
  if (standing === "offline" || isBehind) return ["bad", say("连不上网关", "Offline")];
  if (!health) return ["plain", say("正在连接", "Connecting")];
  if (lacksKey) return ["wait", say("缺少 API Key", "Needs a key")];
  if (health.ok && health.warnings.length) return ["wait", say("需要留意", "Needs attention")];
  if (health.ok) return ["ok", say("dsh 正常", "dsh is ready")];
  if (health.state === "installing") return ["wait", say("正在安装", "Installing")];
  if (health.state === "starting") return ["wait", say("正在启动", "Starting")];
  return ["bad", say("dsh 异常", "dsh has a problem")];
}

/** @param {{lacksKey: boolean}} props */
export function StateBadge({ lacksKey }) {
  const [tone, label] = toneAndLabel(useLive(), lacksKey);
  return html`<${Badge} tone=${tone}>${label}<//>`;
}

/** @param {{checks: Check[]}} props */
function Checks({ checks }) {
  const rows = checks.map(
    ({ name, grade, detail, remedy }) =>
      html` <li class="row">
        <span class="title">${CHECKS[name] ?? visible(name)}</span
        ><${Badge} tone=${GRADES[grade][0]}>${GRADES[grade][1]}<//>
        <small class="wide"
          >${visible(detail)}${remedy && html`<strong> → ${remedy}</strong>`}</small
        >
      </li>`,
  );
  return (
    rows.length > 0 &&
    html`<ul class="card list">
      ${rows}
    </ul>`
  );
}

/** @param {{ok: boolean, ledgerError?: string, backfill?: {done: number, total: number}}} health */
function ledgerState({ ok, ledgerError, backfill }) {
  if (ledgerError) return ledgerError;
  if (!backfill) return ok && say("已是最新", "Up to date");
  const { done, total } = backfill;
  return say(`正在读取历史会话 ${done}/${total}`, `Reading sessions, ${done} of ${total}`);
}

/** @param {{lacksKey: boolean}} props */
export function State({ lacksKey }) {
  const { health } = useLive();
  const [checks, setChecks] = useState(/** @type {Check[] | null} */ (null));
  const action = useAction();
  if (!health) return html`<${Loading} />`;
  const examine = (/** @type {boolean} */ notify) => () =>
    action.run(async () => setChecks((await api("doctor", { notify })).checks));
  const { compatibility, guard } = health;
  /** @type {{name: Layer, active: boolean, detail: string}[]} */
  const layers = guard.layers;
  const counted = (/** @type {number} */ number) => number > 0 && String(number);
  return html` <article class="card">
      <header>
        <h3>dsh</h3>
        <${StateBadge} lacksKey=${lacksKey} />
      </header>
      ${health.detail && html`<pre>${visible(health.detail)}</pre>`}
      <${Facts}
        rows=${[
          [say("版本", "Release"), health.dshVersion],
          [say("兼容性", "Compatibility"), COMPATIBILITY[compatibility.state]],
          [
            say("详情", "Detail"),
            compatibility.state !== "tested" && visible(compatibility.detail),
          ],
          [say("防护", "Guard"), guard.active && say("全部生效", "All layers active")],
          ...layers
            .filter(({ active }) => !active)
            .map(({ name, detail }) => [LAYERS_OFF[name], visible(detail)]),
          [say("缺少的调用", "Missing calls"), health.missingCalls.join(", ")],
          [say("网关端口", "Gateway port"), String(health.port)],
          [say("账本", "Ledger"), ledgerState(health)],
          [say("读不到的会话", "Unreadable sessions"), counted(health.unreadableSessions)],
          [say("跳过的事件", "Skipped events"), counted(health.flaggedEvents)],
          [say("未知的事件", "Unknown events"), counted(health.unknownEvents)],
          [say("无法解析的帧", "Unparsed frames"), counted(health.unparsedFrames)],
        ]}
      />
    </article>
    <${Buttons} action=${action}>
      <button onClick=${examine(true)}>${say("发送测试通知", "Send a test notice")}</button>
      <button class="primary" onClick=${examine(false)}>${say("全面检查", "Run checks")}</button>
    <//>
    <${Checks} checks=${checks ?? health.warnings} />`;
}
