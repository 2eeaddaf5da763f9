// Adds to the programs that dsh starts: an op's environment, and the paths that a search must skip.
import fs from "node:fs";
import path from "node:path";
import { wrapMethod } from "./wrap.js";

/** dsh's single executable keeps it beside itself, under a longer name. */
const RIPGREP = /(^|-)rg$/;

/** @import { Places } from "./places.js" */
/** @typedef {{argv: string[], cwd: string, env?: Record<string, string>}} Spawn */

/**
 * @param {any} service
 * @param {Places | null} places
 * @param {Map<string, Record<string, string>>} environments by session
 * @param {GuardReport} report
 */
export function guardSpawning(service, places, environments, report) {
  const isWrapped = wrapMethod(service, "spawn", (spawn, /** @type {Spawn} */ spec, ...rest) => {
    const [program, ...args] = spec.argv;
    if (places && RIPGREP.test(path.parse(program).name)) {
      return spawn({ ...spec, argv: skippingSecrets(spec, places) }, ...rest);
    }
    const env = environments.get(spec.env?.DSH_SESSION_ID ?? "");
    if (!env) return spawn(spec, ...rest);
    // A caller's PATH may hold a folder that the agent writes to, and must not choose the sandbox.
    return spawn(
      { ...spec, argv: [onOwnPath(program), ...args], env: { ...env, ...spec.env } },
      ...rest,
    );
  });
  report.environment = isWrapped;
  report.searches = isWrapped;
}

/**
 * ripgrep follows no link below where it starts, and its last glob wins.
 * @param {Spawn} spec
 * @param {Places} places
 */
function skippingSecrets({ argv, cwd }, places) {
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const roots = end < argv.length ? argv.slice(end + 1) : ["."];
  const absolute = roots.map((root) => (path.isAbsolute(root) ? root : `${cwd}${path.sep}${root}`));
  const hidden = absolute.flatMap((root) => places.hiddenBelow(root));
  const globs = hidden.map((file) => `--glob=!**/${file.split(path.sep).map(literal).join("/")}`);
  return argv.toSpliced(end, 0, ...globs);
}

/** @param {string} name */
const literal = (name) => name.replace(/[*?[\]{}\\ ]/g, "[$&]");

/** @param {string} program */
export function onOwnPath(program) {
  if (path.basename(program) !== program) return program;
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter(path.isAbsolute);
  const suffixes = process.platform === "win32" ? [".exe", ""] : [""];
  const files = folders.flatMap((folder) =>
    suffixes.map((end) => path.join(folder, program + end)),
  );
  const found = files.find((file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile());
  if (!found) throw new Error(`${program} is not on dsh's PATH`);
  return found;
}
