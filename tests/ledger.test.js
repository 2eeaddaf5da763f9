// The ledger against the scripted model's bill, the same on every release.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import {
  MIDDLE,
  NEWEST,
  OLDEST,
  Scope,
  billed,
  chosen,
  counted,
  say,
  script,
  slowly,
  subagent,
  until,
} from "./support/rig.js";
import { LATEST, NEXT } from "./support/stand-in.js";

for (const release of chosen([NEWEST, LATEST, OLDEST], [MIDDLE, NEXT])) {
  describe(`the ledger of dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, user, cwd;

    before(async () => {
      gateway = await Gateway.launching(scope, release);
      [user, cwd] = [DshUser.through(gateway), scope.folder("=项目")];
    });
    after(() => scope.close());

    /** Runs a prompt. Returns its op, and the rows of the bill since. */
    async function run(...steps) {
      const mark = gateway.model.bill.length;
      const sessionId = await user.start(cwd, script("Go", ...steps));
      await gateway.endedOps(sessionId);
      // A title may be answered after its op has ended.
      const op = await until(async () => {
        const [op] = await gateway.endedOps(sessionId);
        return op.usage.requests === gateway.model.bill.length - mark && op;
      }, "the op's bill");
      return [op, gateway.model.bill.slice(mark)];
    }
    const billOf = (sessionId) => gateway.model.bill.filter((row) => row.sessionId === sessionId);
    const matchesBill = () =>
      until(
        async () =>
          JSON.stringify(counted((await gateway.api("usage")).total)) ===
          JSON.stringify(billed(gateway.model.bill)),
        "the bill",
      );
    const found = async (q) =>
      (await gateway.api(`search?${new URLSearchParams({ q })}`)).items.map(
        ({ sessionId }) => sessionId,
      );

    test("health names the wire and the release", async () => {
      const { wire, dshVersion, state } = await gateway.health();
      assert.deepEqual([wire, dshVersion, state], [release.wire, release.version, "ready"]);
    });

    test("every step and every billed retry counts once, and so does the title", async () => {
      const [op, bill] = await run(
        { tool: "bash", args: { command: "echo hi", description: "Greet" } },
        { flaky: true, say: "Done." },
      );
      assert.deepEqual(counted(op.usage), billed(bill));
      assert.equal(op.usage.unmeteredRequests, 0);
      assert.equal(bill.filter(({ purpose }) => purpose !== "title").length, 3);
      assert.deepEqual(
        [op.status, op.stopReason, op.cwd, op.model],
        ["ok", "end_turn", cwd, bill[0].model],
      );
      assert.deepEqual(op.summary, { text: "Done.", summaryOf: "final-message", fullLength: 5 });
      assert.deepEqual(
        op.toolCalls.map(({ name, brief }) => [name, brief]),
        [["bash", "echo hi"]],
      );
      assert.ok(op.usage.cost > 0);
      assert.match((await gateway.cli(["ops"])).out, new RegExp(`${op.opId} +ok +web`));
    });

    test("an op waits for background subagents at any depth, and has the answer that they wake it for", async () => {
      const child = script(
        "Child",
        subagent(script("Grandchild", slowly(60))),
        say("waiting"),
        say("child done"),
        say("child done"),
      );
      const [op, bill] = await run(
        subagent(child),
        say("too early"),
        ...Array(3).fill(say("the real answer")),
      );
      await user.idle();
      assert.deepEqual([op.status, op.summary.text], ["ok", "the real answer"]);
      assert.deepEqual(
        counted(op.usage),
        billed(gateway.model.bill.slice(gateway.model.bill.indexOf(bill[0]))),
      );
      assert.deepEqual(
        counted(op.subagentUsage),
        billed(bill.filter(({ sessionId }) => sessionId !== op.sessionId)),
      );
      assert.equal((await gateway.api("ops?limit=1")).ops[0].opId, op.opId);
    });

    test("a subagent that outlasts a later prompt still counts in the op that set it off", async () => {
      const mark = gateway.model.bill.length;
      const sessionId = await user.start(
        cwd,
        script("First", subagent(script("Child", slowly(120))), say("started")),
      );
      await user.prompt(sessionId, script("Second", say("second"), say("woken")));
      const [first, second] = await gateway.endedOps(sessionId, 2);
      assert.deepEqual([first.summary.text, second.summary.text], ["woken", "second"]);
      assert.deepEqual(
        [first.usage.requests, second.usage.requests],
        [billed(gateway.model.bill.slice(mark)).requests - 1, 1],
      );
    });

    test("news that arrives in a later prompt's turn still ends the op well", async () => {
      const sessionId = await user.start(
        cwd,
        script("First", subagent(script("Child", slowly(40))), say("started")),
      );
      await user.prompt(sessionId, script("Second", slowly(120)));
      assert.deepEqual(
        (await gateway.endedOps(sessionId, 2)).map(({ status }) => status),
        ["ok", "ok"],
      );
    });

    test("an op waits for its background job, whose answer is not given to a later prompt", async () => {
      const job = {
        tool: "bash",
        args: { command: "sleep 2", description: "Wait", run_in_background: true },
      };
      const sessionId = await user.start(cwd, script("First", job, say("too early")));
      await user.prompt(sessionId, script("Second", say("second"), say("job result")));
      const ops = await gateway.endedOps(sessionId, 2);
      assert.deepEqual(
        ops.map(({ summary, usage }) => [summary.text, usage.requests]),
        [
          ["job result", billOf(sessionId).length - 1],
          ["second", 1],
        ],
      );
    });

    test("two prompts queued on one session each get their own answer and usage", async () => {
      const sessionId = await user.start(cwd, script("One", slowly(20)));
      await user.prompt(sessionId, script("Two", say("two")));
      const ops = await gateway.endedOps(sessionId, 2);
      const rows = billOf(sessionId);
      const second = rows.findLast(({ purpose }) => purpose === "turn");
      assert.deepEqual(
        ops.map(({ usage }) => counted(usage)),
        [billed(rows.filter((row) => row !== second)), billed([second])],
      );
      assert.deepEqual(
        ops.map(({ summary, continued }) => [summary.text.slice(0, 3), continued]),
        [
          ["w0 ", false],
          ["two", true],
        ],
      );
    });

    test("a fork counts without its inherited past, and compaction counts", async () => {
      const [{ sessionId }] = await run({ stream: 400 });
      const fork = await user.prompt(await user.fork(sessionId), script("Forked", say("fork")));
      const ops = await gateway.endedOps(fork);
      assert.deepEqual(
        ops.map(({ usage }) => counted(usage)),
        [billed(billOf(fork))],
      );
      await user.command(sessionId, "/compact");
      assert.ok(gateway.model.bill.some(({ purpose }) => purpose === "compaction"));
      await matchesBill();
    });

    test("a goal's rounds are one op", async () => {
      const sessionId = await user.create(cwd);
      await user.command(sessionId, "/goal Keep going");
      await until(
        () =>
          gateway.model.bill.filter((row) => row.sessionId === sessionId && row.purpose === "turn")
            .length >= 3,
      );
      await user.command(sessionId, "/goal clear");
      await user.idle();
      const ops = await gateway.endedOps(sessionId);
      assert.deepEqual(
        ops.map(({ usage }) => counted(usage)),
        [billed(billOf(sessionId))],
      );
    });

    test("a cancelled stream is unmetered, and a refused request is an error that says what to do", async () => {
      const [refused, bill] = await run({ fail: 401 });
      assert.deepEqual(counted(refused.usage), billed(bill));
      assert.deepEqual(
        [refused.status, refused.stopReason, refused.usage.unmeteredRequests],
        ["error", "error", 0],
      );
      assert.match(refused.error, /API key was refused/);
      assert.match((await run({ fail: 402 }))[0].error, /no balance/);

      await user.prompt(refused.sessionId, script("Hang", { hang: true }));
      await until(() => gateway.model.hanging.has(refused.sessionId));
      await user.streaming(refused.sessionId);
      await user.cancel(refused.sessionId);
      const [, op] = await gateway.endedOps(refused.sessionId, 2);
      assert.deepEqual(
        [op.status, op.stopReason, op.usage.requests, op.usage.unmeteredRequests],
        ["error", "aborted", 0, 1],
      );
    });

    test("search finds any Chinese substring and English words, until the session is archived", async () => {
      const sessionId = await user.start(
        cwd,
        '请帮我整理会议记录 "quoted" SCRIPT [{"say":"\\u6591\\u9a6c \\u005aebra"}]',
      );
      await gateway.endedOps(sessionId);
      await user.rename(sessionId, "季度总结");
      await until(async () => (await found("季度")).length);
      for (const query of [
        "会议",
        "议",
        "理会议记",
        "斑马",
        "ZEBRA",
        "会议 zebra 总结",
        '"quoted"',
      ])
        assert.deepEqual(await found(query), [sessionId], query);
      for (const query of [
        "会记",
        "zeb",
        "会议 giraffe",
        "会议 OR x",
        "zeb*",
        "NEAR(会议)",
        "sandbox",
      ])
        assert.deepEqual(await found(query), [], query);
      for (const q of ["", " ", "的".repeat(501)])
        assert.equal((await gateway.call(`search?${new URLSearchParams({ q })}`)).status, 400);
      assert.match((await user.search("会议"))[0].snippet, /^请帮我整理会议记录/);
      assert.match(
        (await gateway.cli(["search", "会议"])).out,
        /季度总结 +\d{4}-.*项目\n {2}请帮我/,
      );

      await user.archive(sessionId);
      await until(async () => (await found("会议")).length === 0);
      await matchesBill();
    });

    test("usage is the same however it is grouped, and its CSV is safe in a spreadsheet", async () => {
      const { total } = await gateway.api("usage");
      for (const by of ["model", "project", "caller", "session"])
        assert.deepEqual((await gateway.api(`usage?by=${by}`)).total, total);
      assert.equal((await gateway.api("usage?to=2026-01-01")).total.requests, 0);
      for (const query of ["by=week", "from=yesterday", "from=2026-02-02&to=2026-02-01"])
        assert.equal((await gateway.call(`usage?${query}`)).status, 400);
      assert.match(
        (await gateway.cli(["usage", "--by", "project"])).out,
        /=项目 .*%.*¥[^]*Prices were checked on 20/,
      );

      const [{ sessionId }, bill] = await run(say("x"));
      await user.rename(sessionId, '=HYPERLINK("x"),会');
      const csv = await until(
        async () =>
          /[^]*HYPERLINK.*/.exec(
            (await gateway.cli(["usage", "--by", "session", "--csv"])).out,
          )?.[0],
      );
      assert.ok(
        csv.startsWith("\ufeffsession,title,requests") &&
          csv.includes(`,"'=HYPERLINK(""x""),会",${bill.length},`),
        csv,
      );
    });

    test("DSHana's history keeps its ids and counts no session twice", async () => {
      const [logged] = await run(say("logged"));
      const before = (await gateway.api("usage")).total;
      const usage = { inputTokens: 900, outputTokens: 310 };
      const twin = {
        opId: "op_twin_k3f",
        task: logged.task,
        sessionId: logged.sessionId,
        startedAt: logged.startedAt,
        status: "ok",
        usage,
      };
      const lost = {
        opId: "op_msrz0001_a1b",
        task: "列出文件",
        sessionId: "session-gone",
        status: "running",
        output: "三个",
        usage,
      };
      const file = path.join(scope.folder(), "ops.jsonl");
      const text = `\ufeff${[{ ...twin, status: "running" }, twin, lost, { task: "no id" }].map((op) => JSON.stringify(op)).join("\r\n")}\r\n\r\n{"opId":`;
      fs.writeFileSync(file, text);

      assert.match(
        (await gateway.cli(["import", file])).out,
        /Imported 2 ops; 0 were.*\n.*line 4: missing field `opId`\n.*line 6: /,
      );
      assert.match((await gateway.cli(["import", file])).out, /Imported 0 ops; 2 were/);
      assert.equal(fs.readFileSync(file, "utf8"), text);
      assert.deepEqual((await gateway.api(`ops/${twin.opId}`)).usage, logged.usage);
      assert.equal((await gateway.api(`ops/${logged.opId}`)).opId, twin.opId);
      const { status, usage: imported } = await gateway.api(`ops/${lost.opId}`);
      assert.deepEqual(
        [status, imported.cost, await gateway.api(`ops/${lost.opId}/output`)],
        ["interrupted", null, "三个"],
      );
      const { total } = await gateway.api("usage");
      assert.deepEqual(
        [total.inputTokens, total.cost, total.unpricedRequests],
        [before.inputTokens + 900, before.cost, 1],
      );
    });

    test("nothing that this release said was unknown", async () => {
      const { unknownEvents, unparsedFrames, flaggedEvents, missingCalls } = await gateway.health();
      assert.deepEqual(
        [unknownEvents, unparsedFrames, flaggedEvents, missingCalls],
        [0, 0, 0, []],
        gateway.process.err,
      );
    });

    test("totals follow a price from the config, and a session deleted from disk keeps its cost", async () => {
      const [{ sessionId, model }] = await run(say("独角兽"));
      await until(async () => (await found("独角兽")).length);
      await gateway.process.end();
      for (const folder of fs.globSync(`${gateway.env.DSH_HOME}/sessions/*/${sessionId}`))
        fs.rmSync(folder, { recursive: true });
      gateway.configure(`[[price]]\nmodel = "${model}"\nhit = 0\nmiss = 0\noutput = 1000\n`);
      await (await gateway.start()).ready();
      assert.deepEqual(await found("独角兽"), []);
      assert.equal(
        (await gateway.api("usage")).total.cost,
        billed(gateway.model.bill).outputTokens / 1000,
      );
      assert.equal(await user.loaded(), 0);
    });
  });
}

test("every subagent is counted, though dsh 0.1.5 refuses a new one's log", async (t) => {
  const scope = Scope.of(t);
  const gateway = await Gateway.launching(scope, MIDDLE);
  // Many, since the refusal comes only if we ask before the subagent runs.
  const helper = (_, n) => subagent(`Help ${n}`, { run_in_background: false });
  const task = script("Go", ...Array.from({ length: 20 }, helper));
  const op = await gateway.run({ cwd: scope.folder(), task });
  assert.deepEqual([op.status, op.error, op.subagentUsage.requests], ["ok", null, 20]);
});
