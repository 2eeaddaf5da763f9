// The settings. Most have no default in the manifest, because Hana would save it as if the user had.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

/** @typedef {ReturnType<typeof readSettings>} Settings */

/**
 * @param {Record<string, unknown>} saved
 * @param {string} dataDir
 */
export function readSettings(saved, dataDir) {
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
  const port = text("webPort")?.normalize("NFKC").toLowerCase() ?? "auto";
  const tabIsOff = ["off", "0"].includes(port);

  return {
    /** What a gateway is started with. */
    launch: {
      apiKey: text("apiKey") ?? keyOfDshana(dataDir),
      port: ["auto", "自动", "-1"].includes(port) || tabIsOff ? undefined : port,
      node: location("nodePath"),
      npmRegistry: text("npmRegistry"),
      dshVersion: text("dshVersion"),
      attachTo: location("gatewayDataDir"),
    },
    tabIsOff,
    usesHanaKey: saved.useHanaKey !== false,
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
 * @param {string} dataDir
 */
function keyOfDshana(dataDir) {
  const hasOwn = process.env.DEEPSEEK_API_KEY || keyIn(path.join(dataDir, "dsh-home"));
  const usedDshana = ["dsh-pkg", "ops.jsonl", "ops.json"].some((name) =>
    fs.existsSync(path.join(dataDir, name)),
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
