// The process tree, as Linux shows it.
import { spawnSync } from "node:child_process";
import fs from "node:fs";

const children = (pid) =>
  spawnSync("pgrep", ["-P", pid], { encoding: "utf8" })
    .stdout.split("\n")
    .filter(Boolean)
    .map(Number);

export const descendants = (pid) =>
  children(pid).flatMap((child) => [child, ...descendants(child)]);

/** The dsh that a gateway launched: the first child of its keeper. */
export const dshOf = (gateway) => descendants(gateway.process.pid)[1];

export function isAlive(pid) {
  try {
    return !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** Whether any process has this working folder, as a command or a job of the agent does. */
export function hasProcessIn(folder) {
  return fs.globSync("/proc/[0-9]*").some((entry) => {
    try {
      return fs.readlinkSync(`${entry}/cwd`) === folder;
    } catch {
      return false;
    }
  });
}
