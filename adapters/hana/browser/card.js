// An op's card in the chat. All that it shows comes from the gateway, so it is still right after any restart.
import { byId, call, loadTheme, query, say, sendEvent, tellHana } from "./hana.js";
import { element, render } from "./markdown.js";

tellHana({ type: "ready" });
loadTheme(query.get("hana-theme"));

const POLL_MS = 1000;
/** A card in an old chat may open while the gateway is still reading old sessions. */
const UNKNOWN_POLL_MS = 10_000;
const THEME_POLL_MS = 4000;
const which = new URLSearchParams({ opId: query.get("opId") ?? "", sessionId: query.get("sessionId") ?? "" });
/** What is on screen, so that an unchanged part keeps its selection and its half-typed answer. */
const shown = { text: "", asks: "" };

/** Control and direction characters are spelled out, so that what is read is what runs. @param {string} text */
const visible = (text) => text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** @param {number} ms */
function clock(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

/** @param {Op} op @returns {[string, string]} The card's state and its badge. */
function standing({ status, stopReason, queued, pendingApprovals }) {
  if (status === "ok") return ["ok", stopReason === "max_tokens" ? say("已截断", "Cut short") : say("已完成", "Done")];
  if (status === "running" && pendingApprovals.length) return ["waiting", say("等待决定", "Needs you")];
  if (status === "running") return ["running", queued ? say("排队中", "Queued") : say("运行中", "Running")];
  /** @type {Record<string, string>} */
  const names = {
    interrupted: say("已中断", "Interrupted"),
    aborted: say("已取消", "Cancelled"),
    timeout: say("已超时", "Timed out"),
    budget: say("超出预算", "Over budget"),
  };
  return ["failed", names[stopReason ?? status] ?? say("失败", "Failed")];
}

/** @param {Op["usage"]} usage */
function usageLine({ requests, inputTokens, cacheReadTokens, outputTokens, reasoningTokens, cost }) {
  /** @type {[string, number][]} */
  const counts = [[say("输入", "in"), inputTokens], [say("输出", "out"), outputTokens], [say("缓存", "cache"), cacheReadTokens], [say("思考", "thinking"), reasoningTokens]];
  const tokens = counts.filter(([, count]) => count).map(([name, count]) => `${name} ${count.toLocaleString("en")}`);
  return requests ? `${tokens.join(" / ")} · ${cost === null ? say("未定价", "unpriced") : `¥${cost.toFixed(4)}`}` : "";
}

/** @param {HTMLElement} box @param {Approval} approval @param {string} label @param {() => object} decision @param {string} [className] */
function decisionButton(box, { approvalId }, label, decision, className = "") {
  const onclick = async () => {
    const buttons = box.querySelectorAll("button");
    buttons.forEach((button) => (button.disabled = true));
    const { error } = await call("/ops/decide", JSON.stringify({ approvalId, ...decision() })).catch((failure) => ({ error: String(failure) }));
    if (!error) return;
    box.append(element("p", error));
    buttons.forEach((button) => (button.disabled = false));
  };
  return Object.assign(element("button", label), { className, onclick });
}

/** The buttons come after the arguments in one scrolling box, so they cannot be reached past unseen text. @param {Approval} approval */
function askBox(approval) {
  const { toolName, args, questions } = approval;
  const box = Object.assign(element("div"), { className: "ask" });
  const buttons = Object.assign(element("div"), { className: "buttons" });
  if (questions) {
    const readers = questions.map((question) => questionFields(box, question));
    buttons.append(decisionButton(box, approval, say("回答", "Answer"), () => ({ answers: readers.map((read) => read()) }), "primary"));
  } else {
    box.append(element("strong", say(`dsh 请求使用 ${toolName}`, `dsh asks to use ${toolName}`)));
    const fields = args && typeof args === "object" ? Object.entries(args) : [["", args ?? say("参数未知", "The arguments are unknown")]];
    for (const [name, value] of fields) {
      box.append(element("div", element("small", visible(String(name))), element("pre", visible(typeof value === "string" ? value : JSON.stringify(value)))));
    }
    buttons.append(decisionButton(box, approval, say("拒绝", "Reject"), () => ({ outcome: "rejected" })));
    if (args !== null) buttons.append(decisionButton(box, approval, say("允许一次", "Allow once"), () => ({ outcome: "allowed-once" }), "primary"));
  }
  box.append(buttons);
  return box;
}

/** @param {HTMLElement} box @param {NonNullable<Approval["questions"]>[number]} question @returns {() => object} Reads the answer. */
function questionFields(box, { id, question, detail, options, multiSelect }) {
  const choices = options.map(({ label }) => Object.assign(document.createElement("input"), { type: multiSelect ? "checkbox" : "radio", name: id, value: label }));
  const custom = Object.assign(document.createElement("input"), { placeholder: say("或者自己写", "Or your own answer") });
  box.append(element("strong", question), element("p", detail ?? ""), ...choices.map((choice) => element("label", choice, ` ${choice.value}`)), custom);
  const selected = () => choices.filter(({ checked }) => checked).map(({ value }) => value);
  return () => ({ id, custom: custom.value, selected: custom.value.trim() && !multiSelect ? [] : selected() });
}

/** @param {string} text */
function showText(text) {
  if (text !== shown.text) byId("text").replaceChildren(render((shown.text = text)));
}

/** @param {Op & {outputPreview: string, outputLength: number}} op */
function show(op) {
  const [state, badge] = standing(op);
  const running = op.status === "running";
  byId("card").dataset.state = state;
  byId("badge").textContent = badge;
  Object.assign(byId("task"), { textContent: op.task.slice(0, 200), title: op.task.slice(0, 2000) });
  const elapsed = running ? Date.now() - Date.parse(op.startedAt) : op.durationMs;
  byId("clock").textContent = elapsed === null ? "" : clock(elapsed) + (running && op.timeout ? ` / ${clock(op.timeout * 1000).replace(" 0s", "")}` : "");
  byId("problem").textContent = op.error ?? (op.status === "interrupted" ? say("任务完成前 dsh 停止了。", "dsh stopped before the task was done.") : "");
  const started = new Date(op.startedAt).toLocaleString(undefined, { dateStyle: "short", timeStyle: "short" });
  Object.assign(byId("place"), { textContent: [started, op.cwd].filter(Boolean).join(" · "), title: [op.cwd, op.model, op.opId].join("\n") });
  byId("usage").textContent = usageLine(op.usage);

  const asks = op.pendingApprovals.map(({ approvalId }) => approvalId).join();
  if (asks !== shown.asks) byId("asks").replaceChildren(...op.pendingApprovals.map(askBox));
  shown.asks = asks;
  const latestCall = op.toolCalls.slice(-1).map(({ name, brief }) => `→ ${name} ${brief}`).join("");
  const summary = op.summary?.text || (state === "ok" ? say("（没有文字输出）", "(no text)") : "");
  showText(state === "waiting" ? "" : running ? op.outputPreview || latestCall : summary);
  Object.assign(byId("more"), { hidden: running || op.outputLength <= summary.length, textContent: say(`完整输出（${op.outputLength} 字）`, `Full output (${op.outputLength} characters)`) });
}

async function refresh() {
  const { op, status, error } = await call(`/ops/status?${which}`).catch((failure) => ({ error: String(failure) }));
  const unknown = status === 404 || status === 400;
  if (op) show(op);
  else byId("problem").textContent = unknown ? say("没有这个任务的记录。", "There is no record of this task.") : say("正在等待网关：", "Waiting for the gateway: ") + error;
  byId("badge").textContent ||= "dsh";
  if (!op || op.status === "running") setTimeout(refresh, unknown ? UNKNOWN_POLL_MS : POLL_MS);
}

/** Hana does not tell an open frame of a theme switch. @param {string | null} [last] */
async function followTheme(last) {
  const { theme = last } = document.hidden ? {} : await call("/theme").catch(() => ({}));
  if (last !== undefined && theme && theme !== last) loadTheme(theme);
  setTimeout(followTheme, THEME_POLL_MS, theme);
}

followTheme();
byId("more").onclick = async () => {
  const { output, error } = await call(`/ops/output?${which}`);
  if (error) return (byId("problem").textContent = error);
  showText(output);
  byId("more").hidden = true;
};
new ResizeObserver(() => sendEvent("ui.resize", { width: 400, height: Math.ceil(byId("card").getBoundingClientRect().height) })).observe(byId("card"));
refresh();
