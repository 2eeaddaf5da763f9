// Which paths the agent may not read, and which it may not write.
import os from "node:os";
import path from "node:path";
import { EnvFiles, isEnvFile } from "./env-files.js";
import { contains, entriesOf, listingOf, realPath, statusOf } from "./paths.js";
import { makeAbsentFolders, programPlaces } from "./programs.js";

/** In a dsh home: keys, the secret that signs its cookies, and the gateway's copies of them. */
const SECRET_IN_HOME = /^\.(credentials|env|dsh-gateway-(restoring|displaced))/i;
/** The folders of a dsh home from which dsh, or a plugin's manager, loads code or state. */
const LOADED_FROM_HOME =
  /^(\..*|.*(plugin|preset|runtime|bundle).*|profiles|skills|agents|commands|hooks|sessions|storages|attachments|cache|bin|lib|node_modules|llm-.*|speech-to-text)$/i;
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
/** Where a link leads may change, so the rules are made again after this long. */
const RULES_LIFE_MS = 5000;
/** Commands are kept from the `.env` files of this many projects, the latest first. */
const MAX_PROJECTS = 100;
/** Each is a mount, and bubblewrap takes a few thousand at most. */
const MAX_ENV_FILES = 300;

/** @param {string} file */
export const isSecretInHome = (file) => SECRET_IN_HOME.test(path.basename(file));

/** @type {(one: Rule, other: Rule) => number} */
export const shallowestFirst = (one, other) => one.path.length - other.path.length;

/** @type {(about: Rule["about"], access: Access, ...parts: string[]) => Rule} */
export const rule = (about, access, ...parts) => ({
  about,
  access,
  path: realPath(path.join(...parts)),
});

export class Places {
  /** Whether this machine's sandbox can hide a file. */
  hidesFromCommands = false;
  #settings;
  #home = realPath(os.homedir());
  #envFiles = new EnvFiles();
  /** @type {string[]} */
  #projects = [];
  /** @type {{madeAt: number, rules: Rule[], byView: Map<string, Rule[]>} | undefined} */
  #made;

  /** @param {GuardSettings} settings */
  constructor(settings) {
    this.#settings = settings;
  }

  /** @param {string[]} projects the latest first */
  setProjects(projects) {
    this.#projects = projects;
  }

  /**
   * As someone sees things who works in `folder`.
   * @param {string} folder
   * @returns {View}
   */
  viewOf(folder) {
    return { workspace: folder, project: this.#projectOf(folder) ?? folder, isOnlyLooking: true };
  }

  /**
   * The rule that decides, if any does.
   * @param {string} real a path with no link in it
   * @param {View} [view]
   * @returns {Rule | undefined}
   */
  ruleFor(real, view) {
    const rules = this.#rules(view);
    const deciding = rules.findLast((it) => contains(it.path, real));
    /** @param {Rule} home */
    const holdsAsSecret = (home) =>
      home.isVeiled &&
      contains(home.path, real) &&
      isSecretInHome(path.relative(home.path, real).split(path.sep)[0]);
    // File tools run inside dsh, whose environment and open files are in /proc.
    if (contains("/proc", real) || rules.some(holdsAsSecret)) {
      return { about: "gateway", access: "hidden", path: real };
    }
    const isOthers = deciding?.access !== "hidden" && this.#isOthersEnvFile(real, view);
    return isOthers ? { about: "user", access: "hidden", path: real } : deciding;
  }

  /**
   * Those about files that are there now, the shallowest first.
   * @param {View} [view]
   * @returns {Rule[]}
   */
  existingRules(view) {
    const isInHome = view && !view.isOnlyLooking && this.#isWide(view.workspace);
    if (isInHome) makeAbsentFolders(this.#settings, this.#home);
    const rules = this.#rules(view).filter((it) => statusOf(it.path));
    const secrets = rules.flatMap((it) => (it.isVeiled ? entriesOf(it.path) : []));
    const others = this.#projects.slice(0, MAX_PROJECTS).filter((it) => it !== view?.project);
    const envFiles = others
      .flatMap((project) => this.#envFiles.in(project))
      .filter((file) => this.#isOthersEnvFile(file, view))
      .slice(0, MAX_ENV_FILES)
      .map((file) => rule("user", "hidden", file))
      // A link of that name may lead anywhere, and hiding that could break every command.
      .filter((it) => statusOf(it.path)?.isFile() && /env/i.test(path.basename(it.path)));
    return [
      ...rules,
      ...secrets.filter(isSecretInHome).map((file) => rule("gateway", "hidden", file)),
      ...envFiles,
    ].sort(shallowestFirst);
  }

  /**
   * The hidden paths below a folder, relative to it.
   * @param {string} folder
   * @param {View} [view]
   */
  hiddenBelow(folder, view) {
    const real = realPath(folder);
    const isOwn = view && !this.#isWide(view.project) && contains(view.project, real);
    if (isOwn && !this.#rules(view).some((it) => contains(real, it.path))) return [];
    const hidden = this.existingRules(view).filter((it) => it.access === "hidden");
    const below = ["/proc", ...hidden.map((it) => it.path)].filter((file) => contains(real, file));
    return below.map((file) => path.relative(real, file));
  }

  /**
   * Whether a search of the folder could meet another project's `.env`.
   * @param {string} folder
   * @param {View} [view]
   */
  reachesOtherProjects(folder, view) {
    const real = realPath(folder);
    const inside = this.#projects.filter((project) => contains(real, project));
    return [real, ...inside].some((it) => this.#isOthersEnvFile(path.join(it, ".env"), view));
  }

  /** The user's stores of credentials, whether or not they exist. */
  usersHidden() {
    const rules = this.#rules().filter((it) => it.about === "user" && it.access === "hidden");
    return rules.map((it) => it.path);
  }

  /** Whether the user lets commands use SSH keys. */
  showsSshKeys() {
    return this.#isShown(realPath(path.join(this.#home, ".ssh")));
  }

  /** @param {string} file */
  #isShown(file) {
    return this.#settings.shown.some((shown) => contains(realPath(shown), file));
  }

  /** @param {string} folder */
  #isWide(folder) {
    return contains(folder, this.#home);
  }

  /** @param {string} file */
  #projectOf(file) {
    const holding = this.#projects.filter((project) => contains(project, file));
    return holding.sort((one, other) => other.length - one.length)[0];
  }

  /** @param {string} file @param {View} [view] */
  #isOthersEnvFile(file, view) {
    if (!isEnvFile(path.basename(file)) || view?.hasFullAccess || this.#isShown(file)) return false;
    const project = this.#projectOf(file);
    // A session in the home folder does not own every project below it.
    const own = view ? [view.project, view.workspace].filter((it) => !this.#isWide(it)) : [];
    return Boolean(project) && project !== view?.project && !own.some((it) => contains(it, file));
  }

  /**
   * The shallowest is first.
   * @param {View} [view]
   */
  #rules(view) {
    if (!this.#made || Date.now() - this.#made.madeAt > RULES_LIFE_MS) {
      this.#made = { madeAt: Date.now(), rules: this.#fixedRules(), byView: new Map() };
    }
    const { rules, byView } = this.#made;
    if (!view || view.isOnlyLooking) return rules;
    const key = [view.workspace, view.cacheFolder, view.hasFullAccess].join("\0");
    const seen = byView.get(key) ?? this.#seenFrom(view, rules);
    byView.set(key, seen);
    return seen;
  }

  /** @param {View} view @param {Rule[]} fixed */
  #seenFrom({ workspace: folder, cacheFolder, hasFullAccess }, fixed) {
    const workspace = realPath(folder);
    const rules = fixed.filter(({ about, path: file }) => {
      if (about === "gateway") return true;
      // Outside its workspace nothing is writable, and a store that the user opens is no secret.
      const applies = about === "program" ? contains(workspace, file) : !contains(file, workspace);
      return applies && !hasFullAccess;
    });
    const deciding = rules.findLast((it) => contains(it.path, workspace));
    const [top] = path.relative(deciding?.path ?? workspace, workspace).split(path.sep);
    if (deciding?.isVeiled && top && !LOADED_FROM_HOME.test(top)) {
      rules.push(rule("gateway", "open", workspace));
    }
    if (cacheFolder) rules.push(rule("gateway", "read", cacheFolder));
    return rules.sort(shallowestFirst);
  }

  #fixedRules() {
    const { dataFolder, dshHomes, hanaHome, hidden, shown } = this.#settings;
    const nodes = entriesOf(dataFolder).filter((it) => /^node(-\d)?$/.test(path.basename(it)));
    const ours = [
      rule("gateway", "hidden", dataFolder),
      // dsh's own files, and the Node that runs it.
      rule("gateway", "read", dataFolder, "dsh"),
      ...nodes.map((folder) => rule("gateway", "read", folder)),
      rule("gateway", "read", dataFolder, "attachments"),
      rule("gateway", "open", dataFolder, "worktrees"),
      rule("gateway", "read", dataFolder, "worktree-parts"),
      rule("gateway", "open", dataFolder, "workspaces"),
      // Hana runs these outside any sandbox.
      rule("gateway", "read", hanaHome, "plugins"),
      rule("gateway", "read", hanaHome, "apps"),
      ...SECRET_IN_HANA.map((name) => rule("gateway", "hidden", hanaHome, name)),
      ...[...new Set(dshHomes)].map((home) => ({
        ...rule("gateway", "read", home),
        isVeiled: true,
      })),
    ];
    // A key may be a link to wherever the user really keeps it.
    const linked = hidden.flatMap((folder) =>
      listingOf(folder)
        .filter((entry) => entry.isSymbolicLink())
        .map(({ name }) => path.join(folder, name)),
    );
    const keys = linked.filter((link) => statusOf(link)?.isFile());
    const stores = [...hidden, ...keys].map((file) => rule("user", "hidden", file));
    /** @type {(rules: Rule[]) => (inner: Rule) => boolean} */
    const isWithin = (rules) => (inner) => rules.some((it) => contains(it.path, inner.path));
    const exceptions = shown
      .map((file) => rule("user", "open", file))
      .filter((it) => isWithin(stores)(it) && !isWithin(ours)(it));
    const programs = programPlaces(this.#settings, this.#home)
      .map((file) => rule("program", "read", file))
      .filter((it) => !isWithin([...ours, ...stores])(it));
    return [...ours, ...stores, ...exceptions, ...programs].sort(shallowestFirst);
  }
}
