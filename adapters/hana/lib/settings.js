// The plugin's settings. The manifest declares no defaults, because Hana would save them as if the
// user had.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

/** @typedef {ReturnType<typeof readSettings>} Settings */

/** @param {HanaContext} ctx */
export function readSettings(ctx) {
  const saved = ctx.config.getAll();
  /**
   * Windows puts quotes around a copied path.
   * @param {string} key
   */
  const text = (key) => {
    const trimmed = String(saved[key] ?? "").trim();
    return trimmed.replace(/^"(.*)"$/, "$1") || undefined;
  };
  /** @param {string} key */
  const number = (key) => {
    const value = Number(text(key));
    return Number.isFinite(value) ? value : undefined;
  };
  /** @param {string} key */
  const location = (key) => text(key)?.replace(/^~(?=$|[\\/])/, () => os.homedir());
  /** @param {string} key */
  const seconds = (key) => {
    const milliseconds = number(key);
    return milliseconds === undefined ? undefined : Math.max(0, milliseconds / 1000);
  };
  return {
    /** What a gateway is started with. */
    launch: {
      apiKey: text("apiKey") ?? borrowedKey(ctx),
      // Hana's form saves a cleared number as 0, so -1 is the way back to any free port.
      port: Math.max(number("webPort") ?? 0, 0) || undefined,
      node: location("nodePath"),
      npmRegistry: text("npmRegistry"),
      dshVersion: text("dshVersion"),
      attachTo: location("gatewayDataDir"),
    },
    tabIsOff: number("webPort") === 0,
    model: text("model"),
    agentPreset: text("agentPreset")?.toLowerCase(),
    reasoningEffort: text("reasoningEffort")?.toLowerCase(),
    cwd: location("defaultCwd"),
    timeout: seconds("defaultTimeoutMs"),
    approvalTimeout: seconds("approvalTimeoutMs"),
    wakesWithFullOutput: text("callbackMode")?.toLowerCase() === "full",
  };
}

/**
 * DSHana used the key of the user's own dsh when it had none, and its users may never have entered
 * another.
 * @param {HanaContext} ctx
 */
function borrowedKey(ctx) {
  const hasOwn = process.env.DEEPSEEK_API_KEY || keyIn(path.join(ctx.dataDir, "dsh-home"));
  const usedDshana = ["dsh-pkg", "ops.jsonl", "ops.json"].some((name) =>
    fs.existsSync(path.join(ctx.dataDir, name)),
  );
  return hasOwn || !usedDshana ? undefined : keyIn(path.join(os.homedir(), ".dsh"));
}

/** @param {string} home */
function keyIn(home) {
  const file = path.join(home, ".credentials.yaml");
  if (!fs.existsSync(file)) return undefined;
  const credentials = fs.readFileSync(file, "utf8");
  return /^\s*DEEPSEEK_API_KEY: *["']?([\w.-]+)/m.exec(credentials)?.[1];
}
