// What a card says of its op, and the buttons that act on all of it.
import { Buttons, SteadyButton, useAction } from "./controls.js";
import { describeCost, describeGaps, describeTokens, requestCount } from "./cost.js";
import { showTab } from "./hana.js";
import { duration, plural, say, when } from "./language.js";
import { Markdown } from "./markdown.js";
import { projectName } from "./names.js";
import { describeFailure, describeTool, describeWait } from "./op-status.js";
import { html, useState } from "./preact.js";
import { visible } from "./visible.js";

/** @typedef {Op & {outputPreview: string, outputLength: number}} CardOp */
/** @typedef {{op: CardOp, routes: import("./card-routes.js").CardRoutes}} Props */

/** More than these would push the answer out of sight. */
const FAILED_COMMANDS_SHOWN = 3;

/** @param {Op} op While it runs, the time that counts against its timeout. */
export function clockLine({ status, startedAt, durationMs, workedMs, timeout }) {
  if (status !== "running") return durationMs === null ? "" : duration(durationMs);
  if (workedMs === null || !timeout) return duration(Date.now() - Date.parse(startedAt));
  return `${duration(workedMs)} / ${duration(timeout * 1000).replace(/ 0 ?[sm秒分]$/, "")}`;
}

/** @param {Op} op */
export function problemLine({ error, status, stopReason, failedLater, notes }) {
  if (failedLater) return visible(notes.at(-1) ?? "");
  if (status === "interrupted")
    return say("任务完成前 dsh 停止了。", "dsh stopped before the task was done.");
  // The badge says so.
  return stopReason === "aborted" || stopReason === "check_failed" ? "" : visible(error ?? "");
}

/** @param {{op: Op}} props An answer may claim success in spite of them. */
export function FailedCommands({ op: { failedCommands, expiredApprovals } }) {
  // `Outcome` names those that nobody approved in time.
  const calls = failedCommands.filter(
    ({ name, brief, notRun }) => !notRun || !expiredApprovals.includes(`${name}: ${brief}`),
  );
  if (!calls.length) return null;
  const rows = calls.map(
    (call) =>
      html`<li><code>${visible(call.brief)}</code><small>${describeFailure(call)}</small></li>`,
  );
  return html`<details id="failed" open=${calls.length <= FAILED_COMMANDS_SHOWN}>
    <summary>${say("没有成功的命令", "Commands that failed")} (${calls.length})</summary>
    <ul>
      ${rows}
    </ul>
  </details>`;
}

/** @param {Props} props */
export function Output({ op, routes }) {
  const [whole, setWhole] = useState("");
  const action = useAction();
  if (op.status === "running") {
    if (op.pendingApprovals.length) return null;
    const words = describeWait(op) || op.outputPreview;
    const call = op.toolCalls.at(-1);
    const activity =
      call && html`<p>${visible(describeTool(call.name))} <code>${visible(call.brief)}</code></p>`;
    return html`<div id="text">${words ? html`<${Markdown} text=${words} />` : activity}</div>`;
  }
  const noText = op.status === "ok" ? say("（没有文字输出）", "(no text)") : "";
  const text = whole || op.summary?.text || noText;
  const showWhole = () => action.run(async () => setWhole((await routes.read("output")).output));
  const more = say(
    `完整输出（${op.outputLength} 字）`,
    `Full output (${op.outputLength} ${plural(op.outputLength, "character", "characters")})`,
  );
  return html`<div id="text"><${Markdown} text=${text} /></div>
    ${op.outputLength > text.length && html`<${Buttons} action=${action}><button onClick=${showWhole}>${more}</button><//>`}`;
}

/** @param {Props} props Hana's own Stop is there only while its agent is writing. */
export function Controls({ op, routes }) {
  const action = useAction();
  const [isLeftInTab, setLeftInTab] = useState(false);
  const isRunning = op.status === "running";
  const canCancel = isRunning || op.background.length > 0;
  /** @param {string} name */
  const send = (name) => () => action.run(() => routes.send(name, {}));
  const cancelLabel = isRunning
    ? say("取消任务", "Cancel op")
    : say("结束后台任务", "End what still runs");
  const openSession = () =>
    action.run(() => routes.send("session", {}).then(() => setLeftInTab(!showTab())));
  return html`<div id="controls">
    ${isLeftInTab && html`<p class="note" role="status">${say("请打开 Hana 里的 dsh 页面，它会显示这个会话。", "Go to dsh's page in Hana, which now shows this session.")}</p>`}
    <${Buttons} action=${action}>
      ${op.sessionId && html`<button key="open" id="open" onClick=${openSession}>${say("打开会话", "Open the session")}</button>`}
      ${canCancel && html`<${SteadyButton} key="cancel" kind="danger" onClick=${send("cancel")}>${cancelLabel}<//>`}
      ${op.canResume && html`<${SteadyButton} key="resume" onClick=${send("resume")}>${say("继续", "Resume")}<//>`}
    <//>
  </div>`;
}

/** @param {{page: number, pageCount: number, turnTo: (page: number) => void}} props */
export function Pager({ page, pageCount, turnTo }) {
  if (pageCount < 2) return null;
  return html`<nav id="pager">
    <button class="quiet" disabled=${page === 0} onClick=${() => turnTo(page - 1)}>
      ${say("‹ 上一个", "‹ Earlier")}
    </button>
    <small>${say(`第 ${page + 1} 个任务，共 ${pageCount} 个`, `Op ${page + 1} of ${pageCount}`)}</small>
    <button class="quiet" disabled=${page === pageCount - 1} onClick=${() => turnTo(page + 1)}>
      ${say("下一个 ›", "Later ›")}
    </button>
  </nav>`;
}

/** @param {{op: Op}} props */
export function Footer({ op: { cwd, model, opId, project, startedAt, usage } }) {
  const spent = requestCount(usage) ? [describeCost(usage), describeTokens(usage)] : [];
  return html`<footer>
    <div title=${[cwd, model, opId].join("\n")}>
      ${visible([projectName(project ?? ""), when(startedAt)].filter(Boolean).join(" · "))}
    </div>
    <div id="usage" title=${describeGaps(usage)}>${spent.filter(Boolean).join(" · ")}</div>
  </footer>`;
}
