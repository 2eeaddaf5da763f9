// An op's status in a word or two, for the badge in the console and on the Hana card.

/** @typedef {"waiting" | "running" | "ok" | "cancelled" | "failed"} Phase */

/**
 * @param {Op} op
 * @param {(zh: string, en: string) => string} say Picks the reader's language.
 * @returns {{phase: Phase, label: string}}
 */
export function describeStatus({ status, stopReason, queued, pendingApprovals }, say) {
  if (status === "running") {
    if (pendingApprovals.length) return { phase: "waiting", label: say("等待决定", "Needs you") };
    const label = queued ? say("排队中", "Queued") : say("运行中", "Running");
    return { phase: "running", label };
  }
  if (status === "ok") {
    const label = stopReason === "max_tokens" ? say("已截断", "Cut short") : say("已完成", "Done");
    return { phase: "ok", label };
  }
  if (stopReason === "aborted") return { phase: "cancelled", label: say("已取消", "Cancelled") };

  /** @type {Record<string, string>} */
  const failures = {
    interrupted: say("已中断", "Interrupted"),
    timeout: say("已超时", "Timed out"),
    budget: say("超出预算", "Over budget"),
  };
  return { phase: "failed", label: failures[stopReason ?? status] ?? say("失败", "Failed") };
}
