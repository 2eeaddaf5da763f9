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
 * @param {{opId: string}} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ opId }) {
  const { client } = Adapter.current;
  await client.act(opId, "apply", "hana/model");
  const { text } = await client.report(opId, "none");
  return toolResult(text, { opId });
}
