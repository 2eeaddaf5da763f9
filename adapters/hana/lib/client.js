// The gateway's HTTP API.
import { setTimeout as sleep } from "node:timers/promises";

/** The gateway answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/**
 * @typedef {object} Options A body of either kind makes the request a POST.
 * @property {object} [json]
 * @property {Uint8Array<ArrayBuffer>} [body]
 * @property {AbortSignal} [signal]
 */

export class Client {
  /** @param {import("./launcher.js").Launcher} launcher */
  constructor(launcher) {
    this.launcher = launcher;
  }

  /**
   * @param {string} route Under `/gateway/v1/` unless it starts with a slash.
   * @param {Options} [options]
   */
  async send(route, { json, body = json && Buffer.from(JSON.stringify(json)), signal } = {}) {
    const contact = this.launcher.contact();
    if (!contact) throw new Error(this.launcher.failure || "The gateway is starting.");
    const headers = { authorization: `Bearer ${contact.token}` };
    const url = new URL(route, `${contact.url}/gateway/v1/`);
    const response = await fetch(url, { method: body ? "POST" : "GET", headers, body, signal });
    if (response.ok) return response;
    const { detail } = await response.json();
    throw new Refusal(response.status, this.launcher.redact(detail));
  }

  /**
   * @param {string} route
   * @param {Options} [options]
   */
  async text(route, options) {
    const response = await this.send(route, options);
    return this.launcher.redact(await response.text());
  }

  /**
   * @param {string} route
   * @param {Options} [options]
   * @returns {Promise<any>}
   */
  async call(route, options) {
    return JSON.parse(await this.text(route, options));
  }

  /**
   * @param {string} opId
   * @param {number} [wait] Seconds.
   * @param {AbortSignal} [signal]
   * @returns {Promise<Op>}
   */
  op(opId, wait = 0, signal) {
    return this.call(`ops/${encodeURIComponent(opId)}?wait=${wait}`, { signal });
  }

  /**
   * @param {Record<string, string | number | undefined>} filter
   * @returns {Promise<Op[]>}
   */
  async ops(filter) {
    const query = new URLSearchParams();
    for (const [name, value] of Object.entries(filter)) {
      if (value) query.set(name, String(value));
    }
    const { ops } = await this.call(`ops?${query}`);
    return ops;
  }

  /** @param {string} opId */
  output(opId) {
    return this.text(`ops/${encodeURIComponent(opId)}/output`);
  }

  /**
   * @param {string} opId
   * @returns {Promise<Op>}
   */
  cancel(opId) {
    return this.call(`ops/${encodeURIComponent(opId)}/cancel`, { json: {} });
  }

  /**
   * Reads an approval or, with a decision, answers it.
   * @param {string} id
   * @param {object} [decision]
   * @returns {Promise<Approval>}
   */
  approval(id, decision) {
    return this.call(`approvals/${encodeURIComponent(id)}`, { json: decision });
  }

  /** Never fails: a gateway that does not answer is a state too. */
  async health() {
    try {
      return await this.call("/webui/health", { signal: AbortSignal.timeout(1500) });
    } catch {
      const { failure } = this.launcher;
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
   * @param {AbortSignal} [signal]
   */
  async started(signal) {
    for (;;) {
      const { state } = await this.health();
      if (state !== "starting" && state !== "installing") return;
      await sleep(300, undefined, { signal });
    }
  }

  /**
   * Runs `work` until it returns true. It fails whenever the gateway is away, and is then simply
   * run again.
   * @param {() => Promise<boolean | void>} work
   * @param {number} pauseMs
   * @param {AbortSignal} signal
   */
  async repeat(work, pauseMs, signal) {
    while (!signal.aborted) {
      const isDone = await work().catch(() => false);
      if (isDone) return;
      await sleep(pauseMs, undefined, { signal }).catch(() => {});
    }
  }
}
