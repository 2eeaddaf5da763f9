// dsh's DeepSeek key: those that Hana's package supplies, and what the gateway may ask about it.
import { createHash } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import { wrapMethod } from "./wrap.js";

const KEY_NAME = "DEEPSEEK_API_KEY";

/** @typedef {{value: string, source: string}} Key As dsh resolves one. */

/**
 * Read at each request, so that a key which is taken back is not used again.
 * @param {string} dataFolder
 * @returns {Promise<{override?: Key, fallback?: Key}>}
 */
async function suppliedKeys(dataFolder) {
  try {
    return JSON.parse(await fs.readFile(path.join(dataFolder, "supplied-keys.json"), "utf8"));
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code === "ENOENT") return {};
    // To go on with another key would bill another account. A parser's error can quote the text.
    // eslint-disable-next-line preserve-caught-error
    throw new Error("supplied-keys.json in the gateway's data folder cannot be read");
  }
}

/**
 * Puts one key before dsh's own and one after it. dsh has a single place for a saved key, and its
 * releases disagree on whether the environment wins over that, so neither can carry them.
 * @param {unknown} credentials dsh's service.
 * @param {GuardSettings} settings
 */
export function supplyKeys(credentials, { dataFolder }) {
  wrapMethod(credentials, "resolve", async (resolve, name, ...rest) => {
    const own = await resolve(name, ...rest);
    if (name !== KEY_NAME) return own;
    const { override, fallback } = await suppliedKeys(dataFolder);
    return override ?? own ?? fallback;
  });
  wrapMethod(credentials, "describe", async (describe, name, ...rest) => {
    const own = await describe(name, ...rest);
    if (name !== KEY_NAME) return own;
    const { override, fallback } = await suppliedKeys(dataFolder);
    if (override) return { configured: true, source: override.source, writable: false };
    if (own.configured || !fallback) return own;
    return { ...own, configured: true, source: fallback.source };
  });
}

/**
 * Lets the gateway tell whether a caller's key is the one in use, without learning either.
 * @param {Context} context
 */
export async function keyDigest(context) {
  const key = await context.get("credentials").resolve(KEY_NAME);
  return key?.value ? createHash("sha256").update(key.value).digest("base64url") : null;
}

/**
 * @param {Context} context
 * @param {string[]} names
 */
export async function unsetKeys(context, names) {
  const keys = await Promise.all(names.map((name) => context.get("credentials").resolve(name)));
  return names.filter((_, index) => !keys[index]?.value);
}

/**
 * The key and the address that dsh's own requests use, for asking the balance.
 * @param {Context} context
 * @param {string} keyName
 * @param {string | null} configuredUrl
 */
export async function account(context, keyName, configuredUrl) {
  const key = (await context.get("credentials").resolve(keyName))?.value;
  const name = "DEEPSEEK_BASE_URL";
  const inherited = context.get("launchEnvironment")?.get(name)?.value ?? process.env[name];
  return key ? { key, baseUrl: configuredUrl ?? inherited ?? "https://api.deepseek.com" } : null;
}
