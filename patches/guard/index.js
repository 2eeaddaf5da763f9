// The gateway's guard inside dsh. Each part waits for its own services, so that a release which
// lacks one loses that part alone, and the report says so.
import { Channel } from "./channel.js";
import { Copies } from "./copies.js";
import { giveEmptyFolders } from "./empty-folder.js";
import { account, keyDigest, supplyKeys, unsetKeys } from "./keys.js";
import { reuseListing } from "./listing.js";
import { Meter } from "./meter.js";
import { meterModelCalls } from "./model-calls.js";
import { defaultModel, selectModel } from "./models.js";
import { runCheck } from "./own-commands.js";
import { Places } from "./places.js";
import { guardPort } from "./port.js";
import { hasComputerUse } from "./risks.js";
import { guardSandbox } from "./sandbox.js";
import { guardSpawning } from "./spawning.js";
import { killJob, reportSteps } from "./steps.js";
import { guardFileService, guardFileTools } from "./tools.js";
import { Turns } from "./turns.js";
import { meterWebCalls } from "./web-calls.js";
import { watchFetch } from "./wire.js";

export const name = "dsh-gateway-guard";

/** @param {Context} context */
export function apply(context) {
  /** @type {GuardSettings} */
  const settings = JSON.parse(process.env.DSH_GATEWAY_GUARD ?? "");
  // Node has read it by now. It is the gateway's for dsh alone, unless the user set it.
  if (process.env.NODE_COMPILE_CACHE?.startsWith(settings.dataFolder))
    delete process.env.NODE_COMPILE_CACHE;
  /** @type {GuardReport} */
  const report = {
    fileTools: settings.guardsSecrets ? null : false,
    searches: false,
    commandsExposed: "this dsh has no sandbox that the guard knows",
    environment: false,
    showsCopies: false,
    codeInside: null,
    computerUse: false,
    fired: [],
  };
  const places = settings.guardsSecrets ? new Places(settings) : null;
  /** @type {Guard} */
  const guard = {
    settings,
    report,
    channel: new Channel(({ projects }) => projects && places?.setProjects(projects)),
    places,
    copies: new Copies(settings, report),
    views: new Map(),
    confinements: new Map(),
    saw: (hook) => void (report.fired.includes(hook) || report.fired.push(hook)),
  };

  /** @type {(service: string, part: (context: Context) => unknown) => void} */
  const using = (service, part) => context.inject([service], part);
  using("webServer", ({ webServer }) => {
    guardPort(webServer.server, guard, {
      report: async () => ({
        ...report,
        computerUse: report.computerUse || hasComputerUse(context),
      }),
      run: (order, signal) => runCheck(context, guard, order, signal),
      killJob: async ({ sessionId, jobId }) => killJob(context, sessionId, jobId),
      defaultModel: async () => defaultModel(context),
      selectModel: (request) => selectModel(context, request),
      keyDigest: () => keyDigest(context),
      unsetKeys: ({ names }) => unsetKeys(context, names),
      account: ({ keyName, baseUrl }) => account(context, keyName, baseUrl),
    });
    guard.channel.expectGateway();
  });
  using("credentials", ({ credentials }) => supplyKeys(credentials, settings));
  const turns = new Turns(context, guard);
  const meter = new Meter(guard);
  reportSteps(context, guard, turns);
  watchFetch();
  meterModelCalls(context, guard, meter, turns);
  using("web", ({ web }) => meterWebCalls(web, meter, turns));
  using("subprocess", ({ subprocess }) => guardSpawning(subprocess, guard));
  using("sandbox", ({ sandbox }) => guardSandbox(sandbox, guard));
  giveEmptyFolders(context, settings);
  // Later releases have neither this service nor the fault.
  context.inject(["apiProxy", "sessionPersistence"], reuseListing);
  using("fs", ({ fs }) => guardFileService(fs, guard));
  using("workingDirectory", ({ workingDirectory }) => guard.copies.reopenFor(workingDirectory));
  if (places) using("tools", (scope) => guardFileTools(scope, places, guard));
}
