// The tool with which Hana's agent brings an op's changes into the project.
import { Adapter } from "../lib/adapter.js";
import { TOOLS } from "../lib/definitions.js";
import { sideEffect, toolResult } from "../lib/wording.js";

export const { name, description, parameters } = TOOLS.dsh_apply;
export const sessionPermission = sideEffect(
  "apply",
  "Writes a dsh task's changes into its project",
);

/**
 * @param {import("../lib/client.js").MoveInput} input
 * @returns {Promise<ToolResult>}
 */
export async function execute(input) {
  const { text } = await Adapter.current.client.moveForAgent("apply", input);
  return toolResult(text, { opId: input.opId });
}
