// The App's entry point, which Hana 1.x runs in a process that may not listen, connect or spawn.
import fs from "node:fs";
import path from "node:path";
import { Adapter } from "../lib/adapter.js";
import { repeat, unless } from "../lib/client.js";
import { Store } from "../lib/store.js";
import opRoutes from "../routes/ops.js";
import tabRoutes from "../routes/webui.js";
import * as applyTool from "../tools/dsh_apply.js";
import * as approve from "../tools/dsh_approve.js";
import * as cancel from "../tools/dsh_cancel.js";
import * as diff from "../tools/dsh_diff.js";
import * as ops from "../tools/dsh_ops.js";
import * as resume from "../tools/dsh_resume.js";
import * as rewind from "../tools/dsh_rewind.js";
import * as run from "../tools/dsh_run.js";
import * as search from "../tools/dsh_search.js";
import * as steer from "../tools/dsh_steer.js";
import * as undo from "../tools/dsh_undo.js";
import { Bridge } from "./bridge.js";
import { Checks } from "./checks.js";
import { Tasks } from "./tasks.js";

const APP_ID = "dsh-gateway";
const TOOLS = [applyTool, approve, cancel, diff, ops, resume, rewind, run, search, steer, undo];
/** Hana fails a call after 30 s. A tool stops waiting at the first of these, and is cut at the second. */
const WRAP_UP_MS = 20_000;
const LONGEST_CALL_MS = 24_000;
const GRANT_POLL_MS = 2000;

/**
 * Returns at once: settings are not readable before that, and the grants may not exist yet.
 * @param {AppContext} ctx
 */
export function apply(ctx) {
  const checks = new Checks();
  const bridge = new Bridge(ctx, checks, () => Adapter.current.client.language);
  const store = new Store(path.join(ctx.dataDir, "app-state.json"), ctx.logger);
  checks
    .attempt("dataDir is writable", () => fs.mkdirSync(ctx.dataDir, { recursive: true }))
    .catch(() => {});
  const askForKey = () => ctx.bus.request("provider:credentials", { providerId: "deepseek" });
  Adapter.load({
    store,
    machine: bridge.machine,
    waker: new Tasks(ctx.tasks, store, checks),
    savedSettings: () => checks.attempt("config.getAll", () => ctx.config.getAll()),
    deepSeekCredentials: () => checks.attempt("provider:credentials", askForKey),
    card: (opId) => ({ pluginId: APP_ID, route: `/card.html?opId=${opId}`, title: "dsh" }),
    checks: async () => [...checks.all(), ...(await bridge.call("checks").catch(() => []))],
  });

  /** @type {Registration[]} */
  const registrations = [];
  /** @param {() => Registration} register */
  async function keep(register) {
    const registration = register();
    await registration?.ready;
    registrations.push(registration);
    return true;
  }
  const describeRoutes = (/** @type {Router} */ app) =>
    [opRoutes, tabRoutes].forEach((routes) => routes(app));
  checks
    .attempt("routes.register", () => keep(() => ctx.routes.register(describeRoutes)))
    .catch(() => {});
  for (const tool of TOOLS) {
    const register = () => keep(() => ctx.tools.register(forApp(tool)));
    repeat(
      () => checks.attempt("tools.register", register),
      GRANT_POLL_MS,
      Adapter.current.unloading,
    );
  }

  return async () => {
    // Stopping the gateway takes seconds, in which no call should arrive.
    for (const dispose of registrations) dispose?.();
    await Adapter.unload();
  };
}

export default { apply };

/** @param {(typeof TOOLS)[number]} tool */
function forApp({ name, description, parameters, sessionPermission, execute }) {
  return {
    name,
    description,
    parameters,
    sessionPermission:
      "readOnly" in sessionPermission ? { readOnly: true } : { kind: "external_side_effect" },
    /** @param {any} call */
    async execute({ context, ...input }) {
      const working = execute(input, {
        callToken: context?.callToken,
        deadline: AbortSignal.timeout(WRAP_UP_MS),
      });
      const result = await unless(AbortSignal.timeout(LONGEST_CALL_MS), working);
      if (!result)
        throw new Error(
          "dsh has not answered yet. It may still do this, so look with dsh_ops before you try again.",
        );
      return result;
    },
  };
}
