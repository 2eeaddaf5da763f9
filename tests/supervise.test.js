import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { test } from "node:test";
import WebSocket from "ws";
import { DshUser, startDsh } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { NEWEST, OLDEST, Scope, chosen, escalation, say, script, until } from "./support/rig.js";
import { descendants, dshOf, isAlive } from "./support/processes.js";
import { fakeUpstream } from "./support/wire.js";

/**
 * Has dsh's shell leave a daemon behind, in a session of its own. Returns every process under the
 * gateway.
 */
async function startDaemon(scope, gateway) {
  const cwd = scope.folder();
  const daemon = "setsid sh -c 'echo $$ > pid; exec sleep 600' >/dev/null 2>&1 & sleep 0.3";
  const sessionId = await DshUser.through(gateway).start(
    cwd,
    script("Go", escalation(daemon), say("done")),
  );
  await gateway.api(`approvals/${(await gateway.pending(sessionId)).approvalId}`, {
    outcome: "allowed-once",
  });
  await gateway.endedOps(sessionId);
  const processes = descendants(gateway.process.pid);
  assert.ok(processes.includes(Number(fs.readFileSync(path.join(cwd, "pid"), "utf8"))));
  return processes;
}

for (const release of chosen([NEWEST], [OLDEST])) {
  test(`dsh ${release.name} is restarted when it dies, and nothing outlives the gateway`, async (t) => {
    const scope = Scope.of(t);
    const gateway = await Gateway.launching(scope, release);
    const cookie = await gateway.logIn();

    const sessionId = await DshUser.through(gateway).start(
      scope.folder(),
      script("Go", escalation("true")),
    );
    await gateway.pending(sessionId);
    process.kill(dshOf(gateway), "SIGKILL");
    assert.match(
      (await gateway.healthWhere(({ state }) => state === "failed")).detail,
      /dsh ended/,
    );
    await gateway.ready();
    assert.equal((await gateway.request("/webui", { headers: { cookie } })).status, 200);
    assert.equal((await gateway.endedOps(sessionId))[0].status, "interrupted");
    assert.deepEqual((await gateway.api("approvals")).approvals, []);

    const killed = await startDaemon(scope, gateway);
    await (await gateway.restart("SIGKILL")).ready();
    assert.deepEqual(killed.filter(isAlive), []);

    const stopped = await startDaemon(scope, gateway);
    const socket = new WebSocket(`${gateway.url}/api/${gateway.wire}`, { headers: gateway.bearer });
    await once(socket, "open");
    const events = await fetch(`${gateway.url}/plugins/events`, { headers: gateway.bearer });
    const [code, [closeCode]] = await Promise.all([
      gateway.process.end(),
      once(socket, "close"),
      events.text(),
    ]);
    assert.deepEqual([code, closeCode, stopped.filter(isAlive)], [0, 1001, []]);
    assert.doesNotMatch(gateway.process.err, /cutting|slow to stop|token=\w/);
  });
}

for (const release of chosen([OLDEST], [NEWEST])) {
  test(`dsh ${release.name} keeps its home and its port, and takes a key from \`key\``, async (t) => {
    const scope = Scope.of(t);
    const [home, cwd] = [scope.folder(), scope.folder()];
    const gateway = await Gateway.launching(scope, release, {
      args: ["--dsh-home", home],
      env: { DEEPSEEK_API_KEY: undefined },
    });
    const run = () => gateway.cli(["run", "Hello", "--workdir", cwd]);
    assert.match((await run()).out, /no API key.*`dsh-gateway key`/);
    const misplaced = await gateway.cli(["key", "sk-secret"]);
    assert.deepEqual([misplaced.code, misplaced.err.includes("sk-secret")], [2, false]);
    assert.equal((await gateway.cli(["key"], { input: " \n" })).code, 2);
    assert.equal((await gateway.cli(["key"], { input: "\ufeffsk-secret\r\n" })).code, 0);

    const port = () =>
      fs
        .readFileSync(`/proc/${dshOf(gateway)}/cmdline`, "utf8")
        .split("\0")
        .at(-2);
    const firstPort = port();
    gateway.args = [];
    await (await gateway.restart()).ready();
    assert.deepEqual(
      [port(), (await DshUser.through(gateway).sessions()).length, (await run()).code],
      [firstPort, 1, 0],
    );
    assert.match((await gateway.cli(["key", "--unset"])).out, /no key now/);

    await gateway.process.end();
    await scope.listen(net.createServer(), Number(firstPort));
    await (await gateway.start()).ready();
    assert.notEqual(port(), firstPort);
  });
}

test("a second gateway on one data folder is refused, and `stop` ends the first", async (t) => {
  const scope = Scope.of(t);
  const gateway = await Gateway.attached(scope, (await fakeUpstream(scope)).url);
  const second = await gateway.cli(["serve", "--listen", "127.0.0.1:0", ...gateway.args]);
  assert.deepEqual([second.code, /already running/.test(second.err)], [1, true]);
  assert.equal((await gateway.cli(["stop"])).code, 0);
  assert.equal(await gateway.process.exited, 0);
  assert.match((await gateway.cli(["approve"])).err, /no gateway is running/);
});

test("no dsh is launched on a home that another is using, or that a newer one wrote", async (t) => {
  const scope = Scope.of(t);
  const gateway = new Gateway(scope, { args: ["--dsh", OLDEST.bin] });
  const other = await startDsh(scope, NEWEST, gateway.env);
  const refused = await gateway.cli(["--listen", "127.0.0.1:0", ...gateway.args]);
  assert.equal(refused.code, 1);
  assert.match(refused.err, new RegExp(`process ${other.pid}.*--upstream.*--dsh-home`));

  await other.end();
  await gateway.start();
  assert.match(
    (await gateway.healthWhere(({ state }) => state === "failed")).detail,
    /written by a newer dsh/,
  );
});

test("a dsh that crashes at start is retried ever more slowly, and the page says why", async (t) => {
  const scope = Scope.of(t);
  const broken = path.join(scope.folder(), "dsh");
  fs.writeFileSync(
    broken,
    '#!/bin/sh\n[ "$1" = --version ] && echo 0.1.0 && exit\necho "<b>no disk</b>" >&2; exit 3\n',
    { mode: 0o755 },
  );
  const gateway = await new Gateway(scope, { args: ["--dsh", broken] }).start();
  await until(() => /again in 0.5 s[^]*again in 1.0 s[^]*again in 2.0 s/.test(gateway.process.err));
  const page = await gateway.request("/webui", {
    headers: { ...gateway.bearer, accept: "text/html" },
  });
  assert.equal(page.status, 503);
  assert.match(page.text, /exit status: 3\n&lt;b&gt;no disk/);
});

test("mistakes in the config are all reported, with their lines, before anything starts", async (t) => {
  const gateway = new Gateway(Scope.of(t), {
    config: '\ufeff# 注释\r\nlisten = "nowhere"\r\nwebhok = []\r\n',
  });
  const { code, err } = await gateway.cli([]);
  assert.equal(code, 2);
  assert.match(err, /config.toml, line 2: `nowhere`.*\n.*line 3: unknown field `webhok`/);
  assert.deepEqual(fs.readdirSync(gateway.data), ["config.toml"]);

  gateway.configure("");
  assert.match((await gateway.cli(["--listen", "0.0.0.0:0"])).err, /in the clear/);
  assert.match((await gateway.cli(["--public-url", "https://gw.test/ui"])).err, /path prefix/);
});
