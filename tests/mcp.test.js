// MCP as real clients use it, under the official SDK's clients of both eras.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { Client as RoundClient } from "@modelcontextprotocol/client";
import { StdioClientTransport as RoundTransport } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema, ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { Gateway } from "./support/gateway.js";
import {
  BINARY,
  HANG,
  NEWEST,
  Scope,
  bash,
  escalation,
  question,
  say,
  script,
  until,
  write,
} from "./support/rig.js";
import { UNTIDY_TASK, untidyProject } from "./support/untidy.js";

const scope = new Scope();
let gateway;
before(async () => void (gateway = await Gateway.launching(scope, NEWEST)));
after(() => scope.close());

/** Starts the server in the home folder. */
function serverCommand() {
  const home = scope.folder();
  return { command: BINARY, args: ["mcp"], env: { ...gateway.env, HOME: home }, cwd: home };
}
const EDITOR = { name: "some-editor", version: "1" };

/** A client that takes requests from the server. */
async function connect(capabilities = {}) {
  const client = new Client(EDITOR, { capabilities });
  await client.connect(new StdioClientTransport(serverCommand()));
  scope.defer(() => client.close());
  const call = async (name, args, options) =>
    (await client.callTool({ name, arguments: args }, undefined, options)).content[0].text;
  const onForm = (handler) => client.setRequestHandler(ElicitRequestSchema, handler);
  return { client, call, onForm };
}

/** A client of revision 2026-07-28, which answers by making its call again. */
async function connectInRounds(capabilities) {
  const versionNegotiation = { mode: { pin: "2026-07-28" } };
  const client = new RoundClient(EDITOR, { capabilities, versionNegotiation });
  await client.connect(new RoundTransport(serverCommand()));
  scope.defer(() => client.close());
  const call = async (name, args) =>
    (await client.callTool({ name, arguments: args })).content[0].text;
  const onForm = (handler) => client.setRequestHandler("elicitation/create", handler);
  return { client, call, onForm };
}

const FORMS = { elicitation: { form: {} } };
const ALLOW = { action: "accept", content: { outcome: "allowed-once" } };
const opIdIn = (text) => /opId: (\S+)/.exec(text)?.[1] ?? assert.fail(text);

test("a model that gives a task hears that config.toml was not followed", async (t) => {
  const { call } = await connect();
  gateway.configure("daily-budget = seventy");
  t.after(() => gateway.configure(""));
  await gateway.healthWhere(({ warnings }) => warnings.length);
  const reply = await call("dsh_run", { task: "Hello", cwd: scope.folder(), wait: true });
  assert.match(reply, /earlier settings still hold/);
  gateway.configure("");
  await gateway.healthWhere(({ warnings }) => !warnings.length);
});

test("schemas are flat, and a task never defaults to the home folder", async () => {
  const { client, call } = await connect();
  const { tools } = await client.listTools();
  assert.doesNotMatch(JSON.stringify(tools), /\$ref|anyOf|oneOf|"type":\[/);
  const { properties } = tools.find(({ name }) => name === "dsh_approve").inputSchema;
  assert.deepEqual(properties.outcome.enum.sort(), ["allowed-for-op", "allowed-once", "rejected"]);
  assert.match(await call("dsh_run", { task: "Hello" }), /give `cwd`/);
});

test("a result has the evidence beside the claim, in pages, and its changes can be applied and undone", async () => {
  const cwd = scope.folder();
  const { client, call } = await connect({ roots: {} });
  client.setRequestHandler(ListRootsRequestSchema, () => ({
    roots: [{ uri: pathToFileURL(cwd).href }],
  }));
  const task = script(
    "半\ud83d",
    write("made"),
    bash("exit 1"),
    say(`all tests pass ${"长".repeat(40_000)} the end`),
  );
  const result = await call("dsh_run", {
    task,
    wait: "True",
    timeout: "600",
    maxCost: "2",
    worktree: "true",
    sessionId: "",
  });
  assert.match(
    result,
    /follow up[^]*added made[^]*exit 1 \[exit code 1\][^]*all tests pass[^]*Page 1 of 3/,
  );
  assert.ok(result.length < 17_000);
  const opId = opIdIn(result);
  assert.match(await call("dsh_ops", { opId, page: "3" }), /the end/);
  assert.match(await call("dsh_diff", { opId }), /^\+x$/m);
  await call("dsh_apply", { opId });
  assert.ok(fs.existsSync(path.join(cwd, "made")));
  await call("dsh_undo", { opId });
  assert.deepEqual(fs.readdirSync(cwd), []);
  assert.match(await call("dsh_usage", { by: "caller" }), /balance: 110.00 CNY[^]*some-editor: ¥/);
});

test("an agent hears of ignored files and doubts, undoes single files, and rewinds", async () => {
  const { call } = await connect();
  const cwd = untidyProject(scope);
  const result = await call("dsh_run", { task: UNTIDY_TASK, cwd, wait: true });
  assert.match(
    result,
    /Ignored by git[^]*deleted \.env[^]*modified debug\.log.*\[in doubt: git ignores/,
  );
  const opId = opIdIn(result);
  const has = (name) => fs.existsSync(path.join(cwd, name));
  assert.deepEqual((await call("dsh_diff", { opId, path: "cart.js" })).match(/^diff .*/gm), [
    "diff --git a/cart.js b/cart.js",
  ]);
  const preview = await call("dsh_undo", { opId, dryRun: "true" });
  assert.match(
    preview,
    /To restore[^]*\.env[^]*To leave alone[^]*debug\.log[^]*nothing was changed/,
  );
  assert.match(await call("dsh_undo", { opId, paths: ".env" }), /^Restored \(1\):\n- \.env/);
  assert.deepEqual([has(".env"), has("notes.md")], [true, true]);

  const rewound = await call("dsh_rewind", { opId, all: true });
  assert.deepEqual(
    [has("notes.md"), fs.readFileSync(path.join(cwd, "debug.log"), "utf8")],
    [false, "old\n"],
  );
  const [, sessionId] = /sessionId: (\S+)[^]*taken back\nTidy up/.exec(rewound);
  assert.match(await call("dsh_run", { task: "Go on", sessionId, wait: true }), /status: ok/);
});

test("a task with a check starts with no talk of waiting, and is resumed after that has failed", async () => {
  const { call } = await connect();
  const task = script("Fix", say("All pass"), write("fixed"));
  const begun = await call("dsh_run", {
    task,
    cwd: scope.folder(),
    check: "ls fixed",
    checkRounds: 1,
  });
  assert.doesNotMatch(begun, /waits for/);
  const opId = opIdIn(begun);
  assert.equal((await gateway.ended({ opId })).stopReason, "check_failed");
  assert.match(await call("dsh_resume", { opId }), /Call dsh_wait/);
  assert.match(await call("dsh_wait", { opId }), /Check passed: ls fixed/);
});

test("a wait takes several ops and returns in time, and a cancelled call cancels its op", async () => {
  const { call } = await connect();
  const [cwd, abort] = [scope.folder(), new AbortController()];
  const abandoned = call(
    "dsh_run",
    { task: HANG, cwd, wait: true },
    { signal: abort.signal },
  ).catch(() => {});
  const slow = await until(async () => (await gateway.api(`ops?cwd=${cwd}`)).ops[0]);
  assert.match(await call("dsh_steer", { opId: slow.opId, text: "Faster" }), /next step/);
  assert.match(await call("dsh_wait", { opId: slow.opId, seconds: 1 }), /Call dsh_wait/);
  const quick = opIdIn(await call("dsh_run", { task: "Hello", cwd, parallel: true }));
  assert.equal(opIdIn(await call("dsh_wait", { opIds: [slow.opId, quick] })), quick);
  abort.abort();
  await abandoned;
  assert.equal((await gateway.ended(slow)).stopReason, "aborted");
});

for (const [era, open] of [
  ["an older client", connect],
  ["a client of 2026-07-28", connectInRounds],
]) {
  test(`${era} asks its person, and only a closed form leaves it to the model`, async () => {
    const { call, onForm } = await open(FORMS);
    const replies = [
      ALLOW,
      { action: "accept", content: { colour: "red" } },
      { action: "decline" },
      { action: "cancel" },
    ];
    const shown = [];
    onForm(({ params }) => replies[shown.push(params.message) - 1]);
    const cwd = scope.folder();
    const task = script(
      "Go",
      escalation("touch yes"),
      question("colour", "Red"),
      escalation("touch no"),
      escalation("touch unsure"),
      escalation("touch unasked"),
    );
    const result = await call("dsh_run", { task, cwd, wait: true });
    assert.match(result, /Call dsh_approve[^]*touch unsure/);
    assert.deepEqual(
      [fs.readdirSync(cwd), shown.length, /command: touch yes/.test(shown[0])],
      [["yes"], 4, true],
    );
    const { ops } = await gateway.api(`ops?cwd=${cwd}`);
    assert.equal(ops.length, 1);

    const allow = (approvalId) => call("dsh_approve", { approvalId, outcome: "allowed-once" });
    assert.match(await allow(/approvalId: (\S+)/.exec(result)[1]), /^allowed-once/);
    const entries = (await gateway.api("audit")).entries.slice(0, 4);
    assert.deepEqual(
      entries.map(({ actor }) => actor),
      ["mcp/model", "mcp/person", "mcp/person", "mcp/person"],
    );
    assert.match(await allow(JSON.parse(entries[1].detail).approvalId), /rejected by mcp\/person/);
    const unasked = await gateway.pending(ops[0].sessionId);
    assert.match(await allow(unasked.approvalId), /for the user to decide/);
    await gateway.cancel(ops[0]);
  });
}

test("a client of 2026-07-28 gives its roots, and hears of its op before it runs out of rounds", async () => {
  const { client, call, onForm } = await connectInRounds({ ...FORMS, roots: {} });
  const cwd = scope.folder();
  client.setRequestHandler("roots/list", () => ({ roots: [{ uri: pathToFileURL(cwd).href }] }));
  onForm(() => ALLOW);
  const files = [..."abcdefg"];
  const task = script("Go", ...files.map((file) => escalation(`touch ${file}`)), say("all made"));
  const first = await call("dsh_run", { task, wait: true });
  assert.match(first, /decision from the user[^]*Call dsh_wait/);
  assert.match(await call("dsh_wait", { opId: opIdIn(first) }), /all made/);
  assert.deepEqual(fs.readdirSync(cwd), files);
});

test("an answer counts only with the state of the call that asked for it", async () => {
  const { client, call } = await connectInRounds(FORMS);
  const cwd = scope.folder();
  const task = script("Go", escalation("touch first"), escalation("touch second"));
  const opId = opIdIn(await call("dsh_run", { task, cwd }));
  const wait = (params) =>
    client.callTool(
      { name: "dsh_wait", arguments: { opId }, ...params },
      { allowInputRequired: true },
    );
  const { requestState, inputRequests } = await wait();
  const inputResponses = { [Object.keys(inputRequests)[0]]: ALLOW };
  const asksFor = ({ inputRequests }) => Object.values(inputRequests)[0].params.message;

  assert.match(asksFor(await wait({ inputResponses })), /touch first/);
  assert.match(asksFor(await wait({ requestState })), /touch first/);
  const asArguments = await wait({ arguments: { opId, requestState, inputResponses } });
  assert.match(asArguments.content[0].text, /unknown field/);
  for (const params of [
    { requestState: `A${requestState}` },
    { requestState, arguments: { opId, seconds: 1 } },
    { requestState, name: "dsh_run", arguments: { task, cwd } },
  ])
    await assert.rejects(wait({ inputResponses, ...params }), /not this call's/);
  assert.deepEqual(fs.readdirSync(cwd), []);

  assert.match(asksFor(await wait({ requestState, inputResponses })), /touch second/);
  const replayed = await wait({ requestState, inputResponses });
  assert.match(replayed.content[0].text, /already decided/);
  assert.deepEqual(fs.readdirSync(cwd), ["first"]);
  await gateway.cancel({ opId });
});

test("a line that is not JSON gets a reply", async () => {
  const server = gateway.spawnCli(["mcp"]);
  server.stdin.write('{"jsonrpc":"2.0","id":7,"method":"a\tb"}\n');
  await until(() => server.out.includes("\n"));
  assert.deepEqual([JSON.parse(server.out).id, JSON.parse(server.out).error.code], [7, -32700]);
});
