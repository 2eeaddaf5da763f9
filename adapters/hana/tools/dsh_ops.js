// The tool with which Hana's agent lists ops, or reads one in full.
import { Adapter } from "../lib/adapter.js";
import { approvalNotice, evidenceText, ids, toolResult } from "../lib/wording.js";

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

/**
 * @param {{status?: string, limit?: number, opId?: string}} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ status, limit, opId }) {
  const { client } = Adapter.current;
  await client.started(AbortSignal.timeout(5000)).catch(() => {});
  if (opId) {
    const op = await client.op(opId);
    const asked = op.pendingApprovals.map((approval) =>
      JSON.stringify(approvalNotice(op, approval)),
    );
    const heading = `${op.stopReason ?? op.status} · ${ids(op)}`;
    const parts = [heading, op.error, ...asked, await client.output(opId), evidenceText(op)];
    return toolResult(parts.filter(Boolean).join("\n\n"), { opId, status: op.status });
  }
  const boundedLimit = limit && Math.min(Math.max(Math.trunc(limit), 1), 100);
  const ops = await client.ops({ status, limit: boundedLimit });
  const heading = status ? `${ops.length} tasks (${status})` : `${ops.length} tasks`;
  const text = [heading, ...ops.map(listLine)].join("\n");
  return toolResult(text, { count: ops.length, status, ops: ops.map(brief) });
}

/** @param {Op} op */
function listLine({ opId, status, durationMs, task, sessionId, pendingApprovals }) {
  const took = durationMs === null ? "-" : `${(durationMs / 1000).toFixed(1)}s`;
  const taskStart = task.replace(/\s+/g, " ").slice(0, 40);
  const waits = pendingApprovals.map(({ approvalId }) => `waits on approvalId ${approvalId}`);
  return [opId, status, took, taskStart, `sessionId: ${sessionId ?? "-"}`, ...waits].join(" · ");
}

/** @param {Op} op */
function brief({ opId, status, task, stopReason, durationMs, startedAt, usage, sessionId }) {
  return {
    opId,
    status,
    task: task.slice(0, 80),
    stopReason,
    durationMs,
    startedAt,
    usage,
    sessionId,
  };
}
