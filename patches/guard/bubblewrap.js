// The guard's rules as arguments of bubblewrap.
import { contains, entriesOf, foldersBetween, statusOf } from "./paths.js";
import { isSecretInHome } from "./places.js";

/** What the guard adds, the most important first. A machine may not allow them all. */
export const FEATURES = /** @type {const} */ (["rules", "process namespace", "capabilities"]);

/** With any of these, an agent that runs as root could undo a mount or reach past it. */
const CAPABILITIES = ["CAP_SYS_ADMIN", "CAP_SYS_PTRACE", "CAP_DAC_READ_SEARCH", "CAP_MKNOD"];

/**
 * @param {string[]} argv
 * @param {Rule[]} rules the shallowest first
 * @param {string | null} writable
 * @param {readonly string[]} features
 * @param {{flags: string[], emptied: string[], hidden: Rule[]}} [copy] what shows a copy, and the rules that it would cover
 */
export function withMounts(argv, rules, writable, features, copy) {
  const flags = [];
  // Without this, /proc shows the environments of dsh and of the gateway.
  if (features.includes("process namespace")) flags.push("--unshare-pid");
  if (features.includes("capabilities")) {
    flags.push(...CAPABILITIES.flatMap((name) => ["--cap-drop", name]));
  }
  /** @type {string[]} */
  const emptied = [];
  /** @type {(flag: string, file: string) => void} */
  const bind = (flag, file) => void flags.push(flag, file, file);

  // A mount point cannot be renamed, so no secret can be moved out from under its rule.
  const above = rules.flatMap((rule) => (writable ? foldersBetween(writable, rule.path) : []));
  const pinned = [...new Set(above)];
  for (const folder of pinned) bind("--bind", folder);

  /** @param {Rule} rule */
  function mount({ path: file, access, about, isVeiled, substitute }) {
    if (isVeiled || (access === "hidden" && statusOf(file)?.isDirectory())) {
      flags.push("--tmpfs", file);
      emptied.push(file);
      const shown = isVeiled ? entriesOf(file).filter((entry) => !isSecretInHome(entry)) : [];
      for (const entry of shown) bind("--ro-bind-try", entry);
    } else if (access === "hidden") {
      flags.push("--ro-bind", substitute ?? "/dev/null", file);
    } else if (access === "write") {
      flags.push("--bind", substitute ?? file, file);
    } else if (access === "open" && writable && contains(file, writable)) {
      bind("--ro-bind", file);
      bind("--bind", writable);
      for (const folder of pinned) bind("--bind", folder);
    } else {
      const isUsersOwn =
        access === "open" && about === "user" && writable && contains(writable, file);
      bind(isUsersOwn ? "--bind" : "--ro-bind", file);
    }
  }
  rules.forEach(mount);
  if (copy) {
    flags.push(...copy.flags);
    emptied.push(...copy.emptied);
    copy.hidden.forEach(mount);
  }
  for (const folder of new Set(emptied)) flags.push("--remount-ro", folder);
  return argv.toSpliced(argv.indexOf("--"), 0, ...flags);
}
