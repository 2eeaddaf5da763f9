// Health tells of a dsh that is frozen, hides its history or has lost a call.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { DshUser, startDsh } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { dshOf } from "./support/processes.js";
import { NEWEST, OLDEST, Scope, script, until } from "./support/rig.js";
import { standIn } from "./support/stand-in.js";
import { fakeUpstream } from "./support/wire.js";

const ENDLESS = script("Go on", { stream: 100_000, everyMs: 100 });

async function attachedTo(scope, release) {
  const model = await scope.model();
  const dsh = await startDsh(scope, release, scope.environment(model));
  const gateway = await (await Gateway.attached(scope, dsh.url)).ready();
  return { gateway, dsh, user: await DshUser.direct(dsh, release) };
}

async function startRun(scope, gateway) {
  const run = gateway.spawnCli(["run", ENDLESS, "--workdir", scope.folder()]);
  await until(async () => (await gateway.api("ops")).ops[0]?.queued === false, "the op to be sent");
  return run;
}

// These mostly wait, so they do it side by side.
describe("health", { concurrency: true }, () => {
  for (const [how, release] of [
    ["launched", OLDEST],
    ["attached", NEWEST],
  ]) {
    test(`a frozen dsh that is ${how} is not ok, and its run fails and is stopped`, async (t) => {
      const scope = Scope.of(t);
      const { gateway, dsh } =
        how === "attached"
          ? await attachedTo(scope, release)
          : { gateway: await Gateway.launching(scope, release) };
      const pid = dsh?.pid ?? dshOf(gateway);
      const run = await startRun(scope, gateway);
      process.kill(pid, "SIGSTOP");
      try {
        const health = await gateway.healthWhere(({ ok }) => !ok);
        assert.deepEqual([health.state, /frozen/.test(health.detail)], ["unreachable", true]);
        assert.equal(await run.exited, 1);
        assert.match(run.out, /cannot be observed.*does not answer/);
      } finally {
        process.kill(pid, "SIGCONT");
      }
      await DshUser.through(await gateway.ready()).idle();
    });
  }

  test("a running session whose history cannot be read is not ok, and its run fails", async (t) => {
    const scope = Scope.of(t);
    const flag = path.join(scope.folder(), "failing");
    const { gateway, user } = await attachedTo(scope, standIn(scope, { historyFailsWhile: flag }));
    const run = await startRun(scope, gateway);
    fs.writeFileSync(flag, "");
    await gateway.restart();
    assert.match(
      (await gateway.healthWhere(({ detail }) => /history/.test(detail))).detail,
      /cannot be read/,
    );
    assert.equal((await gateway.health()).ok, false);
    assert.equal(await run.exited, 1);
    assert.match(run.out, /cannot be observed.*history/);
    await user.idle();
    fs.rmSync(flag);
    await gateway.ready();
  });

  test("a call that we need and that goes away is named, and tasks are refused", async (t) => {
    const scope = Scope.of(t);
    const flag = path.join(scope.folder(), "gone");
    const { gateway } = await attachedTo(
      scope,
      standIn(scope, { without: ["session/cancel"], withoutWhile: flag }),
    );
    fs.writeFileSync(flag, "");
    assert.match(
      (await gateway.healthWhere(({ ok }) => !ok)).detail,
      /no call for cancelling a turn.*session\/cancel/,
    );
    assert.match((await gateway.cli(["run", "Hello"])).err, /no call for cancelling a turn/);
    fs.rmSync(flag);
    await gateway.ready();
  });

  test("unknown events and frames that do not parse are counted", async (t) => {
    const scope = Scope.of(t);
    const upstream = await fakeUpstream(scope);
    const value = { items: [], archivedSessionIds: [] };
    const methods =
      "session.list session.history session.create session.prompt session.cancel commands/execute workspace.list";
    for (const method of methods.split(" ")) {
      upstream.routes[`/api/${method}`] = (_, response) =>
        response.end(JSON.stringify({ result: { ok: true, value } }));
    }
    const gateway = await (await Gateway.attached(scope, upstream.url)).ready();
    const socket = upstream.seen.findLast(({ url }) => url === "/api/events.mux").ws;
    const frame = (method, payload) => JSON.stringify({ rpcId: "1", method, payload });
    for (const text of ["{not json", frame("session/event", {}), frame("session/telepathy", {})])
      socket.send(text);
    const health = await gateway.healthWhere(({ unknownEvents }) => unknownEvents === 1);
    assert.deepEqual([health.ok, health.unparsedFrames], [true, 2]);
    const accept = "application/openmetrics-text;version=1.0.0,text/plain;q=0.5";
    const { text, headers } = await gateway.request("/gateway/metrics", {
      headers: { ...gateway.bearer, accept },
    });
    assert.match(headers["content-type"], /^application\/openmetrics-text/);
    assert.match(
      text,
      /^dsh_gateway_unknown_events_total 1$[^]*^dsh_gateway_unparsed_frames_total 2$/m,
    );
    // Dashboards rely on these names and labels.
    const labelled = (name, label, values) =>
      values.split(" ").map((value) => `${name}{${label}="${value}"}`);
    const series = [
      ...labelled("responses_total", "status", "1xx 2xx 3xx 4xx 5xx"),
      ...labelled("response_seconds_bucket", "le", "0.001 0.005 0.025 0.1 0.5 2.5 10 +Inf"),
      ...labelled("model_requests", "kind", "metered unmetered"),
      ...labelled("tokens", "kind", "input cache_read cache_write output"),
      ...["response_seconds_count", "response_seconds_sum", "connections", "dsh_up", "ledger_up"],
      ...["unknown_events_total", "unparsed_frames_total", "pending_approvals"],
      ...["undelivered_notices", "cost_cny", "unpriced_requests"],
    ];
    assert.deepEqual(text.match(/(?<=^dsh_gateway_)\S+/gm).sort(), series.sort());
  });
});
