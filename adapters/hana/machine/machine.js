// All that needs the user's files, processes or sockets. The plugin calls it directly. An App may
// touch none of those, and calls it in another process, so every argument and result is JSON.
import fs from "node:fs";
import path from "node:path";
import { repeat } from "../lib/client.js";
import { STARTING, inLanguage } from "../lib/language.js";
import { Downloads } from "./downloads.js";
import { Keys } from "./keys.js";
import { Launcher } from "./launcher.js";
import { openMail } from "./mail.js";
import { acceptSettings, readSettings } from "./settings.js";
import { Tails } from "./tails.js";

/** @typedef {{method?: string, json?: object, language?: string, actor?: string, idempotencyKey?: string, timeoutMs?: number}} RequestOptions */

export class Machine {
  #places;
  #store;
  #keys;
  #launcher;
  #tails = new Tails();
  #downloads = new Downloads();
  #stopping = new AbortController();
  /** @type {import("./settings.js").Values | undefined} */
  #values;

  /**
   * @param {Places} places
   * @param {import("../lib/store.js").Store} store
   */
  constructor(places, store) {
    this.#places = places;
    this.#store = store;
    this.#keys = new Keys(places.dataDir);
    this.#launcher = new Launcher(places, (text) => this.#keys.redact(text));
    const { signal } = this.#stopping;
    repeat(async () => this.#tails.follow(await this.#send("events")), 1000, signal);
    repeat(() => this.#importHistory(), 1000, signal);
  }

  /**
   * Starts the gateway, or restarts it if these settings need that.
   * @param {Record<string, unknown>} saved
   */
  async configure(saved) {
    this.#stopping.signal.throwIfAborted();
    const all = { ...this.#places.inheritedSettings, ...saved };
    const { values, mistakes } = acceptSettings(all, this.#values ?? {});
    this.#values = values;
    const settings = readSettings(values);
    this.#keys.follow(settings);
    this.#launcher.apply(settings.launch);
    return { ...settings, apiKey: undefined, mistakes };
  }

  /**
   * @param {string} route Under `/gateway/v1/` unless it starts with a slash.
   * @param {RequestOptions} options
   */
  async request(route, options) {
    const response = await this.#send(route, options);
    return { status: response.status, text: this.#keys.redact(await response.text()) };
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
    return this.#keys.redact(this.#tails.of(opId) ?? "");
  }

  /**
   * @param {Credentials | null} credentials
   * @returns {Promise<string | null>} Where dsh's key is from.
   */
  offerKey(credentials) {
    return this.#keys.offer(credentials, async () => {
      const response = await this.#send("key", { timeoutMs: 10_000 });
      if (!response.ok) throw new Error(await response.text());
      return response.json();
    });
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

  /** @param {string} link */
  openMail(link) {
    return openMail(link);
  }

  stop() {
    this.#stopping.abort();
    return this.#launcher.stop();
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
      idempotencyKey,
      timeoutMs,
    } = {},
  ) {
    const contact = this.#launcher.contact();
    if (!contact)
      throw new Error(this.#launcher.failure(language) || inLanguage(language, STARTING));
    const headers = {
      authorization: `Bearer ${contact.token}`,
      "accept-language": language,
      ...(actor && { "dsh-gateway-actor": actor }),
      ...(idempotencyKey && { "idempotency-key": idempotencyKey }),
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
    if (!this.#values) return false;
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
