// The settings. Most have no default in the manifest, because Hana would save it as if the user had.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { isUsablePort } from "./ports.js";

/** @typedef {ReturnType<typeof readSettings>} Settings */
/** @typedef {Record<string, string | undefined>} Values By the name of their setting. */

const NUMBER = String.raw`(0|[1-9]\d{0,8})`;
const PRERELEASE_PART = String.raw`(${NUMBER}|\d*[a-z-][\da-z-]*)`;
/** What the gateway's `--dsh-version` takes. It would not start with anything else. */
const RELEASE = new RegExp(
  String.raw`^(latest|v?${NUMBER}(\.${NUMBER}){2}(-${PRERELEASE_PART}(\.${PRERELEASE_PART})*)?)$`,
);
const ANY_PORT = ["auto", "自动", "-1"];
const NO_TAB = ["off", "0"];

/**
 * These are typed, often with a Chinese input method. The manifest has the timeouts as text, since
 * Hana's form saves a cleared number as 0.
 */
const TYPED = ["webPort", "dshVersion", "defaultTimeoutMs", "approvalTimeoutMs"];
const LOCATIONS = ["nodePath", "gatewayDataDir", "defaultCwd"];

/** @param {string} text */
const isMilliseconds = (text) => /^\d+(\.\d+)?$/.test(text);

/** What can be told to be wrong without trying it. @type {Record<string, (text: string) => boolean>} */
const CHECKS = {
  webPort: (text) => [...ANY_PORT, ...NO_TAB].includes(text) || isUsablePort(Number(text)),
  dshVersion: (text) => RELEASE.test(text),
  nodePath: (text) => !path.isAbsolute(text) || fs.existsSync(text),
  npmRegistry: (text) => /^https?:$/.test(URL.parse(text)?.protocol ?? ""),
  defaultTimeoutMs: isMilliseconds,
  approvalTimeoutMs: isMilliseconds,
};

/**
 * @param {string} key
 * @param {unknown} saved
 */
function tidied(key, saved) {
  // Windows puts quotes around a copied path.
  const text = String(saved ?? "")
    .trim()
    .replace(/^"(.*)"$/, "$1");
  if (!text) return undefined;
  if (TYPED.includes(key)) return text.normalize("NFKC").replaceAll("。", ".").toLowerCase();
  return LOCATIONS.includes(key) ? text.replace(/^~(?=$|[\\/])/, () => os.homedir()) : text;
}

/**
 * A value that cannot work gives way to the one before it, so that a slip stops no gateway.
 * @param {Record<string, unknown>} saved
 * @param {Values} former
 * @returns {{values: Values, mistakes: SettingMistake[]}}
 */
export function acceptSettings(saved, former) {
  /** @type {Values} */
  const values = {};
  const mistakes = [];
  for (const [key, given] of Object.entries(saved)) {
    const value = tidied(key, given);
    const isWrong = value !== undefined && Object.hasOwn(CHECKS, key) && !CHECKS[key](value);
    if (isWrong) mistakes.push({ key, value });
    values[key] = isWrong ? former[key] : value;
  }
  return { values, mistakes };
}

/** @param {string | undefined} milliseconds */
const seconds = (milliseconds) => (milliseconds ? Number(milliseconds) / 1000 : undefined);

/** @param {Values} values */
export function readSettings(values) {
  const { webPort = "auto" } = values;
  const tabIsOff = NO_TAB.includes(webPort);
  return {
    /** What a gateway is started with. */
    launch: {
      port: ANY_PORT.includes(webPort) || tabIsOff ? undefined : Number(webPort),
      node: values.nodePath,
      npmRegistry: values.npmRegistry,
      dshVersion: values.dshVersion,
      attachTo: values.gatewayDataDir,
    },
    apiKey: values.apiKey,
    tabIsOff,
    usesHanaKey: values.useHanaKey !== "false",
    model: values.model,
    agentPreset: values.agentPreset?.toLowerCase(),
    reasoningEffort: values.reasoningEffort?.toLowerCase(),
    cwd: values.defaultCwd,
    timeout: seconds(values.defaultTimeoutMs),
    approvalTimeout: seconds(values.approvalTimeoutMs),
    wakesWithFullOutput: values.callbackMode?.toLowerCase() === "full",
  };
}
