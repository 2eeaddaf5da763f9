// The plugin's entry point, which Hana 0.x loads and unloads.
import fs from "node:fs";
import path from "node:path";
import { Adapter } from "../lib/adapter.js";
import { Store } from "../lib/store.js";
import { Machine } from "../machine/machine.js";
import { WakeUps } from "./wake-ups.js";

export default class {
  /** Set by Hana before `onload`. */
  ctx = /** @type {PluginContext} */ ({});
  #unsubscribe = () => {};

  /** Returns at once: installing dsh can take far longer than Hana waits for a plugin. */
  async onload() {
    const { pluginDir, dataDir, config, bus, log } = this.ctx;
    fs.mkdirSync(dataDir, { recursive: true });
    const store = new Store(path.join(dataDir, "plugin-state.json"), log);
    const hanaHome = process.env.HANA_HOME ?? path.join(pluginDir, "../..");

    /** @type {string | undefined} */
    let switchedTo;
    this.#unsubscribe = bus.subscribe(({ type, event }) => {
      if (type === "app_event" && event?.type === "theme-changed")
        switchedTo = event.payload?.theme;
    });

    Adapter.load({
      store,
      machine: new Machine({ packageDir: pluginDir, dataDir, hanaHome, log }, store),
      waker: new WakeUps(this.ctx),
      savedSettings: async () => config.getAll(),
      deepSeekCredentials: () => bus.request("provider:credentials", { providerId: "deepseek" }),
      card: (opId) => ({ route: `/card/op?opId=${opId}`, title: "DSHana" }),
      theme: (saved) => switchedTo ?? saved,
    });
  }

  async onunload() {
    this.#unsubscribe();
    await Adapter.unload();
  }
}
