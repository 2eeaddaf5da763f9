// The tool with which Hana's agent lists ops, or reads one in full.
import { Adapter } from "../lib/adapter.js";
import { TOOLS } from "../lib/definitions.js";
import { statusOf, toolResult } from "../lib/wording.js";

export const { name, description, parameters } = TOOLS.dsh_ops;
export const sessionPermission = { readOnly: true };

/**
 * @param {{status?: string, limit?: number, cwd?: string, opId?: string}} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ status, limit, cwd, opId }) {
  const { client } = Adapter.current;
  await client.started(AbortSignal.timeout(5000)).catch(() => {});
  if (opId) {
    const { text, op } = await client.report(opId, "full");
    return toolResult(text, { opId, status: statusOf(op) });
  }
  const boundedLimit = limit && Math.min(Math.max(Math.trunc(limit), 1), 100);
  const { text, ops } = await client.listing({ status, cwd, limit: boundedLimit });
  return toolResult(text, { count: ops.length, status, ops: ops.map(brief) });
}

/** @param {Op} op */
function brief(op) {
  const { opId, task, stopReason, durationMs, startedAt, usage, sessionId } = op;
  return {
    opId,
    status: statusOf(op),
    task: task.slice(0, 80),
    stopReason,
    durationMs,
    startedAt,
    usage,
    sessionId,
  };
}
