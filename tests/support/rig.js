// Where things are, and the small tools that every test uses.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { scriptedModel } from "../rig/scripted-model.mjs";

export { sleep };
export const ROOT = path.resolve(import.meta.dirname, "../..");
export const BINARY = process.env.DSH_GATEWAY_BINARY ?? path.join(ROOT, "target/debug/dsh-gateway");
export const RIG = process.env.DSH_RIG ?? assert.fail("run the tests through tests/run");

/** How long anything may take before a test gives up. No test measures time. */
export const PATIENCE_SECONDS = Number(process.env.PATIENCE_SECONDS ?? 60);

const release = (name, version, wire) => ({
  name,
  version,
  wire,
  bin: path.join(RIG, `bin/dsh-${name}`),
});
export const OLDEST = release("0.1.0", "0.1.0-rc.8", "events.mux");
export const NEWEST = release("0.2.1", "0.2.1-rc.2", "remote.mux");
export const MIDDLE = release("0.1.5", "0.1.5-rc.1", "remote.mux");

/**
 * The releases that a suite runs on. `onRequest` ones would repeat the same joints, so they run only
 * when DSH_RELEASE names them or is `all`.
 */
export function chosen(usual, onRequest = []) {
  const wanted = process.env.DSH_RELEASE;
  if (!wanted) return usual;
  return [...usual, ...onRequest].filter(({ name }) => wanted === "all" || name.startsWith(wanted));
}

export const RELEASES = chosen([OLDEST, MIDDLE, NEWEST]);
export const ONE_PER_WIRE = chosen([OLDEST, NEWEST]);

export const fixture = (name) =>
  JSON.parse(fs.readFileSync(path.join(ROOT, "tests/fixtures", name), "utf8"));

/** Owns folders, servers and processes, and ends them in reverse order. */
export class Scope {
  #cleanups = [];

  /** A scope that ends with a test. */
  static of(t) {
    const scope = new Scope();
    t.after(() => scope.close());
    return scope;
  }

  defer(cleanup) {
    this.#cleanups.unshift(cleanup);
  }

  async close() {
    const failures = [];
    // One that fails must not leave the others' processes running, or the test file never ends.
    for (const cleanup of this.#cleanups.splice(0))
      await Promise.try(cleanup).catch((error) => failures.push(error));
    if (failures.length > 0) throw failures[0];
  }

  folder(name = "") {
    const top = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "dshgw-")));
    this.defer(() => fs.rmSync(top, { recursive: true, force: true, maxRetries: 5 }));
    fs.mkdirSync(path.join(top, name), { recursive: true });
    return path.join(top, name);
  }

  /** Listens on loopback, and adds `port`, `url` and `cut()`, which drops every connection. */
  async listen(server, port = 0) {
    const sockets = new Set();
    server.on("connection", (socket) => {
      sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
    });
    await once(server.listen(port, "127.0.0.1"), "listening");
    server.cut = () => sockets.forEach((socket) => socket.destroy());
    this.defer(() => server.close().cut());
    return Object.assign(server, {
      port: server.address().port,
      url: `http://127.0.0.1:${server.address().port}`,
    });
  }

  model() {
    return this.listen(scriptedModel());
  }

  /** Adds `out`, `err`, `exited` and `end(signal)`. */
  spawn(program, args, options) {
    const child = Object.assign(spawn(program, args, options), { out: "", err: "" });
    child.stdout.setEncoding("utf8").on("data", (text) => (child.out += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (child.err += text));
    child.stdin.on("error", () => {});
    child.exited = new Promise((resolve) =>
      child.on("close", (code, signal) => resolve(code ?? signal)),
    );
    child.end = (signal = "SIGTERM") => (child.kill(signal), child.exited);
    this.defer(() => child.end());
    return child;
  }

  /** An environment in which dsh can reach neither the user's home nor the real API. */
  environment(model, extra) {
    const inherited = Object.entries(process.env).filter(
      ([name]) => !/^(DSH_|DEEPSEEK_|HANA_|NODE_TEST)/.test(name),
    );
    return {
      ...Object.fromEntries(inherited),
      LANG: "en_US.UTF-8",
      HOME: this.folder(),
      DSH_HOME: this.folder(),
      HANA_HOME: this.folder(),
      DBUS_SYSTEM_BUS_ADDRESS: `unix:path=${this.folder()}/no-bus`,
      DEEPSEEK_API_KEY: "sk-scripted",
      DEEPSEEK_BASE_URL: model?.url ?? "http://127.0.0.1:9",
      DEEPSEEK_SEARCH_BASE_URL: model?.url ?? "http://127.0.0.1:9",
      ...extra,
    };
  }
}

/** Polls until `look` returns something truthy, and returns that. */
export async function until(look, what = String(look), seconds = PATIENCE_SECONDS) {
  const deadline = Date.now() + seconds * 1000;
  // Asking often would take the processor from what is being waited for.
  for (let pauseMs = 40; ; pauseMs = Math.min(pauseMs * 1.15, 200)) {
    const found = await look();
    if (found) return found;
    if (Date.now() > deadline)
      assert.fail(`gave up waiting for ${typeof what === "function" ? await what() : what}`);
    await sleep(pauseMs);
  }
}

export async function freePort() {
  const server = net.createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** A small seeded generator of numbers in [0, 1). */
export function seeded(seed) {
  let state = BigInt(seed);
  return () =>
    Number(
      (state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n)) >> 40n,
    ) /
    2 ** 24;
}

// Prompts for the scripted model.
export const script = (text, ...steps) => `${text} SCRIPT ${JSON.stringify(steps)}`;
export const say = (text) => ({ say: text });
export const slowly = (chunks) => ({ stream: chunks, everyMs: 20 });
export const escalation = (command) => ({
  tool: "bash",
  args: {
    command,
    description: "Run a command",
    sandbox_permissions: "danger-full-access",
    justification: "a test",
  },
});
export const bash = (command, more) => ({
  tool: "bash",
  args: { command, description: "Run a command", ...more },
});
export const job = (command) => bash(command, { run_in_background: true });
export const question = (id, ...labels) => ({
  tool: "ask_user_question",
  args: {
    questions: [{ id, question: `Which ${id}?`, options: labels.map((label) => ({ label })) }],
  },
});
export const subagent = (prompt, more) => ({
  tool: "subagent",
  args: { description: "child", prompt, ...more },
});

/** What the model billed, in the ledger's words. */
export function billed(rows) {
  const sum = (field) => rows.reduce((total, row) => total + row[field], 0);
  return {
    requests: rows.length,
    inputTokens: sum("miss"),
    cacheReadTokens: sum("hit"),
    outputTokens: sum("output"),
  };
}

/** The rows whose usage dsh logs, which is all that is known of a dsh with no guard. */
export const logged = (rows) => rows.filter(({ isUnlogged }) => !isUnlogged);

export const counted = ({ requests, inputTokens, cacheReadTokens, outputTokens }) => ({
  requests,
  inputTokens,
  cacheReadTokens,
  outputTokens,
});

export const HANG = script("Hang", { stream: 100_000, everyMs: 50 });
export const write = (name, content = "x") => ({
  tool: "write",
  args: { file_path: name, content },
});
/** A command that lasts until a file appears. */
export const awaiting = (file) => `until [ -e ${file} ]; do sleep 0.1; done`;
export const workflow = (program) => ({
  tool: "workflow",
  args: {
    script: program,
    meta: { name: "flow", description: "A workflow" },
    run_in_background: true,
  },
});
export const schedule = (prompt, timing) => ({
  tool: "schedule_create",
  args: { prompt, title: "Later", ...timing },
});
export const ending = ({ status, stopReason }) => `${status} ${stopReason}`;
