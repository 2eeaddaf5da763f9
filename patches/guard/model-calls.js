// Meters every call that dsh makes to a model, and holds a typed op's call at a budget.
import { AsyncLocalStorage } from "node:async_hooks";
import { isDeepStrictEqual } from "node:util";
import { inTool } from "./steps.js";
import { tapMessages, watching } from "./wire.js";

/** @import { Meter } from "./meter.js" */
/** @import { Watcher } from "./wire.js" */

/** @type {Record<string, string>} */
const PURPOSES = { "session-title": "title", compaction: "compaction" };
/** An adapter makes other requests too, such as to upload a picture or to renew a login. */
const MODEL_PATH = /\/(messages|completions|responses)$|generateContent$/i;

/**
 * A plugin may answer one call by making another. `relayed` has the usage of those.
 * @type {AsyncLocalStorage<{agent?: Agent, purpose: string, relayed: unknown[]}>}
 */
const inCall = new AsyncLocalStorage();

/** What has been seen of one call's reply. */
class Reply {
  /** @type {unknown} */
  usage;
  /** @type {(() => unknown) | undefined} */
  #usageOnWire;
  #isTaken = false;
  #isWhole = false;

  /** @type {Watcher} */
  watch = async (send, path, init) => {
    if (!MODEL_PATH.test(path) || init?.signal?.aborted) return send();
    const wasTaken = this.#isTaken;
    // The provider may be at work on a request that is cancelled before it answers.
    this.#isTaken = true;
    const response = await send().catch((error) => {
      this.#isTaken = wasTaken || Boolean(init?.signal?.aborted);
      throw error;
    });
    this.#isTaken = wasTaken || response.ok;
    if (!response.ok || !response.body || !path.endsWith("/messages")) return response;
    const [tapped, usageOnWire] = tapMessages(response);
    this.#usageOnWire = usageOnWire;
    return tapped;
  };

  /** @param {any} chunk */
  add(chunk) {
    if (chunk.type === "usage") this.usage = chunk.usage;
    if (chunk.type !== "finish") this.#isTaken = true;
    else this.#isWhole = !["error", "aborted"].includes(chunk.reason?.kind);
  }

  /** @returns {[Completion, unknown?]} */
  outcome() {
    const usage = this.usage ?? this.#usageOnWire?.();
    if (usage || this.#isWhole) return ["whole", usage];
    return [this.#isTaken ? "cut" : "free"];
  }
}

/**
 * @param {Context} context
 * @param {Guard} guard
 * @param {Meter} meter
 * @param {Turns} turns
 */
export function meterModelCalls(context, guard, meter, turns) {
  /** @param {any} options @param {Agent | undefined} agent */
  function purposeOf({ purpose, sessionId }, agent) {
    if (purpose) return PURPOSES[purpose] ?? "other";
    const outer = inCall.getStore();
    if (outer) return outer.purpose;
    const turn = turns.current(agent);
    if (!turn) return "other";
    if (sessionId) return "turn";
    // dsh's auto-review names no session and no purpose. It runs between a reply and its tools.
    return turn.hasCalled && inTool.getStore()?.agent !== agent ? "review" : "other";
  }

  /**
   * @param {any} options
   * @param {() => AsyncIterable<any>} next
   * @returns {AsyncGenerator<any, void, void>}
   */
  async function* metered(options, next) {
    guard.saw("model");
    const { provider, model, sessionId, signal } = options;
    const outer = inCall.getStore();
    const agent = sessionId ? turns.agentOf(sessionId) : (outer?.agent ?? turns.initiator());
    const purpose = purposeOf(options, agent);
    // A session's title is made for its first turn, which may be over by then.
    const payer = { sessionId, ...turns.payer(agent, { countsLastTurn: purpose === "title" }) };
    const charge = meter.begin({ ...payer, purpose, provider, model });
    if (purpose === "turn") turns.noteCall(agent);
    const call = { agent, purpose, relayed: /** @type {unknown[]} */ ([]) };
    const reply = new Reply();
    /** @type {<T>(work: () => T) => T} */
    const within = (work) => inCall.run(call, () => watching(reply.watch, work));

    function end() {
      const [completion, usage] = reply.outcome();
      const isRelayed = call.relayed.some((inner) => isDeepStrictEqual(inner, usage));
      if (usage) outer?.relayed.push(usage);
      if (isRelayed) charge.end("free");
      else charge.end(completion, usage);
    }

    /** @type {AsyncIterator<any> | undefined} */
    let chunks;
    try {
      if (payer.turn !== undefined && turns.asksBeforePaying(agent)) {
        charge.hold();
        const refusal = await turns.askToPay(agent, { provider, model }, signal);
        if (refusal) return yield refused(refusal, signal);
      }
      charge.send();
      const source = (chunks = within(() => next()[Symbol.asyncIterator]()));
      for (;;) {
        const { done, value: chunk } = await within(() => source.next());
        if (done) return;
        reply.add(chunk);
        if (chunk.type === "finish") end();
        yield chunk;
      }
    } finally {
      end();
      await chunks?.return?.();
    }
  }

  /**
   * The log shows a step that was cancelled before its call as a request with no usage.
   * @param {any} session
   * @param {{type: string}} event
   */
  function noteUnsent(session, { type }) {
    const agent = type === "step/end" ? turns.agentOf(session.id) : undefined;
    const turn = turns.current(agent);
    if (!turn || turn.hasCalled || !guard.report.fired.includes("model")) return;
    meter.begin({ ...turns.payer(agent), purpose: "turn", provider: "", model: "" }).end("free");
  }

  context.on("llm/stream", metered, { prepend: true });
  context.on("session/event", noteUnsent);
}

/**
 * @param {string} message
 * @param {AbortSignal} [signal]
 */
function refused(message, signal) {
  const [kind, code] = signal?.aborted ? ["aborted", "ABORTED"] : ["error", "BUDGET"];
  return { type: "finish", reason: { kind, failure: { message, code } } };
}
