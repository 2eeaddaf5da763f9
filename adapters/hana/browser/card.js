// An op's card in the chat. All that it shows comes from the gateway, so it is still right after
// any restart.
import { byId, call, loadTheme, query, say, sendEvent, tellHana } from "./hana.js";
import { element, render } from "./markdown.js";
import { describeStatus } from "./op-status.js";
import { questionInputs } from "./question.js";
import { visible } from "./visible.js";

tellHana({ type: "ready" });
loadTheme(query.get("hana-theme"));

const POLL_MS = 1000;
/** A card in an old chat may open while the gateway is still reading old sessions. */
const UNKNOWN_POLL_MS = 10_000;
const THEME_POLL_MS = 4000;
const opQuery = new URLSearchParams({
  opId: query.get("opId") ?? "",
  sessionId: query.get("sessionId") ?? "",
});
/** What is on screen, so that an unchanged part keeps its selection and its half-typed answer. */
const shown = { text: "", asks: "" };

/** @typedef {Op & {outputPreview: string, outputLength: number}} CardOp */

/** @param {number} ms */
function clock(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

/**
 * The time taken and, while the op runs, the time allowed.
 * @param {Op} op
 */
function clockLine({ status, startedAt, durationMs, timeout }) {
  if (status !== "running") return durationMs === null ? "" : clock(durationMs);
  const elapsed = clock(Date.now() - Date.parse(startedAt));
  if (!timeout) return elapsed;
  const allowed = clock(timeout * 1000).replace(" 0s", "");
  return `${elapsed} / ${allowed}`;
}

/** @param {Usage} usage */
function usageLine(usage) {
  if (!usage.requests) return "";
  const counts = [
    { name: say("输入", "in"), count: usage.inputTokens },
    { name: say("输出", "out"), count: usage.outputTokens },
    { name: say("缓存", "cache"), count: usage.cacheReadTokens },
    { name: say("思考", "thinking"), count: usage.reasoningTokens },
  ];
  const tokens = counts
    .filter(({ count }) => count)
    .map(({ name, count }) => `${name} ${count.toLocaleString("en")}`);
  const cost = usage.cost === null ? say("未定价", "unpriced") : `¥${usage.cost.toFixed(4)}`;
  return `${tokens.join(" / ")} · ${cost}`;
}

/** @param {Op} op */
function problemLine({ error, status }) {
  const interrupted = say("任务完成前 dsh 停止了。", "dsh stopped before the task was done.");
  return error ?? (status === "interrupted" ? interrupted : "");
}

/**
 * Like `call`, but a failure to reach the plugin is an `error` in the reply too.
 * @param {string} route
 * @param {string} [body]
 */
const tryCall = (route, body) => call(route, body).catch((failure) => ({ error: String(failure) }));

/**
 * The box's buttons stay disabled unless the decision fails.
 * @param {HTMLElement} box
 * @param {object} decision
 */
async function sendDecision(box, decision) {
  const buttons = box.querySelectorAll("button");
  for (const button of buttons) button.disabled = true;
  const { error } = await tryCall("/ops/decide", JSON.stringify(decision));
  if (!error) return;
  box.append(element("p", error));
  for (const button of buttons) button.disabled = false;
}

/**
 * The buttons come after the arguments in one scrolling box, so they cannot be reached past unseen
 * text.
 * @param {Approval} approval
 */
function askBox({ approvalId, toolName, args, questions }) {
  const box = Object.assign(element("div"), { className: "ask" });
  const buttons = Object.assign(element("div"), { className: "buttons" });

  /**
   * @param {string} label
   * @param {() => object} readDecision
   * @param {string} [className]
   */
  function addButton(label, readDecision, className = "") {
    const onclick = () => sendDecision(box, { approvalId, ...readDecision() });
    buttons.append(Object.assign(element("button", label), { className, onclick }));
  }

  if (questions) {
    const forms = questions.map(questionForm);
    box.append(...forms.flatMap((form) => form.elements));
    const readAnswers = () => ({ answers: forms.map((form) => form.read()) });
    addButton(say("回答", "Answer"), readAnswers, "primary");
  } else {
    const title = say(`dsh 请求使用 ${toolName}`, `dsh asks to use ${toolName}`);
    box.append(element("strong", title), ...argumentRows(args));
    addButton(say("拒绝", "Reject"), () => ({ outcome: "rejected" }));
    if (args !== null) {
      addButton(say("允许一次", "Allow once"), () => ({ outcome: "allowed-once" }), "primary");
    }
  }
  box.append(buttons);
  return box;
}

/** @param {unknown} args */
function argumentRows(args) {
  const unknown = say("参数未知", "The arguments are unknown");
  const entries = args && typeof args === "object" ? Object.entries(args) : [["", args ?? unknown]];
  return entries.map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    return element("div", element("small", visible(String(name))), element("pre", visible(text)));
  });
}

/** @param {Question} question */
function questionForm(question) {
  const { choices, ownWords, read } = questionInputs(
    question,
    say("或者自己写", "Or your own answer"),
  );
  const title = element("strong", question.question);
  const detail = element("p", question.detail ?? "");
  const labels = choices.map((choice) => element("label", choice, ` ${choice.value}`));
  return { elements: [title, detail, ...labels, ownWords], read };
}

/** @param {string} text */
function showText(text) {
  if (text === shown.text) return;
  shown.text = text;
  byId("text").replaceChildren(render(text));
}

/** @param {Approval[]} approvals */
function showAsks(approvals) {
  const asks = approvals.map(({ approvalId }) => approvalId).join();
  if (asks === shown.asks) return;
  shown.asks = asks;
  byId("asks").replaceChildren(...approvals.map(askBox));
}

/** @param {CardOp} op */
function showOutput(op) {
  const isRunning = op.status === "running";
  const noText = op.status === "ok" ? say("（没有文字输出）", "(no text)") : "";
  const summary = op.summary?.text || noText;
  const latestCall = op.toolCalls.at(-1);
  const activity = latestCall ? `→ ${latestCall.name} ${latestCall.brief}` : "";
  if (!isRunning) showText(summary);
  else if (op.pendingApprovals.length) showText("");
  else showText(op.outputPreview || activity);

  const length = op.outputLength;
  byId("more").hidden = isRunning || length <= summary.length;
  byId("more").textContent = say(`完整输出（${length} 字）`, `Full output (${length} characters)`);
}

/** @param {CardOp} op */
function show(op) {
  const { phase, label } = describeStatus(op, say);
  byId("card").dataset.state = phase === "cancelled" ? "failed" : phase;
  byId("badge").textContent = label;
  byId("task").textContent = op.task.slice(0, 200);
  byId("task").title = op.task.slice(0, 2000);
  byId("clock").textContent = clockLine(op);
  byId("problem").textContent = problemLine(op);

  const started = new Date(op.startedAt).toLocaleString(undefined, {
    dateStyle: "short",
    timeStyle: "short",
  });
  byId("place").textContent = [started, op.cwd].filter(Boolean).join(" · ");
  byId("place").title = [op.cwd, op.model, op.opId].join("\n");
  byId("usage").textContent = usageLine(op.usage);
  showAsks(op.pendingApprovals);
  showOutput(op);
}

async function refresh() {
  const { op, status, error } = await tryCall(`/ops/status?${opQuery}`);
  const isUnknown = status === 404 || status === 400;
  if (op) {
    show(op);
  } else if (isUnknown) {
    byId("problem").textContent = say("没有这个任务的记录。", "There is no record of this task.");
  } else {
    byId("problem").textContent = say("正在等待网关：", "Waiting for the gateway: ") + error;
  }
  byId("badge").textContent ||= "dsh";
  if (!op || op.status === "running") setTimeout(refresh, isUnknown ? UNKNOWN_POLL_MS : POLL_MS);
}

/**
 * Hana does not tell an open frame of a theme switch.
 * @param {string | null} [last]
 */
async function followTheme(last) {
  const { theme = last } = document.hidden ? {} : await tryCall("/theme");
  if (last !== undefined && theme && theme !== last) loadTheme(theme);
  setTimeout(followTheme, THEME_POLL_MS, theme);
}

async function showFullOutput() {
  const { output, error } = await call(`/ops/output?${opQuery}`);
  if (error) {
    byId("problem").textContent = error;
    return;
  }
  showText(output);
  byId("more").hidden = true;
}

function reportSize() {
  const height = Math.ceil(byId("card").getBoundingClientRect().height);
  sendEvent("ui.resize", { width: 400, height });
}

followTheme();
byId("more").onclick = showFullOutput;
new ResizeObserver(reportSize).observe(byId("card"));
refresh();
