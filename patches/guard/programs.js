// The programs that run outside the sandbox. The gateway has taken every project's folder off dsh's
// own PATH, and what is left there is read-only to the agent.
import fs from "node:fs";
import path from "node:path";
import { attempt, contains, realPath, statusOf } from "./paths.js";

const SUFFIXES = process.platform === "win32" ? [".exe", ".com", ".cmd", ".bat", ""] : [""];
const OWN_PATH = process.env.PATH ?? "";
const FOLDERS = OWN_PATH.split(path.delimiter).filter(path.isAbsolute);
/** Wherever these are installed, their libraries are protected with them. */
const STARTED_BY_DSH = ["git", "bwrap", "bash", "sh", "pwsh", "rg", "npm", "pnpm"];

/** In the home folder: what a shell, a login, npm or SSH runs or reads when it starts. */
const START_UP_FILES = [
  ".bashrc",
  ".bash_profile",
  ".bash_login",
  ".profile",
  ".zshenv",
  ".zprofile",
  ".zshrc",
  ".npmrc",
  ".config/fish",
  ".config/systemd",
  ".config/autostart",
  "Library/LaunchAgents",
];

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
export function programPlaces({ programs, launchPath }, home) {
  const found = STARTED_BY_DSH.flatMap((name) => find(name) ?? []);
  const files = [...programs, ...found, process.execPath, process.argv[1] ?? process.execPath];
  const places = files.flatMap((file) => [file, ...installationOf(realPath(file))]);
  const inHome = [
    ...toolFolders(launchPath, home),
    ...START_UP_FILES.map((name) => path.join(home, name)),
  ];
  return [...new Set([...FOLDERS, ...inHome, ...places])].filter((place) => !contains(place, home));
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

/**
 * Those on the user's PATH that are no project's, whether or not they exist yet.
 * @param {string} launchPath
 * @param {string} home
 */
function toolFolders(launchPath, home) {
  const folders = launchPath.split(path.delimiter).filter((folder) => contains(home, folder));
  return folders.filter((folder) => /^(\.|bin$)/.test(path.relative(home, folder)));
}

/**
 * A sandbox protects only what exists, and the next start would trust what the agent made there.
 * @param {GuardSettings} settings
 * @param {string} home
 */
export function makeAbsentFolders({ launchPath }, home) {
  for (const folder of [...toolFolders(launchPath, home), path.join(home, ".ssh")]) {
    attempt(() => fs.mkdirSync(folder, { recursive: true, mode: 0o700 }));
  }
}
