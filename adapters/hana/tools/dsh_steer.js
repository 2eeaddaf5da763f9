// The tool with which Hana's agent adds to an op that is running.
import { Adapter } from "../lib/adapter.js";
import { TOOLS } from "../lib/definitions.js";
import { ids, sideEffect, toolResult } from "../lib/wording.js";

export const { name, description, parameters } = TOOLS.dsh_steer;
export const sessionPermission = sideEffect("steer", "Adds an instruction to a running dsh task");

/**
 * @param {{opId: string, text: string}} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ opId, text }) {
  const op = await Adapter.current.client.act(opId, "steer", "hana/model", { text });
  return toolResult(`dsh reads it at its next step. ${ids(op)}`, { opId });
}
