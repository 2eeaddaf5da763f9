// Tells the gateway exactly when each tool call can write, so that what changes at other times,
// such as while its person is asked, is not taken for its work.
import { wrapMethod } from "./wrap.js";

/** @import { Channel } from "./channel.js" */
/** @typedef {"running" | "allowed" | "waiting" | "background" | "over"} Phase */

/** These wait for a person, a subagent or a job, which can take minutes. */
const WAITING_TOOL = /^(ask_user_question|exit_plan_mode|subagent.*|job_output|workflow)$/;

/** A tool call with an effect, from its verdict until the last process that it started has ended. */
export class Writing {
  #channel;
  #step;
  #processes = 0;
  #innerWaits = 0;
  #hasEnded = false;
  /** @type {Promise<unknown>} */
  #told = Promise.resolve();

  /** @param {Channel} channel @param {number} step */
  constructor(channel, step) {
    this.#channel = channel;
    this.#step = step;
  }

  /**
   * Settles once the gateway has its checkpoint, or the call is cancelled.
   * @param {Phase} phase
   * @param {AbortSignal} [signal]
   */
  async enter(phase, signal) {
    await this.#tell({ type: "toolPhase", phase }, signal);
  }

  /**
   * In the code preset a script makes the calls. While one of them waits, the script most likely
   * does too, but it could write.
   * @template T
   * @param {() => T} wait
   * @param {AbortSignal} signal
   */
  async whileInnerWaits(wait, signal) {
    if (this.#innerWaits++ === 0) await this.enter("background", signal);
    try {
      return await wait();
    } finally {
      if (--this.#innerWaits === 0 && !this.#hasEnded) await this.enter("running", signal);
    }
  }

  /** @param {Promise<unknown>} done settles when a process of its own has ended */
  follow(done) {
    if (this.#processes++ === 0 && this.#hasEnded) void this.enter("background");
    const ended = () => {
      if (--this.#processes === 0 && this.#hasEnded) void this.enter("over");
    };
    done.then(ended, ended);
  }

  /**
   * Returns what the gateway has to tell the agent.
   * @param {boolean} hasFailed
   * @returns {Promise<string | undefined>}
   */
  async end(hasFailed) {
    if (this.#hasEnded) return undefined;
    this.#hasEnded = true;
    const leavesJob = this.#processes > 0;
    return (await this.#tell({ type: "toolEnded", hasFailed, leavesJob }))?.notice;
  }

  /**
   * One at a time, so that they arrive in order.
   * @param {{type: string} & Record<string, unknown>} news
   * @param {AbortSignal} [signal]
   * @returns {Promise<any>}
   */
  #tell(news, signal) {
    const ask = () =>
      this.#channel.ask({ ...news, id: this.#channel.newId(), step: this.#step }, signal);
    return (this.#told = this.#told.then(ask));
  }
}

/** The calls that are being carried out, each with its record if it has an effect. */
export class RunningCalls {
  /** @type {Map<any, Writing | undefined>} */
  #calls = new Map();
  #seesApprovals = false;

  /**
   * @template T
   * @param {any} call
   * @param {Writing | undefined} writing
   * @param {() => T} run
   */
  async around(call, writing, run) {
    this.#calls.set(call, writing);
    try {
      if (WAITING_TOOL.test(call.name)) {
        await writing?.enter("background", call.signal);
        return await this.#asWaitOfOuter(call, run);
      }
      // Where approvals are not seen, a call that asks for more must be taken to have got it.
      await writing?.enter(this.#seesApprovals ? "running" : "allowed", call.signal);
      return await run();
    } finally {
      this.#calls.delete(call);
    }
  }

  /**
   * @param {any} service dsh's for approvals
   * @param {Guard} guard
   */
  followApprovals(service, guard) {
    this.#seesApprovals = wrapMethod(service, "request", async (request, asked, ...rest) => {
      guard.saw("approval");
      const isAsking = (/** @type {any} */ it) =>
        it.agent === asked.agent && it.callId === asked.callId;
      const call = [...this.#calls.keys()].find(isAsking);
      if (!call) return request(asked, ...rest);
      const writing = this.#calls.get(call);
      await writing?.enter("waiting", call.signal);
      const outcome = await this.#asWaitOfOuter(call, () => request(asked, ...rest));
      if (outcome === "allowed-once") await writing?.enter("allowed", call.signal);
      return outcome;
    });
  }

  /**
   * @template T
   * @param {any} call
   * @param {() => T} wait
   */
  #asWaitOfOuter(call, wait) {
    const outer = [...this.#calls].find(([it]) => call.parent && it.token === call.parent)?.[1];
    return outer ? outer.whileInnerWaits(wait, call.signal) : wait();
  }
}
