// Nothing is lost or counted twice through restarts, cut sockets, upgrades and a full disk.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { DshUser, startDsh } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import {
  NEWEST,
  OLDEST,
  ONE_PER_WIRE,
  Scope,
  billed,
  logged,
  chosen,
  counted,
  escalation,
  say,
  script,
  seeded,
  sleep,
  slowly,
  subagent,
  until,
} from "./support/rig.js";
import { receiver, relay } from "./support/wire.js";

const SEED = Number(process.env.SEED ?? 20261231);

/** Each returns how many prompts it sent. */
function scenarios(user, cwd) {
  const start = (...steps) => user.start(cwd, script("Go", ...steps));
  const finished = async (id) => {
    await until(
      async () =>
        (await user.sessions()).some(
          (session) => session.sessionId === id && !session.running && !session.blank,
        ),
      "a turn",
      60,
    );
    return id;
  };
  const later = Array(4).fill(say("later"));
  return [
    async () => (
      await start({ tool: "bash", args: { command: "true", description: "Run" } }, slowly(20)),
      1
    ),
    async () => (await start({ flaky: true, stream: 3 }), 1),
    async () => (await start({ fail: 401 }), 1),
    async () => (await user.prompt(await start(slowly(15)), script("Next", say("next"))), 2),
    async () => (await start(subagent(script("Child", slowly(30))), ...later), 1),
    async () => (
      await start(
        subagent(script("Child", subagent(script("Grandchild", slowly(15))), ...later)),
        ...later,
      ),
      1
    ),
    async () => (
      await start(subagent(script("Child", slowly(5)), { run_in_background: false }), ...later),
      1
    ),
    async () => (
      await user.prompt(
        await user.fork(await finished(await start({ flaky: true, stream: 3 }))),
        script("Fork", slowly(5)),
      ),
      2
    ),
    async () => (await user.command(await finished(await start({ stream: 400 })), "/compact"), 1),
    async () => {
      const id = await start({ hang: true });
      await user.streaming(id);
      await sleep(300);
      await user.cancel(id);
      return 1;
    },
  ];
}

async function agreesWithBill(gateway, model, prompts) {
  const look = async () => {
    const { ops } = await gateway.api("ops?limit=500");
    const { total } = await gateway.api("usage");
    const unfinished = ops
      .filter(({ status }) => status === "running" || status === "interrupted")
      .map(({ task, status }) => [task, status]);
    return [
      { usage: counted(total), ops: ops.length, unfinished },
      { usage: billed(logged(model.bill)), ops: prompts, unfinished: [] },
    ];
  };
  await until(
    async () => isDeepStrictEqual(...(await look())),
    async () => `seed ${SEED}: ${JSON.stringify(await look())}`,
  );
  // Every request but a /compact is in the op that set it off.
  const { ops } = await gateway.api("ops?limit=500");
  const inOps = ops.reduce((sum, { usage }) => sum + usage.outputTokens, 0);
  assert.equal(
    inOps,
    billed(logged(model.bill).filter(({ purpose }) => purpose !== "compaction")).outputTokens,
  );
  return ops;
}

async function rig(t, release) {
  const scope = Scope.of(t);
  const model = await scope.model();
  const env = scope.environment(model);
  const dsh = await startDsh(scope, release, env);
  return { scope, model, env, dsh, user: await DshUser.direct(dsh, release), cwd: scope.folder() };
}

for (const release of ONE_PER_WIRE) {
  test(`on dsh ${release.name} the ledger equals the bill although the gateway is killed and its socket cut at random`, async (t) => {
    const { scope, model, env, dsh, user, cwd } = await rig(t, release);
    const cable = await relay(scope, dsh.port);
    const gateway = await (
      await Gateway.attached(scope, dsh.url.replace(dsh.port, cable.port))
    ).ready();
    const [order, faults] = [seeded(SEED), seeded(SEED + 1)];
    const work = [...scenarios(user, cwd), ...scenarios(user, cwd)]
      .map((scenario) => [order(), scenario])
      .sort(([a], [b]) => a - b);

    let [prompts, working] = [0, true];
    const havoc = (async () => {
      while (working) {
        await sleep(100 + 900 * faults());
        if (faults() < 0.4) await gateway.restart("SIGKILL");
        else cable.cut();
      }
    })();
    try {
      for (const [, scenario] of work)
        prompts += await scenario().then((sent) => sleep(400 * order(), sent));
      await user.idle();
    } finally {
      working = false;
      await havoc;
    }
    const before = await agreesWithBill(await gateway.ready(), model, prompts);
    for (const { task, summary } of before.filter(({ task }) => task.includes("Child")))
      assert.equal(summary.text, "later", task);
    if (release !== OLDEST) return;

    // The upgrade changes the wire and renumbers every log, under a gateway that keeps running.
    await dsh.end();
    const upgraded = await startDsh(scope, NEWEST, env, dsh.port);
    assert.match(
      (await gateway.healthWhere(({ state }) => state === "unauthorized")).detail,
      /--upstream.*URL/,
    );
    gateway.args = ["--upstream", upgraded.url];
    await (await gateway.restart()).ready();
    const newUser = await DshUser.direct(upgraded, NEWEST);
    const essence = (ops) =>
      ops.map(({ opId, status, usage, summary, toolCallCount }) => ({
        opId,
        status,
        usage,
        summary,
        toolCallCount,
      }));
    assert.deepEqual(essence(await agreesWithBill(gateway, model, prompts)), essence(before));
    assert.equal(await newUser.loaded(), 0);
    const sessions = new Set(before.map(({ sessionId }) => sessionId));
    for (const sessionId of sessions)
      await newUser.prompt(sessionId, script("Again", say("again")));
    await newUser.idle();
    assert.deepEqual(
      essence((await agreesWithBill(gateway, model, prompts + sessions.size)).slice(sessions.size)),
      essence(before),
    );
  });
}

for (const release of chosen([OLDEST], [NEWEST])) {
  test(`while dsh ${release.name} fails to give history, no op ends and no approval is lost`, async (t) => {
    const { scope, model, user, dsh, cwd } = await rig(t, release);
    let [failing, refusals] = [false, 0];
    const cable = await relay(scope, dsh.port, (client, far) => {
      client
        .unpipe(far)
        .on("data", (chunk) => {
          if (failing && /^POST \S+(history|page) /.test(chunk)) {
            refusals++;
            client.end("HTTP/1.1 500 Oops\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
          } else far.write(chunk);
        })
        .resume();
    });
    const gateway = await (
      await Gateway.attached(scope, dsh.url.replace(dsh.port, cable.port))
    ).ready();
    const streaming = await user.start(cwd, script("Go", slowly(60)));
    await until(async () => (await gateway.api("ops")).ops.length);
    failing = true;
    cable.cut();
    const asking = await user.start(cwd, script("Go", escalation("true")));
    await gateway.healthWhere(({ unreadableSessions }) => unreadableSessions === 2);
    // The turn is over in dsh, and the gateway has since tried again to learn how it ended.
    await until(async () =>
      (await user.sessions()).some(({ sessionId, running }) => sessionId === streaming && !running),
    );
    const refusedBefore = refusals;
    await until(() => refusals >= refusedBefore + 2);
    assert.equal((await gateway.api(`ops?sessionId=${streaming}`)).ops[0].status, "running");
    failing = false;
    assert.equal((await gateway.endedOps(streaming))[0].status, "ok");
    await gateway.api(`approvals/${(await gateway.pending(asking)).approvalId}`, {
      outcome: "rejected",
    });
    await agreesWithBill(gateway, model, 2);
  });

  test(`a first start backfills dsh ${release.name} in silence, and a full disk heals`, async (t) => {
    const { scope, model, user, dsh, cwd } = await rig(t, release);
    let prompts = 0;
    for (const scenario of scenarios(user, cwd).slice(3, 8)) prompts += await scenario();
    await until(async () => (await user.idle()) && (await sleep(500, true)) && user.idle());

    const webhook = await receiver(scope);
    const gateway = new Gateway(scope, { args: ["--upstream", dsh.url, "--webhook", webhook.url] });
    await (await gateway.start()).ready();
    const [old] = await agreesWithBill(gateway, model, prompts);

    // No file may grow: what a full disk does to SQLite.
    const limitFiles = (size) =>
      execFileSync("prlimit", [`--pid=${gateway.process.pid}`, `--fsize=${size}:unlimited`]);
    limitFiles(0);
    const sessionId = await DshUser.through(gateway).start(cwd, script("While full", say("kept")));
    const health = await gateway.healthWhere(({ ledgerError }) => ledgerError);
    assert.deepEqual([health.ok, /free space/.test(health.detail)], [false, true]);
    assert.equal((await gateway.request("/webui", { headers: gateway.bearer })).status, 200);
    await user.idle();
    limitFiles("unlimited");
    await agreesWithBill(await gateway.ready(), model, prompts + 1);
    await until(() => webhook.posts.length);
    assert.deepEqual(
      webhook.posts.map(({ body }) => [body.type, body.data.sessionId]),
      [["op.finished", sessionId]],
    );

    // An op that was imported before its session's log was read is the same op afterwards.
    const file = path.join(scope.folder(), "ops.json");
    fs.writeFileSync(
      file,
      JSON.stringify(
        [{ ...old, opId: "op_old_k3f", usage: { inputTokens: 5, outputTokens: 5 } }],
        null,
        2,
      ),
    );
    const cable = Object.assign(await relay(scope, dsh.port), { blocked: true });
    const fresh = await Gateway.attached(scope, dsh.url.replace(dsh.port, cable.port));
    assert.equal((await fresh.cli(["import", file])).code, 0);
    cable.blocked = false;
    await agreesWithBill(await fresh.ready(), model, prompts + 1);
    assert.deepEqual((await fresh.api("ops/op_old_k3f")).usage, old.usage);
  });
}

test("dsh's cookie outlasts restarts of both sides, and neither it nor the token reaches a client or a log", async (t) => {
  const { scope, env, dsh } = await rig(t, NEWEST);
  const bare = await Gateway.attached(scope, `http://127.0.0.1:${dsh.port}`);
  assert.match(
    (await bare.healthWhere(({ state }) => state === "unauthorized")).detail,
    /\?token=.*--upstream/,
  );
  assert.match((await bare.request("/webui", { headers: bare.bearer })).json.detail, /--upstream/);

  const gateway = await (
    await Gateway.attached(scope, dsh.url, { env: { DSH_GATEWAY_LOG: "trace" } })
  ).ready();
  assert.equal((await gateway.health()).dshVersion, NEWEST.version);
  const replies = await Promise.all(
    ["/webui", "/?token=x", "/webui/health"].map((target) =>
      gateway.request(target, { headers: gateway.bearer }),
    ),
  );
  const cookie = fs.readFileSync(path.join(gateway.data, "dsh-cookie"), "utf8").split("=")[1];
  const exposed =
    JSON.stringify(replies.map(({ headers, text }) => [headers, text])) +
    gateway.process.err +
    gateway.process.out;
  for (const secret of [new URL(dsh.url).searchParams.get("token"), cookie])
    assert.ok(!exposed.includes(secret));

  await dsh.end();
  await gateway.healthWhere(({ state }) => state === "unreachable");
  await startDsh(scope, NEWEST, env, dsh.port);
  await gateway.ready();
  await (await gateway.restart()).ready();
  assert.ok(Array.isArray(await DshUser.through(gateway).sessions()));
});
