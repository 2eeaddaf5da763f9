// The tool with which Hana's agent takes files and conversation back to just before an op.
import { Adapter } from "../lib/adapter.js";
import { TOOLS } from "../lib/definitions.js";
import { sideEffect, toolResult } from "../lib/wording.js";

export const { name, description, parameters } = TOOLS.dsh_rewind;
export const sessionPermission = sideEffect(
  "rewind",
  "Restores the files that a dsh task and the later ones of its session changed",
);

/**
 * @param {import("../lib/client.js").MoveInput} input
 * @returns {Promise<ToolResult>}
 */
export async function execute(input) {
  const { text, sessionId } = await Adapter.current.client.moveForAgent("rewind", input);
  return toolResult(text, { opId: input.opId, sessionId });
}
