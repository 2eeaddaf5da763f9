// The tool with which Hana's agent brings an op's changes into the project.
import { Adapter } from "../lib/adapter.js";
import { TAKES_OP_ID, evidenceText, ids, sideEffect, toolResult } from "../lib/wording.js";

export const name = "dsh_apply";
export const description =
  "Bring a dsh task's changes into the project: from its worktree, or back after dsh_undo.";
export const sessionPermission = sideEffect(
  "apply",
  "Writes a dsh task's changes into its project",
);
export const parameters = TAKES_OP_ID;

/**
 * @param {{opId: string}} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ opId }) {
  const op = await Adapter.current.client.act(opId, "apply", "hana/model");
  return toolResult(`${ids(op)}\n${evidenceText(op)}`, { opId });
}
