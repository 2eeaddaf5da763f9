// The gateway's guard inside dsh. Each part waits for its own services, so that a release which
// lacks one loses that part alone, and the report says so.
import { createHash } from "node:crypto";
import { Holds } from "./holds.js";
import { reuseListing } from "./listing.js";
import { Places } from "./places.js";
import { guardPort } from "./port.js";
import { guardSandbox } from "./sandbox.js";
import { guardSpawning } from "./spawning.js";
import { guardFileService, guardFileTools } from "./tools.js";
import { holdTurns, killJob } from "./turns.js";

export const name = "dsh-gateway-guard";

/** @param {Context} context */
export function apply(context) {
  /** @type {GuardSettings} */
  const settings = JSON.parse(process.env.DSH_GATEWAY_GUARD ?? "");
  /** @type {GuardReport} */
  const report = {
    fileTools: false,
    searches: false,
    commandsExposed: "this dsh has no sandbox that the guard knows",
    environment: false,
    codeInside: null,
  };
  const holds = new Holds();
  /** @type {Map<string, Record<string, string>>} */
  const environments = new Map();
  const places = settings.guardsSecrets ? new Places(settings) : null;

  /** @type {(service: string, part: (context: Context) => unknown) => void} */
  const using = (service, part) => context.inject([service], part);
  using("webServer", ({ webServer }) => {
    guardPort(webServer.server, settings, {
      report: async () => report,
      holds: ({ after }) => holds.newerThan(after),
      release: async ({ id, verdict }) => holds.release(id, verdict),
      killJob: async ({ sessionId, jobId }) => killJob(context, sessionId, jobId),
      keyDigest: () => keyDigest(context),
      account: ({ keyName, baseUrl }) => account(context, keyName, baseUrl),
    });
    holds.expectGateway();
  });
  holdTurns(context, holds, environments, report);
  using("subprocess", ({ subprocess }) => guardSpawning(subprocess, places, environments, report));
  using("sandbox", ({ sandbox }) => guardSandbox(sandbox, places, report));
  // Later releases have neither this service nor the fault.
  context.inject(["apiProxy", "sessionPersistence"], reuseListing);
  if (places) {
    using("tools", (scope) => guardFileTools(scope, places, report));
    using("fs", ({ fs }) => guardFileService(fs, places));
  }
}

/**
 * Lets the gateway tell whether a caller's key is the one in use, without learning either.
 * @param {Context} context
 */
async function keyDigest(context) {
  const key = await context.get("credentials").resolve("DEEPSEEK_API_KEY");
  return key?.value ? createHash("sha256").update(key.value).digest("base64url") : null;
}

/**
 * The key and the address that dsh's own requests use, for asking the balance.
 * @param {Context} context
 * @param {string} keyName
 * @param {string | null} configuredUrl
 */
async function account(context, keyName, configuredUrl) {
  const key = (await context.get("credentials").resolve(keyName))?.value;
  const name = "DEEPSEEK_BASE_URL";
  const inherited = context.get("launchEnvironment")?.get(name)?.value ?? process.env[name];
  return key ? { key, baseUrl: configuredUrl ?? inherited ?? "https://api.deepseek.com" } : null;
}
