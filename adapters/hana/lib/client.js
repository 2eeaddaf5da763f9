// The gateway's HTTP API, with its errors in a Hana user's terms.
import { setTimeout as sleep } from "node:timers/promises";
import { withOwnAdvice } from "./advice.js";

const FIELDS_WITH_ADVICE = ["error", "detail", "releaseSwitch"];

/** @typedef {"hana/person" | "hana/model"} Actor Whom the audit log names. */
/** @typedef {{json?: object, actor?: Actor, idempotencyKey?: string, timeoutMs?: number}} CallOptions */
/** @typedef {{opId: string, paths?: string[], all?: boolean, dryRun?: boolean, branch?: string, resolve?: boolean}} MoveInput */
/** @typedef {Record<string, string | number | undefined>} Filter */

/** The gateway answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{error: string, detail: string}} reply It may hold more, such as a settled approval.
   */
  constructor(status, reply) {
    super(reply.detail);
    this.status = status;
    this.reply = reply;
  }
}

/** @param {string} opId */
const routeOf = (opId) => `ops/${encodeURIComponent(opId)}`;

/** @param {Filter} filter */
function queryOf(filter) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(filter)) {
    if (value) query.set(name, String(value));
  }
  return query;
}

export class Client {
  /** Hana's. */
  language = "en";
  /** @type {string | null | undefined} Where dsh's key is from. Null if it has none. */
  keySource;

  /** @param {MachineCalls} machine */
  constructor(machine) {
    this.machine = machine;
  }

  /**
   * @param {string} text
   * @param {import("./advice.js").Advice[]} [advice]
   */
  explain(text, advice) {
    return withOwnAdvice(text, advice, this.language, this.keySource);
  }

  /**
   * @param {string} route Under `/gateway/v1/` unless it starts with a slash.
   * @param {CallOptions} [options] With `json` it is a POST.
   */
  async text(route, options) {
    const { status, text } = await this.machine.request(route, {
      ...options,
      language: this.language,
    });
    if (status < 300) return text;
    const reply = JSON.parse(text);
    throw new Refusal(status, { ...reply, detail: this.explain(reply.detail, reply.advice) });
  }

  /**
   * @param {string} route
   * @param {CallOptions} [options]
   * @returns {Promise<any>}
   */
  async call(route, options) {
    const record = JSON.parse(await this.text(route, options));
    for (const field of FIELDS_WITH_ADVICE) {
      if (typeof record[field] === "string")
        record[field] = this.explain(record[field], record.advice);
    }
    return record;
  }

  /**
   * @param {string} opId
   * @param {number} [wait] Seconds.
   * @returns {Promise<Op>}
   */
  op(opId, wait = 0) {
    return this.call(`${routeOf(opId)}?wait=${wait}`);
  }

  /**
   * @param {Filter} filter
   * @returns {Promise<Op[]>}
   */
  async ops(filter) {
    const { ops } = await this.call(`ops?${queryOf(filter)}`);
    return ops;
  }

  /**
   * @param {Filter} filter
   * @returns {Promise<AgentOpList>}
   */
  listing(filter) {
    return this.call(`agent/ops?${queryOf({ ...filter, client: "hana" })}`);
  }

  /**
   * @param {string} opId
   * @param {"none" | "full"} answer How much of dsh's answer it has.
   * @returns {Promise<AgentReport>}
   */
  async report(opId, answer) {
    /** @type {AgentReport} */
    const { op, text } = await this.call(`agent/${routeOf(opId)}?client=hana&answer=${answer}`);
    const { error } = op;
    if (!error) return { op, text };
    // Only the error is the gateway's own. The rest quotes dsh, and must reach the agent unchanged.
    return {
      op,
      text: text.replace(`error: ${error}`, () => `error: ${this.explain(error, op.advice)}`),
    };
  }

  /** @param {string} opId */
  output(opId) {
    return this.text(`${routeOf(opId)}/output`);
  }

  /**
   * @param {string} opId
   * @param {string} [path]
   */
  diff(opId, path) {
    return this.text(`${routeOf(opId)}/diff?${queryOf({ path })}`);
  }

  /**
   * @param {string} opId
   * @returns {Promise<Changes>} With every file, where the op itself lists only the first.
   */
  async changes(opId) {
    return JSON.parse(await this.text(`${routeOf(opId)}/changes`));
  }

  /**
   * Moves an op's changes for Hana's agent, and gives the receipt as text for it.
   * @param {"undo" | "apply" | "rewind"} kind
   * @param {MoveInput} input
   * @returns {Promise<AgentReceipt>}
   */
  moveForAgent(kind, { opId, paths, all, dryRun, branch, resolve }) {
    // A model may send null for what it leaves out. Any other wrong type is refused, since a dry run
    // must never pass for the real thing.
    const given = Object.entries({
      paths,
      all,
      dryRun,
      branch: branch || null,
      resolve: resolve || null,
    });
    const json = Object.fromEntries(given.filter(([, value]) => value !== null));
    return this.call(`agent/${routeOf(opId)}/${kind}`, { json, actor: "hana/model" });
  }

  /**
   * @param {string} opId
   * @param {"cancel" | "resume" | "undo" | "apply" | "rewind" | "steer" | "follow-up"} action
   * @param {Actor} [actor] Left out where Hana does not say who stopped a task.
   * @param {object} [json]
   * @param {string} [idempotencyKey]
   * @returns {Promise<any>} The op, or after a rewind what that gives.
   */
  act(opId, action, actor, json = {}, idempotencyKey) {
    return this.call(`${routeOf(opId)}/${action}`, { json, actor, idempotencyKey });
  }

  /**
   * @param {string} id
   * @returns {Promise<Approval>}
   */
  approval(id) {
    return this.call(`approvals/${encodeURIComponent(id)}`);
  }

  /**
   * @param {string} id
   * @param {Actor} actor
   * @param {object} decision
   * @returns {Promise<Approval>}
   */
  decide(id, actor, decision) {
    return this.call(`approvals/${encodeURIComponent(id)}`, { json: decision, actor });
  }

  /** Never fails: a gateway that does not answer is a state too. */
  async health() {
    try {
      return await this.call("/webui/health", { timeoutMs: 1500 });
    } catch {
      const failure = await this.machine.failure(this.language);
      return {
        ok: false,
        port: null,
        timestamp: new Date().toISOString(),
        state: failure ? "failed" : "starting",
        detail: failure,
      };
    }
  }

  /**
   * Waits out a start or an install. Any other trouble is left for the next call to report.
   * @param {AbortSignal} signal
   */
  async started(signal) {
    for (;;) {
      const { state, detail } = await this.health();
      if (state !== "starting" && state !== "installing") return;
      if (signal.aborted)
        throw new Error(
          `dsh is still ${state}, so nothing was done; try again in a minute. ${detail ?? ""}`,
        );
      await sleep(300);
    }
  }
}

/**
 * Runs `work` until it returns true. It fails whenever the gateway is away, and is then simply run
 * again.
 * @param {() => Promise<boolean | void>} work
 * @param {number} pauseMs
 * @param {AbortSignal} signal
 */
export async function repeat(work, pauseMs, signal) {
  while (!signal.aborted) {
    const isDone = await work().catch(() => false);
    if (isDone) return;
    await sleep(pauseMs, undefined, { signal }).catch(() => {});
  }
}

/**
 * @template T
 * @param {AbortSignal} signal
 * @param {Promise<T>} work
 * @returns {Promise<T | undefined>} Nothing if the signal comes first.
 */
export function unless(signal, work) {
  return new Promise((resolve, reject) => {
    const giveUp = () => resolve(undefined);
    signal.addEventListener("abort", giveUp);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
    if (signal.aborted) giveUp();
  });
}
