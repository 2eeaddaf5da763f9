// The state of dsh, and the doctor's checks.
import { api } from "./api.js";
import { actionButton, badge, facts, fill, h, say } from "./dom.js";
import { visible } from "./visible.js";

/** @type {Record<string, string>} */
const COMPATIBILITY = {
  tested: say("已测试的版本", "A tested release"),
  rehearsed: say("已在本机演练通过", "Rehearsed on this machine"),
  pending: say("尚未演练", "Not rehearsed yet"),
  failed: say("演练未通过", "Failed its rehearsal"),
};

/** @param {{state: string, ok?: boolean}} health */
export function stateBadge({ state, ok }) {
  if (ok) return badge("ok", say("dsh 正常", "dsh is ready"));
  if (state === "installing") return badge("wait", say("正在安装", "Installing"));
  if (state === "starting") return badge("wait", say("正在启动", "Starting"));
  if (state === "offline") return badge("bad", say("连不上网关", "Offline"));
  return badge("bad", say("dsh 异常", "dsh has a problem"));
}

/** @param {string} grade */
function gradeBadge(grade) {
  if (grade === "ok") return badge("ok", say("正常", "OK"));
  if (grade === "warning") return badge("wait", say("注意", "Warning"));
  return badge("bad", say("故障", "Failed"));
}

/** @param {{name: string, grade: string, detail: string, remedy: string | null}} check */
function checkRow({ name, grade, detail, remedy }) {
  const finding = h("small.wide", {}, visible(detail), remedy && h("strong", {}, ` → ${remedy}`));
  return h("li.row", {}, h("span.title", {}, name), gradeBadge(grade), finding);
}

/** @param {{ok: boolean, ledgerError?: string, backfill?: {done: number, total: number}}} health */
function ledgerState({ ok, ledgerError, backfill }) {
  if (ledgerError) return ledgerError;
  if (!backfill) return ok && say("已是最新", "Up to date");
  const { done, total } = backfill;
  return say(`正在读取历史会话 ${done}/${total}`, `Reading sessions, ${done} of ${total}`);
}

/**
 * @param {HTMLElement} root
 * @returns {import("./console.js").View}
 */
export function stateView(root) {
  const summary = h("article.card");
  const findings = h("div");

  /** @param {boolean} notify */
  async function examine(notify) {
    const { checks } = await api("doctor", { notify });
    fill(findings, h("ul.card.list", {}, checks.map(checkRow)));
  }

  const buttons = [
    actionButton("button", say("发送测试通知", "Send a test notice"), () => examine(true)),
    actionButton("button.primary", say("全面检查", "Run checks"), () => examine(false)),
  ];
  fill(root, summary, h("div.buttons", {}, buttons), findings);

  const refresh = async () => {
    const health = await api("/webui/health");
    const { dshVersion, wire, port, detail, unreadableSessions, flaggedEvents } = health;
    const { compatibility, missingCalls, unknownEvents, unparsedFrames } = health;
    fill(
      summary,
      h("header", {}, h("h3", {}, "dsh"), stateBadge(health)),
      detail && h("pre", {}, visible(detail)),
      facts([
        [say("版本", "Release"), dshVersion],
        [say("兼容性", "Compatibility"), COMPATIBILITY[compatibility.state]],
        [say("详情", "Detail"), compatibility.state !== "tested" && visible(compatibility.detail)],
        [say("防护", "Guard"), health.guard.active ? say("全部生效", "All layers active") : ""],
        ...health.guard.layers
          .filter((layer) => !layer.active)
          .map(
            ({ name, detail }) =>
              /** @type {[string, string]} */ ([
                say(`防护 ${name} 未生效`, `Guard: ${name} is off`),
                visible(detail),
              ]),
          ),
        [say("协议", "Wire"), wire],
        [say("缺少的调用", "Missing calls"), missingCalls.join(", ")],
        [say("网关端口", "Gateway port"), String(port)],
        [say("账本", "Ledger"), ledgerState(health)],
        [
          say("读不到的会话", "Unreadable sessions"),
          unreadableSessions > 0 && String(unreadableSessions),
        ],
        [say("跳过的事件", "Skipped events"), flaggedEvents > 0 && String(flaggedEvents)],
        [say("未知的事件", "Unknown events"), unknownEvents > 0 && String(unknownEvents)],
        [say("无法解析的帧", "Unparsed frames"), unparsedFrames > 0 && String(unparsedFrames)],
      ]),
    );
  };
  return { refresh, isLive: true };
}
