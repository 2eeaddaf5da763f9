// A first start with no dsh, and moving to another release.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, before, test } from "node:test";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { descendants, isAlive } from "./support/processes.js";
import { NEWEST, OLDEST, RIG, Scope, billed, counted, freePort, say, script, until } from "./support/rig.js";

const scope = new Scope();
let gateway, sessionId;

before(async () => {
  gateway = new Gateway(scope, { model: await scope.model(), env: { DSH_HOME: "", DEEPSEEK_API_KEY: undefined, npm_config_prefer_offline: "true" } });
  gateway.env.PATH = `${RIG}/node/bin:/usr/bin:/bin`;
});
after(() => scope.close());

/** An npm registry whose releases of dsh are the given scripts. */
async function registry(releases) {
  const server = http.createServer((request, response) => {
    const wanted = /dsh-(.*)\.tgz$/.exec(request.url)?.[1];
    const manifest = (version) => ({ name: "@deepseek-ai/dsh", version, type: "module", dist: { tarball: `${server.url}/dsh-${version}.tgz` } });
    if (!wanted) return response.end(JSON.stringify({ name: "@deepseek-ai/dsh", versions: Object.fromEntries(Object.keys(releases).map((it) => [it, manifest(it)])) }));
    const folder = scope.folder("package/lib");
    fs.writeFileSync(path.join(folder, "../package.json"), JSON.stringify(manifest(wanted)));
    fs.writeFileSync(path.join(folder, "bin.js"), `if (process.argv.includes("--version")) console.log("${wanted}"); else { ${releases[wanted]} }`);
    response.end(execFileSync("tar", ["cz", "-C", path.join(folder, "../.."), "package"]));
  });
  return scope.listen(server);
}

const failure = async (it) => (await it.healthWhere(({ state }) => state === "failed", 120)).detail;

test("a Node that is too old, or none, is explained", async (t) => {
  const old = path.join(Scope.of(t).folder(), "node");
  fs.writeFileSync(old, "#!/bin/sh\necho v22.18.0\n", { mode: 0o755 });
  assert.match(await failure(await new Gateway(Scope.of(t), { env: { DSH_NODE: old, PATH: "/bin" } }).start()), /22.18.0 is too old.*Install Node 22.19/);
});

test("an install that fails names the mirror setting", async (t) => {
  const env = { PATH: gateway.env.PATH, npm_config_registry: `http://127.0.0.1:${await freePort()}`, npm_config_fetch_retries: "0", npm_config_cache: Scope.of(t).folder() };
  assert.match(await failure(await new Gateway(Scope.of(t), { env }).start()), /China.*npm_config_registry[^]*ECONNREFUSED/);
});

test("a first start installs dsh even after an interrupted try, and a key can be typed in afterwards", async () => {
  await gateway.start();
  await until(() => fs.existsSync(path.join(gateway.data, "dsh/installing/node_modules/@deepseek-ai")), "npm to begin", 120);
  assert.match((await gateway.request("/webui", { headers: { ...gateway.bearer, accept: "text/html" } })).text, /installing dsh 0.1.0-rc.8/);
  const installing = descendants(gateway.process.pid);
  await (await gateway.restart("SIGKILL")).ready(280);
  assert.deepEqual(installing.filter(isAlive), []);
  assert.equal((await gateway.health()).dshVersion, OLDEST.version);
  assert.ok(fs.existsSync(path.join(gateway.data, "dsh-home/profiles")));

  const user = DshUser.through(gateway);
  sessionId = await user.start(scope.folder(), "Hello");
  assert.match((await gateway.endedOps(sessionId))[0].error, /no API key/);
  await user.call("credentials.set", { ref: "DEEPSEEK_API_KEY", value: "sk-typed" });
  await user.prompt(sessionId, script("Again", say("hello")));
  assert.equal((await gateway.endedOps(sessionId, 2))[1].summary.text, "hello");
});

test("a setting moves dsh to another release, and any failure leaves the old one running on an unharmed home", async () => {
  const home = path.join(gateway.data, "dsh-home");
  const real = `process.execve("${NEWEST.bin}", ["dsh", ...process.argv.slice(2)], process.env);`;
  const wrecks = `if (process.env.DSH_HOME.endsWith("dsh-home")) { (await import("fs")).rmSync(process.env.DSH_HOME + "/sessions", { recursive: true }); process.exit(7); } ${real}`;
  const { url } = await registry({ "0.2.0-crash": 'console.error("no boot"); process.exit(1)', "0.2.0-wreck": wrecks, [NEWEST.version]: real });
  Object.assign(gateway.env, { npm_config_registry: url, npm_config_cache: scope.folder() });
  const moveTo = (version) => (gateway.configure(`dsh-version = "${version}"`), gateway.restart());

  for (const [version, why] of [["0.9.9", /cannot install/], ["0.2.0-crash", /does not boot[^]*no boot/], ["0.2.0-wreck", /put back as it was/]]) {
    await moveTo(version);
    const health = await gateway.healthWhere(({ ok, releaseSwitch }) => ok && releaseSwitch?.includes("failed"), 120);
    assert.match(health.releaseSwitch, why);
    assert.equal(health.dshVersion, OLDEST.version);
    assert.equal(fs.globSync(`${home}/sessions/*/${sessionId}`).length, 1);
  }

  await moveTo(NEWEST.version);
  await gateway.healthWhere(({ ok, wire, dshVersion }) => ok && wire === NEWEST.wire && dshVersion === NEWEST.version, 120);
  assert.equal(fs.globSync(`${gateway.data}/backups/*/sessions/*/${sessionId}`).length, 2);
  await DshUser.through(await gateway.ready()).prompt(sessionId, script("Upgraded", say("still here")));
  assert.equal((await gateway.endedOps(sessionId, 3))[2].summary.text, "still here");
  assert.deepEqual(counted((await gateway.api("usage")).total), billed(gateway.model.bill));

  await moveTo(OLDEST.version);
  assert.match((await gateway.healthWhere(({ ok, releaseSwitch }) => ok && releaseSwitch, 90)).releaseSwitch, /written by a newer dsh/);
});
