// A data folder that the release with format 1 left behind, opened by this build.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import { assertSame, assertSameAnswers } from "./support/answers.js";
import { DshUser, startDsh } from "./support/dsh.js";
import { replayNotices } from "./support/events.js";
import { inspectLedger, releasedDataFolder, releasedDshHome } from "./support/format-1.js";
import { Gateway } from "./support/gateway.js";
import { BINARY, NEWEST, Scope, billed, counted, sleep, until } from "./support/rig.js";
import { receiver } from "./support/wire.js";

/** A gateway on a copy of the fixture, not yet started. Its dsh is away, so no op can move on. */
async function upgraded(scope, webhook) {
  const absentDsh = await scope.listen(http.createServer(({ socket }) => socket.destroy()));
  const { data, answers } = releasedDataFolder(scope, webhook.url);
  const args = ["--upstream", absentDsh.url, "--webhook", webhook.url];
  return { gateway: new Gateway(scope, { data, args }), answers };
}

describe("a data folder in format 1", () => {
  const scope = new Scope();
  let gateway, answers, webhook, webhookSecret;

  before(async () => {
    webhook = await receiver(scope);
    ({ gateway, answers } = await upgraded(scope, webhook));
    webhookSecret = fs.readFileSync(path.join(gateway.data, "webhook-secret"), "utf8");
    await gateway.start();
  });
  after(() => scope.close());

  test("gives the answers that the release gave", async () => {
    await assertSameAnswers(gateway, answers.routes);
    assert.equal((await gateway.health()).flaggedEvents, answers.flaggedEvents);
  });

  test("replays the same notices", async () => {
    const replayed = await replayNotices(scope, gateway);
    await until(() => replayed().length >= answers.notices.length);
    assertSame(replayed(), answers.notices, "notices");
  });

  test("takes the old token and cookie, and still refuses a revoked cookie", async () => {
    const statusWith = async (headers) =>
      (await gateway.request("/gateway/v1/ops", { headers })).status;
    assert.equal(await statusWith({ authorization: `Bearer ${answers.token}` }), 200);
    assert.equal(await statusWith({ cookie: answers.cookie }), 200);
    assert.equal(await statusWith({ cookie: answers.revokedCookie }), 401);
  });

  test("lists the pending approval", async () => {
    const { approvals } = await gateway.api("approvals");
    assert.deepEqual(
      approvals.map(({ approvalId }) => approvalId),
      [answers.pendingApprovalId],
    );
  });

  test("delivers the notice that was left undelivered, signed with the old secret", async () => {
    const isLeftOver = ({ body }) => body.id === answers.undeliveredNoticeId;
    const { text, headers } = await until(() => webhook.posts.find(isLeftOver));
    const expected = answers.notices.find(({ id }) => id === answers.undeliveredNoticeId);
    assertSame(new Webhook(webhookSecret).verify(text, headers).data, expected.data, "the op");
  });

  describe("once its dsh is back", () => {
    let model, user;
    const ended = async (opId) => {
      const { sessionId } = await gateway.api(`ops/${opId}`);
      await gateway.endedOps(sessionId);
      return gateway.api(`ops/${opId}`);
    };

    before(async () => {
      // dsh's logs name this folder. It stays, empty, since another run may be using it.
      fs.mkdirSync(answers.project, { recursive: true });
      model = await scope.model();
      const environment = scope.environment(model, { DSH_HOME: releasedDshHome(scope) });
      const dsh = await startDsh(scope, NEWEST, environment);
      user = await DshUser.direct(dsh, NEWEST);
      gateway.args = ["--upstream", dsh.url, "--webhook", webhook.url];
      await (await gateway.restart()).ready();
    });

    // The release saw this op's first request. dsh finished the turn after the release had stopped.
    test("the running op goes on from dsh's history, and ends with its whole usage", async () => {
      const earlier = answers.routes[`ops/${answers.runningOpId}`];
      assert.deepEqual([earlier.status, earlier.usage.requests], ["running", 1]);
      const op = await ended(answers.runningOpId);
      assert.deepEqual([op.status, op.summary.text, op.toolCallCount], ["ok", "went on", 1]);
      assert.deepEqual(counted(op.usage), answers.runningOpBill);
    });

    test("the queued op is sent once, and no other prompt is", async () => {
      assert.equal(answers.routes[`ops/${answers.queuedOpId}`].queued, true);
      const op = await ended(answers.queuedOpId);
      assert.deepEqual([op.status, op.summary.text, op.usage.requests], ["ok", "sent", 1]);
      assert.deepEqual(counted(op.usage), billed(model.bill));
    });

    test("ops that had ended stay as they were, and nothing is counted twice", async () => {
      const earlier = answers.routes["ops?limit=500"].ops;
      for (const op of earlier.filter(({ status }) => status !== "running")) {
        assertSame(await gateway.api(`ops/${op.opId}`), answers.routes[`ops/${op.opId}`], op.opId);
      }
      assert.equal((await gateway.api("ops?limit=500")).ops.length, earlier.length);
      // One more request is the running op's last, and one is the queued op's.
      const requestsBefore = answers.routes["usage?by=day"].total.requests;
      assert.equal((await gateway.api("usage")).total.requests, requestsBefore + 2);
    });

    test("the session that was left with full access loses it", async () => {
      const mode = async () => {
        const sessions = await user.sessions();
        const session = sessions.find(({ sessionId }) => sessionId === answers.elevatedSession);
        return session.projections?.values.permissions?.currentValue;
      };
      await until(async () => (await mode()) === "workspace-write");
    });

    test("the idempotency key gives the same op, and only for the same request", async () => {
      const { key, body, opId } = answers.idempotent;
      const post = (request) => gateway.call("ops", request, { "idempotency-key": key });
      assert.equal((await post(body)).json.opId, opId);
      assert.equal((await post({ ...body, task: "Other" })).status, 422);
    });

    test("the project keeps its current session", async () => {
      const request = { cwd: answers.project, task: "Again", session: "continue" };
      const op = await ended((await gateway.api("ops", request)).opId);
      assert.deepEqual([op.sessionId, op.status], [answers.currentSession, "ok"]);
    });
  });
});

describe("a migration that is cut short", () => {
  /** Lets `firstStart` go wrong, and returns the format that it left. */
  async function survives(t, firstStart) {
    const scope = Scope.of(t);
    // It never answers, so the outbox stays as it is.
    const silentWebhook = await scope.listen(http.createServer(() => {}));
    const { gateway, answers } = await upgraded(scope, silentWebhook);
    const original = inspectLedger(scope, gateway.data);
    assert.equal(original.format, 1);

    const spawnWithin = (bytes) => {
      const command = [BINARY, "--listen", "127.0.0.1:0", ...gateway.args];
      const limit = `--fsize=${bytes}:unlimited`;
      return scope.spawn("prlimit", [limit, ...command], { env: gateway.env });
    };
    await firstStart(spawnWithin, path.join(gateway.data, "ledger.sqlite"));

    const left = inspectLedger(scope, gateway.data);
    if (left.format === 1) assert.deepEqual(left, original);
    else assert.equal(left.format, 3);
    assert.deepEqual(left.integrity, ["ok"]);
    await assertSameAnswers(await gateway.start(), answers.routes);
    t.diagnostic(`it left format ${left.format}`);
    return left.format;
  }

  const hasExited = (child) => child.exitCode !== null || child.signalCode !== null;

  /** No file may grow past `limitOf(ledger)`: what a full disk does to SQLite. */
  const onFullDisk = (limitOf) => async (spawnWithin, ledger) => {
    const child = spawnWithin(limitOf(ledger));
    await until(() => hasExited(child) || child.out.includes("\n"), "a start or a refusal");
    // A gateway that starts all the same gets a moment in which to try again.
    await Promise.race([child.exited, sleep(300)]);
    await child.end("SIGKILL");
  };

  test("by a disk with no room at all leaves format 1 whole", async (t) => {
    assert.equal(
      await survives(
        t,
        onFullDisk(() => 0),
      ),
      1,
    );
  });

  for (const kilobytes of [0, 10, 60, 200]) {
    test(`by a disk with room for ${kilobytes} kB more leaves a whole ledger`, async (t) => {
      const limitOf = (ledger) => fs.statSync(`${ledger}-wal`).size + kilobytes * 1000;
      await survives(t, onFullDisk(limitOf));
    });
  }

  for (const milliseconds of [0, 3, 8, 15, 30, 60, 120]) {
    test(`by a kill ${milliseconds} ms after the ledger is opened leaves it whole`, async (t) => {
      await survives(t, async (spawnWithin, ledger) => {
        const child = spawnWithin("unlimited");
        // SQLite makes this file when it opens the ledger. `until` would look too seldom.
        while (!fs.existsSync(`${ledger}-shm`) && !hasExited(child)) await nextTurn();
        if (milliseconds) await sleep(milliseconds);
        assert.equal(await child.end("SIGKILL"), "SIGKILL", child.err);
      });
    });
  }
});
