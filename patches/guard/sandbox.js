// Adds the guard's rules to the sandbox that dsh has chosen for a command.
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { FEATURES, withMounts } from "./bubblewrap.js";
import { cargoMounts, makeCaches } from "./caches.js";
import { copyMounts } from "./copy-mounts.js";
import { filterNetrc } from "./netrc.js";
import { attempt, contains, realPath, statusOf } from "./paths.js";
import { rule, shallowestFirst } from "./places.js";
import { pnpmMount } from "./pnpm.js";
import { onOwnPath } from "./programs.js";
import { withDenials } from "./seatbelt.js";
import { wrapMethod } from "./wrap.js";

/** @typedef {{mode: string, workspaceRoot: string, sessionId?: string}} Policy */
/** @typedef {typeof FEATURES[number]} Feature */

const PROBE_TIMEOUT_MS = 10_000;
/** dsh starts a command as soon as it has wrapped it, unless the call is cancelled. */
const MAX_UNSTARTED = 200;

/**
 * @param {any} service
 * @param {Guard} guard
 */
export async function guardSandbox(service, guard) {
  /** @type {readonly Feature[]} */
  let features = FEATURES;
  /** @type {((command: string[], policy: Policy) => any) | undefined} */
  const plainly = service.confine && (service.confine.unwrapped ?? service.confine).bind(service);
  const isWrapped = wrapMethod(service, "confine", (confine, command, policy, ...rest) => {
    guard.saw("sandbox");
    const confined = confine([onOwnPath(command[0]), ...command.slice(1)], policy, ...rest);
    /** @param {{argv: string[]}} plain */
    const amended = (plain) => {
      const { argv, confinement } = amend(plain.argv, policy, guard, features);
      const [oldest] = guard.confinements.keys();
      if (guard.confinements.size >= MAX_UNSTARTED) guard.confinements.delete(oldest);
      guard.confinements.set(argv.join("\0"), confinement);
      return { ...plain, argv };
    };
    // From 0.2 on it returns a promise.
    return confined.then?.(amended) ?? amended(confined);
  });
  if (!isWrapped || !plainly) return;
  guard.sandboxProbed = probe(plainly, guard).then(({ working, exposed, hasMounts }) => {
    features = working;
    guard.report.showsCopies = Boolean(hasMounts);
    guard.report.commandsExposed = exposed;
    if (guard.places) guard.places.hidesFromCommands = working.includes("rules");
  });
  await guard.sandboxProbed;
}

/** @param {string[]} argv */
const backendOf = (argv) => path.parse(argv[0]).name;

/**
 * Runs a command as amended, with less and less of ours until it works.
 * @param {(command: string[], policy: Policy) => any} confine
 * @param {Guard} guard
 * @returns {Promise<{working: readonly Feature[], exposed: string | null, hasMounts?: boolean}>}
 */
async function probe(confine, guard) {
  const workspaceRoot = path.join(guard.settings.dataFolder, "workspaces", "trial");
  const policy = {
    mode: process.platform === "win32" ? "read-only" : "workspace-write",
    workspaceRoot,
  };
  const remedy = process.platform === "linux" ? "; install bubblewrap" : "";
  attempt(() => fs.mkdirSync(workspaceRoot, { recursive: true, mode: 0o700 }));
  let plain;
  try {
    ({ argv: plain } = await confine(["/bin/sh", "-c", ":"], policy));
  } catch {
    return { working: [], exposed: `dsh has no sandbox here${remedy}` };
  }
  if (!["bwrap", "sandbox-exec"].includes(backendOf(plain))) {
    return { working: [], exposed: `dsh's sandbox here hides no file${remedy}` };
  }
  let complaint = null;
  for (const working of subsetsOf(FEATURES)) {
    const [program, ...args] = amend(plain, policy, guard, working).argv;
    try {
      await promisify(execFile)(onOwnPath(program), args, { timeout: PROBE_TIMEOUT_MS });
      // Only root has capabilities to drop.
      const isNeeded = (/** @type {Feature} */ it) =>
        it !== "capabilities" || process.getuid?.() === 0;
      const lacking = FEATURES.filter((it) => !working.includes(it) && isNeeded(it));
      const exposed = `the sandbox here does not start with the guard's ${lacking.join(" and ")} (${complaint})`;
      const hasMounts = backendOf(plain) === "bwrap" && working.includes("rules");
      return { working, exposed: lacking.length > 0 ? exposed : null, hasMounts };
    } catch (/** @type {any} */ error) {
      complaint ??= String(error.stderr || error.code).trim();
    }
  }
  return { working: FEATURES, exposed: `dsh's sandbox does not start here (${complaint})` };
}

/**
 * Every subset, in an order that gives up the last feature first.
 * @param {readonly Feature[]} features
 * @returns {Feature[][]}
 */
function subsetsOf(features) {
  if (features.length === 0) return [[]];
  const rest = subsetsOf(features.slice(1));
  return [...rest.map((subset) => [features[0], ...subset]), ...rest];
}

/**
 * @param {string[]} plain
 * @param {Policy} policy
 * @param {Guard} guard
 * @param {readonly Feature[]} features
 */
function amend(plain, { mode, workspaceRoot, sessionId }, { views, places, copies }, features) {
  const workspace = realPath(workspaceRoot);
  const known = views.get(sessionId ?? "");
  const view = { project: workspace, ...known, workspace, hasFullAccess: false };
  const isWritable = mode === "workspace-write";
  /** @type {Confinement} */
  const confinement = { view, sessionId, isWritable };
  const backend = backendOf(plain);
  const takesRules = features.includes("rules") && ["bwrap", "sandbox-exec"].includes(backend);
  const rules = takesRules && places ? places.existingRules(view) : [];
  const wantsCaches = isWritable && view.hasCaches;

  let argv = plain;
  if (wantsCaches && plain.includes("--temp-write-sid")) {
    // On Windows the session's temporary folder is the only other that a command can write.
    confinement.caches = plain[plain.indexOf("--temp") + 1];
  } else if (wantsCaches && (takesRules || backend.includes("landlock"))) {
    confinement.caches = makeCaches(view);
  }
  const { caches } = confinement;
  if (caches && backend.includes("landlock")) argv = argv.toSpliced(1, 0, "--rw", caches);
  if (takesRules) {
    if (caches) rules.push(rule("gateway", "write", caches));
    const mounts = caches && backend === "bwrap" ? cargoMounts(caches) : [];
    confinement.mountsCargo = mounts.length > 0;
    const pnpm = caches && backend === "bwrap" && pnpmMount(plain, caches, workspace);
    if (pnpm) mounts.push(pnpm);
    confinement.mountsPnpm = Boolean(pnpm);
    confinement.netrc = filterNetrc(rules, view);
    rules.push(...mounts, ...agentSockets(view, places));
    rules.sort(shallowestFirst);
  }
  const writable = isWritable ? workspace : null;
  if (backend === "bwrap") {
    const copy = copies.at(workspace);
    const shown = copy?.isShown ? showing(copy, rules, writable) : undefined;
    confinement.release = shown?.release;
    argv = withMounts(argv, shown?.rules ?? rules, writable, places ? features : [], shown);
  }
  if (backend === "sandbox-exec") argv = withDenials(argv, rules, writable);
  return { argv, confinement };
}

/**
 * What is hidden in the project was not copied, but may be in a folder that is lent.
 * @param {Copy} copy
 * @param {Rule[]} rules
 * @param {string | null} writable
 */
function showing(copy, rules, writable) {
  const { project, dependencies, lent, hasOverlays } = copy;
  const isLent = (/** @type {Rule} */ it) =>
    dependencies.some((folder) => contains(path.join(project, folder), it.path));
  const hidden = rules
    .filter((it) => it.access === "hidden" && isLent(it))
    .flatMap((it) => [
      { ...it, path: path.join(lent, path.relative(project, it.path)) },
      ...(hasOverlays ? [it] : []),
    ]);
  const uncovered = rules.filter((it) => !contains(project, it.path));
  return { ...copyMounts(copy, writable), hidden, rules: uncovered };
}

/**
 * Whoever reaches an SSH agent can use the keys that it holds.
 * @param {View} view
 * @param {Guard["places"]} places
 */
function agentSockets(view, places) {
  if (!places || places.showsSshKeys()) return [];
  const sockets = [process.env.SSH_AUTH_SOCK, view.env?.SSH_AUTH_SOCK];
  const existing = sockets.flatMap((file) => (file && statusOf(file)?.isSocket() ? [file] : []));
  return existing.map((file) => rule("user", "hidden", file));
}
