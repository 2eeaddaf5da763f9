// The tool with which Hana's agent reads what an op changed.
import { Adapter } from "../lib/adapter.js";
import { TAKES_OP_ID, toolResult } from "../lib/wording.js";

const MAX_CHARACTERS = 40_000;

export const name = "dsh_diff";
export const description = "Show what a dsh task changed in the files, as a patch.";
export const sessionPermission = { readOnly: true };
export const parameters = TAKES_OP_ID;

/**
 * @param {{opId: string}} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ opId }) {
  const patch = await Adapter.current.client.diff(opId);
  const rest = patch.length > MAX_CHARACTERS ? `\n[cut; ${patch.length} characters in all]` : "";
  return toolResult(patch.slice(0, MAX_CHARACTERS) + rest || "No file changed.", { opId });
}
