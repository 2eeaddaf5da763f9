// What Hana's agent is told. It sees only text, so every id that it may need is in there.

const LISTED_FILES = 50;
const STANDINGS = {
  "in-project": "dsh_diff shows them, and dsh_undo takes them back",
  "in-worktree": "only in a copy until dsh_apply; dsh_diff shows them",
  undone: "undone; dsh_apply brings them back",
};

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

/**
 * What to check an answer against.
 * @param {Op} op
 */
export function evidenceText({ changes, failedCommands, expiredApprovals, background, notes }) {
  /** @param {string} heading @param {string[]} lines */
  const list = (heading, lines) => (lines.length ? `${heading}\n- ${lines.join("\n- ")}` : "");
  const files = changes?.files.slice(0, LISTED_FILES).map(({ status, path, added, deleted }) => {
    const counts = added === null ? "binary" : `+${added} -${deleted}`;
    return `${status} ${JSON.stringify(path)} (${counts})`;
  });
  return [
    changes &&
      list(`Changed files (${changes.fileCount}; ${STANDINGS[changes.state]}):`, files ?? []),
    changes?.detail && `The list of changes is incomplete: ${changes.detail}`,
    list(
      "Commands that failed:",
      failedCommands.map(({ brief, notRun }) => brief + (notRun ? " (not allowed, not run)" : "")),
    ),
    list("Approvals that expired:", expiredApprovals),
    list(
      "Still running; dsh_cancel ends these:",
      background.map(({ brief }) => brief),
    ),
    ...notes,
  ]
    .filter(Boolean)
    .join("\n");
}

/** @param {Op} op */
export function failureText(op) {
  const why = op.stopReason ?? op.status;
  const cause =
    why === "aborted" ? "It was cancelled. Do not start it again unless the user asks." : op.error;
  return [`dsh did not finish (${why}). ${ids(op)}`, cause, evidenceText(op)]
    .filter(Boolean)
    .join("\n");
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
    evidence: evidenceText(op) || undefined,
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

export const TAKES_OP_ID = {
  type: "object",
  required: ["opId"],
  properties: { opId: { type: "string" } },
};
