// The arguments with which bubblewrap shows a copy at its project's path. Whatever names that path,
// such as an editable install or a script's first line, then runs the copy's code.
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { changesTo } from "./copies.js";
import { attempt, contains, realPath, statusOf } from "./paths.js";
import { onOwnPath } from "./programs.js";

const PROBE_TIMEOUT_MS = 10_000;

/**
 * `release` is for when the command has ended.
 * @param {Copy} copy
 * @param {string | null} writable the folder in the copy that the command may write
 * @returns {{flags: string[], emptied: string[], release: () => void}}
 */
export function copyMounts(copy, writable) {
  const { root, project, parts } = copy;
  const worktrees = path.dirname(root);
  const flags = ["--ro-bind", root, project];
  if (writable) flags.push("--bind", writable, path.join(project, path.relative(root, writable)));
  // With two paths to one file, a test runner would load it twice.
  flags.push("--tmpfs", worktrees, "--symlink", project, root);

  // These links lead to the original, which is now covered.
  flags.push("--tmpfs", parts);
  for (const link of copy.objects) flags.push("--ro-bind-try", realPath(link), link);
  flags.push("--ro-bind", root, copy.lent);

  /** @type {string[]} */
  const scratch = [];
  for (const folder of copy.dependencies.filter((it) => isMountable(copy, it))) {
    const [original, changed] = [path.join(project, folder), changesTo(copy, folder)];
    flags.push("--ro-bind", original, path.join(copy.lent, folder));
    if (!copy.hasOverlays) continue;
    fs.mkdirSync(changed, { recursive: true });
    flags.push("--overlay-src", original);
    if (writable && contains(writable, path.join(root, folder))) {
      // Mounting clears this folder, so two commands cannot share it.
      const work = fs.mkdtempSync(path.join(parts, "work-"));
      scratch.push(work);
      flags.push("--overlay", changed, work, original);
    } else {
      flags.push("--overlay-src", changed, "--ro-overlay", original);
    }
  }
  const release = () => scratch.forEach(removeWorkFolder);
  return { flags, emptied: [worktrees, parts], release };
}

/**
 * A link on the way would put the mount, or take its source, somewhere else.
 * @param {Copy} copy
 * @param {string} folder
 */
function isMountable({ root, project }, folder) {
  const ends = [root, project].map((top) => path.join(top, folder));
  return ends.every((it) => statusOf(it)?.isDirectory() && realPath(it) === it);
}

/** @param {string} folder */
function removeWorkFolder(folder) {
  // The kernel leaves a folder there that nobody may read.
  attempt(() => fs.chmodSync(path.join(folder, "work"), 0o700));
  attempt(() => fs.rmSync(folder, { recursive: true }));
}

/**
 * A command with full access has no sandbox, and gets one that changes nothing else.
 * @param {Copy} copy
 * @param {string[]} argv
 */
export function withCopyShown(copy, argv) {
  const { flags, release } = copyMounts(copy, copy.root);
  return { argv: [onOwnPath("bwrap"), "--dev-bind", "/", "/", ...flags, "--", ...argv], release };
}

/**
 * Overlays need bubblewrap 0.11, and both disks must have a file system that takes them.
 * @param {Copy} copy
 */
export async function takesOverlays(copy) {
  if (copy.dependencies.length === 0) return false;
  const trial = withCopyShown({ ...copy, hasOverlays: true }, ["/bin/sh", "-c", ":"]);
  const [program, ...args] = trial.argv;
  try {
    await promisify(execFile)(program, args, { cwd: "/", timeout: PROBE_TIMEOUT_MS });
    return true;
  } catch {
    return false;
  } finally {
    trial.release();
  }
}
