// The list of ops, and one op in detail.
import { api } from "./api.js";
import { actionButton, badge, empty, facts, fill, h, say, sessionLink } from "./dom.js";
import { cost, count, duration, percent, visible, when } from "./format.js";

const PAGE = 25;
const MOST = 500;
const LIVE_LENGTH = 4000;

/** @param {Op} op */
function statusBadge({ status, stopReason, queued, pendingApprovals }) {
  if (status === "running" && pendingApprovals.length) return badge("wait", say("等待决定", "Needs you"));
  if (status === "running") return badge("busy", queued ? say("排队中", "Queued") : say("运行中", "Running"));
  if (status === "ok") return badge("ok", stopReason === "max_tokens" ? say("已截断", "Cut short") : say("已完成", "Done"));
  if (stopReason === "aborted") return badge("plain", say("已取消", "Cancelled"));
  /** @type {Record<string, string>} */
  const names = { interrupted: say("已中断", "Interrupted"), timeout: say("已超时", "Timed out"), budget: say("超出预算", "Over budget") };
  return badge("bad", names[stopReason ?? status] ?? say("失败", "Failed"));
}

/** @param {Op} op */
const took = ({ status, startedAt, durationMs }) => (status === "running" ? duration(Date.now() - Date.parse(startedAt)) : durationMs !== null && duration(durationMs));

/** @param {Op} op */
function row(op) {
  const project = op.cwd?.split(/[\\/]/).findLast(Boolean);
  const about = [project && visible(project), visible(op.caller), when(op.startedAt), took(op)].filter(Boolean).join(" · ");
  const link = { href: `#ops/${encodeURIComponent(op.opId)}`, "data-key": op.opId };
  const title = visible(op.task.slice(0, 200)) || say("（没有文字）", "(no text)");
  return h("li", {}, h("a.row", link, h("span.title", {}, title), statusBadge(op), h("small", {}, about), h("small.figure", {}, cost(op.usage))));
}

/** @param {HTMLElement} root @param {string} [opId] @returns {import("./console.js").View} */
export function opsView(root, opId) {
  if (opId) return detailView(root, opId);
  let limit = PAGE;
  const refresh = async () => {
    const { ops, next } = await api(`ops?limit=${limit}`);
    const more = () => ((limit = Math.min(limit * 2, MOST)), refresh());
    fill(
      root,
      ops.length ? h("ul.card.list", {}, ops.map(row)) : empty(say("还没有任务。在 dsh 里发一条消息，或运行 dsh-gateway run。", "No ops yet. Send dsh a message, or use dsh-gateway run.")),
      next && limit < MOST && h("div.buttons.centred", {}, actionButton("button", say("更早的任务", "Older ops"), more, "more")),
    );
  };
  return { refresh, isLive: true };
}

/** @param {HTMLElement} root @param {string} opId @returns {import("./console.js").View} */
function detailView(root, opId) {
  const route = `ops/${encodeURIComponent(opId)}`;
  const live = h("p.prose");
  /** @type {string | undefined} */
  let fullOutput;
  let shown = "";
  const refresh = async () => {
    /** @type {Op & Record<string, any>} */
    const op = await api(route);
    const running = op.status === "running";
    // An op that has ended is left alone, so that its text can be selected.
    if (shown === (shown = JSON.stringify([op, fullOutput])) && !running) return;
    const { usage, summary } = op;
    const showAll = async () => ((fullOutput = await api(`${route}/output`)), refresh());
    const answer = fullOutput ?? summary?.text;
    fill(
      root,
      h("a.back", { href: "#ops", "data-key": "back" }, say("← 全部任务", "← All ops")),
      h(
        "article.card",
        {},
        h("header", {}, h("h3", {}, say("任务", "Task")), statusBadge(op)),
        h("p.prose.scrolls", { tabindex: 0, "data-key": "task" }, visible(op.task)),
        op.error && h("p.failure", {}, visible(op.error)),
        facts([
          [say("开始", "Started"), [when(op.startedAt), took(op)].filter(Boolean).join(" · ")],
          [say("目录", "Folder"), op.cwd && visible(op.cwd)],
          [say("来源", "Caller"), visible([op.caller, op.permissionMode].filter(Boolean).join(" · "))],
          [say("模型", "Model"), op.model],
          [say("用量", "Usage"), say(`${usage.requests} 次请求 · 未命中 ${count(usage.inputTokens)} · 命中 ${count(usage.cacheReadTokens)} · 输出 ${count(usage.outputTokens)}`, `${usage.requests} requests · miss ${count(usage.inputTokens)} · hit ${count(usage.cacheReadTokens)} · output ${count(usage.outputTokens)}`)],
          [say("费用", "Cost"), `${cost(usage)} · ${say("命中率", "hit rate")} ${percent(/** @type {any} */ (usage).cacheHitRate)}`],
          ["ID", op.opId],
        ]),
        h(
          "div.buttons",
          {},
          running && actionButton("button.danger", say("取消任务", "Cancel op"), () => api(`${route}/cancel`, {}).then(refresh), "cancel"),
          op.sessionId && h("a.button", { href: sessionLink(op.sessionId), "data-key": "session" }, say("在 dsh 中打开", "Open in dsh")),
        ),
      ),
      (running || answer) &&
        h(
          "article.card",
          {},
          h("h3", {}, running ? say("实时输出", "Live output") : say("回答", "Answer")),
          running ? live : h("p.prose", {}, visible(answer ?? "")),
          summary && summary.fullLength > (answer ?? "").length && h("div.buttons", {}, actionButton("button", say("完整输出", "Full output"), showAll, "all")),
        ),
      op.toolCalls.length > 0 &&
        h(
          "article.card",
          {},
          h("h3", {}, `${say("工具调用", "Tool calls")} (${op.toolCallCount})`),
          h("ol.calls", {}, op.toolCalls.map(({ name, brief }) => h("li", {}, h("strong", {}, visible(name)), h("code", {}, visible(brief))))),
        ),
    );
  };
  /** @param {{opId: string, text: string}} output */
  const onOutput = (output) => {
    if (output.opId === opId) live.textContent = (live.textContent + visible(output.text)).slice(-LIVE_LENGTH);
  };
  return { refresh, onOutput, isLive: true };
}
