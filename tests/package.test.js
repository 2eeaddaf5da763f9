// The npm package, used as someone without Rust would use it.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Gateway } from "./support/gateway.js";
import { RECORDS_FILE, declareRecords } from "./support/records.js";
import { BINARY, OLDEST, ROOT, Scope, say, script, write } from "./support/rig.js";

test("npx on the packed files, outside the checkout, delegates a task", async (t) => {
  const scope = Scope.of(t);
  const [packed, project] = [scope.folder(), scope.folder("项目")];
  execFileSync(process.execPath, [
    path.join(ROOT, "packaging/npm/pack.js"),
    packed,
    `linux-x64=${BINARY}`,
  ]);
  const packages = fs.readdirSync(packed).map((name) => `--package=${path.join(packed, name)}`);
  const { env } = new Gateway(scope, {
    model: await scope.model(),
    config: `dsh = "${OLDEST.bin}"\nlisten = "127.0.0.1:0"`,
  });
  const options = {
    cwd: project,
    env: { ...env, npm_config_cache: scope.folder(), npm_config_offline: "true" },
  };
  async function npx(...args) {
    const child = scope.spawn("npx", ["--yes", ...packages, "dsh-gateway", ...args], options);
    child.stdin.end();
    return { code: await child.exited, out: child.out + child.err };
  }
  scope.defer(() => spawnSync(BINARY, ["stop", "--yes"], { env }));

  const { code, out } = await npx("run", script("写文件", write("新.txt"), say("写好了")));
  assert.deepEqual([code, /写好了/.test(out), fs.readdirSync(project)], [0, true, ["新.txt"]], out);
  assert.equal((await npx("nonsense")).code, 2);
});

test("bash completes commands with what `completions` prints", () => {
  const tryIt = `source <("$0" completions bash); COMP_WORDS=(dsh-gateway reh); COMP_CWORD=1
    $(complete -p dsh-gateway | grep -o '_dsh[^ ]*') dsh-gateway reh dsh-gateway; echo "\${COMPREPLY[@]}"`;
  assert.equal(execFileSync("bash", ["-c", tryIt, BINARY], { encoding: "utf8" }), "rehearse\n");
});

test("the types that the pages and adapters are checked against are the API's", async (t) => {
  const isCurrent = fs.readFileSync(RECORDS_FILE, "utf8") === (await declareRecords(Scope.of(t)));
  assert.ok(isCurrent, `${RECORDS_FILE} is out of date: run \`npm run records\``);
});
