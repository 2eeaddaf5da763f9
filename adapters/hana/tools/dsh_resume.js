// The tool with which Hana's agent goes on with an op that has not ended well.
import { Adapter } from "../lib/adapter.js";
import { TOOLS } from "../lib/definitions.js";
import { cardOf, ids, onWaking, sideEffect, toolResult } from "../lib/wording.js";

export const { name, description, parameters } = TOOLS.dsh_resume;
export const sessionPermission = sideEffect(
  "resume",
  "Has dsh go on with a task, with the permission that it had, on DeepSeek's paid API",
);

/**
 * @param {{opId: string, timeout?: number, maxCost?: number}} input
 * @param {ToolContext} context
 * @returns {Promise<ToolResult>}
 */
export async function execute({ opId, timeout, maxCost }, context) {
  const { client, delegations, host } = Adapter.current;
  /** @type {Op} */
  const op = await client.act(opId, "resume", "hana/model", { timeout, maxCost });
  const chat = await host.waker.open(op.task.slice(0, 120), context);
  if (chat) await delegations.add(op, { ...chat, resumedAt: Date.now() });
  const text = `dsh goes on with the task. ${ids(op)}\n\n${onWaking(chat)}`;
  return toolResult(text, { opId: op.opId, sessionId: op.sessionId }, cardOf(op, host));
}
