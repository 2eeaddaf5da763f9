// What the benchmarks share.
import fs from "node:fs";
import { Scope } from "../tests/support/rig.js";

export const quantile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share + 0.5)];
export const median = (values) => quantile(values, 0.5);

export const residentMb = (pid) =>
  Number(/VmRSS:\s+(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
export const openFiles = (pid) => fs.readdirSync(`/proc/${pid}/fd`).length;

/** Runs `work` in a scope that is closed afterwards. */
export async function within(work) {
  const scope = new Scope();
  try {
    return await work(scope);
  } finally {
    await scope.close();
  }
}
