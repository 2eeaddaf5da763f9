// Keeps our own gateway running, or stands aside for one that the user runs.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { withOwnAdvice } from "../lib/advice.js";
import { inLanguage } from "../lib/language.js";
import { freePort } from "./ports.js";

/** @typedef {import("./settings.js").Settings["launch"]} Launch */
/** @typedef {{words: import("../lib/language.js").Words, advice?: import("../lib/advice.js").Advice[]}} Failure */

const LAST_RETRY_MS = 30_000;
/** @type {Failure} */
const NO_FAILURE = { words: ["", ""] };

export class Launcher {
  /** @type {Launch | undefined} */
  #launch;
  #stopping = new AbortController();
  #running = Promise.resolve();
  #failure = NO_FAILURE;

  /**
   * @param {Places} places
   * @param {(text: string) => string} redact Takes keys out of what the gateway prints.
   */
  constructor(places, redact) {
    this.places = places;
    this.redact = redact;
  }

  get dataDir() {
    return this.#launch?.attachTo ?? path.join(this.places.dataDir, "gateway");
  }

  /**
   * Why our gateway last ended.
   * @param {string} language
   */
  failure(language) {
    const { words, advice } = this.#failure;
    return withOwnAdvice(inLanguage(language, words), advice, language);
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
      this.#failure = {
        words: [
          `${launch.attachTo} 上没有正在运行的网关。请启动它，或清空设置里的「连接已有网关」。`,
          `No gateway is running on ${launch.attachTo}. Start it, or clear the setting “Attach to a gateway”.`,
        ],
      };
    } else {
      this.#failure = NO_FAILURE;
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
      const failure = await this.#runOnce(launch, signal).catch(cannotRun);
      if (signal.aborted) return;
      this.#failure = failure;
      this.places.log.warn(inLanguage("en", failure.words));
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
    if (!fs.existsSync(binary)) {
      return {
        words: [
          "这个安装包是为另一个操作系统打包的。",
          "This zip was packed for another operating system.",
        ],
      };
    }
    fs.chmodSync(binary, 0o755);
    const args = await this.#arguments(launch);
    if (signal.aborted) return NO_FAILURE;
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
    const [status, log] = [killedBy ?? code, lastLines.join("\n")];
    return {
      words: [`网关已退出（${status}）。\n${log}`, `The gateway ended (${status}).\n${log}`],
      advice,
    };
  }

  /** @param {Launch} launch */
  async #arguments({ port, dshVersion }) {
    const { dataDir, hanaHome } = this.places;
    const listenPort = port ?? (await freePort(this.#formerPort()));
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
  #environment({ node, npmRegistry }) {
    return {
      ...process.env,
      DSH_NODE: node ?? nodeForDsh(),
      // Hana's Node comes without npm.
      DSH_NPM: path.join(this.places.packageDir, "npm/bin/npm-cli.js"),
      ...(npmRegistry && { npm_config_registry: npmRegistry }),
    };
  }
}

/**
 * @param {Error} error
 * @returns {Failure}
 */
const cannotRun = ({ message }) => ({
  words: [`网关无法运行：${message}`, `The gateway cannot run: ${message}`],
});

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
