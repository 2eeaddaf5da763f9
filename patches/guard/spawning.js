// Amends the programs that dsh starts: where each is found, a command's variables, and the paths
// that a search must skip. It also tells the gateway where sandboxed commands are running.
import path from "node:path";
import { cacheVariables } from "./caches.js";
import { leadingToCopy, reach } from "./copies.js";
import { withCopyShown } from "./copy-mounts.js";
import { disarmGit } from "./own-git.js";
import { lendPnpmStore } from "./pnpm.js";
import { onOwnPath, usersPath } from "./programs.js";
import { inTool } from "./steps.js";
import { wrapMethod } from "./wrap.js";

/** @import { Places } from "./places.js" */

/** dsh's single executable keeps it beside itself, under a longer name. */
const RIPGREP = /(^|-)rg$/;
const PATH = Object.keys(process.env).find((name) => name.toUpperCase() === "PATH") ?? "PATH";

/**
 * @param {any} service
 * @param {Guard} guard
 */
export function guardSpawning(service, guard) {
  const { places, confinements, settings, views } = guard;
  /** @type {Map<string, number>} */
  const runningByWorkspace = new Map();
  let lastStart = 0;

  /** @param {Confinement} confinement @param {1 | -1} change */
  function count(confinement, change) {
    const { workspace, sessionId = confinement.sessionId } = confinement.view;
    const running = (runningByWorkspace.get(workspace) ?? 0) + change;
    if (running > 0) runningByWorkspace.set(workspace, running);
    else runningByWorkspace.delete(workspace);
    const news = { workspace, sessionId, areRunning: running > 0 };
    void guard.channel.ask({ type: "commands", id: guard.channel.newId(), ...news });
  }

  /**
   * @param {(spec: Spawn) => any} spawn
   * @param {Spawn} spec
   */
  function startCommand(spawn, spec) {
    guard.saw("spawn");
    const line = spec.argv.join("\0");
    const confinement = confinements.get(line);
    const pnpm = confinement && lendPnpmStore(spec, confinement);
    const view = confinement?.view ?? views.get(spec.env?.DSH_SESSION_ID ?? "");
    const copy = (view ?? inTool.getStore()?.view)?.copy;
    const variables = variablesOf(spec, confinement, guard);
    const ours = copy && !copy.isShown ? leadingToCopy(copy, variables) : variables;
    // By this the gateway tells which processes are one command's, and so whether a job serves.
    lastStart = Date.now() === lastStart ? lastStart + 1 : Date.now();
    const stamp = { DSH_COMMAND_STARTED_AT: String(lastStart) };
    const env = { ...pnpm?.variables, ...ours, ...stamp, ...spec.env };
    // A caller's PATH may hold a folder that the agent writes to, and must not choose the sandbox.
    const plain = spec.argv.with(0, onOwnPath(spec.argv[0]));
    const { argv, release } =
      copy?.isShown && !confinement
        ? withCopyShown(copy, plain)
        : { argv: plain, release: confinement?.release };
    const started = spawn({ ...spec, argv, env, cwd: reach(copy, spec.cwd).path });
    // One shell serves all of a session's commands, so it is no job of the call that began it.
    if (started.done && !("rows" in spec)) inTool.getStore()?.writing?.follow(started.done);
    if (confinement?.isWritable) count(confinement, 1);
    function ended() {
      release?.();
      pnpm?.giveBack();
      if (confinement?.isWritable) count(confinement, -1);
    }
    // A terminal's handle comes as a promise.
    const done = started.done ?? started.then((/** @type {any} */ handle) => handle.done);
    done.then(ended, ended);
    return started;
  }

  const isWrapped = wrapMethod(service, "spawn", (original, /** @type {Spawn} */ spec, ...rest) => {
    /** @param {Spawn} amended */
    const spawn = (amended) => original(amended, ...rest);
    if (spec.env?.DSH_SESSION_ID || confinements.has(spec.argv.join("\0"))) {
      return startCommand(spawn, spec);
    }
    const { name } = path.parse(spec.argv[0]);
    if (name === "git") {
      return spawn(
        disarmGit({ ...spec, argv: spec.argv.with(0, onOwnPath(spec.argv[0])) }, settings),
      );
    }
    if (!RIPGREP.test(name)) return spawn(spec);
    const search = { ...spec, argv: searchingCopy(spec) };
    if (!places) return spawn(search);
    guard.saw("search");
    return spawn({ ...search, argv: skippingSecrets(search, places) });
  });
  // The agent's shell in the preset `minimal`, or the person's terminal in dsh's page.
  wrapMethod(service, "spawnTerminal", (original, spec, ...rest) =>
    startCommand((amended) => original(amended, ...rest), spec),
  );
  guard.report.environment = isWrapped;
  guard.report.searches = isWrapped;
}

/**
 * @param {Spawn} spec
 * @param {Confinement | undefined} confinement
 * @param {Guard} guard
 */
function variablesOf(spec, confinement, { views, places, settings }) {
  const sessionId = spec.env?.DSH_SESSION_ID ?? "";
  // One shell serves all of a session's turns, so a terminal gets no op's variables.
  const isTerminal = "rows" in spec;
  const { PATH: callersPath, ...callers } = (!isTerminal && views.get(sessionId)?.env) || {};
  const variables = { [PATH]: callersPath ?? usersPath(settings), ...callers };
  if (!confinement) return variables;
  return {
    ...cacheVariables(confinement),
    ...(confinement.netrc && { NETRC: confinement.netrc }),
    ...variables,
    ...(places && !places.showsSshKeys() && { SSH_AUTH_SOCK: undefined }),
  };
}

/** @param {Spawn} spec */
function searchingCopy({ argv, cwd }) {
  const copy = inTool.getStore()?.view?.copy;
  const firstRoot = argv.includes("--") ? argv.indexOf("--") + 1 : argv.length;
  return argv.map((given, index) => {
    if (!copy || index < firstRoot) return given;
    const absolute = path.resolve(cwd, given);
    const meant = reach(copy, absolute).path;
    return meant === absolute ? given : meant;
  });
}

/**
 * ripgrep follows no link below where it starts, and its last glob wins.
 * @param {Spawn} spec
 * @param {Places} places
 */
function skippingSecrets({ argv, cwd }, places) {
  const view = inTool.getStore()?.view;
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const roots = end < argv.length ? argv.slice(end + 1) : ["."];
  const absolute = roots.map((root) => (path.isAbsolute(root) ? root : `${cwd}${path.sep}${root}`));
  const hidden = absolute.flatMap((root) => places.hiddenBelow(root, view));
  const globs = hidden.map((file) => `**/${file.split(path.sep).map(literal).join("/")}`);
  if (absolute.some((root) => places.reachesOtherProjects(root, view)))
    globs.push(".env", ".env.*");
  return argv.toSpliced(end, 0, ...globs.map((glob) => `--glob=!${glob}`));
}

/** @param {string} name */
const literal = (name) => name.replace(/[*?[\]{}\\ ]/g, "[$&]");
