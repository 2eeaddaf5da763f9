// The tool with which Hana's agent gives a task to dsh, in the background or waiting for it.
import { setTimeout as sleep } from "node:timers/promises";
import { Refusal } from "../lib/client.js";
import { Plugin } from "../lib/plugin.js";
import { approvalNotice, failureText, ids, toolResult } from "../lib/wording.js";

export const name = "dsh_run";
export const description =
  "Give a task to dsh, a coding agent that reads and edits files and runs commands in a folder. " +
  "It runs in the background, and you are woken when it ends or needs a decision.";
export const sessionPermission = {
  kind: "external_side_effect",
  /** @param {Input} input */
  describeSideEffect({ task, cwd }) {
    const folder = cwd || "the default folder";
    const taskStart = String(task).slice(0, 300);
    return {
      kind: "external_llm",
      summary: `dsh works in ${folder}, on DeepSeek's paid API: ${taskStart}`,
      ruleId: "dsh-hanako-external-llm",
    };
  },
};
export const parameters = {
  type: "object",
  required: ["task"],
  properties: {
    task: { type: "string", description: "A complete brief: dsh sees nothing of this chat." },
    cwd: {
      type: "string",
      description:
        "Absolute path of an existing folder. " +
        "Needed unless a default is set or a session is resumed.",
    },
    timeout: { type: "number", description: "Seconds of work allowed." },
    wait: {
      type: "boolean",
      description: "True blocks until the task ends or needs a decision. Only for short tasks.",
    },
    agentPreset: {
      type: "string",
      description: "standard, code, cordis or minimal; for a new session.",
    },
    reasoningEffort: { type: "string", description: "off, low, high or max." },
    sessionId: { type: "string", description: "Resume this dsh session, in its own folder." },
    provider: { type: "string", description: "Leave out for dsh's default." },
    model: { type: "string", description: "Leave out for the default." },
  },
};

/**
 * @typedef {object} Input
 * @property {string} [task]
 * @property {string} [cwd]
 * @property {number} [timeout]
 * @property {boolean} [wait]
 * @property {string} [agentPreset]
 * @property {string} [reasoningEffort]
 * @property {string} [sessionId]
 * @property {string} [provider]
 * @property {string} [model]
 */

/** How long a blocked call puts up with a gateway that does not answer. */
const MISSED_POLLS = 60;

/**
 * @param {Input} input
 * @param {ToolContext} context
 * @returns {Promise<ToolResult>}
 */
export async function execute(input, { sessionPath, signal }) {
  const { client, delegations, settings, unloading } = Plugin.current;
  await client.started(signal);
  /** @type {Op} */
  let op = await client.call("ops", { json: request(input, settings) });
  const { opId } = op;
  const card = {
    route: `/card/op?opId=${opId}`,
    title: "DSHana",
    description: op.task.slice(0, 80),
    aspectRatio: "5:2",
  };
  const wait = input.wait === true;
  if (wait) delegations.awaited.add(opId);
  if (sessionPath) await delegations.add(op, sessionPath);
  const later = sessionPath
    ? "You will be woken when it ends or needs a decision; do not poll."
    : "This chat cannot be woken; check with dsh_ops.";

  try {
    const interruption = AbortSignal.any(signal ? [signal, unloading] : [unloading]);
    if (wait) op = await attention(client, opId, interruption);
    signal?.throwIfAborted();
    if (wait) delegations.reported(op);
  } catch (error) {
    if (!signal?.aborted) throw new Error(`${error}. ${ids(op)}. ${later}`, { cause: error });
    delegations.stop(opId);
    await client.cancel(opId);
    throw error;
  } finally {
    delegations.awaited.delete(opId);
  }

  const { sessionId, status, stopReason, usage, cwd } = op;
  const details = { opId, sessionId, status, stopReason, usage, cwd, wait };
  if (!wait) return toolResult(`dsh has the task. ${ids(op)}\n${later}`, details, card);
  if (op.status === "running") {
    const asked = op.pendingApprovals.map((approval) =>
      JSON.stringify(approvalNotice(op, approval), null, 2),
    );
    const text = `dsh needs a decision. ${ids(op)}\n${asked.join("\n")}\n${later}`;
    return toolResult(text, details, card);
  }
  if (op.status !== "ok") throw new Error(failureText(op));
  const cut = op.stopReason === "end_turn" ? "" : `\n\n[stopReason: ${op.stopReason}]`;
  const output = (await client.output(opId)) || "dsh gave no text.";
  return toolResult(`${output}${cut}\n\n${ids(op)}`, details, card);
}

/**
 * @param {Input} input
 * @param {import("../lib/settings.js").Settings} settings
 */
function request(input, settings) {
  const { task = "", cwd, timeout = 0, sessionId } = input;
  const { agentPreset, reasoningEffort, provider, model } = input;
  return {
    task,
    sessionId,
    provider,
    cwd: cwd || settings.cwd,
    timeout: timeout > 0 ? Number(timeout) : settings.timeout,
    approvalTimeout: settings.approvalTimeout,
    // A resumed session keeps its own preset, and the saved model is one of the default provider's.
    agentPreset: agentPreset || (sessionId ? undefined : settings.agentPreset),
    model: model || (provider ? undefined : settings.model),
    reasoningEffort: reasoningEffort || settings.reasoningEffort,
    caller: "hana",
  };
}

/**
 * Waits until the op ends or needs a decision, through a restart of the gateway.
 * @param {import("../lib/client.js").Client} client
 * @param {string} opId
 * @param {AbortSignal} signal
 */
async function attention(client, opId, signal) {
  for (let missed = 0; ;) {
    try {
      const op = await client.op(opId, 60, signal);
      if (op.status !== "running" || op.pendingApprovals.length) return op;
      missed = 0;
    } catch (error) {
      const isFinal = error instanceof Refusal && error.status !== 503;
      missed += 1;
      if (isFinal || missed > MISSED_POLLS) throw error;
      await sleep(1000, undefined, { signal });
    }
  }
}
