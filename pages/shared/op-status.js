// An op's status in a word or two, for the badge in the console and on the Hana card.
import { say } from "./language.js";

/** @typedef {"waiting" | "running" | "ok" | "cancelled" | "failed"} Phase */

/**
 * @param {Op} op
 * @returns {{phase: Phase, label: string}}
 */
export function describeStatus({ status, stopReason, queued, queuedFor, pendingApprovals }) {
  if (status === "running") {
    if (queuedFor === "budget") return { phase: "waiting", label: say("已到预算", "At a budget") };
    if (pendingApprovals.length) return { phase: "waiting", label: say("等待决定", "Needs you") };
    const label = queued ? say("排队中", "Queued") : say("运行中", "Running");
    return { phase: "running", label };
  }
  if (status === "ok") {
    const label = stopReason === "max_tokens" ? say("已截断", "Cut short") : say("已完成", "Done");
    return { phase: "ok", label };
  }
  const phase = stopReason === "aborted" ? "cancelled" : "failed";
  return { phase, label: describeEnding(status, stopReason) };
}

/**
 * Of an op that has not ended well.
 * @param {OpStatus} status
 * @param {StopReason | null} stopReason
 */
export function describeEnding(status, stopReason) {
  /** @type {Record<string, string>} */
  const failures = {
    aborted: say("已取消", "Cancelled"),
    interrupted: say("已中断", "Interrupted"),
    timeout: say("已超时", "Timed out"),
    blocked: say("已阻止", "Blocked"),
    budget: say("超出预算", "Over budget"),
  };
  return failures[stopReason ?? status] ?? say("失败", "Failed");
}

/** @param {Op} op */
export function describeWait({ queuedFor }) {
  if (queuedFor === "budget")
    return say("它在预算处等待你的决定。", "It waits at a budget for your decision.");
  if (queuedFor === "op")
    return say("正在等待前一个任务结束。", "It waits for an earlier op to end.");
  if (queuedFor === "person")
    return say(
      "正在等待 dsh 页面里的一轮对话结束，这段时间计入超时。",
      "It waits for a turn typed in dsh's page, which counts against its timeout.",
    );
  return queuedFor === "dsh" ? say("正在等待 dsh。", "It waits for dsh.") : "";
}

/** @param {ToolCall} call */
export function describeFailure({ failed, exitCode, notRun }) {
  if (notRun) return say("未获批准，未执行", "Not run");
  if (!failed) return "";
  return exitCode ? say(`退出码 ${exitCode}`, `Exit code ${exitCode}`) : say("失败", "Failed");
}
