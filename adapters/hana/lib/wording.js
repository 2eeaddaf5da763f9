// What Hana's agent is told. It sees only text, so every id that it may need is in there.

/**
 * @param {string} text
 * @param {object} dsh
 * @param {object} [card]
 * @returns {ToolResult}
 */
export const toolResult = (text, dsh, card) => ({
  content: [{ type: "text", text }],
  details: { dsh, ...(card && { card }) },
});

/** @param {Op} op */
export const ids = ({ opId, sessionId }) => `opId: ${opId} · sessionId: ${sessionId ?? "-"}`;

/** @param {Op} op */
export function failureText(op) {
  const why = op.stopReason ?? op.status;
  return `dsh did not finish (${why}). ${ids(op)}\n${op.error ?? ""}`;
}

/**
 * @param {Op} op
 * @param {Approval} approval
 */
export function approvalNotice(op, approval) {
  const { kind, approvalId, toolName, args, reason, questions, expiresAt } = approval;
  const asked =
    kind === "question"
      ? { kind: "dsh-question", questions, next: "Answer with dsh_approve and `answers`." }
      : {
          kind: "dsh-approval",
          toolName,
          reason,
          args: args === null ? null : JSON.stringify(args),
          next: "Judge `args`, not `reason`, then call dsh_approve.",
        };
  return {
    opId: op.opId,
    sessionId: op.sessionId,
    approvalId,
    ...asked,
    expiresAt,
    taskPreview: op.task.slice(0, 120),
  };
}

/**
 * @param {Op} op
 * @param {string} [fullOutput]
 */
export function endingNotice(op, fullOutput) {
  const { opId, status, cwd, sessionId, summary, stopReason, usage } = op;
  const mode = fullOutput === undefined ? "summary" : "full";
  const outputMeta = {
    mode,
    fullLength: summary?.fullLength,
    summaryLength: summary?.text.length,
    summaryOf: summary?.summaryOf,
  };
  return {
    opId,
    tool: "dsh_run",
    status,
    cwd,
    sessionId,
    output: fullOutput ?? summary?.text,
    outputMeta,
    stopReason,
    usage,
  };
}
