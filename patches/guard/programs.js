// The programs that run outside the sandbox. The gateway has taken every project's folder off dsh's
// own PATH, and what is left there is read-only to the agent.
import path from "node:path";
import { contains, realPath, statusOf } from "./paths.js";

const SUFFIXES = process.platform === "win32" ? [".exe", ".com", ".cmd", ".bat", ""] : [""];
const OWN_PATH = process.env.PATH ?? "";
const FOLDERS = OWN_PATH.split(path.delimiter).filter(path.isAbsolute);
/** Wherever these are installed, their libraries are protected with them. */
const STARTED_BY_DSH = ["git", "bwrap", "bash", "sh", "pwsh", "rg", "npm", "pnpm"];

/** @type {Map<string, string>} */
const resolved = new Map();

/** @param {string} name */
function find(name) {
  const files = FOLDERS.flatMap((folder) => SUFFIXES.map((end) => path.join(folder, name + end)));
  const found = resolved.get(name) ?? files.find((file) => statusOf(file)?.isFile());
  if (found) resolved.set(name, found);
  return found;
}

/** @param {string} program a name or a path */
export function onOwnPath(program) {
  const found = path.basename(program) === program ? find(program) : program;
  if (!found) throw new Error(`${program} is not on dsh's PATH`);
  return found;
}

/**
 * The PATH that a command would have had on dsh alone.
 * @param {GuardSettings} settings
 */
export function usersPath({ launchPath, trustedPath }) {
  // A launcher may have added folders of its own.
  return OWN_PATH.includes(trustedPath)
    ? OWN_PATH.replace(trustedPath, () => launchPath)
    : launchPath;
}

/**
 * The files and folders from which code is run outside the sandbox.
 * @param {GuardSettings} settings
 * @param {string} home
 */
export function programPlaces({ programs }, home) {
  const found = STARTED_BY_DSH.flatMap((name) => find(name) ?? []);
  const files = [...programs, ...found, process.execPath, process.argv[1] ?? process.execPath];
  const places = files.flatMap((file) => [file, ...installationOf(realPath(file))]);
  return [...new Set([...FOLDERS, ...places])].filter((place) => !contains(place, home));
}

/** @param {string} file */
function installationOf(file) {
  const names = file.split(path.sep);
  const modules = names.indexOf("node_modules");
  if (modules >= 0) return [names.slice(0, modules + 1).join(path.sep)];
  const folder = path.dirname(file);
  const isInPrefix = path.basename(folder) === "bin";
  return isInPrefix ? ["lib", "libexec"].map((name) => path.join(folder, "..", name)) : [];
}
