// Which paths the agent may not read, and which it may not write.
import fs from "node:fs";
import path from "node:path";

/** In a dsh home: keys, the secret that signs its cookies, and the gateway's copies of them. */
const SECRET_IN_HOME = /^\.(credentials|env|dsh-gateway-(restoring|displaced))/i;
/** Hana's signing key, the token with which anybody could have it sign, and its API keys. */
const SECRET_IN_HANA = [
  "security",
  "server-info.json",
  "added-models.yaml",
  "provider-catalog.json",
  "models.json",
  "auth.json",
  "plugin-data",
  "app-data",
];
const MAX_LINKS = 40;

/** @param {string} folder @param {string} file */
export function contains(folder, file) {
  const relative = path.relative(folder, file);
  return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
}

/**
 * With links resolved as far as the path exists. A link that points at nothing yet counts too,
 * since a write would follow it.
 * @param {string} file
 * @returns {string}
 */
export function realPath(file, linksLeft = MAX_LINKS) {
  try {
    return fs.realpathSync.native(file);
  } catch {
    if (path.dirname(file) === file) return file;
    const folder = realPath(path.dirname(file), linksLeft);
    const target = linksLeft > 0 && linkTarget(file);
    if (target) return realPath(path.resolve(folder, target), linksLeft - 1);
    return path.join(folder, path.basename(file));
  }
}

/** @param {string} file */
function linkTarget(file) {
  try {
    return fs.readlinkSync(file);
  } catch {
    return null;
  }
}

/** @param {string} folder */
export function entriesOf(folder) {
  const names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  return names.map((name) => path.join(folder, name));
}

/** @param {string} file */
export const isSecretInHome = (file) => SECRET_IN_HOME.test(path.basename(file));

export class Places {
  /** @param {GuardSettings} settings */
  constructor(settings) {
    this.settings = settings;
  }

  /**
   * Made afresh each time, since files come and go. The shallowest is first.
   * @returns {Rule[]}
   */
  rules() {
    const { dataFolder, dshHomes, hanaHome } = this.settings;
    /** @type {(access: Access, ...parts: string[]) => Rule} */
    const rule = (access, ...parts) => ({ access, path: realPath(path.join(...parts)) });
    const rules = [
      rule("hidden", dataFolder),
      // dsh's own files, and the Node that runs it.
      rule("read", dataFolder, "dsh"),
      rule("read", dataFolder, "node"),
      rule("read", dataFolder, "attachments"),
      rule("open", dataFolder, "worktrees"),
      // Hana runs these outside any sandbox.
      rule("read", hanaHome, "plugins"),
      rule("read", hanaHome, "apps"),
      ...SECRET_IN_HANA.map((name) => rule("hidden", hanaHome, name)),
    ];
    for (const home of new Set(dshHomes)) {
      rules.push({ ...rule("read", home), isVeiled: true });
      for (const secret of entriesOf(home).filter(isSecretInHome))
        rules.push(rule("hidden", secret));
    }
    return rules.sort((one, other) => one.path.length - other.path.length);
  }

  /**
   * @param {string} file
   * @returns {Access}
   */
  accessTo(file) {
    const real = realPath(file);
    // File tools run inside dsh, whose environment and open files are there.
    if (contains("/proc", real)) return "hidden";
    return this.rules().findLast((rule) => contains(rule.path, real))?.access ?? "open";
  }

  /**
   * The hidden paths below a folder, relative to it.
   * @param {string} folder
   */
  hiddenBelow(folder) {
    const real = realPath(folder);
    const hidden = this.rules().filter(({ access }) => access === "hidden");
    const below = ["/proc", ...hidden.map((rule) => rule.path)].filter((file) =>
      contains(real, file),
    );
    return below.map((file) => path.relative(real, file));
  }
}
