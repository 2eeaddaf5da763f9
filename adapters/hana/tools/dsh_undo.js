// The tool with which Hana's agent takes an op's changes back.
import { Adapter } from "../lib/adapter.js";
import { TOOLS } from "../lib/definitions.js";
import { sideEffect, toolResult } from "../lib/wording.js";

export const { name, description, parameters } = TOOLS.dsh_undo;
export const sessionPermission = sideEffect("undo", "Restores the files that a dsh task changed");

/**
 * @param {{opId: string}} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ opId }) {
  const { client } = Adapter.current;
  await client.act(opId, "undo", "hana/model");
  const { text } = await client.report(opId, "none");
  return toolResult(text, { opId });
}
