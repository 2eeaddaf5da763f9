// An op's card in the chat. All that it shows comes from the gateway, so it is still right after
// any restart.
import { ApprovalCard } from "./approval.js";
import { ChangedFiles, hasChangesToShow } from "./changes.js";
import { Buttons, SteadyButton, useAction } from "./controls.js";
import { describeCost, describeGaps, requestCount } from "./cost.js";
import { Look, call, query, sayReady, sendEvent } from "./hana.js";
import { duration, plural, say, when } from "./language.js";
import { Markdown } from "./markdown.js";
import { describeStatus, describeWait } from "./op-status.js";
import { Outcome } from "./outcome.js";
import { html, render, useState } from "./preact.js";
import { Rewind, canRewind } from "./rewind.js";
import { visible } from "./visible.js";

/** @typedef {Op & {outputPreview: string, outputLength: number}} CardOp */

const POLL_MS = 1000;
/** An op that has ended can still be undone elsewhere, and an unknown one may yet be read in. */
const SLOW_POLL_MS = 10_000;
const LOOK_POLL_MS = 4000;
const opQuery = new URLSearchParams({
  opId: query.get("opId") ?? "",
  sessionId: query.get("sessionId") ?? "",
});

sayReady();
const look = new Look();
/** @type {{op?: CardOp, isUnknown?: boolean, error?: string}} */
let known = {};
const draw = () => render(html`<${Card} ...${known} />`, document.body);

/**
 * @param {string} name
 * @param {object} [body]
 */
async function callForOp(name, body) {
  const reply = await call(`/ops/${name}?${opQuery}`, body && JSON.stringify(body));
  if (body) await refresh();
  if (reply.error) throw new Error(reply.error);
  return reply;
}

/**
 * @param {string} kind
 * @param {object} request
 */
const move = async (kind, request) => (await callForOp(kind, request)).result;
/** @param {object} request */
const rewind = (request) => move("rewind", request);
/** @param {import("./rewind.js").FollowUp} followUp */
const sendAgain = (followUp) => callForOp("follow-up", followUp);

/** @param {Op} op While it runs, the time that counts against its timeout. */
function clockLine({ status, startedAt, durationMs, workedMs, timeout }) {
  if (status !== "running") return durationMs === null ? "" : duration(durationMs);
  if (workedMs === null || !timeout) return duration(Date.now() - Date.parse(startedAt));
  return `${duration(workedMs)} / ${duration(timeout * 1000).replace(/ 0 ?[sm秒分]$/, "")}`;
}

/** @param {Usage} usage */
function usageLine(usage) {
  if (!requestCount(usage)) return "";
  const counts = [
    { name: say("输入", "in"), count: usage.inputTokens },
    { name: say("输出", "out"), count: usage.outputTokens },
    { name: say("缓存", "cache"), count: usage.cacheReadTokens },
    { name: say("思考", "thinking"), count: usage.reasoningTokens },
  ];
  const tokens = counts
    .filter(({ count }) => count)
    .map(({ name, count }) => `${name} ${count.toLocaleString("en")}`);
  return [tokens.join(" / "), describeCost(usage)].filter(Boolean).join(" · ");
}

/** @param {Op} op */
function problemLine({ error, status, stopReason, failedLater, notes }) {
  if (failedLater) return visible(notes.at(-1) ?? "");
  if (status === "interrupted")
    return say("任务完成前 dsh 停止了。", "dsh stopped before the task was done.");
  // The badge says so.
  return stopReason === "aborted" || stopReason === "check_failed" ? "" : visible(error ?? "");
}

/** @param {{op: CardOp}} props */
function Output({ op }) {
  const [whole, setWhole] = useState("");
  const action = useAction();
  if (op.status === "running") {
    const latestCall = op.toolCalls.at(-1);
    const activity = latestCall && `→ ${latestCall.name} ${latestCall.brief}`;
    return (
      !op.pendingApprovals.length &&
      html`<div id="text">
        <${Markdown} text=${describeWait(op) || op.outputPreview || activity || ""} />
      </div>`
    );
  }
  const noText = op.status === "ok" ? say("（没有文字输出）", "(no text)") : "";
  const text = whole || op.summary?.text || noText;
  const showWhole = () => action.run(async () => setWhole((await callForOp("output")).output));
  const more = say(
    `完整输出（${op.outputLength} 字）`,
    `Full output (${op.outputLength} ${plural(op.outputLength, "character", "characters")})`,
  );
  return html`<div id="text"><${Markdown} text=${text} /></div>
    ${op.outputLength > text.length && html`<${Buttons} action=${action}><button onClick=${showWhole}>${more}</button><//>`}`;
}

/** @param {{op: Op}} props Hana's own Stop is there only while its agent is writing. */
function Controls({ op }) {
  const [text, setText] = useState("");
  const action = useAction();
  const isRunning = op.status === "running";
  const canCancel = isRunning || op.background.length > 0;
  if (!canCancel && !op.canResume) return null;
  /** @param {string} name */
  const send = (name) => () => action.run(() => callForOp(name, {}));
  const cancelLabel = isRunning
    ? say("取消", "Cancel")
    : say("结束后台任务", "End what still runs");
  /** @param {KeyboardEvent} event The frame's sandbox forbids forms. */
  const onKeyDown = ({ key, isComposing }) => key === "Enter" && !isComposing && steer();
  const steer = () => action.run(() => callForOp("steer", { text }).then(() => setText("")));
  /** @param {{target: HTMLInputElement}} event */
  const write = ({ target }) => setText(target.value);
  const hint = say("补充一句", "Add to the task");
  return html`<div id="controls">
    <${Buttons} action=${action}>
      ${isRunning && html`<input type="text" placeholder=${hint} aria-label=${hint} value=${text} onInput=${write} onKeyDown=${onKeyDown} />`}
      ${isRunning && text.trim() && html`<button key="send" onClick=${steer}>${say("发送", "Send")}</button>`}
      ${canCancel && html`<button key="cancel" class="danger" onClick=${send("cancel")}>${cancelLabel}</button>`}
      ${op.canResume && html`<${SteadyButton} key="resume" onClick=${send("resume")}>${say("继续", "Resume")}<//>`}
    <//>
  </div>`;
}

/** @param {typeof known} props */
function Card({ op, isUnknown, error }) {
  const unknown = say("没有这个任务的记录。", "There is no record of this task.");
  const trouble = isUnknown
    ? unknown
    : error && say("正在等待网关：", "Waiting for the gateway: ") + error;
  if (!op) return html`<article id="card"><p id="problem" role="alert">${trouble}</p></article>`;
  const { phase, label } = describeStatus(op);
  const asks = op.pendingApprovals.map((approval) => {
    const { approvalId } = approval;
    /** @param {object} decision */
    const decide = (decision) => callForOp("decide", { approvalId, ...decision });
    return html`<${ApprovalCard}
      key=${approvalId}
      approval=${{ ...approval, task: null, cwd: null }}
      decide=${decide}
    />`;
  });
  const loadDiff = async () => (await callForOp("diff")).patch;
  return html`<article id="card" data-state=${error ? "unknown" : phase}>
    <header>
      <span id="badge">${error ? "dsh" : label}</span>
      <span id="task" title=${op.task.slice(0, 2000)}>${visible(op.task.slice(0, 200))}</span>
      <time id="clock">${clockLine(op)}</time>
    </header>
    <div id="scroll" tabindex="0">
      <div id="asks">${asks}</div>
      <p id="problem" role="alert">${trouble || problemLine(op)}</p>
      <${Outcome} op=${op} />
      <${Output} op=${op} />
      ${hasChangesToShow(op) && html`<${ChangedFiles} changes=${op.changes} loadDiff=${loadDiff} move=${move} />`}
      ${canRewind(op) && html`<${Rewind} rewind=${rewind} send=${sendAgain} />`}
    </div>
    <${Controls} op=${op} />
    <footer>
      <div title=${[op.cwd, op.model, op.opId].join("\n")}>
        ${when(op.startedAt)} · ${visible(op.project ?? "")}
      </div>
      <div id="usage" title=${describeGaps(op.usage)}>${usageLine(op.usage)}</div>
    </footer>
  </article>`;
}

async function refresh() {
  const { op, status, error } = await call(`/ops/status?${opQuery}`);
  const isUnknown = status === 404 || status === 400;
  known = isUnknown ? { isUnknown } : { op: op ?? known.op, error };
  draw();
}

async function keepRefreshing() {
  if (!document.hidden || !known.op) await refresh();
  const isSettled = known.isUnknown || (known.op && known.op.status !== "running");
  setTimeout(keepRefreshing, isSettled ? SLOW_POLL_MS : POLL_MS);
}

async function followLook() {
  look.follow(await call("/look"));
  draw();
}

await followLook();
setInterval(() => document.hidden || followLook(), LOOK_POLL_MS);
keepRefreshing();
new ResizeObserver(() =>
  sendEvent("ui.resize", {
    width: 400,
    height: Math.ceil(document.body.getBoundingClientRect().height),
  }),
).observe(document.body);
