// What the benchmarks share.
import fs from "node:fs";
import { Scope } from "../tests/support/rig.js";

export const quantile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share + 0.5)];
export const median = (values) => quantile(values, 0.5);

export const residentMb = (pid) =>
  Number(/VmRSS:\s+(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
export const openFiles = (pid) => fs.readdirSync(`/proc/${pid}/fd`).length;

/**
 * The Node and the script that the rig's launcher of a release runs.
 * @param {{bin: string}} release
 */
export function launchedBy({ bin }) {
  const [, node, entry] = /exec "(.+?)" "(.+?)"/.exec(fs.readFileSync(bin, "utf8"));
  return { node, entry };
}

/** Runs `work` in a scope that is closed afterwards. */
export async function within(work) {
  const scope = new Scope();
  try {
    return await work(scope);
  } finally {
    await scope.close();
  }
}

const ROUNDS = Number(process.env.ROUNDS ?? 9);

/** Gives each way's median, after a round that warms it up. */
export async function inTurns(ways) {
  const times = Object.fromEntries(Object.keys(ways).map((name) => [name, []]));
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [name, way] of Object.entries(ways)) times[name].push(await way());
  }
  return Object.fromEntries(Object.keys(ways).map((name) => [name, median(times[name].slice(1))]));
}

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export const share = (part, whole) =>
  `${(part / whole).toFixed(2)} (${part.toFixed(1)} ms against ${whole.toFixed(1)})`;
