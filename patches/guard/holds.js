// Steps and tool calls that wait for the gateway's verdict. The gate refuses dsh's own processes, so
// the gateway comes for them.
import { EventEmitter, once } from "node:events";

/** Longer than the gateway takes to catch up with a session's log, or to give up on that. */
const VERDICT_TIMEOUT_MS = 60_000;
const POLL_MS = 2000;

/** @typedef {{sessionId: string, parentId?: string, isSubagent: boolean, promptId?: string}} Hold */

export class Holds {
  /** @type {Map<number, Hold>} */
  #waiting = new Map();
  #events = new EventEmitter().setMaxListeners(0);
  #lastId = 0;
  #isReachable = false;

  /** Until this is called no gateway can reach us, and nothing is held. */
  expectGateway() {
    this.#isReachable = true;
  }

  /**
   * @param {Hold} hold
   * @param {AbortSignal} cancelled
   * @returns {Promise<Verdict>}
   */
  async verdictOn(hold, cancelled) {
    if (!this.#isReachable) return {};
    const id = ++this.#lastId;
    this.#waiting.set(id, hold);
    this.#events.emit("held");
    try {
      const [verdict] = await this.#next(`released ${id}`, VERDICT_TIMEOUT_MS, cancelled);
      return verdict;
    } catch {
      return { refusal: "the gateway did not say whether this may run" };
    } finally {
      this.#waiting.delete(id);
    }
  }

  /**
   * Waits a moment if there is none.
   * @param {number} after
   */
  async newerThan(after) {
    const newer = () => [...this.#waiting].filter(([id]) => id > after);
    if (newer().length === 0) await this.#next("held", POLL_MS).catch(() => {});
    return newer().map(([id, hold]) => ({ id, ...hold }));
  }

  /** @param {number} id @param {Verdict} verdict */
  release(id, verdict) {
    this.#events.emit(`released ${id}`, verdict);
  }

  /** @param {string} event @param {number} timeoutMs @param {AbortSignal} [cancelled] */
  async #next(event, timeoutMs, cancelled) {
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), timeoutMs).unref();
    const signal = AbortSignal.any([late.signal, cancelled ?? late.signal]);
    return once(this.#events, event, { signal }).finally(() => clearTimeout(timer));
  }
}
