// `~/.netrc` holds the logins of private package registries, beside those of git and of clouds.
// Commands get a copy that has only the first kind.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { attempt, realPath, textOf } from "./paths.js";

const USERS_SETTINGS = [
  ".npmrc",
  ".pip/pip.conf",
  ".config/pip/pip.conf",
  ".config/uv/uv.toml",
  ".config/go/env",
  ".cargo/config.toml",
  ".condarc",
  "Library/Application Support/pip/pip.conf",
  "Library/Application Support/go/env",
];
const REGISTRY_VARIABLE = /^(PIP_|UV_|NPM_CONFIG_|GO(PROXY|PRIVATE)$)/i;
const PROJECTS_SETTINGS = ["pyproject.toml", "requirements.txt", "Pipfile", "uv.toml"];
/** The agent can write the project's settings, so those open only a host that is named as a registry. */
const NAMED_AS_REGISTRY =
  /(^|[.-])(pypi|devpi|packages?|pkgs?|registry|mirrors?|nexus|(code)?artifact\w*|jfrog|cloudsmith|fury)[.-]/;

/**
 * Adds the copy to the rule that hides the file, and returns its path.
 * @param {Rule[]} rules
 * @param {View} view
 */
export function filterNetrc(rules, { cacheFolder, workspace, env }) {
  const home = os.homedir();
  const netrc = realPath(path.join(home, ".netrc"));
  const index = rules.findIndex((rule) => rule.path === netrc && rule.access === "hidden");
  if (index < 0 || !cacheFolder) return undefined;

  const variables = Object.entries({ ...process.env, ...env });
  const users = [
    ...[...USERS_SETTINGS, "/etc/pip.conf"].map((name) => textOf(path.resolve(home, name))),
    ...variables.filter(([name]) => REGISTRY_VARIABLE.test(name)).map(([, value]) => value),
  ];
  const projects = PROJECTS_SETTINGS.map((name) => textOf(path.join(workspace, name)));
  const [usersHosts, projectsHosts] = [users, projects].map(
    (texts) => new Set(texts.join(" ").match(/[\w.-]+/g)),
  );
  const entries = textOf(netrc).split(/(?<=^|\s)(?=machine\s|default\s|macdef\s)/);
  const kept = entries.filter((entry) => {
    const host = /^machine\s+(\S+)/.exec(entry)?.[1] ?? "";
    return usersHosts.has(host) || (projectsHosts.has(host) && NAMED_AS_REGISTRY.test(host));
  });

  const copy = path.join(cacheFolder, "netrc");
  return attempt(() => {
    fs.mkdirSync(cacheFolder, { recursive: true, mode: 0o700 });
    const text = `${kept.join("")}\n`;
    if (textOf(copy) !== text) fs.writeFileSync(copy, text, { mode: 0o600 });
    rules[index] = { ...rules[index], substitute: copy };
    rules.push({ about: "gateway", access: "read", path: realPath(copy) });
    return copy;
  });
}
