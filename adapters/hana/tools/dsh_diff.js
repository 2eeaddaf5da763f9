// The tool with which Hana's agent reads what an op changed.
import { Adapter } from "../lib/adapter.js";
import { TOOLS } from "../lib/definitions.js";
import { toolResult } from "../lib/wording.js";

const MAX_CHARACTERS = 40_000;

export const { name, description, parameters } = TOOLS.dsh_diff;
export const sessionPermission = { readOnly: true };

/**
 * @param {{opId: string, path?: string}} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ opId, path }) {
  const patch = await Adapter.current.client.diff(opId, path);
  const rest = patch.length > MAX_CHARACTERS ? `\n[cut; ${patch.length} characters in all]` : "";
  return toolResult(patch.slice(0, MAX_CHARACTERS) + rest || "No file changed.", { opId });
}
