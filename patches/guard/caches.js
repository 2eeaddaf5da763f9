// Gives each project's commands caches that they can write. The user's own stay read-only, since
// the user's next install would run whatever the agent had put there.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { attempt, realPath, statusOf } from "./paths.js";

/** Only where a cache is goes into a variable, so the user's mirrors and logins stay in force. */
const FOLDER_BY_VARIABLE = {
  npm_config_cache: "npm",
  YARN_CACHE_FOLDER: "yarn",
  PIP_CACHE_DIR: "pip",
  UV_CACHE_DIR: "uv",
  UV_TOOL_DIR: "uv-tools",
  GOCACHE: "go-build",
  GOMODCACHE: "go/pkg/mod",
  GOPATH: "go",
};
const CARGO_CACHES = ["registry", "git"];
const CARGO_SETTINGS = ["config.toml", "config", "credentials.toml", "credentials"];

const usersCargoHome = () => process.env.CARGO_HOME || path.join(os.homedir(), ".cargo");

/**
 * Returns the folder that commands may write, unless there is no room for one.
 * @param {View} view
 */
export function makeCaches({ cacheFolder }) {
  if (!cacheFolder) return undefined;
  return attempt(() => {
    const caches = path.join(cacheFolder, "tools");
    fs.mkdirSync(caches, { recursive: true, mode: 0o700 });
    // The gateway drops the caches that were used longest ago.
    fs.utimesSync(cacheFolder, new Date(), new Date());
    return realPath(caches);
  });
}

/**
 * Cargo builds a dependency again when its path changes, so its caches are shown at their usual one.
 * @param {string} caches
 * @returns {Rule[]}
 */
export function cargoMounts(caches) {
  if (!statusOf(usersCargoHome())) return [];
  const mounts = attempt(() =>
    CARGO_CACHES.map((name) => {
      // Beside the writable folder, so that the agent cannot put a link in its place.
      const substitute = path.join(caches, "..", `cargo-${name}`);
      const usual = path.join(usersCargoHome(), name);
      for (const folder of [substitute, usual]) fs.mkdirSync(folder, { recursive: true });
      return /** @type {Rule} */ ({
        about: "gateway",
        access: "write",
        path: realPath(usual),
        substitute,
      });
    }),
  );
  return mounts ?? [];
}

/**
 * @param {Confinement} confinement
 * @returns {Record<string, string>}
 */
export function cacheVariables({ caches, mountsCargo }) {
  if (!caches) return {};
  const folders = Object.entries(FOLDER_BY_VARIABLE);
  const variables = Object.fromEntries(folders.map(([name, it]) => [name, path.join(caches, it)]));
  // No file can be linked from one mount to another, and uv would warn of that each time.
  if (process.platform === "linux") variables.UV_LINK_MODE = process.env.UV_LINK_MODE ?? "copy";
  if (!mountsCargo && statusOf(usersCargoHome())) variables.CARGO_HOME = makeCargoHome(caches);
  return variables;
}

/**
 * One with the user's settings.
 * @param {string} caches
 */
function makeCargoHome(caches) {
  const home = path.join(caches, "cargo");
  attempt(() => fs.mkdirSync(home));
  if (!statusOf(home, fs.lstatSync)?.isDirectory()) return home;
  for (const name of CARGO_SETTINGS) {
    const [users, ours] = [usersCargoHome(), home].map((folder) => path.join(folder, name));
    if (!statusOf(users) || statusOf(ours, fs.lstatSync)) continue;
    // A link needs a privilege on Windows.
    if (process.platform !== "win32") attempt(() => fs.symlinkSync(users, ours));
    else attempt(() => fs.copyFileSync(users, ours, fs.constants.COPYFILE_EXCL));
  }
  return home;
}
