// A session in a worktree works on a copy of its project, and must never take the original for it.
// This knows the copies, and where a path of the project leads for whoever works in one.
import fs from "node:fs";
import path from "node:path";
import { attempt, contains, realPath, statusOf, textOf } from "./paths.js";
import { wrapMethod } from "./wrap.js";

const PYTHON_PROJECT = ["pyproject.toml", "setup.py"];

export class Copies {
  /**
   * Whether commands get overlays of a copy's dependencies, by its root, once that has been tried.
   * @type {Map<string, boolean>}
   */
  overlaid = new Map();
  #data;
  #report;

  /**
   * @param {GuardSettings} settings
   * @param {GuardReport} report
   */
  constructor({ dataFolder }, report) {
    this.#data = realPath(dataFolder);
    this.#report = report;
  }

  /** @param {string} folder */
  #nameOf(folder) {
    const worktrees = path.join(this.#data, "worktrees");
    return contains(worktrees, folder) ? path.relative(worktrees, folder).split(path.sep)[0] : "";
  }

  /**
   * The copy that a folder is in, if that has been filled.
   * @param {string} folder
   * @returns {Copy | undefined}
   */
  at(folder) {
    const name = this.#nameOf(folder);
    const parts = path.join(this.#data, "worktree-parts", name);
    const manifest = name && attempt(() => JSON.parse(textOf(path.join(parts, "manifest.json"))));
    if (!manifest) return undefined;
    const root = path.join(this.#data, "worktrees", name);
    const isShown =
      this.#report.showsCopies &&
      !contains(manifest.project, this.#data) &&
      Boolean(statusOf(manifest.project));
    const hasOverlays = isShown && Boolean(this.overlaid.get(root));
    return { ...manifest, root, parts, isShown, hasOverlays };
  }

  /**
   * dsh refuses a turn whose folder is gone before the gateway hears of it, and could fill it again.
   * @param {any} service dsh's for working directories
   */
  reopenFor(service) {
    wrapMethod(service, "ensure", (ensure, agent, ...rest) => {
      const { cwd } = agent.session.header;
      if (cwd && this.#nameOf(cwd)) attempt(() => fs.mkdirSync(cwd, { recursive: true }));
      return ensure(agent, ...rest);
    });
  }
}

/**
 * Where a command's changes to a dependency folder are kept.
 * @param {Copy} copy
 * @param {string} dependency
 */
export const changesTo = ({ parts }, dependency) => path.join(parts, "changed", dependency);

/**
 * From the root of the copy or of the project, if it is in either.
 * @param {Copy} copy
 * @param {string} real
 */
function relativePath({ root, project, parts }, real) {
  if (contains(root, real)) return path.relative(root, real);
  const data = path.join(parts, "..", "..");
  const isData = contains(project, data) && contains(data, real);
  return contains(project, real) && !isData ? path.relative(project, real) : undefined;
}

/**
 * The file that is meant by a path. One that `isLent` may be read, and not written.
 * @param {Copy | undefined} copy
 * @param {string} file
 * @returns {{path: string, isLent: boolean}}
 */
export function reach(copy, file) {
  const real = copy && realPath(file);
  if (!copy || !real) return { path: file, isLent: false };
  // A link in the project must not decide where the same path leads in the copy.
  const given = relativePath(copy, path.resolve(file)) ?? relativePath(copy, real);
  if (given === undefined) return { path: file, isLent: false };
  const inCopy = contains(copy.root, file) ? file : path.join(copy.root, given);
  const resolved = realPath(inCopy);
  const relative = relativePath(copy, resolved);
  if (relative === undefined) return { path: inCopy, isLent: false };

  const dependency = copy.dependencies.find((folder) => contains(folder, relative));
  if (dependency === undefined) {
    const isOwn = contains(copy.root, resolved);
    return { path: isOwn ? inCopy : path.join(copy.root, relative), isLent: false };
  }
  if (!copy.hasOverlays) return { path: inCopy, isLent: !contains(copy.root, resolved) };
  const [changed, original] = [changesTo(copy, relative), path.join(copy.project, relative)];
  const isChanged = statusOf(changed)?.isFile() || !statusOf(original);
  return { path: isChanged ? changed : original, isLent: true };
}

/**
 * Where the sandbox cannot show the copy in the project's place, the caller's paths are led to it.
 * @param {Copy} copy
 * @param {Record<string, string | undefined>} variables
 */
export function leadingToCopy(copy, variables) {
  /** @param {string} entry */
  const led = (entry) => {
    const relative = path.isAbsolute(entry) ? relativePath(copy, path.resolve(entry)) : undefined;
    return relative === undefined ? entry : path.join(copy.root, relative);
  };
  const lists = Object.entries(variables).map(([name, value]) => [
    name,
    value?.split(path.delimiter).map(led).join(path.delimiter),
  ]);
  const result = Object.fromEntries(lists);
  // This comes before an editable install, which names the original.
  if (PYTHON_PROJECT.some((name) => statusOf(path.join(copy.root, name)))) {
    const source = [path.join(copy.root, "src"), copy.root].find((it) => statusOf(it));
    const others = result.PYTHONPATH ?? process.env.PYTHONPATH;
    result.PYTHONPATH = [source, others].filter(Boolean).join(path.delimiter);
  }
  return result;
}
