// dsh tracks each turn's changes with git, outside the sandbox, in a repository that the agent can
// configure. That git is given a configuration of ours, so there is no moment in which it reads one
// of the agent's.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { attempt, statusOf, textOf } from "./paths.js";

/** They say how files are to be read, and none names a program. */
const KEPT_KEYS =
  "^(core\\.(repositoryformatversion|autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|longpaths|excludesfile|sparsecheckout.*|trustctime|checkstat)|extensions\\.objectformat|index\\.sparse|safe\\.directory)$";
const COPIED_FILES = ["info/exclude", "info/attributes"];
const TIMEOUT_MS = 5000;
/** A turn's calls come in a burst, and share one look at the repository. */
const SHADOW_LIFE_MS = 2000;

/** @type {Map<string, number>} */
const madeAt = new Map();

/**
 * @param {Spawn} spec
 * @param {GuardSettings} settings
 * @returns {Spawn}
 */
export function disarmGit(spec, { dataFolder }) {
  const [git, ...args] = spec.argv;
  const argv = [git, "-c", "core.fsmonitor=false", ...args];
  // Only the tracker has a store of objects to itself. A plugin's git acts for the user.
  if (!spec.env?.GIT_OBJECT_DIRECTORY) return { ...spec, argv };

  const name = createHash("sha256").update(spec.cwd).digest("hex").slice(0, 16);
  const shadow = path.join(dataFolder, "overlay", "git", name);
  if (!(Date.now() - (madeAt.get(shadow) ?? 0) < SHADOW_LIFE_MS)) makeShadow(shadow, spec);
  const env = {
    ...spec.env,
    // git takes a repository's configuration and hooks from here.
    GIT_COMMON_DIR: shadow,
    GIT_CONFIG_GLOBAL: path.join(shadow, "config"),
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_EXEC_PATH: path.join(shadow, "programs"),
  };
  return { ...spec, argv, env };
}

/**
 * Neither question below makes git run a program.
 * @param {string} shadow
 * @param {Spawn} spec
 */
function makeShadow(shadow, { argv: [git], cwd }) {
  /** @param {string[]} args */
  const ask = (...args) =>
    spawnSync(git, args, { cwd, encoding: "utf8", timeout: TIMEOUT_MS }).stdout ?? "";
  for (const folder of ["refs", "info", "programs"]) {
    fs.mkdirSync(path.join(shadow, folder), { recursive: true, mode: 0o700 });
  }
  const settings = ask("config", "--null", "--get-regexp", KEPT_KEYS).split("\0").filter(Boolean);
  const lines = settings.map((setting) => {
    const [key, value = "true"] = setting.split("\n");
    const [section, name] = key.split(".");
    return `[${section}]\n\t${name} = "${value.replace(/["\\]/g, "\\$&")}"\n`;
  });
  replace(path.join(shadow, "config"), lines.join(""));

  const common = path.resolve(cwd, ask("rev-parse", "--git-common-dir").trim());
  for (const name of COPIED_FILES) {
    const file = path.join(common, name);
    replace(path.join(shadow, name), statusOf(file, fs.lstatSync)?.isFile() ? textOf(file) : "");
  }
  // git asks each submodule for its status with a second git, which would read that one's own
  // configuration. The answer makes no difference to what is recorded.
  replace(path.join(shadow, "programs", "git"), "#!/bin/sh\n");
  madeAt.set(shadow, Date.now());
}

/** @param {string} file @param {string} text */
function replace(file, text) {
  if (attempt(() => fs.readFileSync(file, "utf8")) === text) return;
  fs.writeFileSync(`${file}.new`, text, { mode: 0o700 });
  fs.renameSync(`${file}.new`, file);
}
