// The tool with which Hana's agent decides an approval or answers a question.
import { Adapter } from "../lib/adapter.js";
import { toolResult } from "../lib/wording.js";

export const name = "dsh_approve";
export const description =
  "Allow or reject what a dsh task asks permission for, or answer its question. " +
  "Judge the real arguments, not the stated reason.";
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
export const parameters = {
  type: "object",
  required: ["opId", "approvalId"],
  properties: {
    opId: { type: "string" },
    approvalId: { type: "string" },
    outcome: {
      type: "string",
      enum: ["allowed-once", "rejected"],
      description: "Required for an approval.",
    },
    answers: {
      type: "array",
      description:
        "For a question: one entry each, " +
        "with chosen labels in `selected` or free text in `custom`.",
      items: {
        type: "object",
        required: ["id"],
        properties: {
          id: { type: "string" },
          selected: { type: "array", items: { type: "string" } },
          custom: { type: "string" },
        },
      },
    },
  },
};

/** @typedef {{opId: string, approvalId: string, outcome?: string, answers?: object[]}} Input */

/**
 * @param {Input} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ opId, approvalId, outcome, answers }) {
  const { client } = Adapter.current;
  const { pendingApprovals } = await client.op(opId);
  const asked = await client.approval(approvalId).catch(() => null);
  if (asked?.opId !== opId) {
    const pending = pendingApprovals.map((approval) => approval.approvalId).join(", ");
    throw new Error(`${opId} has no approval ${approvalId}. Pending: ${pending || "none"}`);
  }
  if (asked.kind === "approval" && !outcome) {
    throw new Error("An approval needs `outcome`: allowed-once or rejected.");
  }
  const decision = answers?.length ? { answers } : { outcome };
  const decided = await client.decide(approvalId, "hana/model", decision);
  const details = {
    opId,
    approvalId,
    toolName: decided.toolName,
    outcome: decided.outcome,
    accepted: true,
  };
  const verdict = `${decided.outcome}: ${decided.toolName}`;
  return toolResult(`${verdict} · approvalId: ${approvalId} · opId: ${opId}`, details);
}
