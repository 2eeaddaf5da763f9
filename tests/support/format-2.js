// The folders that tests/fixtures/format-2/make.js saved, and the place where they belong.
import fs from "node:fs";
import path from "node:path";
import zlib from "node:zlib";
import { compressLog } from "./dsh-home.js";
import { ROOT, fixture, until } from "./rig.js";

/** Snapshots and worktrees are found by their project's path, so it is the same on every machine. */
const PLACE = "/var/tmp/dsh-gateway-format-2";
export const FOLDERS = {
  top: PLACE,
  data: path.join(PLACE, "data"),
  dshHome: path.join(PLACE, "dsh-home"),
  project: path.join(PLACE, "项目"),
  outside: path.join(PLACE, "outside"),
};

/** Empties the place, and keeps other runs out of it until the scope ends. */
export async function claimPlace(scope) {
  const lock = scope.spawn("flock", [
    "--no-fork",
    `${PLACE}.lock`,
    "sh",
    "-c",
    "echo held; exec cat",
  ]);
  await until(() => lock.out, `another run to leave ${PLACE}`, 600);
  const remove = () => fs.rmSync(PLACE, { recursive: true, force: true, maxRetries: 5 });
  remove();
  scope.defer(remove);
  for (const folder of Object.values(FOLDERS)) fs.mkdirSync(folder, { recursive: true });
}

/** Puts the saved folders back, and returns the answers that go with them. */
export async function restoreRelease(scope) {
  await claimPlace(scope);
  const packed = fs.readFileSync(path.join(ROOT, "tests/fixtures/format-2/files.json.gz"));
  for (const { name, mode, log, base64 } of JSON.parse(zlib.gunzipSync(packed))) {
    const file = path.join(PLACE, name);
    const content = log === undefined ? base64 && Buffer.from(base64, "base64") : compressLog(log);
    if (content === undefined) fs.mkdirSync(file, { recursive: true, mode });
    else fs.writeFileSync(file, content, { mode });
  }
  return fixture("format-2/answers.json");
}
