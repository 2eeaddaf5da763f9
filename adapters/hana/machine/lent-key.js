// Lends Hana's DeepSeek key to a dsh that has none. A digest of it is kept, which tells it from a
// key that the user gave dsh: that is never replaced or removed.
import { createHash } from "node:crypto";
import fs from "node:fs";

/** @typedef {{source: string | null, digest: string | null, baseUrl?: string}} KeyStatus */

/** @param {string} key */
const digestOf = (key) => createHash("sha256").update(key).digest("base64url");

/** @param {string | undefined} baseUrl */
const isDeepSeek = (baseUrl) =>
  URL.parse(baseUrl?.trim() ?? "")?.origin === "https://api.deepseek.com";

/**
 * A variable that names this very machine gives the key to nobody new.
 * @param {string | undefined} configured In dsh's settings, which win over its variable.
 */
function goesToDeepSeek(configured) {
  if (configured) return isDeepSeek(configured);
  const named = process.env.DEEPSEEK_BASE_URL;
  return !named || isDeepSeek(named) || URL.parse(named)?.hostname === "127.0.0.1";
}

/**
 * @param {Credentials | null} credentials Hana's, for its provider `deepseek`.
 * @returns {string | undefined} Nothing if Hana sends it to a relay.
 */
export const deepSeekKeyIn = (credentials) =>
  isDeepSeek(credentials?.baseUrl) ? credentials?.apiKey?.trim() : undefined;

/**
 * @param {string | undefined} offered
 * @param {string} digestFile
 * @param {(method: string, json?: object) => Promise<KeyStatus>} callKeyRoute
 * @returns {Promise<string | null>} Where dsh's key is from: `hana`, dsh's own word, or null.
 */
export async function lendKey(offered, digestFile, callKeyRoute) {
  const { source, digest, baseUrl } = await callKeyRoute("GET");
  const lent = fs.existsSync(digestFile) ? fs.readFileSync(digestFile, "utf8").split(" ") : [];
  const isLent = source !== "env" && digest !== null && lent.includes(digest);
  if (source && !isLent) return source;

  const key = goesToDeepSeek(baseUrl) ? offered : undefined;
  if (!key) {
    const status = isLent ? await callKeyRoute("DELETE") : { source };
    fs.rmSync(digestFile, { force: true });
    return status.source;
  }
  if (digest !== digestOf(key)) {
    // Both, since either may be dsh's after a crash.
    fs.writeFileSync(digestFile, [digestOf(key), digest].join(" "));
    await callKeyRoute("PUT", { key });
  }
  return "hana";
}
