// What the plugin and the App share while they are loaded. Hana imports a plugin's entry, tools and
// routes apart, and they meet here.
import { Client, Refusal, repeat } from "./client.js";
import { Delegations } from "./delegations.js";
import { describeMistake } from "./setting-errors.js";

/** Neither Hana is sure to say when a setting or a key changes. */
const SETTINGS_POLL_MS = 1000;
const KEY_POLL_MS = 5000;
const UNKNOWN = { error: "no_answer" };

/** Hana may still call a tool or a route while it unloads us. */
class NotLoaded extends Refusal {
  constructor() {
    super(503, { error: "turned_off", detail: "dsh's extension is not loaded" });
  }
}

export class Adapter {
  /** @type {Adapter | undefined} */
  static #loaded;

  /** @param {Host} host */
  static load(host) {
    Adapter.#loaded = new Adapter(host);
  }

  static async unload() {
    const adapter = Adapter.#loaded;
    Adapter.#loaded = undefined;
    if (!adapter) return;
    adapter.#unloading.abort();
    await adapter.host.machine.stop();
  }

  static get current() {
    if (!Adapter.#loaded) throw new NotLoaded();
    return Adapter.#loaded;
  }

  /** @type {string | undefined} What a card has asked the tab to show, until the tab takes it. */
  askedSession;
  #unloading = new AbortController();
  /** @type {{locale?: string, theme?: string}} */
  #preferences = {};

  /** @param {Host} host */
  constructor(host) {
    const { signal } = this.#unloading;
    this.host = host;
    this.client = new Client(host.machine);
    this.delegations = new Delegations(this, signal);
    repeat(() => this.#followHana(), SETTINGS_POLL_MS, signal);
    repeat(() => this.offerKey(), KEY_POLL_MS, signal);
  }

  get unloading() {
    return this.#unloading.signal;
  }

  /** Hana's language and theme, as far as they are known. */
  get look() {
    const { locale, theme } = this.#preferences;
    return { locale, theme: this.host.theme?.(theme) };
  }

  /** Read each time, so that a change needs no restart. */
  async settings() {
    return this.host.machine.configure(await this.host.savedSettings());
  }

  /** What is wrong in the settings, in Hana's language. */
  async mistakes() {
    const { mistakes } = await this.settings();
    return mistakes.map((mistake) => describeMistake(mistake, this.client.language));
  }

  async offerKey() {
    const { usesHanaKey } = await this.settings();
    const credentials = usesHanaKey
      ? await this.host.deepSeekCredentials().catch(() => UNKNOWN)
      : null;
    this.client.keySource = await this.host.machine.offerKey(credentials);
  }

  async #followHana() {
    await this.settings();
    this.#preferences = await this.host.machine.preferences();
    this.client.language = this.#preferences.locale ?? "en";
  }
}
