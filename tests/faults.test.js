// Limits hold, and nothing is lost in silence, when the disk, the wire or the gateway fails.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { DshUser, startDsh } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import {
  BINARY,
  HANG,
  NEWEST,
  OLDEST,
  Scope,
  awaiting,
  bash,
  billed,
  chosen,
  counted,
  ending,
  job,
  say,
  script,
  seeded,
  sleep,
  slowly,
  subagent,
  until,
  workflow,
} from "./support/rig.js";
import { relay } from "./support/wire.js";

const SEED = Number(process.env.SEED ?? 20261231);
const BUSY = script("Go", ...Array(400).fill({ ...bash("true"), stream: 5, everyMs: 20 }));

/** A small file system of its own, which `fill` leaves with no free block. */
function smallDisk(scope) {
  const folder = scope.folder();
  const asRoot = (...command) => execFileSync(process.getuid() === 0 ? "env" : "sudo", command);
  asRoot("mount", "-t", "tmpfs", "-o", `size=8m,uid=${process.getuid()}`, "tmpfs", folder);
  scope.defer(() => asRoot("umount", "--lazy", folder));
  const ballast = path.join(folder, "ballast");
  return {
    data: path.join(folder, "data"),
    fill: () => assert.throws(() => fs.appendFileSync(ballast, Buffer.alloc(9 << 20)), /ENOSPC/),
    free: () => fs.rmSync(ballast),
  };
}

/** An attached dsh, behind a relay that fails the calls that `wire.failing` matches. */
async function faultyWire(scope, release, options) {
  const model = await scope.model();
  const dsh = await startDsh(scope, release, scope.environment(model));
  const wire = { failing: null };
  const cable = await relay(scope, dsh.port, (client, far) => {
    const pass = (chunk) => {
      if (!wire.failing?.(String(chunk))) return far.write(chunk);
      client.end("HTTP/1.1 500 Oops\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
    };
    client.unpipe(far).on("data", pass).resume();
  });
  const gateway = await (
    await Gateway.attached(scope, dsh.url.replace(dsh.port, cable.port), options)
  ).ready();
  return { gateway, wire, model, user: await DshUser.direct(dsh, release), cwd: scope.folder() };
}

const ledgerEqualsBill = (gateway, model) => {
  const look = async () => [counted((await gateway.api("usage")).total), billed(model.bill)];
  return until(
    async () => isDeepStrictEqual(...(await look())),
    async () => `seed ${SEED}: ${JSON.stringify(await look())}`,
  );
};

for (const release of chosen([NEWEST], [OLDEST])) {
  test(`a full disk stops delegated ops on dsh ${release.name}, and the gateway starts on one`, async (t) => {
    const scope = Scope.of(t);
    const disk = smallDisk(scope);
    const gateway = await Gateway.launching(scope, release, { data: disk.data });
    const [cwd, user] = [scope.folder(), DshUser.through(gateway)];
    const [busy, hanging] = [
      await gateway.api("ops", { cwd, task: BUSY }),
      await gateway.api("ops", { cwd: scope.folder(), task: HANG }),
    ];
    await gateway.opWhere(busy, ({ usage }) => usage.requests);
    await gateway.opWhere(hanging, ({ queued }) => !queued);
    assert.equal((await gateway.api("usage")).stale, false);
    disk.fill();
    await gateway.healthWhere(({ ledgerError }) => ledgerError);
    await gateway.cancel(hanging);
    const endings = async () => [
      ending(await gateway.ended(hanging)),
      (await gateway.ended(busy)).error,
    ];
    const whileFull = await endings();
    assert.match(String(whileFull), /^error aborted,.*free space/);
    await user.idle();
    assert.equal((await gateway.api("usage")).stale, true);
    await user.prompt(busy.sessionId, script("Mine", bash("touch mine")));
    await until(() => fs.existsSync(path.join(cwd, "mine")));
    disk.free();
    await ledgerEqualsBill(await gateway.ready(), gateway.model);
    assert.deepEqual(await endings(), whileFull);

    await gateway.process.end();
    disk.fill();
    await gateway.start();
    await until(
      async () => (await gateway.request("/webui", { headers: gateway.bearer })).status === 200,
      () => gateway.process.err,
    );
    assert.equal(JSON.parse((await gateway.cli(["usage", "--json"])).out).stale, true);
    disk.free();
    assert.equal(ending(await (await gateway.ready()).run({ cwd, task: "Hello" })), "ok end_turn");
  });

  test(`on an attached dsh ${release.name} a cancel outlasts a failing history and a full disk`, async (t) => {
    const scope = Scope.of(t);
    const disk = smallDisk(scope);
    const { gateway, wire, user, cwd } = await faultyWire(scope, release, { data: disk.data });
    const began = async (task) =>
      gateway.opWhere(await gateway.api("ops", { cwd, task }), ({ usage }) => usage.requests);
    const first = await began(BUSY);
    wire.failing = (call) => /^POST \S+(history|page) /.test(call);
    await gateway.cancel(first);
    await user.idle();
    wire.failing = null;
    assert.equal(ending(await gateway.ended(first)), "error aborted");
    const second = await began(BUSY);
    disk.fill();
    assert.match((await gateway.ended(second)).error, /free space/);
    await user.idle();
  });

  test(`with dsh ${release.name}, a mode or a default model that was not set back is not forgotten`, async (t) => {
    const { gateway, wire, user, cwd } = await faultyWire(Scope.of(t), release);
    wire.failing = (call) => call.includes("/permission workspace-write");
    const { sessionId } = await gateway.run({
      cwd,
      task: "Hello",
      permissionMode: "danger-full-access",
    });
    await gateway.healthWhere(
      ({ ok, detail }) => !ok && detail.includes(`${sessionId} cannot be set back`),
    );
    wire.failing = null;
    await gateway.ready();
    assert.equal(await user.modeOf(sessionId), "workspace-write");

    const defaultModel = async () => (await user.setting("agent-default-model")).value.model;
    const saved = await defaultModel();
    wire.failing = (call) =>
      /^POST \S+settings.replace /.test(call) && gateway.process.kill("SIGKILL");
    await gateway.call("ops", { cwd, task: "Hello", model: "deepseek-v4-pro" });
    await gateway.process.exited;
    wire.failing = null;
    assert.notEqual(await defaultModel(), saved);
    await gateway.start();
    await until(async () => (await defaultModel()) === saved);
  });

  test(`on dsh ${release.name} limits hold through random cancels, budgets and kills`, async (t) => {
    const scope = Scope.of(t);
    const gateway = await Gateway.launching(scope, release);
    const [random, outside] = [seeded(SEED), scope.folder()];
    const pick = (choices) => choices[Math.floor(random() * choices.length)];
    const stops = [];
    const play = async (number) => {
      const permissionMode = pick(["read-only", "workspace-write", "danger-full-access"]);
      const escape = bash(`touch ${outside}/${permissionMode}-${number}`);
      const work = [escape, { ...escape, ...slowly(10) }, escape];
      const child = script("Child", ...work);
      const flow = workflow(
        `await agent(${JSON.stringify(child)}); await agent(${JSON.stringify(child)});`,
      );
      const first = pick([
        job("sleep 1"),
        job(awaiting("never")),
        subagent(child),
        ...(release === NEWEST ? [flow] : []),
      ]);
      const maxCost = pick([undefined, undefined, 0.001]);
      const [delayMs, isKilled] = [2500 * random(), number % 5 === 4];
      const sessionId = stops.at(-1)?.sessionId;
      const task = script("Go", first, say("started"), ...work);
      const op = await gateway.api("ops", {
        cwd: scope.folder(),
        sessionId,
        task,
        permissionMode,
        maxCost,
      });
      await sleep(delayMs);
      if (isKilled) await (await gateway.restart("SIGKILL")).ready();
      await gateway.cancel(op);
      await gateway.opWhere(
        op,
        ({ status, background }) => status !== "running" && !background.length,
      );
      const counts = () => [gateway.model.begun.length, fs.readdirSync(outside).length];
      await DshUser.through(gateway).idle();
      const [requests, files] = counts();
      // Whatever the session still had to do would come before this op's one request.
      const next = await gateway.run({
        sessionId: op.sessionId,
        task: script("Next", say("next")),
      });
      assert.deepEqual(
        [next.status, ...counts()],
        ["ok", requests + 1, files],
        `seed ${SEED}, op ${number}`,
      );
      stops.push(op, next);
    };
    for (let number = 0; number < 10; number++) await play(number);
    assert.deepEqual(
      fs.readdirSync(outside).filter((name) => !name.startsWith("danger")),
      [],
    );
    const { ops } = await gateway.api("ops");
    assert.deepEqual(
      ops.map(({ caller }) => caller),
      Array(stops.length).fill("api"),
    );
    // A reply that is billed just as its turn is cut never reaches dsh's log, and is unmetered.
    const { total } = await gateway.api("usage");
    const unlogged = billed(gateway.model.bill).requests - total.requests;
    assert.ok(unlogged >= 0 && unlogged <= total.unmeteredRequests, JSON.stringify(total));
    if (unlogged === 0) await ledgerEqualsBill(gateway, gateway.model);
    assert.equal(
      ops.reduce((sum, { usage }) => sum + usage.outputTokens, 0),
      total.outputTokens,
    );
  });
}

test("a damaged tls.pem and a blocked loopback are named, with what to do", async (t) => {
  const scope = Scope.of(t);
  const damaged = new Gateway(scope);
  fs.writeFileSync(path.join(damaged.data, "tls.pem"), "-----BEGIN CERTIFICATE-----\nAAAA\n");
  const refusal = await damaged.cli([
    "--dsh",
    OLDEST.bin,
    "--listen",
    "127.0.0.1:0",
    "--tls-listen",
    "127.0.0.1:0",
  ]);
  assert.match(refusal.err, /tls\.pem is damaged\. Delete it/);
  const gateway = await Gateway.attached(scope, "http://127.0.0.1:9");
  for (const args of [
    ["run", "Hello"],
    ["ops", "op_1", "--wait"],
  ]) {
    const child = scope.spawn("bwrap", ["--dev-bind", "/", "/", "--unshare-net", BINARY, ...args], {
      env: gateway.env,
    });
    child.stdin.end();
    assert.equal(await child.exited, 1);
    assert.match(child.err, /cannot connect to the gateway at http.*sandbox/);
  }
});
