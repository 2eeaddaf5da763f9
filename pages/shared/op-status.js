// An op's status in a word or two, for the badge in the console and on the Hana card.
import { say, when } from "./language.js";

/** @typedef {"waiting" | "running" | "ok" | "partial" | "cancelled" | "failed"} Phase */

/**
 * @param {Op} op
 * @returns {{phase: Phase, label: string}}
 */
export function describeStatus(op) {
  const { status, stopReason, queuedFor, pendingApprovals } = op;
  if (status === "running") {
    if (queuedFor === "budget") return { phase: "waiting", label: say("已到预算", "At a budget") };
    if (pendingApprovals.length) return { phase: "waiting", label: say("等待决定", "Needs you") };
    if (op.retry) return { phase: "running", label: say("正在重试", "Retrying") };
    return { phase: "running", label: describeProgress(op) };
  }
  if (op.failedLater) return { phase: "partial", label: say("后续失败", "Failed later") };
  if (status === "ok" && op.expiredApprovals.length)
    return { phase: "partial", label: say("有操作未运行", "Not all run") };
  if (status === "ok" && op.check?.passed && !op.check.outdated)
    return { phase: "ok", label: say("检查通过", "Check passed") };
  if (status === "ok") {
    const label = stopReason === "max_tokens" ? say("已截断", "Cut short") : say("已完成", "Done");
    return { phase: "ok", label };
  }
  const phase = stopReason === "aborted" ? "cancelled" : "failed";
  return { phase, label: describeEnding(status, stopReason) };
}

/** @param {Op} op */
function describeProgress({ queued, queuedFor, check }) {
  if (queuedFor === "time") return say("等待时间", "Waits for its time");
  if (queuedFor === "model") return say("等待模型", "Waits for the model");
  if (check?.running) return say("检查中", "Checking");
  return queued ? say("排队中", "Queued") : say("运行中", "Running");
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
    check_failed: say("检查未通过", "Check failed"),
    budget: say("超出预算", "Over budget"),
  };
  return failures[stopReason ?? status] ?? say("失败", "Failed");
}

/** @param {Retry} retry */
function describeRetry({ cause, status, attempt, maxAttempts }) {
  const why = {
    "rate-limit": say("模型在限制请求频率", "The model is limiting requests"),
    "server-error": say("模型服务繁忙或出错", "The model is overloaded or down"),
    unreachable: say("连不上模型", "The model cannot be reached"),
    "bad-reply": say("模型没有给出可用的回复", "The model gave no usable reply"),
  }[cause];
  const code = status ? say(`（HTTP ${status}）`, ` (HTTP ${status})`) : "";
  const limit = maxAttempts ? say(`，最多 ${maxAttempts} 次`, ` of ${maxAttempts}`) : "";
  return say(
    `${why}${code}。dsh 正在重试：第 ${attempt} 次${limit}。`,
    `${why}${code}. dsh is trying again: retry ${attempt}${limit}.`,
  );
}

/** @param {Op} op */
export function describeWait({ queued, queuedFor, waitsUntil, retry }) {
  if (retry) return describeRetry(retry);
  const time = waitsUntil && when(waitsUntil);
  if (queuedFor === "time" && queued) return say(`将在 ${time} 开始。`, `It starts at ${time}.`);
  if (queuedFor === "time")
    return say(
      `高峰时段在 ${time} 结束后继续。`,
      `It goes on when the peak hours end, at ${time}.`,
    );
  if (queuedFor === "model")
    return say(
      `模型暂时不可用，将在 ${time} 重试。`,
      `The model is out of reach, and is tried again at ${time}.`,
    );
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

/** @param {Op} op Its error, without the codes that mark advice for programs. */
export const describeError = ({ error, advice = [] }) =>
  advice.reduce((text, { code }) => text.replace(`[${code}] `, ""), error ?? "");

/** @param {string} name One that is not listed is shown as dsh names it. */
export function describeTool(name) {
  const names = new Map([
    ["bash", say("命令", "Command")],
    ["pwsh", say("命令", "Command")],
    ["read", say("读取", "Read")],
    ["write", say("写入", "Write")],
    ["edit", say("修改", "Edit")],
    ["glob", say("查找文件", "Find files")],
    ["grep", say("搜索", "Search")],
    ["web_search", say("搜索网页", "Web search")],
    ["web_fetch", say("读取网页", "Web page")],
    ["subagent", say("子 Agent", "Subagent")],
    ["ask_user_question", say("提问", "Question")],
    ["todo_write", say("待办", "To-do list")],
  ]);
  return names.get(name) ?? name;
}
