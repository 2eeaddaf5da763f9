// What later releases of dsh are reported to do differently, as tests/stand-in plays them.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { after, before, describe, test } from "node:test";
import { REFUSAL_STATUS } from "./stand-in/log-shapes.js";
import { DshUser, startDsh } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import {
  Scope,
  billed,
  counted,
  say,
  script,
  slowly,
  subagent,
  until,
  write,
} from "./support/rig.js";
import { standIn } from "./support/stand-in.js";

/** A stand-in with a gateway attached, a person at its page, and a folder to work in. */
class Bench {
  async start(scope, options, env) {
    const release = standIn(scope, options);
    this.model = await scope.model();
    const dsh = await startDsh(scope, release, scope.environment(this.model, env));
    this.gateway = await (await Gateway.attached(scope, dsh.url)).ready();
    this.user = await DshUser.direct(dsh, release);
    this.cwd = scope.folder();
    return this;
  }

  submit(fields) {
    return this.gateway.api("ops", { cwd: this.cwd, task: "Hello", ...fields });
  }

  ended({ opId }) {
    const read = () => this.gateway.api(`ops/${opId}`);
    const look = async () => [await read()].find(({ status }) => status !== "running");
    return until(look, async () => `the op to end: ${JSON.stringify(await read())}`);
  }

  async run(fields) {
    return this.ended(await this.submit(fields));
  }

  /** Prompts an op's session from the page, once the op has given its first answer. */
  async promptAfter({ opId, sessionId }, text) {
    await until(async () => (await this.gateway.api(`ops/${opId}/output`)).length > 0);
    await this.user.prompt(sessionId, text);
  }

  /** A session's subagents and forks, oldest first. */
  async childrenOf({ sessionId }) {
    const sessions = await this.user.sessions();
    return sessions.filter(({ parentSessionId }) => parentSessionId === sessionId).reverse();
  }

  billOf({ sessionId }) {
    return this.model.bill.filter((row) => row.sessionId === sessionId && row.purpose === "turn");
  }

  /** The model refuses every request until `work` is done, whatever the script says. */
  async whileModelIsDown(work) {
    const [answer] = this.model.listeners("request");
    const refuse = (_, response) => response.writeHead(402).end("{}");
    this.model.off("request", answer).on("request", refuse);
    try {
      return await work();
    } finally {
      this.model.off("request", refuse).on("request", answer);
    }
  }
}

/** Answers every search with one page. */
function searchService(scope) {
  const page = { type: "web_search_result", url: "https://found.example/", title: "Found" };
  const body = JSON.stringify({ content: [{ type: "web_search_tool_result", content: [page] }] });
  const answer = (_, response) => response.setHeader("content-type", "application/json").end(body);
  return scope.listen(http.createServer(answer));
}

const ending = ({ status, stopReason }) => `${status} ${stopReason}`;

function sinceVersion022(bench) {
  test("a subagent started by name, and its own, count in the op that started it", async () => {
    await bench.user.configure("subagent", { maxDepth: 2 });
    const child = script("Child", subagent(script("Grandchild", slowly(80))), say("waiting"));
    const first = await bench.submit({ task: script("First", subagent(child), say("started")) });
    await bench.promptAfter(first, script("Second", say("second"), say("woken")));
    const [op, second] = await bench.gateway.endedOps(first.sessionId, 2);

    const [started] = await bench.childrenOf(op);
    const [grandchild] = await bench.childrenOf(started);
    const bill = [...bench.billOf(started), ...bench.billOf(grandchild)];
    assert.deepEqual([ending(op), ending(second)], ["ok end_turn", "ok end_turn"]);
    assert.deepEqual([op.summary.text, second.summary.text], ["woken", "second"]);
    assert.equal(bench.billOf(grandchild).length, 1);
    assert.deepEqual(counted(op.subagentUsage), billed(bill));
    assert.equal(second.usage.requests, 1);
  });

  test("work sent to a subagent by name counts in the later op that sent it", async () => {
    const first = await bench.run({ task: script("First", subagent("One"), subagent("Two")) });
    const [, child] = await bench.childrenOf(first);
    const billedBefore = bench.billOf(child).length;
    const args = { agent_id: child.sessionId, message: script("More", slowly(120)) };
    const task = script("Second", { tool: "send_message", args }, say("sent"));
    const sending = await bench.submit({ sessionId: first.sessionId, task });
    await bench.promptAfter(sending, script("Third", say("third"), say("heard back")));
    const [, second, third] = await bench.gateway.endedOps(first.sessionId, 3);

    assert.deepEqual([ending(second), second.summary.text], ["ok end_turn", "heard back"]);
    assert.deepEqual([third.summary.text, third.usage.requests], ["third", 1]);
    const billedSince = bench.billOf(child).slice(billedBefore);
    assert.deepEqual(counted(second.subagentUsage), billed(billedSince));
    assert.deepEqual((await bench.ended(first)).usage, first.usage);
  });

  test("cancelling an op stops its subagent", async () => {
    const endless = subagent(script("Child", { hang: true }));
    const op = await bench.submit({ task: script("Parent", endless, say("started")) });
    const child = await until(async () => (await bench.childrenOf(op))[0]);
    await until(() => bench.model.hanging.has(child.sessionId));
    await until(async () => (await bench.gateway.api(`ops/${op.opId}/output`)) === "started");

    await bench.gateway.api(`ops/${op.opId}/cancel`, "");
    assert.equal(ending(await bench.ended(op)), "error aborted");
    await bench.user.idle();
  });

  test("a retry is a new op with the failed one's task, and leaves that one alone", async () => {
    const task = script("Try", say("worked"));
    const failed = await bench.whileModelIsDown(() => bench.run({ task }));
    assert.equal(ending(failed), "error error");
    const { sessionId } = failed;
    const request = { sessionId, requestId: crypto.randomUUID(), mode: "queue", content: [] };
    await bench.user.call("session.prompt", request);

    const [, retry] = await bench.gateway.endedOps(sessionId, 2);
    assert.deepEqual([ending(retry), retry.caller, retry.task], ["ok end_turn", "web", task]);
    assert.equal(retry.summary.text, "worked");
    assert.deepEqual(counted(retry.usage), billed(bench.billOf(retry)));
    const outcome = (op) => [ending(op), op.error, op.summary, counted(op.usage)];
    assert.deepEqual(outcome(await bench.ended(failed)), outcome(failed));
  });

  test("a model is chosen from dsh's list", async () => {
    const op = await bench.run({ model: "deepseek-v4-pro" });
    assert.equal(ending(op), "ok end_turn");
    assert.deepEqual(
      bench.billOf(op).map(({ model }) => model),
      ["deepseek-v4-pro"],
    );
    const unknown = await bench.gateway.call("ops", { cwd: bench.cwd, task: "Hi", model: "gpt" });
    assert.match(unknown.json.detail, /valid ones.*deepseek-v4-pro/);
  });
}

describe("dsh 0.2.2", () => {
  const [scope, bench] = [new Scope(), new Bench()];
  before(async () => {
    const search = await searchService(scope);
    await bench.start(scope, { dialect: "0.2.2" }, { DEEPSEEK_SEARCH_BASE_URL: search.url });
  });
  after(() => scope.close());

  sinceVersion022(bench);

  test("a web search that is no model request is a tool call with no tokens", async () => {
    const search = { tool: "web_search", args: { queries: ["zebras"] } };
    const op = await bench.run({ task: script("Look", search, say("found")) });
    assert.equal(ending(op), "ok end_turn");
    assert.match(await bench.gateway.api(`ops/${op.opId}/events`), /tool.result.*found\.example/);
    assert.deepEqual(counted(op.usage), billed(bench.billOf(op)));
  });
});

describe("dsh 0.3", () => {
  const [scope, bench] = [new Scope(), new Bench()];
  before(() => bench.start(scope, { dialect: "0.3", sideForks: true }));
  after(() => scope.close());

  sinceVersion022(bench);

  test("a prompt from a chat app is a person's op, and search finds it", async () => {
    const { sessionId } = await bench.run({});
    await bench.user.prompt(sessionId, "[im] Feed the giraffe");
    const [, op] = await bench.gateway.endedOps(sessionId, 2);
    assert.deepEqual([ending(op), op.caller, op.task], ["ok end_turn", "web", "Feed the giraffe"]);
    const { items } = await bench.gateway.api("search?q=giraffe");
    assert.deepEqual(
      items.map((item) => item.sessionId),
      [sessionId],
    );
  });

  test("the notice of a person's message to a subagent makes no op", async () => {
    const { sessionId } = await bench.run({});
    await bench.user.prompt(sessionId, "[subagent-user-message] The user wrote to worker-1");
    await bench.run({ sessionId, task: "Later" });
    const ops = await bench.gateway.endedOps(sessionId, 2);
    assert.deepEqual(
      ops.map(({ task }) => task),
      ["Hello", "Later"],
    );
  });

  test("a side fork is an ordinary session, and counts without its inherited past", async () => {
    const parent = await bench.run({});
    const sessionId = await bench.user.fork(parent.sessionId);
    assert.deepEqual(
      (await bench.childrenOf(parent)).map(({ origin }) => origin),
      ["side"],
    );
    await bench.user.prompt(sessionId, "Aside");

    const ops = await bench.gateway.endedOps(sessionId);
    assert.deepEqual(
      ops.map(({ task }) => task),
      ["Aside"],
    );
    assert.deepEqual(counted(ops[0].usage), billed(bench.billOf({ sessionId })));
    assert.deepEqual(counted((await bench.ended(parent)).usage), counted(parent.usage));
  });

  test("content that the provider refuses is an error that says so", async () => {
    const op = await bench.run({ task: script("Go", { fail: REFUSAL_STATUS }) });
    assert.equal(ending(op), "error error");
    assert.match(op.error, /refused/);
  });

  test("a session that moves takes its later ops along, and leaves the old folder", async () => {
    const [from, to] = [scope.folder(), scope.folder()];
    const { sessionId } = await bench.run({ cwd: from, session: "continue" });
    await bench.user.rename(sessionId, `[move] ${to}`);
    await bench.user.prompt(sessionId, "From the page");
    await bench.gateway.endedOps(sessionId, 2);
    await bench.run({ sessionId });
    const ops = await bench.gateway.endedOps(sessionId, 3);
    assert.deepEqual(
      ops.map(({ cwd }) => cwd),
      [from, to, to],
    );

    const next = await bench.run({ cwd: from, session: "continue" });
    assert.notEqual(next.sessionId, sessionId);
    assert.equal(next.cwd, from);
  });
});

describe("launching a later dsh", () => {
  test("of several URL lines, the loopback one is used", async (t) => {
    const scope = Scope.of(t);
    const release = standIn(scope);
    const { state, dshVersion } = await (await Gateway.launching(scope, release)).health();
    assert.deepEqual([state, dshVersion], ["ready", release.version]);
  });

  test("one that prints no URL and wants no login becomes ready", async (t) => {
    const scope = Scope.of(t);
    const release = standIn(scope, { silent: true, noLogin: true });
    const gateway = await Gateway.launching(scope, release);
    assert.equal((await gateway.health()).state, "ready");
  });

  test("one that prints no URL and wants a login is reported as unauthorized", async (t) => {
    const scope = Scope.of(t);
    const args = ["--dsh", standIn(scope, { silent: true }).bin];
    const gateway = await new Gateway(scope, { args }).start();
    const { ok } = await gateway.healthWhere(({ state }) => state === "unauthorized");
    assert.equal(ok, false);
  });
});

describe("a dsh that lacks an optional call", () => {
  const submitting = (fields) => (bench) =>
    bench.gateway.call("ops", { cwd: bench.cwd, task: "Hello", ...fields });

  for (const [method, family, useFeature] of [
    ["agentPresets/list", /preset/i, submitting({ agentPreset: "minimal" })],
    ["models/catalog", /model/i, submitting({ model: "deepseek-v4-pro" })],
    ["credentials/describe", /credential|key/i, ({ gateway }) => gateway.call("key")],
  ]) {
    test(`without ${method}, only that feature is refused`, async (t) => {
      const bench = await new Bench().start(Scope.of(t), { without: [method] });
      assert.equal(ending(await bench.run({})), "ok end_turn");
      const { ok, missingCalls } = await bench.gateway.health();
      assert.deepEqual([ok, missingCalls?.length], [true, 1]);
      assert.match(missingCalls[0], family);

      const { status, json } = await useFeature(bench);
      assert.deepEqual([status, json.error], [501, "unsupported_by_dsh"]);
    });
  }

  test("a rewind that cannot fork, or cannot finish its fork, moves no file", async (t) => {
    for (const [method, forks] of [
      ["session/fork", []],
      ["session/selectModel", ["archived"]],
    ]) {
      const bench = await new Bench().start(Scope.of(t), { without: [method] });
      const { sessionId } = await bench.run({ session: "new" });
      const op = await bench.run({ sessionId, task: script("Go", write("made")) });
      const { json } = await bench.gateway.call(`ops/${op.opId}/rewind`, "");
      assert.deepEqual([json.error, fs.readdirSync(bench.cwd)], ["unsupported_by_dsh", ["made"]]);
      const stateOf = async (fork) => (await bench.gateway.api(`sessions/${fork.sessionId}`)).state;
      const states = async () => Promise.all((await bench.childrenOf(op)).map(stateOf));
      await until(async () => String(await states()) === String(forks));
      assert.equal((await bench.run({ session: "continue" })).sessionId, sessionId);
    }
  });

  for (const [how, options] of [
    ["absent", { without: ["workspace/create"] }],
    ["refused", { fault: "workspace" }],
  ]) {
    test(`with workspace/create ${how}, a task still runs in its folder`, async (t) => {
      const bench = await new Bench().start(Scope.of(t), options);
      const op = await bench.run({});
      assert.equal(ending(op), "ok end_turn");
      const sessions = await bench.user.sessions();
      const session = sessions.find(({ sessionId }) => sessionId === op.sessionId);
      assert.deepEqual([op.cwd, session.cwd], [bench.cwd, bench.cwd]);
    });
  }
});
