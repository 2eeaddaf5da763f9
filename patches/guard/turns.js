// Which turn each agent is in, and putting that agent's steps to the gateway.

/**
 * @typedef {object} Turn
 * @property {number} turn
 * @property {string} [promptId]
 * @property {boolean} [hasCalled] whether its latest step has called the model
 * @property {boolean} [asksBeforePaying]
 */

const STILL_HELD =
  "this call waits for the user's word on a budget, for longer than a script may run. End the script, and make the call again afterwards";

export class Turns {
  /**
   * Each agent's latest, which may be over.
   * @type {WeakMap<Agent, Turn>}
   */
  #latest = new WeakMap();
  #context;
  #guard;

  /**
   * @param {Context} context
   * @param {Guard} guard
   */
  constructor(context, guard) {
    this.#context = context;
    this.#guard = guard;
  }

  /**
   * Returns whether the step opens its turn.
   * @param {Agent} agent
   * @param {number} turn
   * @param {any[]} messages those that the step takes in
   */
  beginStep(agent, turn, messages) {
    const latest = this.#latest.get(agent);
    if (latest?.turn === turn) {
      latest.hasCalled = false;
      return false;
    }
    const prompt = messages.find(({ source }) => source?.kind === "user");
    this.#latest.set(agent, { turn, promptId: prompt && (prompt.source.rpcId ?? "") });
    return true;
  }

  /** @param {Agent} agent */
  noteCall(agent) {
    const turn = this.current(agent);
    if (turn) turn.hasCalled = true;
  }

  /** @param {Agent | undefined} agent */
  current = (agent) => (agent?.status === "running" ? this.#latest.get(agent) : undefined);

  /** @param {Agent} agent */
  asksBeforePaying = (agent) => this.#latest.get(agent)?.asksBeforePaying;

  /** @param {string} sessionId @returns {Agent | undefined} */
  agentOf = (sessionId) => this.#context.get("agents")?.get(sessionId);

  /** The agent whose work the running code is part of. @returns {Agent | undefined} */
  initiator = () => this.#context.get("agents")?.currentInitiator?.();

  /**
   * @param {Agent | undefined} agent
   * @returns {Payer}
   */
  payer(agent, { countsLastTurn = false } = {}) {
    if (!agent) return {};
    const { id: sessionId, origin, cwd } = agent.session.header;
    const { turn, promptId } =
      (countsLastTurn ? this.#latest.get(agent) : this.current(agent)) ?? {};
    return { sessionId, isSubagent: origin === "subagent", cwd, turn, promptId };
  }

  /** @param {Agent} agent */
  place({ session }) {
    const policy = this.#context.get("sandboxPolicy")?.resolve({ session });
    const workspace = policy?.workspaceRoot ?? session.header.cwd ?? process.cwd();
    return { workspace, mode: policy?.mode };
  }

  /**
   * Gives null if the gateway does not answer, or the step is cancelled.
   * @param {Agent} agent
   * @param {{id: number} & Record<string, unknown>} step
   * @param {AbortSignal} [signal]
   * @param {boolean} [canWait] otherwise a step that stays held is refused
   * @returns {Promise<StepVerdict | null>}
   */
  async ask(agent, step, signal, canWait = true) {
    const { channel, report } = this.#guard;
    const message = {
      type: "step",
      ...step,
      ...this.payer(agent, { countsLastTurn: true }),
      ...this.place(agent),
      parentId: agent.session.header.parentSession,
      isMetered: report.fired.includes("model"),
    };
    const turn = this.#latest.get(agent);
    /** @type {StepVerdict | null} */
    let verdict;
    do verdict = await channel.ask(message, signal);
    while (verdict?.isHeld && canWait);
    if (verdict?.isHeld) return { refusal: STILL_HELD };
    if (turn && verdict?.asksBeforePaying) turn.asksBeforePaying = true;
    return verdict;
  }

  /**
   * Waits for as long as it takes. Returns why the request may not be made, if so.
   * @param {Agent} agent
   * @param {{provider: string, model: string}} model
   * @param {AbortSignal} [signal]
   */
  async askToPay(agent, model, signal) {
    const step = { id: this.#guard.channel.newId(), model };
    while (!signal?.aborted) {
      const verdict = await this.ask(agent, step, signal);
      if (verdict) return verdict.refusal;
    }
    return "the request was cancelled before it was sent";
  }
}
