// The list of ops, and one op in detail.
import { api } from "./api.js";
import { actionButton, badge, empty, facts, fill, h, say, sessionLink } from "./dom.js";
import { cost, count, duration, percent, when } from "./format.js";
import { describeStatus } from "./op-status.js";
import { visible } from "./visible.js";

const FIRST_PAGE_OPS = 25;
const MOST_OPS = 500;
const LIVE_TEXT_LENGTH = 4000;
const TONES = { waiting: "wait", running: "busy", ok: "ok", cancelled: "plain", failed: "bad" };

/** @param {Op} op */
function statusBadge(op) {
  const { phase, label } = describeStatus(op, say);
  return badge(TONES[phase], label);
}

/** @param {Op} op */
function timeTaken({ status, startedAt, durationMs }) {
  if (status === "running") return duration(Date.now() - Date.parse(startedAt));
  return durationMs !== null && duration(durationMs);
}

/**
 * Joins the parts that have a value.
 * @param {...(string | false | null | undefined)} parts
 */
const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {Op} op */
function row(op) {
  const project = op.cwd?.split(/[\\/]/).findLast(Boolean);
  const about = dotted(
    project && visible(project),
    visible(op.caller),
    when(op.startedAt),
    timeTaken(op),
  );
  const title = visible(op.task.slice(0, 200)) || say("（没有文字）", "(no text)");
  const anchor = h(
    "a.row",
    { href: `#ops/${encodeURIComponent(op.opId)}`, "data-key": op.opId },
    h("span.title", {}, title),
    statusBadge(op),
    h("small", {}, about),
    h("small.figure", {}, cost(op.usage)),
  );
  return h("li", {}, anchor);
}

/**
 * @param {HTMLElement} root
 * @param {string} [opId]
 * @returns {import("./console.js").View}
 */
export function opsView(root, opId) {
  return opId ? detailView(root, opId) : listView(root);
}

/**
 * @param {HTMLElement} root
 * @returns {import("./console.js").View}
 */
function listView(root) {
  const noOps = say(
    "还没有任务。在 dsh 里发一条消息，或运行 dsh-gateway run。",
    "No ops yet. Send dsh a message, or use dsh-gateway run.",
  );
  let limit = FIRST_PAGE_OPS;

  function showOlder() {
    limit = Math.min(limit * 2, MOST_OPS);
    return refresh();
  }

  async function refresh() {
    const { ops, next } = await api(`ops?limit=${limit}`);
    const list = ops.length ? h("ul.card.list", {}, ops.map(row)) : empty(noOps);
    const olderButton = actionButton("button", say("更早的任务", "Older ops"), showOlder, "more");
    fill(root, list, next && limit < MOST_OPS && h("div.buttons.centred", {}, olderButton));
  }
  return { refresh, isLive: true };
}

/**
 * @param {HTMLElement} root
 * @param {string} opId
 * @returns {import("./console.js").View}
 */
function detailView(root, opId) {
  const route = `ops/${encodeURIComponent(opId)}`;
  const liveText = h("p.prose");
  /** @type {string | undefined} */
  let fullOutput;
  let shown = "";

  const cancel = () => api(`${route}/cancel`, {}).then(refresh);

  async function showFullOutput() {
    fullOutput = await api(`${route}/output`);
    await refresh();
  }

  /** @param {Op} op */
  function outputCard({ status, summary }) {
    const isRunning = status === "running";
    const answer = fullOutput ?? summary?.text ?? "";
    if (!isRunning && !answer) return null;
    const isPartial = summary && summary.fullLength > answer.length;
    const fullButton = actionButton(
      "button",
      say("完整输出", "Full output"),
      showFullOutput,
      "all",
    );
    return h(
      "article.card",
      {},
      h("h3", {}, isRunning ? say("实时输出", "Live output") : say("回答", "Answer")),
      isRunning ? liveText : h("p.prose", {}, visible(answer)),
      isPartial && h("div.buttons", {}, fullButton),
    );
  }

  async function refresh() {
    /** @type {Op} */
    const op = await api(route);
    const latest = JSON.stringify([op, fullOutput]);
    // An op that has ended is left alone, so that its text can be selected.
    if (latest === shown && op.status !== "running") return;
    shown = latest;
    const back = h("a.back", { href: "#ops", "data-key": "back" }, say("← 全部任务", "← All ops"));
    fill(root, back, taskCard(op, cancel), outputCard(op), toolCallsCard(op));
  }

  /** @param {{opId: string, text: string}} output */
  function onOutput(output) {
    if (output.opId !== opId) return;
    const text = liveText.textContent + visible(output.text);
    liveText.textContent = text.slice(-LIVE_TEXT_LENGTH);
  }
  return { refresh, onOutput, isLive: true };
}

/**
 * @param {Op} op
 * @param {() => Promise<unknown>} cancel
 */
function taskCard(op, cancel) {
  const { usage, sessionId } = op;
  const cancelButton =
    op.status === "running" &&
    actionButton("button.danger", say("取消任务", "Cancel op"), cancel, "cancel");
  const openLabel = say("在 dsh 中打开", "Open in dsh");
  const openButton =
    sessionId && h("a.button", { href: sessionLink(sessionId), "data-key": "session" }, openLabel);
  const hitRate = `${say("命中率", "hit rate")} ${percent(usage.cacheHitRate)}`;
  return h(
    "article.card",
    {},
    h("header", {}, h("h3", {}, say("任务", "Task")), statusBadge(op)),
    h("p.prose.scrolls", { tabindex: 0, "data-key": "task" }, visible(op.task)),
    op.error && h("p.failure", {}, visible(op.error)),
    facts([
      [say("开始", "Started"), dotted(when(op.startedAt), timeTaken(op))],
      [say("目录", "Folder"), op.cwd && visible(op.cwd)],
      [say("来源", "Caller"), visible(dotted(op.caller, op.permissionMode))],
      [say("模型", "Model"), op.model],
      [say("用量", "Usage"), usageLine(usage)],
      [say("费用", "Cost"), dotted(cost(usage), hitRate)],
      ["ID", op.opId],
    ]),
    h("div.buttons", {}, cancelButton, openButton),
  );
}

/** @param {Usage} usage */
function usageLine({ requests, inputTokens, cacheReadTokens, outputTokens }) {
  return dotted(
    `${requests} ${say("次请求", "requests")}`,
    `${say("未命中", "miss")} ${count(inputTokens)}`,
    `${say("命中", "hit")} ${count(cacheReadTokens)}`,
    `${say("输出", "output")} ${count(outputTokens)}`,
  );
}

/** @param {Op} op */
function toolCallsCard({ toolCalls, toolCallCount }) {
  if (!toolCalls.length) return null;
  const title = `${say("工具调用", "Tool calls")} (${toolCallCount})`;
  const rows = toolCalls.map(({ name, brief }) =>
    h("li", {}, h("strong", {}, visible(name)), h("code", {}, visible(brief))),
  );
  return h("article.card", {}, h("h3", {}, title), h("ol.calls", {}, rows));
}
