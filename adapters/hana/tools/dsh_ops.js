import { Plugin } from "../lib/plugin.js";
import { approvalNotice, ids, toolResult } from "../lib/wording.js";

export const name = "dsh_ops";
export const description = "List dsh's tasks, newest first, or show one with its whole output.";
export const sessionPermission = { readOnly: true };
export const parameters = {
  type: "object",
  properties: {
    status: { type: "string", enum: ["running", "ok", "error", "interrupted"] },
    limit: { type: "number", description: "From 1 to 100; 50 by default." },
    opId: { type: "string", description: "Show this task instead." },
  },
};

/** @param {{status?: string, limit?: number, opId?: string}} input @returns {Promise<ToolResult>} */
export async function execute({ status, limit, opId }) {
  const { client } = Plugin.current;
  await client.started(AbortSignal.timeout(5000)).catch(() => {});
  if (opId) {
    const op = await client.op(opId);
    const asked = op.pendingApprovals.map((approval) => JSON.stringify(approvalNotice(op, approval)));
    const parts = [`${op.stopReason ?? op.status} · ${ids(op)}`, op.error, ...asked, await client.output(opId)];
    return toolResult(parts.filter(Boolean).join("\n\n"), { opId, status: op.status });
  }
  const ops = await client.ops({ status, limit: limit && Math.min(Math.max(Math.trunc(limit), 1), 100) });
  const lines = ops.map((op) => {
    const took = op.durationMs === null ? "-" : `${(op.durationMs / 1000).toFixed(1)}s`;
    const waits = op.pendingApprovals.map((it) => ` · waits on approvalId ${it.approvalId}`).join("");
    return `${op.opId} · ${op.status} · ${took} · ${op.task.replace(/\s+/g, " ").slice(0, 40)} · sessionId: ${op.sessionId ?? "-"}${waits}`;
  });
  const brief = ops.map(({ opId, status, task, stopReason, durationMs, startedAt, usage, sessionId }) => {
    return { opId, status, task: task.slice(0, 80), stopReason, durationMs, startedAt, usage, sessionId };
  });
  return toolResult([`${ops.length} tasks${status ? ` (${status})` : ""}`, ...lines].join("\n"), { count: ops.length, status, ops: brief });
}
