// The guard's rules as part of a profile of macOS's sandbox, where the last rule that matches decides.
import { contains, foldersBetween } from "./paths.js";

/**
 * @param {string[]} argv
 * @param {Rule[]} rules the shallowest first
 * @param {string | null} writable
 */
export function withDenials(argv, rules, writable) {
  const forms = [];
  for (const { path: file, access } of rules) {
    const below = `(subpath ${JSON.stringify(file)})`;
    // Not the metadata, without which no path through the folder resolves.
    forms.push(`(${access === "hidden" ? "deny" : "allow"} file-read-data ${below})`);
    forms.push(`(${access === "write" ? "allow" : "deny"} file-write* file-link ${below})`);
    if (access === "hidden") forms.push(`(deny network-outbound (remote unix-socket ${below}))`);
    if (access === "write") forms.push(keptInPlace(file));
    if (access === "open" && writable && contains(file, writable)) {
      forms.push(`(allow file-write* file-link (subpath ${JSON.stringify(writable)}))`);
    }
    forms.push(...(writable ? foldersBetween(writable, file) : []).map(keptInPlace));
  }
  const profile = argv.indexOf("-p") + 1;
  return argv.with(profile, [argv[profile], ...forms].join(" "));
}

/** @param {string} folder */
const keptInPlace = (folder) => `(deny file-write-unlink (literal ${JSON.stringify(folder)}))`;
