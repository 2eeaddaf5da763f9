// Tells the gateway of each request to the model and each tool call, and does as it says.
import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { hintFor } from "./hints.js";
import { runOwnCommand } from "./own-commands.js";
import { RunningCalls, Writing } from "./phases.js";
import { noteRisks } from "./risks.js";
import { describeTool } from "./tool-calls.js";
import { FULL_ACCESS, setView } from "./views.js";

const FIRST_FORMAT_WITH_OWN_SOURCES = 4;

/**
 * Has a store in all that a tool sets off for the agent.
 * @type {AsyncLocalStorage<{agent?: Agent, view?: View, mayWrite: boolean, writing?: Writing}>}
 */
export const inTool = new AsyncLocalStorage();

/**
 * What is known of each tool call that was let through.
 * @type {WeakMap<object, {id: number, tool: ReturnType<typeof describeTool>, view?: View}>}
 */
export const toolCalls = new WeakMap();

/**
 * @param {Context} context
 * @param {Guard} guard
 * @param {Turns} turns
 */
export function reportSteps(context, guard, turns) {
  const { channel, views, report } = guard;
  /** @type {WeakMap<object, Writing>} */
  const writings = new WeakMap();
  const running = new RunningCalls();
  context.inject(["approval"], (/** @type {Context} */ { approval }) =>
    running.followApprovals(approval, guard),
  );

  /**
   * Returns why the agent may not go on, or else what it is to be told first.
   * @param {Agent} agent
   * @param {{id: number, opensTurn?: boolean, tool?: object, setup?: object}} step
   * @param {AbortSignal} signal
   * @param {boolean} [canWait]
   * @returns {Promise<Pick<StepVerdict, "refusal" | "notice" | "setup">>}
   */
  async function judge(agent, step, signal, canWait) {
    const { id: sessionId, origin } = agent.session.header;
    const isSubagent = origin === "subagent";
    const place = turns.place(agent);
    const verdict = await turns.ask(agent, step, signal, canWait);
    if (!verdict) return { refusal: "the gateway did not say whether this may run" };
    if (verdict.refusal) return verdict;

    await setView(guard, sessionId, place, verdict);
    // If this throws, the turn fails.
    if (verdict.mode && isSubagent) agent.session.append("sandbox/mode", { mode: verdict.mode });
    else if (verdict.mode) context.get("permissionPresets").set(agent.session, verdict.mode);
    return verdict;
  }

  /** @param {any} step @param {() => Promise<any>} next */
  async function beforeRequest({ agent, messages, turn, signal }, next) {
    guard.saw("request");
    const opensTurn = turns.beginStep(agent, turn, messages);
    noteRisks(context, report, "preset", agent.session.header.agentPreset);
    const step = { id: channel.newId(), opensTurn };
    let verdict = await judge(agent, step, signal);
    if (verdict.setup && !verdict.refusal) {
      const { workspace } = turns.place(agent);
      const place = { sessionId: agent.session.header.id, workspace, mode: "workspace-write" };
      const setup = await runOwnCommand(context, { ...place, command: verdict.setup }, signal);
      const second = await judge(agent, { ...step, id: channel.newId(), setup }, signal);
      verdict = { ...second, notice: [verdict.notice, second.notice].filter(Boolean).join("\n") };
    }
    const { refusal, notice } = verdict;
    if (refusal) return { kind: "reject" };
    const decision = await next();
    if (!notice || decision.kind !== "enter") return decision;
    return { ...decision, messages: [messageOf(notice, agent), ...decision.messages] };
  }

  /** @param {any} call @param {() => unknown} next */
  async function beforeTool(call, next) {
    const { agent, name, signal } = call;
    noteRisks(context, report, "tool", name);
    const moved = agent && (await context.get("workingDirectory")?.ensure(agent, signal));
    const folder = moved ?? agent?.session.header.cwd ?? process.cwd();
    const copy = views.get(agent?.session.header.id)?.copy;
    const step = { id: channel.newId(), tool: describeTool(context, call, folder, copy) };
    if (agent) {
      guard.saw("tool");
      await guard.sandboxProbed;
      toolCalls.set(call, step);
      if (step.tool.effect !== "none") writings.set(call, new Writing(channel, step.id));
      // A script has a deadline. The request after it is held in its place.
      const canWait = !(call.parent && step.tool.isPaid);
      const { refusal } = await judge(agent, step, signal, canWait);
      if (refusal) return { kind: "deny", reason: refusal };
    }
    const view = views.get(agent?.session.header.id);
    const isAsking = step.tool.requestedMode === FULL_ACCESS;
    toolCalls.set(call, {
      ...step,
      view: view && isAsking ? { ...view, hasFullAccess: true } : view,
    });
    const reason = guard.objectionTo?.(call);
    return reason ? { kind: "deny", reason } : next();
  }

  /** @param {any} call @param {() => unknown} next */
  function aroundTool(call, next) {
    guard.saw("toolRun");
    const { view, tool } = toolCalls.get(call) ?? {};
    const writing = writings.get(call);
    const store = { agent: call.agent, view, mayWrite: tool?.effect !== "none", writing };
    return running.around(call, writing, () => inTool.run(store, next));
  }

  /** @param {any} call @param {any} result */
  const reportEnd = (call, result) => writings.get(call)?.end(Boolean(result?.isError));

  /** @param {any} call @param {any} result @param {() => Promise<any>} next */
  async function afterTool(call, result, next) {
    if (call.agent) guard.saw("toolEnd");
    const reported = reportEnd(call, result);
    // A cancel does not wait for a first scan that is still under way.
    const notice = call.signal?.aborted ? undefined : await reported;
    const decision = await next();
    const texts = [notice, hintFor(call, result, guard.places)].filter(Boolean);
    if (texts.length === 0 || decision.kind !== "accept" || "value" in decision) return decision;
    const added = { type: "text", text: `\n${texts.join("\n")}` };
    return { ...decision, content: [...(decision.content ?? result.content), added] };
  }

  context.on("agent/pre-step", beforeRequest, { prepend: true });
  context.on("tools/pre-execute", beforeTool, { prepend: true });
  context.on("tools/execute", aroundTool, { prepend: true });
  context.on("tools/post-execute", afterTool, { prepend: true });
  // A call that is cancelled, or whose tool throws, may skip the hook above.
  context.on(
    "tools/result",
    (/** @type {any[]} */ ...[call, result]) => void reportEnd(call, result),
  );
  context.on("session/disposed", (/** @type {any} */ session) => void views.delete(session.id));
}

/**
 * dsh's page shows a message of this form as a short notice, and not as the person's.
 * @param {string} text
 * @param {Agent} agent
 */
function messageOf(text, { session }) {
  // Each format of the log refuses the other spelling: the newer at once, the older at an upgrade.
  const sender =
    session.header.version >= FIRST_FORMAT_WITH_OWN_SOURCES
      ? { kind: "plugin:dsh-gateway" }
      : { kind: "plugin", plugin: "dsh-gateway" };
  const source = { ...sender, form: "notice", summary: "undo" };
  return { id: randomUUID(), role: "user", content: [{ type: "text", text }], source };
}

/**
 * Does nothing if the job is gone.
 * @param {Context} context
 * @param {string} sessionId
 * @param {string} jobId
 */
export function killJob(context, sessionId, jobId) {
  const jobs = context.get("jobs");
  // A job's owner is an agent before 0.2, and a session's id from then on.
  for (const owner of [sessionId, context.get("agents").get(sessionId)]) {
    const isOwn = jobs.list(owner).some((/** @type {any} */ job) => job.id === jobId);
    if (isOwn) return void jobs.kill(jobId, owner, "its op was stopped");
  }
}
