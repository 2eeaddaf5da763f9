// MCP as real clients use it, under the official SDK's client.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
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

const scope = new Scope();
let gateway;
before(async () => void (gateway = await Gateway.launching(scope, NEWEST)));
after(() => scope.close());

/** A client that starts the server in the home folder. */
async function connect(capabilities = {}) {
  const home = scope.folder();
  const client = new Client({ name: "some-editor", version: "1" }, { capabilities });
  await client.connect(
    new StdioClientTransport({
      command: BINARY,
      args: ["mcp"],
      env: { ...gateway.env, HOME: home },
      cwd: home,
    }),
  );
  scope.defer(() => client.close());
  const call = async (name, args, options) =>
    (await client.callTool({ name, arguments: args }, undefined, options)).content[0].text;
  return { client, call };
}
const opIdIn = (text) => /opId: (\S+)/.exec(text)?.[1] ?? assert.fail(text);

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

test("a client that can ask its person does, and a closed form leaves it to the model", async () => {
  const { client, call } = await connect({ elicitation: { form: {} } });
  const replies = [
    { action: "accept", content: { outcome: "allowed-once" } },
    { action: "accept", content: { colour: "red" } },
    { action: "decline" },
    { action: "cancel" },
  ];
  const shown = [];
  client.setRequestHandler(
    ElicitRequestSchema,
    ({ params }) => replies[shown.push(params.message) - 1],
  );
  const cwd = scope.folder();
  const task = script(
    "Go",
    escalation("touch yes"),
    question("colour", "Red"),
    escalation("touch no"),
    escalation("touch unsure"),
  );
  assert.match(
    await call("dsh_run", { task, cwd, wait: true }),
    /Call dsh_approve[^]*touch unsure/,
  );
  assert.deepEqual(
    [fs.readdirSync(cwd), shown.length, /command: touch yes/.test(shown[0])],
    [["yes"], 4, true],
  );
});

test("a line that is not JSON gets a reply", async () => {
  const server = gateway.spawnCli(["mcp"]);
  server.stdin.write('{"jsonrpc":"2.0","id":7,"method":"a\tb"}\n');
  await until(() => server.out.includes("\n"));
  assert.deepEqual([JSON.parse(server.out).id, JSON.parse(server.out).error.code], [7, -32700]);
});
