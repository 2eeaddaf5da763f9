// The tool with which Hana's agent gives a task to dsh, in the background or waiting for it.
import { setTimeout as sleep } from "node:timers/promises";
import { Refusal, unless } from "../lib/client.js";
import { Adapter } from "../lib/adapter.js";
import { TOOLS } from "../lib/definitions.js";
import { blameSetting } from "../lib/setting-errors.js";
import { cardOf, ids, onWaking, statusOf, toolResult } from "../lib/wording.js";

export const { name, description, parameters } = TOOLS.dsh_run;
export const sessionPermission = {
  kind: "external_side_effect",
  /** @param {Input} input */
  describeSideEffect({ task, cwd, permissionMode, allow }) {
    const folder = cwd || "the default folder";
    const taskStart = String(task).slice(0, 300);
    // What widens dsh's reach comes before the task, whose text could otherwise bury it.
    const terms = [
      `dsh works in ${folder}`,
      permissionMode && `with the permission mode ${permissionMode}`,
      allow?.length && `may run ${JSON.stringify(allow)} outside its sandbox unasked`,
      "on DeepSeek's paid API",
    ];
    return {
      kind: "external_llm",
      summary: `${terms.filter(Boolean).join(", ")}: ${taskStart}`,
      ruleId: "dsh-hanako-external-llm",
    };
  },
};

/**
 * The arguments that are read here. The others go to the gateway as they are.
 * @typedef {object} Input
 * @property {string} [task]
 * @property {string} [cwd]
 * @property {number} [timeout]
 * @property {number} [approvalTimeout]
 * @property {string} [permissionMode]
 * @property {string[]} [allow]
 * @property {boolean} [wait]
 * @property {boolean} [worktree]
 * @property {string} [agentPreset]
 * @property {string} [reasoningEffort]
 * @property {string} [sessionId]
 * @property {string} [provider]
 * @property {string} [model]
 */

/** @typedef {Awaited<ReturnType<MachineCalls["configure"]>>} Settings */

/** How long a blocked call puts up with a gateway that does not answer. */
const MISSED_POLLS = 60;

/**
 * @param {Input} input
 * @param {ToolContext} context
 * @returns {Promise<ToolResult>}
 */
export async function execute(input, context) {
  const adapter = Adapter.current;
  const { client, delegations, host } = adapter;
  const { signal, deadline } = context;
  const leaving = AbortSignal.any(
    [adapter.unloading, signal, deadline].filter((given) => given !== undefined),
  );
  await client.started(leaving);
  // A key that was just given to Hana must not wait for the next look.
  await unless(
    leaving,
    adapter.offerKey().catch(() => {}),
  );

  const mistakes = await adapter.mistakes();
  /** @param {string} text The user may never open the tab, which says the same. */
  const withMistakes = (text) => [...mistakes, text].join("\n\n");
  const accepting = submit(input, await adapter.settings());
  const accepted = await (deadline ? unless(deadline, accepting) : accepting);
  const openChat = () => host.waker.open(String(input.task).slice(0, 120), context);
  if (!accepted) return whenAccepted(accepting, await openChat());

  const wait = input.wait === true;
  const op = wait ? await waitedFor(accepted, context, leaving) : accepted;
  if (signal?.aborted) delegations.stop(op.opId);
  signal?.throwIfAborted();

  const { opId, sessionId, status, stopReason, usage, cwd } = op;
  const details = { opId, sessionId, status: statusOf(op), stopReason, usage, cwd, wait };
  const card = cardOf(op, host);
  if (wait && status !== "running") {
    const { text } = await client.report(opId, status === "ok" ? "full" : "none");
    // Hana gives no card to a call that throws, and a failed op may have changes to undo.
    return toolResult(withMistakes(text), details, card);
  }

  const needsDecision = wait && op.pendingApprovals.length > 0;
  // Without the report, the chat is woken for the decision instead.
  const report = needsDecision
    ? await client.report(opId, "none").catch(() => undefined)
    : undefined;
  const chat = await openChat();
  if (chat) await delegations.add(op, chat, report?.op.pendingApprovals);
  const text = report?.text ?? `dsh has the task. ${ids(op)}`;
  return toolResult(withMistakes(`${text}\n\n${onWaking(chat)}`), details, card);
}

/**
 * Making a worktree of a large project can take longer than a call may.
 * @param {Promise<Op>} accepting
 * @param {Chat | undefined} chat
 */
function whenAccepted(accepting, chat) {
  const { delegations, host } = Adapter.current;
  accepting
    .then(
      (op) => chat && delegations.add(op, chat),
      ({ message }) => chat && host.waker.end("", { ...chat, told: [] }, { failure: message }),
    )
    .catch(() => {});
  return toolResult(`dsh is still preparing the task. ${onWaking(chat)}`, {});
}

/**
 * The op once it ends or needs a decision, or as it stands when the call must return.
 * @param {Op} op
 * @param {ToolContext} context
 * @param {AbortSignal} leaving
 */
async function waitedFor(op, { sessionPath }, leaving) {
  const { client, delegations } = Adapter.current;
  delegations.awaited.add(op.opId);
  // If Hana crashes meanwhile, the chat still hears of the ending.
  if (sessionPath) await delegations.add(op, { sessionPath });
  const latest = await unless(
    leaving,
    attention(client, op.opId, leaving).catch(() => undefined),
  );
  delegations.forget(op.opId);
  delegations.awaited.delete(op.opId);
  return latest ?? op;
}

/**
 * @param {Input} input
 * @param {Settings} settings
 * @returns {Promise<Op>}
 */
async function submit(input, settings) {
  const { client } = Adapter.current;
  const given = offeredFields(input);
  const defaults = defaultsFor(given, settings);
  const json = { task: "", ...given, ...defaults, caller: "hana" };
  try {
    return await client.call("ops", { json });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const detail = blameSetting(error.message, defaults, client.language);
    throw new Refusal(error.status, { ...error.reply, detail });
  }
}

/**
 * Only what the tool offers goes on, so that the agent cannot set `env` or `attachments`.
 * @param {Input} input
 * @returns {Input}
 */
function offeredFields(input) {
  const offered = Object.entries(input).filter(
    ([key, value]) => Object.hasOwn(parameters.properties, key) && value !== null && value !== "",
  );
  const timeout = Number(input.timeout);
  return {
    ...Object.fromEntries(offered),
    wait: undefined,
    worktree: input.worktree === true,
    timeout: timeout > 0 ? timeout : undefined,
  };
}

/**
 * What the settings give for the fields that the agent left out.
 * @param {Input} given
 * @param {Settings} settings
 */
function defaultsFor(
  given,
  { cwd, timeout, approvalTimeout, agentPreset, model, reasoningEffort },
) {
  const defaults = {
    cwd,
    timeout,
    approvalTimeout,
    // A resumed session keeps its own preset, and the saved model is one of the default provider's.
    agentPreset: given.sessionId ? undefined : agentPreset,
    model: given.provider ? undefined : model,
    reasoningEffort,
  };
  const leftOut = Object.entries(defaults).filter(([key]) => Reflect.get(given, key) === undefined);
  return Object.fromEntries(leftOut);
}

/**
 * Waits until the op ends or needs a decision, through a restart of the gateway.
 * @param {import("../lib/client.js").Client} client
 * @param {string} opId
 * @param {AbortSignal} signal
 */
async function attention(client, opId, signal) {
  for (let missed = 0; ;) {
    signal.throwIfAborted();
    try {
      const op = await client.op(opId, 15);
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
