// The ledger against the model's whole bill, on a dsh that the gateway launches.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { DshUser, withPatch } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { dshOf } from "./support/processes.js";
import {
  MIDDLE,
  NEWEST,
  OLDEST,
  ROOT,
  Scope,
  bash,
  billed,
  chosen,
  counted,
  ending,
  say,
  script,
  seeded,
  sleep,
  slowly,
  subagent,
  until,
} from "./support/rig.js";

const SEED = Number(process.env.SEED ?? 20270102);
const search = (...queries) => ({ tool: "web_search", args: { queries } });

/** Waits until the ledger has every row of the bill, and returns the total. */
async function wholeBill(gateway) {
  const look = async () => [(await gateway.api("usage")).total, billed(gateway.model.bill)];
  const agreeing = ([total, bill]) => isDeepStrictEqual(counted(total), bill) && total;
  return until(
    async () => agreeing(await look()),
    async () => `the bill: ${JSON.stringify(await look())}`,
  );
}

async function byPurpose(gateway) {
  const { groups } = await gateway.api("usage?by=purpose");
  return Object.fromEntries(groups.map(({ key, ...usage }) => [key, usage]));
}

for (const release of chosen([OLDEST, NEWEST], [MIDDLE])) {
  describe(`the bill of dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, user, cwd, bill;

    before(async () => {
      const row = { id: "asking", name: `${ROOT}/tests/support/asking-plugin.js` };
      gateway = await Gateway.launching(scope, withPatch(scope, release, [{ insert: [row] }]));
      [user, cwd, bill] = [DshUser.through(gateway), scope.folder(), gateway.model.bill];
    });
    after(() => scope.close());

    /** Types a prompt in a new session. Returns its op, and the rows of the bill since. */
    async function typed(...steps) {
      const mark = bill.length;
      const sessionId = await user.start(cwd, script("Go", ...steps));
      await gateway.endedOps(sessionId);
      await wholeBill(gateway);
      return [(await gateway.endedOps(sessionId))[0], bill.slice(mark)];
    }

    test("an op has its title, searches, empty replies and subagents, each under its purpose", async () => {
      const child = subagent(script("Child", search("e"), say("found")), {
        run_in_background: false,
      });
      const [op, rows] = await typed(search("a", "b", "c", "d"), child, {
        flaky: true,
        say: "Done.",
      });
      assert.deepEqual([counted(op.usage), op.usage.unmeteredRequests], [billed(rows), 0]);
      assert.equal(op.usage.unpricedRequests, 0);
      assert.equal(op.subagentUsage.requests, 3);
      await user.command(op.sessionId, "/compact");
      await wholeBill(gateway);
      const expected = Object.entries(Object.groupBy(bill, ({ purpose }) => purpose));
      const purposes = await byPurpose(gateway);
      assert.equal(purposes.search.requests, 5);
      assert.deepEqual(
        Object.fromEntries(Object.entries(purposes).map(([key, usage]) => [key, counted(usage)])),
        Object.fromEntries(expected.map(([purpose, some]) => [purpose, billed(some)])),
      );
      assert.match((await gateway.cli(["usage", "--by", "purpose"])).out, /^search +5 /m);
    });

    test("a plugin's review of a call goes to the op, and a call from the page to none", async () => {
      const [op, rows] = await typed({ tool: "glob", args: { pattern: "*" } }, say("Done."));
      assert.deepEqual(counted(op.usage), billed(rows));
      await gateway.request("/translate", { headers: gateway.bearer });
      await wholeBill(gateway);
      const { review, other } = await byPurpose(gateway);
      assert.deepEqual([review.requests, counted(other)], [1, billed(bill.slice(-1))]);
      assert.deepEqual((await gateway.endedOps(op.sessionId))[0].usage, op.usage);
    });

    test("a connection that failed is not counted, and a cut stream says that it is unmetered", async () => {
      const [op, rows] = await typed({ drop: true, say: "Done." });
      assert.deepEqual(
        [op.status, counted(op.usage), op.usage.unmeteredRequests],
        ["ok", billed(rows), 0],
      );
      const { sessionId } = op;
      const hung = await gateway.api("ops", { sessionId, task: script("Hang", { hang: true }) });
      await until(() => gateway.model.hanging.has(sessionId));
      assert.equal((await gateway.api(`ops/${hung.opId}`)).usage.unmeteredRequests, 0);
      await gateway.cancel(hung);
      const { usage } = await gateway.ended(hung);
      assert.deepEqual([usage.requests, usage.unmeteredRequests], [0, 1]);
      const texts = [
        (await gateway.cli(["ops", hung.opId])).out,
        (await gateway.cli(["ops", "--limit", "1"])).out,
        JSON.stringify(await gateway.api(`agent/ops/${hung.opId}?client=mcp`)),
      ];
      for (const text of texts) {
        assert.match(text, /1 unmetered/);
        assert.doesNotMatch(text, /\b0 requests|¥0(\.0+)?\b(?!\.)/);
      }
    });

    test("another provider's requests are counted, and unpriced", async () => {
      const relay = {
        api: "openai-completions",
        baseURL: gateway.model.url,
        apiKeyEnv: "DEEPSEEK_API_KEY",
        models: [{ id: "their-model" }],
      };
      await user.configure("llm-pi-ai", { providers: { relay } });
      const mark = bill.length;
      const request = { cwd, provider: "relay", model: "their-model", task: "Hello" };
      const opId = await until(async () => (await gateway.call("ops", request)).json.opId);
      assert.equal(ending(await gateway.ended({ opId })), "ok end_turn");
      await wholeBill(gateway);
      const { usage } = await gateway.api(`ops/${opId}`);
      assert.deepEqual([counted(usage), usage.cost], [billed(bill.slice(mark)), null]);
    });
  });

  test(`on dsh ${release.name} a kill of either side leaves unmetered only what was in flight`, async (t) => {
    const scope = Scope.of(t);
    const gateway = await Gateway.launching(scope, release);
    const { bill, begun } = gateway.model;
    const random = seeded(SEED);
    const work = Array(12)
      .fill([search("a", "b"), { ...bash("true"), ...slowly(2) }])
      .flat();
    const SESSIONS = 3;
    const victims = ["gateway", "dsh", "gateway frozen first"];
    for (const victim of victims) {
      const user = DshUser.through(gateway);
      const mark = begun.length;
      for (let count = 0; count < SESSIONS; count++)
        await user.start(scope.folder(), script("Go", ...work));
      await until(() => begun.length > mark + SESSIONS);
      await sleep(400 * random());
      if (victim === "dsh") {
        process.kill(dshOf(gateway), "SIGKILL");
        await gateway.healthWhere(({ ok }) => !ok);
        await gateway.ready();
        continue;
      }
      // What dsh tells a frozen gateway is lost with it, and is then only in the journal.
      if (victim !== "gateway") await sleep(gateway.process.kill("SIGSTOP") && 500);
      await (await gateway.restart("SIGKILL")).ready();
    }
    await until(async () => !(await gateway.api("ops?status=running")).ops.length);
    const { total } = await gateway.api("usage");
    const missing = bill.length - total.requests;
    const seen = `seed ${SEED}: ${JSON.stringify([total, billed(bill)])}`;
    assert.ok(missing >= 0 && missing <= total.unmeteredRequests, seen);
    // Each session has at most its title and two searches in flight.
    assert.ok(total.unmeteredRequests <= victims.length * SESSIONS * 3, seen);
    if (missing === 0) assert.deepEqual(counted(total), billed(bill));
    const { ops } = await gateway.api("ops");
    assert.equal(
      ops.reduce((sum, { usage }) => sum + usage.requests, 0),
      total.requests,
    );

    await (await gateway.restart()).ready();
    assert.deepEqual((await gateway.api("usage")).total, total);
    assert.deepEqual(fs.readdirSync(path.join(gateway.data, "meter")), []);
  });
}

for (const release of chosen([NEWEST])) {
  test("the Search and Fetch APIs cost half a fen for each request that succeeds", async (t) => {
    const scope = Scope.of(t);
    const model = await scope.model();
    const providers = {
      searchProvider: "deepseek-search-api",
      fetchProvider: "deepseek-fetch-api",
    };
    const patched = withPatch(scope, release, [
      { id: "web", config: providers },
      { id: "web-deepseek-api", config: { baseURL: `${model.url}/tools` } },
    ]);
    const gateway = await Gateway.launching(scope, patched, { model });
    const page = (url) => ({ tool: "web_fetch", args: { url } });
    const steps = [
      search("a", "b"),
      page("https://example.com/"),
      page("https://nowhere.invalid/"),
    ];
    const { opId } = await gateway.run({ cwd: scope.folder(), task: script("Go", ...steps) });
    assert.equal((await wholeBill(gateway)).unmeteredRequests, 0);
    const { search: searches, fetch: pages } = await byPurpose(gateway);
    assert.deepEqual([searches.cost, pages.cost], [0.01, 0.005]);
    assert.equal((await gateway.api(`ops/${opId}`)).costDetail.fees, 0.015);
    assert.match((await gateway.cli(["ops", opId, "--verbose"])).out, /web APIs ¥0\.015\)/);
  });
}
