// pnpm records its store in node_modules, and refuses to work there with any other. So bubblewrap
// shows the project's cache at the path of the user's store. With any other sandbox, the record names
// that cache while the agent installs, and the user's store at all other times.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { attempt, contains, listingOf, realPath, statusOf, textOf } from "./paths.js";

const INSTALLS =
  /\bpnpm\b.*\b(i|install|add|up|update|upgrade|rm|remove|uninstall|dedupe|prune|rebuild)\b/;
/** In YAML, or in later releases JSON. The store's folder ends in the version of its layout. */
const STORE = /^(\s*"?storeDir"?: )["']?(.+?)[\\/]+(v\d+)["']?(,?\r?)$/m;

/** @param {string[]} argv @param {string} workspace */
const usesPnpm = (argv, workspace) =>
  /\bpnpm\b/.test(argv.at(-1) ?? "") || Boolean(statusOf(path.join(workspace, "pnpm-lock.yaml")));

/**
 * @param {string[]} argv
 * @param {string} caches
 * @param {string} workspace
 * @returns {Rule | undefined}
 */
export function pnpmMount(argv, caches, workspace) {
  if (!usesPnpm(argv, workspace)) return undefined;
  const store = usersStore(workspace);
  // The agent can write the project's settings, so no folder that only they name is covered or made.
  if (store !== usersStore(workspace, []) || contains(workspace, store)) return undefined;
  return attempt(() => {
    const substitute = path.join(caches, "..", "pnpm-store");
    for (const folder of [substitute, store]) fs.mkdirSync(folder, { recursive: true });
    return /** @type {Rule} */ ({
      about: "gateway",
      access: "write",
      path: realPath(store),
      substitute,
    });
  });
}

/**
 * Null if the command has nothing to do with pnpm.
 * @param {Spawn} spec
 * @param {Confinement} confinement
 */
export function lendPnpmStore({ argv, cwd }, { caches, mountsPnpm, view: { workspace } }) {
  const command = argv.at(-1) ?? "";
  if (!caches || !usesPnpm(argv, workspace)) return null;
  const own = path.join(caches, "pnpm");
  const store = mountsPnpm ? usersStore(workspace) : own;
  /** @type {Map<string, string>} */
  const displaced = new Map();
  for (const record of INSTALLS.test(command) ? recordsIn(workspace, cwd) : []) {
    setStore(record, (named) => (contains(store, named) || displaced.set(record, named), store));
  }
  const giveBack = () => {
    for (const record of recordsIn(workspace, cwd)) {
      const users = () => displaced.get(record) ?? usersStore(workspace);
      setStore(record, (named) => (contains(store, named) ? users() : named));
    }
  };
  const settings = { store_dir: store, cache_dir: `${own}-cache`, state_dir: `${own}-state` };
  const variables = Object.entries(settings).flatMap(([name, folder]) =>
    ["npm", "pnpm"].map((tool) => [`${tool}_config_${name}`, folder]),
  );
  return { variables: Object.fromEntries(variables), giveBack };
}

/** @param {string} workspace @param {string} cwd */
function recordsIn(workspace, cwd) {
  /** @param {string} folder */
  const below = (folder) =>
    listingOf(folder)
      .filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
      .map(({ name }) => path.join(folder, name));
  const folders = [workspace, cwd, ...below(workspace).flatMap((it) => [it, ...below(it)])];
  const records = folders.map((folder) => path.join(folder, "node_modules", ".modules.yaml"));
  const real = records.filter((file) => statusOf(file)).map((file) => realPath(file));
  return [...new Set(real)].filter(
    (file) => contains(workspace, file) && file.endsWith(".modules.yaml"),
  );
}

/** @param {string} record @param {(named: string) => string} choose */
function setStore(record, choose) {
  const text = textOf(record);
  const changed = text.replace(STORE, (line, key, spelled, layout, end) => {
    const named = path.normalize(spelled);
    const chosen = choose(named);
    return chosen === named ? line : `${key}${JSON.stringify(path.join(chosen, layout))}${end}`;
  });
  const flag = fs.constants.O_WRONLY | fs.constants.O_TRUNC | (fs.constants.O_NOFOLLOW ?? 0);
  if (changed !== text)
    attempt(() => fs.writeFileSync(record, changed, { flag: /** @type {any} */ (flag) }));
}

/**
 * The store that the user's pnpm would choose for the project.
 * @param {string} workspace
 * @param {string[]} inProject the names of the project's files of settings
 */
function usersStore(workspace, inProject = [".npmrc", "pnpm-workspace.yaml"]) {
  const { env, platform } = process;
  const home = os.homedir();
  const own = { darwin: path.join(home, "Library"), win32: env.LOCALAPPDATA }[String(platform)];
  const settings = env.XDG_CONFIG_HOME ?? (platform === "darwin" ? `${own}/Preferences` : own);
  const folder = path.join(settings ?? path.join(home, ".config"), "pnpm");
  const files = [
    ...inProject.map((name) => path.join(workspace, name)),
    path.join(home, ".npmrc"),
    ...["rc", "config.yaml", "config/rc", "config/config.yaml"].map((name) =>
      path.join(folder, name),
    ),
  ];
  const inFiles = /^\s*(?:store-dir\s*=|storeDir:)\s*["']?(.+?)["']?\s*$/m.exec(
    files.map(textOf).join("\n"),
  );
  const chosen = env.pnpm_config_store_dir ?? env.npm_config_store_dir ?? inFiles?.[1];
  if (chosen)
    return path.resolve(
      workspace,
      chosen.replace(/^~(?=[\\/])/, () => home),
    );

  const device = statusOf(workspace)?.dev;
  if (statusOf(home)?.dev === device) {
    const data = env.XDG_DATA_HOME ?? own ?? path.join(home, ".local/share");
    return path.join(env.PNPM_HOME ?? path.join(data, "pnpm"), "store");
  }
  // pnpm links files, so on another disk it makes a store at the top of that one.
  let top = workspace;
  for (let folder = workspace; folder !== path.dirname(folder);) {
    folder = path.dirname(folder);
    const isWritable = attempt(() => (fs.accessSync(folder, fs.constants.W_OK), true));
    if (isWritable && statusOf(folder)?.dev === device) top = folder;
  }
  return path.join(top, ".pnpm-store");
}
