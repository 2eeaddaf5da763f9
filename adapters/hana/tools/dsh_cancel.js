// The tool with which Hana's agent stops an op, or all that it gave to a session.
import { Plugin } from "../lib/plugin.js";
import { ids, toolResult } from "../lib/wording.js";

export const name = "dsh_cancel";
export const description = "Stop a dsh task and its subagents. Changes that it has made stay.";
export const sessionPermission = {
  kind: "external_side_effect",
  describeSideEffect: () => ({
    kind: "external_cancel",
    summary: "Stops a dsh task",
    ruleId: "dsh-hanako-cancel",
  }),
};
export const parameters = {
  type: "object",
  properties: {
    opId: { type: "string" },
    sessionId: {
      type: "string",
      description: "Instead of opId: stops the tasks that Hana gave to this session.",
    },
  },
};

/**
 * @param {{opId?: string, sessionId?: string}} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ opId, sessionId }) {
  const { client } = Plugin.current;
  if (!opId && !sessionId) throw new Error("Give opId or sessionId.");
  const targets = opId
    ? [{ opId }]
    : await client.ops({ sessionId, caller: "hana", status: "running" });
  const ops = await Promise.all(targets.map((target) => client.cancel(target.opId)));
  /** @param {Op} op */
  const standing = (op) => (op.status === "running" ? "cancelling" : (op.stopReason ?? op.status));
  const lines = ops.map((op) => `${standing(op)} · ${ids(op)}`);
  const text = lines.join("\n") || `No task of Hana's is running in ${sessionId}.`;
  return toolResult(text, {
    opId: ops[0]?.opId,
    sessionId: ops[0]?.sessionId,
    status: ops[0]?.status,
  });
}
