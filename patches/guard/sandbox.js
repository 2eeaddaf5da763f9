// Adds the guard's rules to the sandbox that dsh has chosen for a command.
import fs from "node:fs";
import path from "node:path";
import { contains, entriesOf, isSecretInHome, realPath } from "./places.js";
import { onOwnPath } from "./spawning.js";
import { wrapMethod } from "./wrap.js";

/** @import { Places } from "./places.js" */
/** @typedef {{mode: string, workspaceRoot: string}} Policy */

/** With any of these, an agent that runs as root could undo a mount or reach past it. */
const CAPABILITIES = ["CAP_SYS_ADMIN", "CAP_SYS_PTRACE", "CAP_DAC_READ_SEARCH", "CAP_MKNOD"];

/** @type {Record<string, (argv: string[], places: Places, writable: string | null) => string[]>} */
const BACKENDS = { bwrap: withMounts, "sandbox-exec": withDenials };

/**
 * @param {any} service
 * @param {Places | null} places
 * @param {GuardReport} report
 */
export async function guardSandbox(service, places, report) {
  const isWrapped = wrapMethod(service, "confine", (confine, command, policy, ...rest) => {
    const confined = confine([onOwnPath(command[0]), ...command.slice(1)], policy, ...rest);
    if (!places) return confined;
    /** @param {{argv: string[]}} plain */
    const amend = (plain) => ({ ...plain, argv: hidingSecrets(plain.argv, policy, places) });
    // From 0.2 on it returns a promise.
    return confined.then?.(amend) ?? amend(confined);
  });
  if (!isWrapped) return;
  try {
    const policy = { mode: "read-only", workspaceRoot: process.cwd() };
    const backend = path.parse((await service.confine([process.execPath], policy)).argv[0]).name;
    const remedy = process.platform === "linux" ? "; install bubblewrap" : "";
    report.commandsExposed =
      backend in BACKENDS ? null : `dsh's sandbox here hides no file${remedy}`;
  } catch {
    report.commandsExposed = "dsh has no sandbox here; on Linux, install bubblewrap";
  }
}

/**
 * @param {string[]} argv
 * @param {Policy} policy
 * @param {Places} places
 */
function hidingSecrets(argv, policy, places) {
  const writable = policy.mode === "workspace-write" ? realPath(policy.workspaceRoot) : null;
  return BACKENDS[path.parse(argv[0]).name]?.(argv, places, writable) ?? argv;
}

/** @type {typeof BACKENDS[string]} */
function withMounts(argv, places, writable) {
  const rules = places.rules().filter((rule) => fs.existsSync(rule.path));
  // Without this, /proc shows the environments of dsh and of the gateway.
  const flags = ["--unshare-pid", ...CAPABILITIES.flatMap((name) => ["--cap-drop", name])];
  /** @type {string[]} */
  const emptied = [];
  /** @type {(flag: string, file: string) => void} */
  const bind = (flag, file) => void flags.push(flag, file, file);

  // A mount point cannot be renamed, so no secret can be moved out from under its rule.
  const above = rules.flatMap((rule) => (writable ? foldersBetween(writable, rule.path) : []));
  for (const folder of new Set(above)) bind("--bind", folder);

  for (const { path: file, access, isVeiled } of rules) {
    const isFolder = fs.statSync(file).isDirectory();
    if (isVeiled || (access === "hidden" && isFolder)) {
      flags.push("--tmpfs", file);
      emptied.push(file);
      const shown = isVeiled ? entriesOf(file).filter((entry) => !isSecretInHome(entry)) : [];
      for (const entry of shown) bind("--ro-bind-try", entry);
    } else if (access === "hidden") {
      flags.push("--ro-bind", "/dev/null", file);
    } else {
      bind("--ro-bind", file);
      if (access === "open" && writable && contains(file, writable)) bind("--bind", writable);
    }
  }
  for (const folder of new Set(emptied)) flags.push("--remount-ro", folder);
  return argv.toSpliced(argv.indexOf("--"), 0, ...flags);
}

/**
 * In a Seatbelt profile the last rule that matches decides.
 * @type {typeof BACKENDS[string]}
 */
function withDenials(argv, places, writable) {
  const forms = [];
  for (const { path: file, access } of places.rules()) {
    const below = `(subpath ${JSON.stringify(file)})`;
    // Not the metadata, without which no path through the folder resolves.
    forms.push(`(${access === "hidden" ? "deny" : "allow"} file-read-data ${below})`);
    forms.push(`(deny file-write* file-link ${below})`);
    if (access === "open" && writable && contains(file, writable)) {
      forms.push(`(allow file-write* file-link (subpath ${JSON.stringify(writable)}))`);
    }
    for (const folder of writable ? foldersBetween(writable, file) : []) {
      forms.push(`(deny file-write-unlink (literal ${JSON.stringify(folder)}))`);
    }
  }
  const profile = argv.indexOf("-p") + 1;
  return argv.with(profile, [argv[profile], ...forms].join(" "));
}

/**
 * The outermost first, and neither end.
 * @param {string} top
 * @param {string} file
 */
function foldersBetween(top, file) {
  if (!contains(top, file)) return [];
  const names = path.relative(top, file).split(path.sep).slice(0, -1);
  return names.map((_, index) => path.join(top, ...names.slice(0, index + 1)));
}
