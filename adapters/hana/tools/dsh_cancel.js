// The tool with which Hana's agent stops an op, or all that it gave to a session.
import { Adapter } from "../lib/adapter.js";
import { TOOLS } from "../lib/definitions.js";
import { ids, sideEffect, statusOf, toolResult } from "../lib/wording.js";

export const { name, description, parameters } = TOOLS.dsh_cancel;
export const sessionPermission = sideEffect("cancel", "Stops a dsh task");

/**
 * @param {{opId?: string, sessionId?: string}} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ opId, sessionId }) {
  const { client } = Adapter.current;
  if (!opId && !sessionId) throw new Error("Give opId or sessionId.");
  const targets = opId
    ? [{ opId }]
    : await client.ops({ sessionId, caller: "hana", status: "running" });
  const ops = await Promise.all(
    targets.map((target) => client.act(target.opId, "cancel", "hana/model")),
  );
  /** @param {Op} op */
  const standing = (op) => (op.status === "running" ? "cancelling" : statusOf(op));
  const lines = ops.map((op) => `${standing(op)} · ${ids(op)}`);
  const text = lines.join("\n") || `No task of Hana's is running in ${sessionId}.`;
  return toolResult(text, {
    opId: ops[0]?.opId,
    sessionId: ops[0]?.sessionId,
    status: ops[0] && statusOf(ops[0]),
  });
}
