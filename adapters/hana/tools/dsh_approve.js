// The tool with which Hana's agent decides an approval or answers a question.
import { Adapter } from "../lib/adapter.js";
import { TOOLS } from "../lib/definitions.js";
import { toolResult } from "../lib/wording.js";

export const { name, description, parameters } = TOOLS.dsh_approve;
export const sessionPermission = {
  kind: "external_side_effect",
  /** @param {Input} input */
  describeSideEffect({ approvalId, outcome, answers }) {
    const decision = answers?.length ? JSON.stringify(answers) : outcome;
    return {
      kind: "external_approval",
      summary: `Answers dsh's request ${approvalId}: ${decision}`,
      ruleId: "dsh-hanako-approve",
    };
  },
};

/** @typedef {{opId: string, approvalId: string, outcome?: string, reason?: string, answers?: object[]}} Input */

/**
 * @param {Input} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ opId, approvalId, outcome, reason, answers }) {
  const { client } = Adapter.current;
  const { pendingApprovals } = await client.op(opId);
  const asked = await client.approval(approvalId).catch(() => null);
  if (asked?.opId !== opId) {
    const pending = pendingApprovals.map((approval) => approval.approvalId).join(", ");
    throw new Error(`${opId} has no approval ${approvalId}. Pending: ${pending || "none"}`);
  }
  if (asked.kind !== "question" && !outcome) {
    throw new Error("An approval needs `outcome`: allowed-once, allowed-for-op or rejected.");
  }
  const decision = answers?.length ? { answers } : { outcome, reason: reason || undefined };
  const decided = await client.decide(approvalId, "hana/model", decision);
  const details = {
    opId,
    approvalId,
    toolName: decided.toolName,
    outcome: decided.outcome,
    accepted: true,
  };
  const verdict = `${decided.outcome}: ${decided.toolName ?? decided.kind}`;
  return toolResult(`${verdict} · approvalId: ${approvalId} · opId: ${opId}`, details);
}
