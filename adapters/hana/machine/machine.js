// All that needs the user's files, processes or sockets. The plugin calls it directly. An App may
// touch none of those, and calls it in another process, so every argument and result is JSON.
import fs from "node:fs";
import path from "node:path";
import { repeat } from "../lib/client.js";
import { Downloads } from "./downloads.js";
import { Launcher } from "./launcher.js";
import { deepSeekKeyIn, lendKey } from "./lent-key.js";
import { readSettings } from "./settings.js";
import { Tails } from "./tails.js";

/** @typedef {{method?: string, json?: object, language?: string, actor?: string, timeoutMs?: number}} RequestOptions */

export class Machine {
  #places;
  #store;
  #launcher;
  #tails = new Tails();
  #downloads = new Downloads();
  #stopping = new AbortController();
  /** @type {import("./settings.js").Settings | undefined} */
  #settings;
  /** @type {string | undefined} */
  #hanaKey;
  /** @type {Promise<unknown>} */
  #lending = Promise.resolve();

  /**
   * @param {Places} places
   * @param {import("../lib/store.js").Store} store
   */
  constructor(places, store) {
    this.#places = places;
    this.#store = store;
    this.#launcher = new Launcher(places);
    const { signal } = this.#stopping;
    repeat(async () => this.#tails.follow(await this.#send("events")), 1000, signal);
    repeat(() => this.#importHistory(), 1000, signal);
  }

  /**
   * Starts the gateway, or restarts it if these settings need that.
   * @param {Record<string, unknown>} saved
   * @returns {Promise<Omit<import("./settings.js").Settings, "launch">>}
   */
  async configure(saved) {
    this.#stopping.signal.throwIfAborted();
    this.#settings = readSettings(
      { ...this.#places.inheritedSettings, ...saved },
      this.#places.dataDir,
    );
    const { launch, ...others } = this.#settings;
    this.#launcher.apply(launch);
    return others;
  }

  /**
   * @param {string} route Under `/gateway/v1/` unless it starts with a slash.
   * @param {RequestOptions} options
   */
  async request(route, options) {
    const response = await this.#send(route, options);
    return { status: response.status, text: this.#redact(await response.text()) };
  }

  /**
   * Why our gateway last ended.
   * @param {string} language
   */
  async failure(language) {
    return this.#launcher.failure(language);
  }

  /** @param {string} opId */
  async tail(opId) {
    return this.#redact(this.#tails.of(opId) ?? "");
  }

  /**
   * @param {Credentials | null} credentials
   * @returns {Promise<string | null>} Where dsh's key is from.
   */
  offerKey(credentials) {
    /** @param {string} method @param {object} [json] */
    const callKeyRoute = async (method, json) => {
      const response = await this.#send("key", { method, json, timeoutMs: 10_000 });
      if (!response.ok) throw new Error(await response.text());
      return response.json();
    };
    const lend = async () => {
      const { launch, usesHanaKey } = this.#settings ?? {};
      // A gateway that the user runs has the key that the user gave it.
      if (launch?.attachTo) return (await callKeyRoute("GET")).source;
      const isUnknown = credentials?.error && credentials.error !== "no_credentials";
      if (!isUnknown) this.#hanaKey = deepSeekKeyIn(credentials);
      const digestFile = path.join(this.#launcher.dataDir, "lent-key");
      const source = await lendKey(
        usesHanaKey ? this.#hanaKey : undefined,
        digestFile,
        callKeyRoute,
      );
      return source === "env" && launch?.apiKey ? "setting" : source;
    };
    return (this.#lending = this.#lending.then(lend, lend));
  }

  /** Hana tells a frame neither its language nor that its theme is `auto`. */
  async preferences() {
    try {
      const file = path.join(this.#places.hanaHome, "user/preferences.json");
      const { locale, appearance } = JSON.parse(fs.readFileSync(file, "utf8"));
      return { locale: String(locale || "zh"), theme: appearance?.theme };
    } catch {
      return {};
    }
  }

  /** @param {string} name */
  beginDownload(name) {
    return this.#downloads.begin(name);
  }

  /**
   * @param {string} file
   * @param {string} base64
   */
  addToDownload(file, base64) {
    return this.#downloads.append(file, base64);
  }

  stop() {
    this.#stopping.abort();
    return this.#launcher.stop();
  }

  /** @param {string} text A provider's error can quote the key. */
  #redact(text) {
    const key = this.#hanaKey;
    return this.#launcher.redact(key && key.length >= 8 ? text.replaceAll(key, "[API key]") : text);
  }

  /**
   * @param {string} route
   * @param {RequestOptions & {body?: BodyInit}} [options]
   */
  #send(
    route,
    {
      json,
      body = json && JSON.stringify(json),
      method = body ? "POST" : "GET",
      language = "en",
      actor,
      timeoutMs,
    } = {},
  ) {
    const contact = this.#launcher.contact();
    if (!contact) throw new Error(this.#launcher.failure(language) || "The gateway is starting.");
    const headers = {
      authorization: `Bearer ${contact.token}`,
      "accept-language": language,
      ...(actor && { "dsh-gateway-actor": actor }),
    };
    const signals = [this.#stopping.signal, ...(timeoutMs ? [AbortSignal.timeout(timeoutMs)] : [])];
    return fetch(new URL(route, `${contact.url}/gateway/v1/`), {
      method,
      headers,
      body,
      signal: AbortSignal.any(signals),
    });
  }

  /**
   * DSHana read `ops.json` only if it had no `ops.jsonl`.
   * @returns {Promise<boolean>} Whether it is done.
   */
  async #importHistory() {
    if (!this.#settings) return false;
    const { dataDir, log } = this.#places;
    const file = ["ops.jsonl", "ops.json"]
      .map((name) => path.join(dataDir, name))
      .find(fs.existsSync);
    const into = this.#launcher.dataDir;
    if (!file || this.#store.state.importedInto.includes(into)) return true;
    const response = await this.#send("import", { body: fs.readFileSync(file) });
    if (!response.ok) return false;
    const { imported, broken } = await response.json();
    log.info(`imported ${imported} ops from ${file}; ${broken.length} records could not be read`);
    this.#store.update((state) => state.importedInto.push(into));
    return true;
  }
}
