// Keeps our own gateway running, or stands aside for one that the user runs.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { withOwnAdvice } from "../lib/advice.js";
import { freePort, isUsablePort } from "./ports.js";

/** @typedef {import("./settings.js").Settings["launch"]} Launch */
/** @typedef {{text: string, advice?: import("../lib/advice.js").Advice[]}} Failure */

const LAST_RETRY_MS = 30_000;

export class Launcher {
  /** @type {Launch | undefined} */
  #launch;
  #stopping = new AbortController();
  #running = Promise.resolve();
  /** @type {Failure} */
  #failure = { text: "" };

  /** @param {Places} places */
  constructor(places) {
    this.places = places;
  }

  get dataDir() {
    return this.#launch?.attachTo ?? path.join(this.places.dataDir, "gateway");
  }

  /**
   * Why our gateway last ended.
   * @param {string} language
   */
  failure(language) {
    return withOwnAdvice(this.#failure.text, this.#failure.advice, language);
  }

  /**
   * Restarts the gateway only if it would be started differently.
   * @param {Launch} launch
   */
  apply(launch) {
    if (JSON.stringify(launch) === JSON.stringify(this.#launch)) return;
    const stopped = this.stop();
    this.#stopping = new AbortController();
    const { signal } = this.#stopping;
    this.#launch = launch;
    if (launch.attachTo) {
      const remedy = "Start it, or clear that setting.";
      this.#failure = { text: `No gateway is running on ${launch.attachTo}. ${remedy}` };
    } else {
      this.#failure = { text: "" };
      this.#running = stopped.then(() => this.#keepRunning(launch, signal));
    }
  }

  stop() {
    this.#stopping.abort();
    return this.#running;
  }

  /**
   * Null unless its process lives: a port in an old file may be anybody's by now.
   * @returns {{url: string, token: string} | null}
   */
  contact() {
    try {
      const contact = this.#lastContact();
      process.kill(contact.pid, 0);
      return contact;
    } catch {
      return null;
    }
  }

  /**
   * A provider's error can quote the key.
   * @param {string} text
   */
  redact(text) {
    const key = this.#launch?.apiKey;
    return key && key.length >= 8 ? text.replaceAll(key, "[API key]") : text;
  }

  #lastContact() {
    return JSON.parse(fs.readFileSync(path.join(this.dataDir, "gateway.json"), "utf8"));
  }

  /**
   * @param {Launch} launch
   * @param {AbortSignal} signal
   */
  async #keepRunning(launch, signal) {
    for (let pause = 500; !signal.aborted; pause = Math.min(pause * 2, LAST_RETRY_MS)) {
      const began = Date.now();
      const failure = await this.#runOnce(launch, signal).catch((error) => ({
        text: `The gateway cannot run: ${error.message}`,
      }));
      if (signal.aborted) return;
      this.#failure = failure;
      this.places.log.warn(failure.text);
      if (Date.now() - began > LAST_RETRY_MS) pause = 500;
      await sleep(pause, undefined, { signal }).catch(() => {});
    }
  }

  /**
   * @param {Launch} launch
   * @param {AbortSignal} signal
   * @returns {Promise<Failure>} Why it ended.
   */
  async #runOnce(launch, signal) {
    const program = process.platform === "win32" ? "dsh-gateway.exe" : "dsh-gateway";
    const binary = path.join(this.places.packageDir, "bin", program);
    if (!fs.existsSync(binary)) throw new Error("this zip was packed for another operating system");
    fs.chmodSync(binary, 0o755);
    if (launch.port && !isUsablePort(Number(launch.port))) {
      const refusal = { code: "port_refused", text: "cannot be the port" };
      return { text: `${launch.port} ${refusal.text}`, advice: [refusal] };
    }
    const args = await this.#arguments(launch);
    if (signal.aborted) return { text: "" };
    // Standard input closes when Hana dies, which ends the gateway.
    const gateway = spawn(binary, args, {
      env: this.#environment(launch),
      stdio: ["pipe", "pipe", "pipe"],
      windowsHide: true,
    });
    const leave = () => gateway.stdin.destroy();
    signal.addEventListener("abort", leave);
    /** @type {string[]} */
    let lastLines = [];
    readline.createInterface(gateway.stderr).on("line", (line) => {
      this.places.log.info(this.redact(line));
      lastLines = [...lastLines.slice(-4), this.redact(line)];
    });
    /** @type {Failure["advice"]} */
    let advice;
    // Standard output also holds a login link, so it is never logged.
    readline.createInterface(gateway.stdout).on("line", (line) => {
      advice = adviceIn(line) ?? advice;
    });
    const [code, killedBy] = await once(gateway, "close").finally(() =>
      signal.removeEventListener("abort", leave),
    );
    return { text: `The gateway ended (${killedBy ?? code}).\n${lastLines.join("\n")}`, advice };
  }

  /** @param {Launch} launch */
  async #arguments({ port, dshVersion }) {
    const { dataDir, hanaHome } = this.places;
    const listenPort = port ? Number(port) : await freePort(this.#formerPort());
    const args = [
      ["serve", "--exit-with-stdin"],
      ["--data-dir", this.dataDir],
      ["--dsh-home", path.join(dataDir, "dsh-home")],
      ["--listen", `127.0.0.1:${listenPort}`],
      ["--hana-home", hanaHome],
    ].flat();
    if (dshVersion) return [...args, "--dsh-version", dshVersion];
    // Once a dsh has run, the gateway remembers which.
    const dshOfDshana = path.join(dataDir, "dsh-pkg/node_modules/@deepseek-ai/dsh/lib/bin.js");
    const isFirstRun = !fs.existsSync(path.join(this.dataDir, "dsh.json"));
    return isFirstRun && fs.existsSync(dshOfDshana) ? [...args, "--dsh", dshOfDshana] : args;
  }

  #formerPort() {
    try {
      return Number(new URL(this.#lastContact().url).port);
    } catch {
      return 0;
    }
  }

  /** @param {Launch} launch */
  #environment({ apiKey, node, npmRegistry }) {
    return {
      ...process.env,
      DSH_NODE: node ?? nodeForDsh(),
      // Hana's Node comes without npm.
      DSH_NPM: path.join(this.places.packageDir, "npm/bin/npm-cli.js"),
      ...(apiKey && { DEEPSEEK_API_KEY: apiKey }),
      ...(npmRegistry && { npm_config_registry: npmRegistry }),
    };
  }
}

/**
 * A gateway that cannot start prints its advice as a line of JSON.
 * @param {string} line
 * @returns {Failure["advice"]}
 */
function adviceIn(line) {
  try {
    return JSON.parse(line).advice;
  } catch {
    return undefined;
  }
}

/** On macOS Hana's Node is signed in a way that keeps dsh's native parts from loading. */
function nodeForDsh() {
  /** @param {string} node */
  const isRecent = (node) => {
    const [major, minor] = String(spawnSync(node, ["--version"]).stdout)
      .slice(1)
      .split(".")
      .map(Number);
    return major >= 24 || (major === 22 && minor >= 19);
  };
  const others =
    process.platform === "darwin" ? ["/opt/homebrew/bin/node", "/usr/local/bin/node"] : [];
  return others.find(isRecent) ?? process.execPath;
}
