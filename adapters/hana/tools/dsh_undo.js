// The tool with which Hana's agent takes an op's changes back.
import { Adapter } from "../lib/adapter.js";
import { TAKES_OP_ID, evidenceText, ids, sideEffect, toolResult } from "../lib/wording.js";

export const name = "dsh_undo";
export const description =
  "Take back exactly what a dsh task changed. If a file has changed since, nothing is touched.";
export const sessionPermission = sideEffect("undo", "Restores the files that a dsh task changed");
export const parameters = TAKES_OP_ID;

/**
 * @param {{opId: string}} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ opId }) {
  const op = await Adapter.current.client.act(opId, "undo", "hana/model");
  return toolResult(`${ids(op)}\n${evidenceText(op)}`, { opId });
}
