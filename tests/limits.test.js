// An op owns all that it sets off: its limits and its permission cover that, and nothing else.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { DshUser, startDsh } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { hasProcessIn } from "./support/processes.js";
import {
  HANG,
  MIDDLE,
  NEWEST,
  OLDEST,
  Scope,
  awaiting,
  bash,
  chosen,
  ending,
  escalation,
  job,
  say,
  schedule,
  script,
  subagent,
  until,
  workflow,
  write,
} from "./support/rig.js";

const FULL = { permissionMode: "danger-full-access" };

/** A folder of one test's own, and what the test does there. */
function project(scope, gateway) {
  const [cwd, outside] = [scope.folder(), scope.folder()];
  return {
    cwd,
    submit: (task, fields) => gateway.api("ops", { cwd, task, ...fields }),
    run: async (task, fields) => gateway.ended(await gateway.api("ops", { cwd, task, ...fields })),
    touch: (name) => fs.writeFileSync(path.join(cwd, name), ""),
    has: (name) => fs.existsSync(path.join(cwd, name)),
    jobBegun: () => until(() => hasProcessIn(cwd), "a job to begin"),
    jobGone: () => until(() => !hasProcessIn(cwd), "a job to end"),
    escape: (name) => bash(`touch ${outside}/${name}`),
    escaped: () => fs.readdirSync(outside).sort(),
    answered: ({ opId }, text) =>
      until(
        async () => (await gateway.api(`ops/${opId}/output`)).includes(text),
        `the answer ${text}`,
      ),
  };
}

for (const release of chosen([OLDEST, NEWEST], [MIDDLE])) {
  describe(`limits on a launched dsh ${release.name}`, { concurrency: 4 }, () => {
    const scope = new Scope();
    let gateway, user;
    before(async () => {
      gateway = await Gateway.launching(scope, release);
      user = DshUser.through(gateway);
    });
    after(() => scope.close());
    const requestsOf = (op) =>
      gateway.model.begun.filter(({ sessionId }) => sessionId === op.sessionId).length;
    const WOKEN = [job(`${awaiting("go")}; touch by-job`), say("started"), write("by-agent")];

    test("cancelling an op that waits for a job ends the job, and wakes nobody", async () => {
      const here = project(scope, gateway);
      const op = await here.submit(script("Go", ...WOKEN));
      await here.answered(op, "started");
      assert.match((await gateway.api(`ops/${op.opId}`)).background[0].brief, /touch by-job/);
      await here.jobBegun();
      await gateway.cancel(op);
      const ended = await gateway.opWhere(
        op,
        ({ status, background }) => status !== "running" && !background.length,
      );
      await here.jobGone();
      // A turn that the job's end had woken would come before this one.
      assert.equal(
        ending(await here.run(script("Next", say("next")), { sessionId: op.sessionId })),
        "ok end_turn",
      );
      assert.deepEqual(
        [ending(ended), fs.readdirSync(here.cwd), requestsOf(op)],
        ["error aborted", [], 3],
      );
    });

    test("no tool starts and no request begins past maxCost", async () => {
      const here = project(scope, gateway);
      const op = await here.run(script("Go", write("a"), write("b")), { maxCost: 0.00001 });
      assert.deepEqual(
        [ending(op), fs.readdirSync(here.cwd), requestsOf(op)],
        ["error budget", [], 1],
      );
    });

    test("a timeout ends a subagent's job too", async () => {
      const here = project(scope, gateway);
      const child = script("Child", WOKEN[0], { hang: true });
      const op = await here.submit(script("Go", subagent(child), say("started")), { timeout: 8 });
      await gateway.opWhere(op, ({ background }) => background.length);
      await here.jobBegun();
      await gateway.opWhere(
        op,
        ({ stopReason, background }) => stopReason === "timeout" && !background.length,
      );
      await here.jobGone();
      assert.ok(!here.has("by-job"));
    });

    test("a subagent of a full-access op has only the permission of the op that messages it", async () => {
      const here = project(scope, gateway);
      const first = await here.run(
        script("Go", subagent(script("Child", here.escape("given")))),
        FULL,
      );
      const child = /started subagent (\S+)/.exec((await gateway.results(first)).join("\n"))[1];
      const message = script("Again", here.escape("kept"), write("inside"));
      const args = { [release.wire === "events.mux" ? "subagent_id" : "agent_id"]: child, message };
      const second = await here.run(script("Go", { tool: "send_message", args }), {
        sessionId: first.sessionId,
        permissionMode: "read-only",
      });
      assert.deepEqual(
        [second.toolCallCount, here.escaped(), here.has("inside")],
        [3, ["given"], false],
      );
    });

    test("a person's prompt gets no full access from an op that waits for a job", async () => {
      const here = project(scope, gateway);
      const op = await here.submit(
        script("Go", here.escape("given"), WOKEN[0], say("started")),
        FULL,
      );
      await here.answered(op, "started");
      await user.prompt(op.sessionId, script("Mine", here.escape("kept"), write("inside")));
      await until(() => here.has("inside"));
      await gateway.cancel(op);
      assert.deepEqual(here.escaped(), ["given"]);
    });

    test("a fork of a full-access op's answer has none, and a person's own choice stands", async () => {
      const here = project(scope, gateway);
      const { sessionId } = await here.run("Hello", FULL);
      await until(async () => (await user.modeOf(sessionId)) === "workspace-write");
      const fork = await user.fork(sessionId, await user.endOfFirstTurn(sessionId));
      await gateway.endedOps(await user.prompt(fork, script("Mine", here.escape("kept"))));
      await user.command(fork, "/permission danger-full-access");
      await gateway.endedOps(await user.prompt(fork, script("Mine", here.escape("chosen"))), 2);
      assert.deepEqual(here.escaped(), ["chosen"]);
    });

    test("odd usage keeps its answer, cannot pass a budget, and leaves no folder stuck", async () => {
      const here = project(scope, gateway);
      const endings = [];
      for (const counts of [
        { hit: 0, miss: 1e12, output: 1 },
        {},
        { hit: 0, miss: 0, output: 0 },
        { hit: 0, miss: 1.5, output: 2.5 },
      ]) {
        const odd = await here.run(script("Go", { say: "kept", counts }), { session: "continue" });
        endings.push(odd.status === "ok" ? odd.summary.text : ending(odd));
        // Only a new session's title is metered, which may be answered later.
        assert.ok(odd.usage.requests <= (odd.continued ? 0 : 1));
        assert.ok(odd.usage.unmeteredRequests > 0, JSON.stringify(odd));
        const next = await here.run(script("Next", say("next")), { session: "continue" });
        assert.deepEqual(
          [ending(next), next.notes.length > 0],
          ["ok end_turn", next.sessionId !== odd.sessionId],
          next.error,
        );
      }
      // dsh itself refuses one of them: 0.1 the empty counts, and 0.2 the fractions.
      const refused = release === NEWEST ? 3 : 1;
      assert.deepEqual(endings, Array(4).fill("kept").with(refused, "error error"));
      const silent = { ...bash("true"), counts: { hit: 0, miss: 0, output: 0 } };
      const op = await here.run(script("Go", ...Array(20).fill(silent)), { maxCost: 1 });
      assert.deepEqual([ending(op), requestsOf(op)], ["error budget", 3]);
    });

    test("a call shows its exit code or that it never ran, and a list only the start of a task", async () => {
      const steps = [bash("true"), bash("exit 3"), escalation("true")];
      const op = await project(scope, gateway).run(script("长".repeat(5000), ...steps), {
        approvalTimeout: 0.1,
      });
      assert.deepEqual(
        op.toolCalls.map(({ failed, exitCode, notRun }) => [failed, exitCode, notRun]),
        [
          [false, 0, false],
          [true, 3, false],
          [true, null, true],
        ],
      );
      assert.match((await gateway.cli(["ops", op.opId])).out, /exit 3 \[exit code 3\]\n.*not run/);
      assert.equal((await gateway.api(`ops?sessionId=${op.sessionId}`)).ops[0].task.length, 500);
    });

    if (release !== NEWEST) return;

    test("an op that ends well may leave a server, whose wake-up is its own and under its limits", async () => {
      const here = project(scope, gateway);
      const steps = [
        job("sleep 600"),
        job(awaiting("go")),
        say("started"),
        ...Array(50).fill(bash("true")),
      ];
      const op = await here.submit(script("Go", ...steps), { maxCost: 0.01 });
      const left = await gateway.api(`ops/${op.opId}?wait=90`);
      assert.deepEqual([ending(left), left.background.length], ["ok end_turn", 2]);
      assert.match((await gateway.cli(["ops", op.opId])).out, /Still running\n- job: sleep 600/);
      here.touch("go");
      const spent = await gateway.opWhere(
        op,
        ({ notes, background }) => notes.length && !background.length,
      );
      assert.match(spent.notes[0], /its limit is ¥0.01/);
      assert.deepEqual([spent.status, spent.usage.requests], ["ok", requestsOf(op)]);
      assert.ok(spent.usage.requests > 3 && spent.usage.requests < 50);
    });

    test("an op waits for its workflow, owns its subagents, and ends them when cancelled", async () => {
      const here = project(scope, gateway);
      const flow = (...prompts) =>
        workflow(prompts.map((prompt) => `await agent(${JSON.stringify(prompt)});`).join(""));
      const steps = [
        flow(script("One", bash(awaiting("go"))), script("Two", write("two"))),
        say("started"),
      ];
      const op = await here.submit(script("Go", ...steps));
      await here.answered(op, "started");
      // The news of the workflow's end arrives in this turn, so none of the op's own follows.
      await user.prompt(op.sessionId, script("Mine", bash(`${awaiting("two")}; sleep 2`)));
      here.touch("go");
      const [done, persons] = await gateway.endedOps(op.sessionId, 2);
      assert.deepEqual(
        [ending(done), done.subagentUsage.requests, persons.subagentUsage.requests],
        ["ok end_turn", 4, 0],
      );

      const cut = await here.submit(
        script("Go", flow(HANG, script("Two", write("late"))), say("started")),
      );
      await here.answered(cut, "started");
      await gateway.cancel(cut);
      assert.equal(ending(await gateway.ended(cut)), "error aborted");
      await gateway.opWhere(cut, ({ background }) => !background.length);
      const next = await here.run(script("Next", say("next")), { sessionId: cut.sessionId });
      assert.deepEqual([ending(next), here.has("late")], ["ok end_turn", false]);
    });

    test("a scheduled run is its op's child, and cancelling deletes the schedule", async () => {
      const here = project(scope, gateway);
      const steps = [
        schedule("Daily", { every_seconds: 86_400 }),
        schedule("Soon", { after_seconds: 3 }),
        say("set"),
        write("reminded"),
        say("ran"),
      ];
      const op = await here.run(script("Go", ...steps));
      const [parent, run] = await gateway.endedOps(op.sessionId, 2);
      assert.deepEqual(
        [run.summary.text, run.parent, parent.background.map(({ kind }) => kind)],
        ["ran", op.opId, ["schedule"]],
      );
      await gateway.cancel(op);
      await gateway.opWhere(op, ({ background }) => !background.length);
      assert.deepEqual(await user.call("schedule.list", { sessionId: op.sessionId }), []);
    });
  });
}

for (const release of chosen([NEWEST], [OLDEST])) {
  test(`an attached dsh ${release.name} is held to what its wire allows`, async (t) => {
    const scope = Scope.of(t);
    const dsh = await startDsh(scope, release, scope.environment(await scope.model()));
    const gateway = await (await Gateway.attached(scope, dsh.url)).ready();
    const [here, user] = [project(scope, gateway), DshUser.through(gateway)];
    const woken = { ...write("by-agent"), stream: 200, everyMs: 50 };
    const op = await here.submit(script("Go", job(awaiting("go")), say("started"), woken), FULL);
    await here.answered(op, "started");
    await until(async () => (await user.modeOf(op.sessionId)) === "workspace-write");
    await here.jobBegun();
    const { out } = await gateway.cli(["cancel", op.opId]);
    assert.equal(/cannot end a job/.test(out), release !== NEWEST, out);
    here.touch("go");
    await here.jobGone();
    await gateway.opWhere(op, ({ background }) => !background.length);
    // A turn that the job's end had woken would come before this one.
    await here.run(script("Next", say("next")), { sessionId: op.sessionId });
    assert.deepEqual(
      [ending(await gateway.ended(op)), here.has("by-agent")],
      ["error aborted", false],
    );
    const fork = await user.fork(op.sessionId, await user.endOfFirstTurn(op.sessionId));
    await until(async () => (await user.modeOf(fork)) === "workspace-write");
  });

  test(`stop names the ops that it interrupts, and leaves dsh ${release.name} no full access`, async (t) => {
    const scope = Scope.of(t);
    const gateway = await Gateway.launching(scope, release);
    const here = project(scope, gateway);
    const op = await here.submit(script("Go", bash("touch began; sleep 600")), FULL);
    await until(() => here.has("began"));
    const command = `'${gateway.process.spawnfile}' stop`;
    const terminal = scope.spawn("script", ["-qec", command, "/dev/null"], { env: gateway.env });
    await until(() => terminal.out.includes("[y/N]"));
    terminal.stdin.write("n\n");
    assert.deepEqual([await terminal.exited, (await gateway.health()).ok], [1, true]);
    assert.match(
      (await gateway.cli(["stop"])).out,
      new RegExp(`interrupts these ops:\\s+${op.opId}`),
    );
    const user = await DshUser.direct(await startDsh(scope, release, gateway.env), release);
    await user.prompt(op.sessionId, script("Mine", here.escape("kept"), write("inside")));
    await until(() => here.has("inside"));
    assert.deepEqual(here.escaped(), []);
  });
}
