// The plugin's entry point, which Hana loads and unloads.
import { Plugin } from "./lib/plugin.js";

export default class {
  /** Set by Hana before `onload`. */
  ctx = /** @type {HanaContext} */ ({});

  /** Returns at once: installing dsh can take far longer than Hana waits for a plugin. */
  async onload() {
    Plugin.load(this.ctx);
  }

  async onunload() {
    await Plugin.unload();
  }
}
