// Asks the gateway before each request to the model and each tool call, and does as it says.

/** @import { Holds } from "./holds.js" */

/**
 * @param {Context} context
 * @param {Holds} holds
 * @param {Map<string, Record<string, string>>} environments by session
 * @param {GuardReport} report
 */
export function holdTurns(context, holds, environments, report) {
  /** @type {WeakMap<Agent, {turn: number, promptId?: string}>} */
  const turns = new WeakMap();

  /**
   * Returns why the agent may not go on, if so.
   * @param {Agent} agent
   * @param {AbortSignal} signal
   */
  async function refusalOf(agent, signal) {
    const { id: sessionId, parentSession: parentId, origin } = agent.session.header;
    const isSubagent = origin === "subagent";
    const hold = { sessionId, parentId, isSubagent, promptId: turns.get(agent)?.promptId };
    const { refusal, mode, env = {} } = await holds.verdictOn(hold, signal);
    if (refusal) return refusal;
    if (Object.keys(env).length > 0) environments.set(sessionId, env);
    else environments.delete(sessionId);
    // If this throws, the turn fails.
    if (mode && isSubagent) agent.session.append("sandbox/mode", { mode });
    else if (mode) context.get("permissionPresets").set(agent.session, mode);
    return undefined;
  }

  /** @param {any} step @param {() => unknown} next */
  async function beforeStep({ agent, messages, turn, signal }, next) {
    if (turns.get(agent)?.turn !== turn) {
      const prompt = messages.find((/** @type {any} */ { source }) => source?.kind === "user");
      turns.set(agent, { turn, promptId: prompt && (prompt.source.rpcId ?? "") });
    }
    const { agentPreset } = agent.session.header;
    if (runsCodeInside(context, agentPreset)) report.codeInside = `the preset \`${agentPreset}\``;
    return (await refusalOf(agent, signal)) ? { kind: "reject" } : next();
  }

  /** @param {any} call @param {() => unknown} next */
  async function beforeTool({ agent, name, signal }, next) {
    if (runsCodeInside(context, name)) report.codeInside ??= `the tool \`${name}\``;
    const reason = agent && (await refusalOf(agent, signal));
    return reason ? { kind: "deny", reason } : next();
  }

  context.on("agent/pre-step", beforeStep, { prepend: true });
  context.on("tools/pre-execute", beforeTool, { prepend: true });
}

/**
 * Later releases run the model's programs in the sandbox, with the service `ptcRuntime`.
 * @param {Context} context
 * @param {string} name of a preset or a tool
 */
function runsCodeInside(context, name) {
  if (["cordis", "cordis_define", "cordis_run"].includes(name)) return true;
  return ["code", "ptc", "run_code", "workflow"].includes(name) && !context.get("ptcRuntime");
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
