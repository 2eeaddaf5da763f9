// Budgets for what people type, on a dsh that the gateway launches. The rules are tested in Rust.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import {
  MIDDLE,
  NEWEST,
  OLDEST,
  Scope,
  bash,
  chosen,
  ending,
  say,
  script,
  subagent,
  until,
} from "./support/rig.js";
import { receiver } from "./support/wire.js";

/** One yuan for each thousand tokens of output, at any hour. Titles and searches cost next to nothing. */
const PRICES = `price = [{ model = ["deepseek-flash", "deepseek-v4-flash", "deepseek-v4-pro"], hit = 0, miss = 0, output = 1000 }]`;
const costing = (yuan, step) => ({ ...step, usage: { hit: 0, miss: 1, output: 1000 * yuan } });
const kinds = ({ limits }) => limits.map(({ kind }) => kind);

for (const release of chosen([OLDEST, NEWEST], [MIDDLE])) {
  describe(`budgets on dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, user, cwd, model, webhook, bark;

    before(async () => {
      [webhook, bark] = [await receiver(scope), await receiver(scope)];
      bark.reply = { code: 200 };
      const config = `${PRICES}
        daily-budget = 100
        monthly-budget = 1000
        max-cost = 10
        low-balance = 50
        notifier = [
          { kind = "webhook", url = "${webhook.url}" },
          { kind = "bark", url = "${bark.url}/devicekey" },
        ]`;
      gateway = await Gateway.launching(scope, release, { config });
      [user, cwd, model] = [DshUser.through(gateway), scope.folder(), gateway.model];
    });
    after(() => scope.close());

    const decide = ({ approvalId }, outcome) => gateway.api(`approvals/${approvalId}`, { outcome });
    const requestsIn = (id) => model.begun.filter(({ sessionId }) => sessionId === id).length;
    const notices = (type) =>
      webhook.posts.map(({ body }) => body).filter((it) => it.type === type);
    const pushed = (title) => until(() => bark.posts.find(({ body }) => title.test(body.title)));
    const noneWaits = async () => assert.deepEqual((await gateway.api("approvals")).approvals, []);

    test("at max-cost a delegated op stops, and a typed one is held until its person lets it go on", async () => {
      const steps = [
        costing(6, bash("true")),
        costing(6, bash("true")),
        bash("true"),
        say("Done."),
      ];
      const delegated = await gateway.run({ cwd, task: script("Go", ...steps) });
      assert.deepEqual([ending(delegated), requestsIn(delegated.sessionId)], ["error budget", 2]);

      const sessionId = await user.start(cwd, script("Go", ...steps));
      const asked = await gateway.pending(sessionId);
      assert.deepEqual([asked.kind, kinds(asked), asked.expiresAt], ["budget", ["op"], null]);
      const held = await gateway.api(`ops/${asked.opId}`);
      assert.deepEqual([held.status, held.queuedFor, held.queued], ["running", "budget", false]);
      assert.match(
        (await pushed(/waits at a budget/)).body.body,
        /¥12\.\d\d, and its limit is ¥10/,
      );
      assert.match((await gateway.cli(["approve"])).out, /its limit is ¥10/);
      assert.equal(requestsIn(sessionId), 2);

      assert.equal((await gateway.cli(["approve", asked.approvalId])).code, 0);
      const [op] = await gateway.endedOps(sessionId);
      assert.deepEqual([ending(op), op.summary.text], ["ok end_turn", "Done."]);
      assert.equal(webhook.notices("approval.requested", sessionId).length, 1);
      const again = await gateway.call(`approvals/${asked.approvalId}`, { outcome: "rejected" });
      assert.equal(again.json.error, "already_decided");
    });

    test("its subagents and searches are held by the same question, and a stop ends them all", async () => {
      const child = script("Child", costing(11, { tool: "web_search", args: { queries: ["a"] } }));
      const sessionId = await user.start(cwd, script("Go", subagent(child), say("Started.")));
      const asked = await gateway.pending(sessionId);
      await decide(asked, "rejected");
      const [op] = await gateway.endedOps(sessionId);
      await user.idle();
      assert.deepEqual([ending(op), op.usage.unmeteredRequests], ["error budget", 0]);
      assert.equal(model.bill.filter(({ purpose }) => purpose === "search").length, 0);
      await noneWaits();
      await user.prompt(sessionId, script("Next", say("Next.")));
      assert.equal((await gateway.endedOps(sessionId, 2))[1].status, "ok");
    });

    test("a model with no price asks once for its session, before its first request", async () => {
      await user.configure("llm-deepseek", {
        models: [{ id: "homemade" }, { id: "deepseek-v4-pro" }],
      });
      const sessionId = await user.create(cwd);
      const choose = (name) =>
        user.call("session.selectModel", { sessionId, provider: "deepseek-official", model: name });
      await until(() => choose("homemade").catch(() => false));
      await user.prompt(sessionId, "Hello");
      const asked = await gateway.pending(sessionId);
      assert.deepEqual(asked.limits, [
        { kind: "unpriced", limit: null, spent: null, model: "homemade" },
      ]);
      assert.equal(model.bill.filter((row) => row.model === "homemade").length, 0);
      await decide(asked, "allowed-for-op");
      await gateway.endedOps(sessionId);
      await user.prompt(sessionId, "Again");
      assert.deepEqual((await gateway.endedOps(sessionId, 2)).map(ending), [
        "ok end_turn",
        "ok end_turn",
      ]);
      await choose("deepseek-v4-pro");
    });

    test("there is one notice at 80% of the day, and one when the balance is low", async () => {
      assert.deepEqual([notices("budget.reached"), notices("balance.low")], [[], []]);
      model.balance = "49.50";
      for (const yuan of [45, 1])
        await gateway.endedOps(await user.start(cwd, script("Go", costing(yuan, say("Done.")))));
      await pushed(/8\d% of today's budget/);
      assert.match((await pushed(/balance is low/)).body.body, /¥49\.50 is left/);
      await until(() => notices("balance.low").length);
      const [{ data }, ...more] = notices("budget.reached");
      assert.deepEqual([data.period, data.limit, more], ["day", 100, []]);
      const { day, month, maxCost } = await gateway.api("budget");
      assert.deepEqual([day.limit, month.limit, maxCost], [100, 1000, 10]);
      assert.deepEqual(day.usage, (await gateway.api("usage")).total);
    });

    test("past the day's budget a new prompt sends nothing, and a stop or a cancel keeps the prompt", async () => {
      await gateway.endedOps(await user.start(cwd, script("Go", costing(20, say("Done.")))));
      assert.equal(ending(await gateway.run({ cwd, task: "Hello" })), "error budget");
      await user.idle();
      const mark = model.bill.length;
      const sessionId = await user.start(cwd, "The first");
      const asked = await gateway.pending(sessionId);
      assert.deepEqual(kinds(asked), ["day"]);
      await decide(asked, "rejected");
      await gateway.endedOps(sessionId);

      await user.prompt(sessionId, "The second");
      const withdrawn = await gateway.pending(sessionId);
      await user.cancel(sessionId);
      const ops = await gateway.endedOps(sessionId, 2);
      assert.deepEqual(ops.map(ending), ["error budget", "error aborted"]);
      assert.equal((await gateway.api(`approvals/${withdrawn.approvalId}`)).outcome, "cancelled");
      assert.equal(model.bill.length, mark);
      await until(async () => (await gateway.api("usage")).total.unmeteredRequests === 0);

      await user.prompt(sessionId, "The third");
      await decide(await gateway.pending(sessionId), "allowed-once");
      assert.equal((await gateway.endedOps(sessionId, 3))[2].status, "ok");
      assert.match(JSON.stringify(model.latest.get(sessionId)), /The first.*The second.*The third/);
    });

    test("a kill withdraws the question, bills nothing for the wait, and repeats no notice", async () => {
      const sessionId = await user.start(cwd, "Hello");
      await gateway.pending(sessionId);
      await (await gateway.restart("SIGKILL")).ready();
      const [op] = await gateway.endedOps(sessionId);
      assert.deepEqual([op.usage.requests, op.usage.unmeteredRequests], [0, 0]);
      await noneWaits();
      assert.deepEqual([notices("budget.reached").length, notices("balance.low").length], [1, 1]);
    });
  });
}

test("a prompt in the page of a stopped op's subagent is an op of its own", async (t) => {
  const scope = Scope.of(t);
  const gateway = await Gateway.launching(scope, NEWEST, { config: `${PRICES}\nmax-cost = 10` });
  const [user, cwd] = [DshUser.through(gateway), scope.folder()];
  const helper = subagent(script("Help", costing(11, bash("true"))));
  const sessionId = await user.start(cwd, script("Go", helper, say("started")));
  const { approvalId } = await gateway.pending(sessionId);
  await gateway.api(`approvals/${approvalId}`, { outcome: "rejected" });
  await gateway.endedOps(sessionId);
  await user.idle();
  const childSessionId = gateway.model.begun.find((it) => it.sessionId !== sessionId).sessionId;
  const content = [{ type: "text", text: script("Mine", costing(1, say("heard"))) }];
  await user.call("subagents.prompt", {
    parentSessionId: sessionId,
    childSessionId,
    requestId: crypto.randomUUID(),
    mode: "continuable",
    delivery: "queue",
    content,
  });
  const [stopped, own] = await gateway.endedOps(sessionId, 2);
  assert.deepEqual(
    [ending(stopped), ending(own), Math.floor(own.subagentUsage.cost)],
    ["error budget", "ok end_turn", 1],
  );
});
