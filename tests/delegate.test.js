// The ops API, on both wires, with every response held to the OpenAPI document.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { enterDsh, launchBrowser, newPage } from "./support/browser.js";
import { holdToContract } from "./support/contract.js";
import { DshUser, startDsh } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import {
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
  escalation,
  question,
  say,
  script,
  slowly,
  subagent,
  until,
  write,
} from "./support/rig.js";
import { LATEST, NEXT } from "./support/stand-in.js";

for (const release of chosen([NEWEST, LATEST, OLDEST], [NEXT])) {
  describe(`delegating to dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, user, model, env, cwd, contract;

    before(async () => {
      model = await scope.model();
      // A key in dsh's environment cannot be replaced on every release, so it comes through the
      // API.
      env = scope.environment(model, { DEEPSEEK_API_KEY: undefined });
      const dsh = await startDsh(scope, release, env);
      gateway = await (await Gateway.attached(scope, dsh.url)).ready();
      [user, cwd, contract] = [
        await DshUser.direct(dsh, release),
        scope.folder("项目"),
        await holdToContract(gateway),
      ];
      assert.ok((await changeKey("PUT", { key: "sk-scripted" })).json.source);
    });
    after(() => scope.close());

    const changeKey = (method, body) =>
      gateway.request("/gateway/v1/key", { method, body, headers: gateway.bearer });
    const submit = (fields) =>
      gateway.api("ops", { cwd, task: "Hello", parallel: true, ...fields });
    const attention = ({ opId }) => gateway.api(`ops/${opId}?wait=60`);
    const ended = ({ opId }) =>
      until(
        async () => [await gateway.api(`ops/${opId}`)].find(({ status }) => status !== "running"),
        `${opId} to end`,
      );
    const run = async (fields) => ended(await submit(fields));
    const refusal = async (fields) =>
      (await gateway.call("ops", { cwd, task: "Hello", ...fields })).json;
    const working = ({ sessionId }) =>
      until(async () =>
        (await user.sessions()).some(
          (session) => session.sessionId === sessionId && session.running,
        ),
      );

    test("a task runs under its folder's workspace and shows live in a browser that has the session open", async (t) => {
      const first = await run({ task: script("你好", say("first")), caller: "tests" });
      assert.deepEqual(
        [ending(first), first.summary.text, first.caller, first.cwd],
        ["ok end_turn", "first", "tests", cwd],
      );
      assert.ok(
        (await user.call("workspace.create", { path: cwd })).workspace.sessionIds.includes(
          first.sessionId,
        ),
      );

      const page = await newPage(Scope.of(t), await launchBrowser(Scope.of(t)));
      await page.goto(gateway.loginUrl);
      await page.waitForURL("**/webui");
      await page.goto(`${gateway.url}/webui?session=${first.sessionId}`);
      await enterDsh(page);
      const live = await submit({ sessionId: first.sessionId, cwd: "/ignored", task: HANG });
      await page.getByText("w0 w1 w2").first().waitFor();
      await gateway.api(`ops/${live.opId}/cancel`, "");
      assert.deepEqual(
        [ending(await ended(live)), live.cwd, live.continued],
        ["error aborted", cwd, true],
      );
    });

    test("bad requests are refused with the valid values, and make nothing", async () => {
      const sessions = (await user.sessions()).length;
      const missing = path.join(cwd, "missing");
      for (const [fields, why] of [
        [{ cwd: missing }, /does not exist/],
        [{ cwd: "relative\\x" }, /not an absolute path/],
        [{ cwd: undefined }, /give `cwd`/],
        [{ task: " \n" }, /empty/],
        [{ sessionId: "session-unknown" }, /no session/],
        [{ model: "gpt" }, /valid ones.*deepseek-v4-pro/],
        [{ provider: "other" }, /valid ones.*deepseek-official/],
        [{ reasoningEffort: "medium" }, /off, low, high, max/],
        [{ agentPreset: "fast" }, /standard.*minimal/],
        [{ permissionMode: "all" }, /read-only.*workspace-write/],
        [{ timeout: -1 }, /timeout/],
        [{ maxCost: -1 }, /maxCost/],
        [{ caller: "web" }, /caller/],
        [{ maxcost: 1 }, /unknown field `maxcost`/],
      ]) {
        assert.match((await refusal(fields)).detail, why);
      }
      assert.deepEqual([fs.existsSync(missing), (await user.sessions()).length], [false, sessions]);
    });

    test("an Idempotency-Key makes one op, even from two requests at once", async () => {
      const post = (task) => gateway.call("ops", { cwd, task }, { "idempotency-key": "k1" });
      const [one, two] = await Promise.all([post("Once"), post("Once")]);
      assert.deepEqual(
        [one.status, two.json.opId, (await post("Other")).status],
        [202, one.json.opId, 422],
      );
      assert.equal((await ended(one.json)).usage.requests, 1);
    });

    test("a project has a current session, by real path, until it is archived", async () => {
      const link = path.join(scope.folder(), "link");
      fs.symlinkSync(cwd, link);
      const sessionOf = async (fields) => (await run(fields)).sessionId;
      const current = await sessionOf({ session: "continue" });
      assert.notEqual(await sessionOf({ session: "one-off" }), current);
      assert.equal(await sessionOf({ session: "continue", cwd: link }), current);
      const fresh = await sessionOf({ session: "new" });
      assert.equal(await sessionOf({ session: "continue" }), fresh);

      await user.archive(fresh);
      await until(async () => (await refusal({ sessionId: fresh })).error === "session_archived");
      const replacement = await sessionOf({ session: "continue" });
      assert.ok(![current, fresh].includes(replacement));
      assert.equal(await sessionOf({ session: "continue" }), replacement);
    });

    test("mode and model belong to the op, and the user's saved default stays as it was", async () => {
      const before = await user.setting("agent-default-model");
      const chosen = await run({
        task: script("Go", write("a")),
        model: "deepseek-v4-pro",
        reasoningEffort: "max",
        permissionMode: "read-only",
      });
      const plain = await run({ task: script("Go", write("b")), sessionId: chosen.sessionId });
      assert.deepEqual(
        ["a", "b"].map((name) => fs.existsSync(path.join(cwd, name))),
        [false, true],
      );
      assert.deepEqual([chosen.model, plain.model], ["deepseek-v4-pro", before.value.model]);
      const now = await user.setting("agent-default-model");
      assert.deepEqual([now.value, now.user ?? {}], [before.value, before.user ?? {}]);

      const full = await run({ permissionMode: "danger-full-access" });
      const mode = async () =>
        (await user.sessions()).find(({ sessionId }) => sessionId === full.sessionId).projections
          .values.permissions.currentValue;
      await until(async () => (await mode()) === "workspace-write");

      const code = await run({ agentPreset: "code" });
      assert.equal(
        ending(await run({ agentPreset: "ptc", sessionId: code.sessionId })),
        "ok end_turn",
      );
      assert.match(
        (await refusal({ agentPreset: "minimal", sessionId: code.sessionId })).detail,
        /preset/,
      );
    });

    test("twenty ops at once over five sessions each get their own answer, model and usage", async () => {
      const sessions = await Promise.all(Array.from({ length: 5 }, () => user.create(cwd)));
      const known = (await user.sessions()).length;
      const fields = (n) => ({
        sessionId: sessions[n % 5],
        task: script(`Task ${n}`, say(`answer ${n}`)),
        model: n % 3 ? undefined : "deepseek-v4-pro",
      });
      const ops = await Promise.all(Array.from({ length: 20 }, (_, n) => run(fields(n))));
      for (const [n, op] of ops.entries()) {
        const rows = model.bill.filter(({ said }) => said === `answer ${n}`);
        assert.deepEqual(
          [op.summary.text, counted(op.usage), op.model === "deepseek-v4-pro"],
          [`answer ${n}`, billed(rows), n % 3 === 0],
        );
      }
      assert.equal((await user.sessions()).length, known);
      const first = await gateway.api(`ops?sessionId=${sessions[0]}&limit=3&status=ok&caller=api`);
      const rest = await gateway.api(`ops?sessionId=${sessions[0]}&cursor=${first.next}`);
      assert.deepEqual(
        [new Set([...first.ops, ...rest.ops].map(({ opId }) => opId)).size, rest.next],
        [4, null],
      );
    });

    test("cancelling takes an op out of the queue or stops its subagents, and never a person's turn", async () => {
      const sessionId = await user.start(cwd, script("Mine", bash(awaiting("turn-may-end"))));
      await working({ sessionId });
      const queued = await submit({ sessionId });
      // The dispatcher has passed it over by the time that a later op has run.
      assert.equal(ending(await run()), "ok end_turn");
      assert.equal((await gateway.api(`ops/${queued.opId}`)).queued, true);
      assert.equal(ending(await gateway.api(`ops/${queued.opId}/cancel`, "")), "error aborted");
      fs.writeFileSync(path.join(cwd, "turn-may-end"), "");
      assert.deepEqual((await gateway.endedOps(sessionId, 2)).map(ending).sort(), [
        "error aborted",
        "ok end_turn",
      ]);

      const parent = await submit({ task: script("Parent", subagent(HANG), say("started")) });
      await until(async () => (await gateway.api(`ops/${parent.opId}/output`)) === "started");
      await gateway.api(`ops/${parent.opId}/cancel`, "");
      assert.equal(ending(await ended(parent)), "error aborted");
      await user.idle();
      assert.equal(ending(await gateway.api(`ops/${parent.opId}/cancel`, "")), "error aborted");
    });

    test("the timeout pauses for a decision, silence rejects, and deadlines survive a restart", async () => {
      const patient = await submit({
        task: script("Go", escalation("true"), say("done")),
        timeout: 4,
        approvalTimeout: 0,
      });
      const [approval] = (await attention(patient)).pendingApprovals;
      const silent = await submit({
        task: script("Go", escalation("touch silent"), question("x", "A"), say("done")),
        approvalTimeout: 2,
      });
      const slow = await submit({ task: HANG, timeout: 4.5 });
      assert.ok((await attention(silent)).pendingApprovals[0].expiresAt);
      await working(slow);
      await (await gateway.restart("SIGKILL")).ready();

      assert.deepEqual(
        [ending(await ended(slow)), (await ended(slow)).error],
        ["error timeout", "timed out after 4.5 s"],
      );
      assert.deepEqual(
        [ending(await ended(silent)), fs.existsSync(path.join(cwd, "silent"))],
        ["ok end_turn", false],
      );
      assert.match(
        await gateway.api(`ops/${silent.opId}/events`),
        /"outcome":"rejected","decidedBy":"timeout"[^]*Nobody answered/,
      );
      assert.deepEqual(
        await gateway.api(`approvals/${approval.approvalId}`),
        (await gateway.api("approvals")).approvals[0],
      );
      await gateway.api(`approvals/${approval.approvalId}`, { outcome: "allowed-once" });
      assert.equal(ending(await ended(patient)), "ok end_turn");
    });

    test("the event stream has live text, and notices that resume from Last-Event-ID", async () => {
      const listen = async (headers, query) =>
        (await contract.openEventStream(scope, { headers, query })).events;
      const heard = await listen();
      const op = await run({
        task: script("Go", escalation("true"), slowly(40)),
        approvalTimeout: 0.1,
      });
      await until(() => heard().some(({ type }) => type === "op.finished"));
      const notices = heard().filter(({ id }) => id);
      assert.deepEqual(
        notices.map(({ type }) => type),
        ["approval.requested", "approval.resolved", "op.finished"],
      );
      notices.forEach((notice) => contract.conforms("Notice", notice));
      assert.match(
        heard()
          .filter(({ type, data }) => type === "op.output" && data.opId === op.opId)
          .map(({ data }) => data.text)
          .join(""),
        /w10 w11 w12/,
      );

      const resumed = await listen({ "last-event-id": notices[0].id }, `?opId=${op.opId}`);
      assert.deepEqual(await until(() => resumed().length === 2 && resumed()), notices.slice(1));
    });

    if (release !== OLDEST) {
      test("a session that another process holds is refused by id, and stood in for when current", async (t) => {
        const project = scope.folder();
        const { sessionId } = await run({ cwd: project, session: "continue" });
        const second = await startDsh(Scope.of(t), release, env);
        const rival = await (
          await Gateway.attached(Scope.of(t), second.url, { data: scope.folder() })
        ).ready();
        assert.equal(
          (await rival.call("ops", { task: "Hello", sessionId })).json.error,
          "session_locked",
        );
        await rival.process.end();
        const { DatabaseSync } = await import("node:sqlite");
        new DatabaseSync(path.join(rival.data, "ledger.sqlite"))
          .prepare("INSERT INTO current_sessions VALUES (?, ?)")
          .run(project, sessionId);
        await (await rival.start()).ready();
        const standIn = await rival.api("ops", {
          task: "Hello",
          cwd: project,
          session: "continue",
        });
        assert.notEqual(standIn.sessionId, sessionId);
        assert.equal((await rival.endedOps(standIn.sessionId))[0].status, "ok");
      });
    }

    test("budgets stop delegated work, cannot hold a person's with no guard, and refuse a model with no price", async () => {
      const costly = script("Go", ...Array(200).fill({ ...write("c"), stream: 5, everyMs: 20 }));
      const capped = await run({ task: costly, maxCost: 0.002 });
      assert.equal(ending(capped), "error budget");
      assert.ok(capped.usage.cost >= 0.002 && capped.usage.requests < 20);

      await user.configure("llm-deepseek", { models: [{ id: "homemade" }, { id: capped.model }] });
      await until(
        async () => (await refusal({ model: "homemade", maxCost: 1 })).error === "unpriced_model",
      );
      assert.equal((await run({ model: "homemade" })).usage.cost, null);

      const { day } = await gateway.api("budget");
      gateway.configure(`daily-budget = ${(day.usage.cost + 0.002).toFixed(8)}`);
      await (await gateway.restart()).ready();
      assert.match((await run({ task: costly })).error, /daily-budget/);
      const refused = await run({});
      assert.deepEqual([ending(refused), refused.usage.requests], ["error budget", 0]);
      assert.equal((await gateway.endedOps(await user.start(cwd, "Hello")))[0].status, "ok");
      assert.match(JSON.stringify(await gateway.api("doctor", {})), /typed in dsh's page/);
    });

    test("every documented operation has been exercised", async () => {
      for (const route of ["search?q=hello&page=1", "usage?format=csv", "key", "openapi.json"])
        await gateway.api(route);
      await gateway.api("agent/tools");
      await gateway.api("worktrees");
      await gateway.api("worktrees/prune", {});
      const { ops } = await gateway.api("agent/ops?client=hana&limit=1");
      await gateway.api(`agent/ops/${ops[0].opId}?client=mcp&answer=summary`);
      await gateway.api(`sessions/${ops[0].sessionId}/overview`);
      await gateway.api("import", "");
      fs.writeFileSync(path.join(gateway.data, "config.toml"), "");
      await (await gateway.restart()).ready();
      const refused = await ended(await submit({ task: script("Fail", { fail: 400 }) }));
      await ended(await gateway.api(`ops/${refused.opId}/resume`, {}));
      const project = scope.folder();
      const op = await submit({
        cwd: project,
        task: script("Go", bash(awaiting("go")), write("a")),
      });
      await gateway.opWhere(op, ({ toolCallCount }) => toolCallCount);
      await gateway.api(`ops/${op.opId}/steer`, { text: "More" });
      fs.writeFileSync(path.join(project, "go"), "");
      await ended(op);
      await gateway.api(`ops/${op.opId}/diff?path=a`);
      for (const route of ["undo", "apply", "rewind"]) {
        for (const prefix of ["ops", "agent/ops"])
          await gateway.api(`${prefix}/${op.opId}/${route}`, { dryRun: true });
      }
      for (const route of ["undo", "apply"]) await gateway.api(`ops/${op.opId}/${route}`, "");
      await gateway.api(`ops/${op.opId}/changes`);
      await gateway.api(`ops/${op.opId}/approvals`);
      await ended(await gateway.api(`ops/${op.opId}/follow-up`, { text: "More" }));
      assert.equal((await gateway.call("balance")).json.error, "no_key");
      const [{ sessionId }] = await gateway.endedOps(await user.start(cwd, "Forget this"));
      assert.equal((await gateway.api(`sessions/${sessionId}`)).state, "listed");
      assert.deepEqual((await gateway.api("projects")).projects.slice(0, 2), [cwd, project]);
      assert.deepEqual(await gateway.api(`sessions/${sessionId}/forget`, ""), {
        sessions: 1,
        ops: 1,
      });
      const { text } = await gateway.request("/gateway/metrics", { headers: gateway.bearer });
      assert.match(
        text,
        new RegExp(
          `^dsh_gateway_tokens{kind="output"} ${(await gateway.api("usage")).total.outputTokens}$`,
          "m",
        ),
      );
      assert.match(text, /^dsh_gateway_ops{status="ok"} [1-9][^]*^dsh_gateway_dsh_up 1$/m);
      for (const line of text.trim().split("\n"))
        assert.match(line, /^(# (HELP|TYPE) \w+ .+|# EOF|\w+({\w+="[^"]+"})? [\d.e-]+)$/);
      await gateway.logIn();
      await gateway.api("links/frame", { hanaOrigin: "http://localhost:1" });
      await gateway.api("audit");
      await gateway.api("doctor", {});
      const device = `devices/${(await gateway.api("devices")).devices[0].deviceId}`;
      await gateway.api(`${device}/rename`, { name: "Laptop" });
      await gateway.request(`/gateway/v1/${device}`, { method: "DELETE", headers: gateway.bearer });
      assert.deepEqual((await changeKey("DELETE")).json, { source: null, digest: null });
      await gateway.api("stop", "");
      // An attached dsh does not tell its key.
      // Nor is it upgraded, which tests/install.test.js does.
      const expected = contract
        .documented()
        .filter((route) => !/\/(balance|dsh\/upgrade)$/.test(route));
      assert.deepEqual(contract.exercised(), expected);
    });
  });
}
