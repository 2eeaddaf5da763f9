// The tool with which Hana's agent takes an op's changes back.
import { Adapter } from "../lib/adapter.js";
import { TOOLS } from "../lib/definitions.js";
import { sideEffect, toolResult } from "../lib/wording.js";

export const { name, description, parameters } = TOOLS.dsh_undo;
export const sessionPermission = sideEffect("undo", "Restores the files that a dsh task changed");

/**
 * @param {import("../lib/client.js").MoveInput} input
 * @returns {Promise<ToolResult>}
 */
export async function execute(input) {
  const { text } = await Adapter.current.client.moveForAgent("undo", input);
  return toolResult(text, { opId: input.opId });
}
