// The shapes in which Hana takes results and wake-ups. The report on an op is the gateway's.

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

/**
 * @param {Op} op
 * @param {import("./adapter.js").Adapter["host"]} host
 */
export const cardOf = ({ opId, task }, host) => ({
  ...host.card(opId),
  description: task.slice(0, 80),
  aspectRatio: "5:2",
});

/** @param {Chat | undefined} chat */
export const onWaking = (chat) =>
  chat
    ? "You will be woken when it ends or needs a decision; do not poll."
    : "This chat cannot be woken; check with dsh_ops.";

/** @param {Op} op The API has a cancelled op as an error. */
export const statusOf = ({ status, stopReason }) =>
  status === "error" && stopReason === "aborted" ? "cancelled" : status;

/** @param {Op} op */
export const ids = ({ opId, sessionId }) => `opId: ${opId} · sessionId: ${sessionId ?? "-"}`;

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
 * @param {AgentReport} report Without dsh's answer.
 * @param {string} [fullOutput]
 */
export function endingNotice({ op, text }, fullOutput) {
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
    evidence: text,
    stopReason,
    usage,
  };
}

/**
 * How Hana's reviewer is told of a tool that acts on one op.
 * @param {string} name
 * @param {string} summary
 */
export const sideEffect = (name, summary) => ({
  kind: "external_side_effect",
  describeSideEffect: () => ({ kind: `external_${name}`, summary, ruleId: `dsh-hanako-${name}` }),
});
