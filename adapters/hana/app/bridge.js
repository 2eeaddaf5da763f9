// Keeps the App's runtime running, and calls the machine in it through Hana.
import { randomInt, randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { STARTING, inLanguage } from "../lib/language.js";

const READY_MARKER = "dsh-gateway runtime is ready";
const ENDED = ["exited", "failed", "stopped"];
const LOOK_MS = 250;
const LOOKS_TO_START = 240;
const MISSES_WHEN_READY = 5;
const LAST_RETRY_MS = 10_000;
/** Below the ranges that systems hand out and that Windows reserves. */
const PORTS = /** @type {const} */ ([20_000, 32_000]);

export class Bridge {
  #stopping = new AbortController();
  #running;
  /** @type {{runtimeId: string, secret: string} | null} */
  #ready = null;
  #failure = "";

  machine = /** @type {MachineCalls} */ (
    new Proxy(
      {
        stop: () => this.#stop(),
        failure: (/** @type {string} */ language) =>
          this.call("failure", [language]).catch(() => this.#describeFailure(language)),
      },
      {
        get: (own, name) =>
          Reflect.get(own, name) ??
          ((/** @type {unknown[]} */ ...args) => this.call(String(name), args)),
      },
    )
  );

  /**
   * @param {AppContext} ctx
   * @param {import("./checks.js").Checks} checks
   * @param {() => string} language Hana's, as it was last known.
   */
  constructor(ctx, checks, language) {
    this.language = language;
    this.ctx = ctx;
    this.checks = checks;
    this.#running = this.#keepRunning(this.#stopping.signal);
  }

  /**
   * Hana bounds the time and size of one exchange, so a result comes in pieces.
   * @param {string} name
   * @param {unknown[]} [args]
   */
  async call(name, args = []) {
    const id = randomUUID();
    let reply = await this.#exchange({ id, name, args });
    let text = reply.piece;
    while (!reply.isLast) {
      reply = await this.#exchange({ id });
      text += reply.piece;
    }
    const { result, thrown } = JSON.parse(text);
    if (thrown !== undefined) throw new Error(thrown);
    return result;
  }

  /**
   * @param {object} message
   * @returns {Promise<{piece: string, isLast: boolean}>}
   */
  #exchange(message) {
    if (!this.#ready) {
      const language = this.language();
      throw new Error(this.#describeFailure(language) || inLanguage(language, STARTING));
    }
    const { runtimeId, secret } = this.#ready;
    const request = {
      method: "POST",
      headers: { "x-dsh-gateway-secret": secret },
      body: JSON.stringify(message),
      timeoutMs: 25_000,
    };
    return this.checks.attempt("runtime.fetch", async () => {
      const response = await this.ctx.runtime.fetch(runtimeId, "/", request);
      if (!response.ok) throw new Error(`the runtime answered ${response.status}`);
      return response.json();
    });
  }

  /** @param {string} language */
  #describeFailure(language) {
    const lead = inLanguage(language, ["Hana 无法运行网关：", "Hana cannot run the gateway: "]);
    return this.#failure && lead + this.#failure;
  }

  #stop() {
    this.#stopping.abort();
    return this.#running;
  }

  /** @param {AbortSignal} signal */
  async #keepRunning(signal) {
    for (let pause = LOOK_MS; !signal.aborted; pause = Math.min(pause * 2, LAST_RETRY_MS)) {
      await this.#runOnce(signal).catch((error) => {
        this.#failure = [error.code, error.message].filter(Boolean).join(" ");
        this.checks.note("runtime.start", false, this.#failure);
      });
      await sleep(pause, undefined, { signal }).catch(() => {});
    }
  }

  /** @param {AbortSignal} signal */
  async #runOnce(signal) {
    const { runtime, dataDir } = this.ctx;
    // A runtime takes no environment, and its arguments are there for anyone to see.
    const launch = {
      dataDir,
      port: randomInt(...PORTS),
      secret: randomUUID(),
      readyMarker: READY_MARKER,
    };
    const file = path.join(dataDir, "launch.json");
    fs.mkdirSync(dataDir, { recursive: true });
    fs.writeFileSync(file, JSON.stringify(launch), { mode: 0o600 });
    const service = { port: launch.port, readyMarker: READY_MARKER };
    const { runtimeId } = await runtime.start({
      runtime: "node",
      entry: "runtime.js",
      args: [file],
      profile: "local-machine",
      network: "external",
      service,
    });
    try {
      for (let misses = 0; !signal.aborted;) {
        const record = await runtime.get(runtimeId).catch(() => null);
        if (ENDED.includes(record?.state))
          throw new Error(`its runtime ended (${record.signal ?? record.exitCode})`);
        // Hana may fail to answer about a runtime that is well.
        const isWell = this.#ready && (record || (await this.call("checks").catch(() => false)));
        misses = isWell ? 0 : misses + 1;
        if (misses > (this.#ready ? MISSES_WHEN_READY : LOOKS_TO_START))
          throw new Error("its runtime does not answer");
        if (!this.#ready && (record?.service?.state ?? record?.state) === "ready") {
          [this.#ready, this.#failure] = [{ runtimeId, secret: launch.secret }, ""];
          this.checks.note("runtime.start", true);
        }
        await sleep(this.#ready ? 4 * LOOK_MS : LOOK_MS, undefined, { signal }).catch(() => {});
      }
      // Hana may not give it the time to let dsh save its sessions.
      if (this.#ready) await this.call("stop");
    } finally {
      this.#ready = null;
      await runtime.stop(runtimeId).catch(() => {});
    }
  }
}
