// The loaded plugin. Hana imports the entry, each tool and the routes apart, and they meet here.
import fs from "node:fs";
import path from "node:path";
import { Client } from "./client.js";
import { Delegations } from "./delegations.js";
import { Launcher } from "./launcher.js";
import { readSettings } from "./settings.js";
import { Store } from "./store.js";
import { Tails } from "./tails.js";

export class Plugin {
  /** @type {Plugin | undefined} */
  static #loaded;

  /** @param {HanaContext} ctx */
  static load(ctx) {
    Plugin.#loaded = new Plugin(ctx);
  }

  static async unload() {
    const plugin = Plugin.#loaded;
    Plugin.#loaded = undefined;
    if (!plugin) return;
    plugin.#unsubscribe();
    plugin.#unloading.abort();
    await plugin.launcher.stop();
  }

  static get current() {
    if (!Plugin.#loaded) throw new Error("DSHana is not loaded");
    return Plugin.#loaded;
  }

  #unloading = new AbortController();
  #unsubscribe;
  /**
   * Hana's latest theme switch. It tells the plugin's server side, and not an open frame.
   * @type {string | null}
   */
  theme = null;

  /** @param {HanaContext} ctx */
  constructor(ctx) {
    fs.mkdirSync(ctx.dataDir, { recursive: true });
    const { signal } = this.#unloading;
    this.ctx = ctx;
    this.store = new Store(path.join(ctx.dataDir, "plugin-state.json"), ctx.log);
    this.launcher = new Launcher(ctx);
    this.client = new Client(this.launcher);
    this.tails = new Tails(this.client, signal);
    this.delegations = new Delegations(ctx, this.client, this.store, signal);
    this.#unsubscribe = ctx.bus.subscribe((event) => this.#onBusEvent(event));
    this.launcher.apply(this.settings);
    this.client.repeat(() => this.#importHistory(), 1000, signal);
  }

  get unloading() {
    return this.#unloading.signal;
  }

  /** Read each time, so that a change needs no restart. */
  get settings() {
    return readSettings(this.ctx);
  }

  /** @param {any} event */
  #onBusEvent(event) {
    if (event?.type === "plugin_config_changed" && event.pluginId === this.ctx.pluginId) {
      this.launcher.apply(this.settings);
    }
    if (event?.type === "app_event" && event.event?.type === "theme-changed") {
      this.theme = event.event.payload?.theme;
    }
  }

  /**
   * DSHana read `ops.json` only if it had no `ops.jsonl`.
   * @returns {Promise<boolean>} Whether it is done.
   */
  async #importHistory() {
    const candidates = ["ops.jsonl", "ops.json"].map((name) => path.join(this.ctx.dataDir, name));
    const file = candidates.find(fs.existsSync);
    const into = this.launcher.dataDir;
    if (!file || this.store.state.importedInto.includes(into)) return true;
    const { imported, broken } = await this.client.call("import", { body: fs.readFileSync(file) });
    this.ctx.log.info(
      `imported ${imported} ops from ${file}; ${broken.length} records could not be read`,
    );
    this.store.update((state) => state.importedInto.push(into));
    return true;
  }
}
