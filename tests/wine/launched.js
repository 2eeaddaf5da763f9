// The Windows binary under Wine, with the real Windows dsh that it launches and guards.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { RIG, Scope, say, script, until, write } from "../support/rig.js";
import { WINDOWS_NODE, WindowsGateway, onWindows, program } from "./windows.js";

const BOOT_SECONDS = 240;
const CALLER = onWindows(path.join(import.meta.dirname, "caller.js"));
const tool = (name, args) => ({ tool: name, args });
const read = (file) => tool("read", { file_path: file });

/** A folder with a `dsh.cmd` like npm's, whose dsh also loads the callers' plugin. */
function launcherFolder(scope, callers) {
  const folder = scope.folder();
  const origin = "!!js process.env.DEEPSEEK_BASE_URL";
  const plugin = {
    id: "callers",
    name: `file:///Z:${import.meta.dirname}/callers-plugin.js`,
    config: { folder: onWindows(callers) },
  };
  const patch = `
- { id: office-to-pdf, disabled: true }
- id: deepseek-account
  config:
    platformOrigin: ${origin}
    inferenceOrigin: ${origin}
    allowLoopbackHttp: true
- insert: [${JSON.stringify(plugin)}]
`;
  fs.writeFileSync(path.join(folder, "test.patch.yml"), patch);
  const dsh = `node "${onWindows(path.join(RIG, "windows/dsh/node/runtime-bootstrap.mjs"))}"`;
  const lines = [
    "@echo off",
    `if "%~1"=="--profile" goto web`,
    `${dsh} %*`,
    "exit /b",
    ":web",
    `${dsh} --patch "%~dp0test.patch.yml" %*`,
  ];
  fs.writeFileSync(path.join(folder, "dsh.cmd"), `${lines.join("\r\n")}\r\n`);
  return folder;
}

describe("a launched Windows dsh", () => {
  const scope = new Scope();
  let gateway, callers, project;

  const awaited = (name) =>
    until(() => fs.existsSync(path.join(callers, name)), name).then(() =>
      JSON.parse(fs.readFileSync(path.join(callers, name), "utf8")),
    );

  /** Has a caller use the gateway's token. */
  function callFrom(name, route, body) {
    const request = {
      url: `${gateway.url}/gateway/v1/${route}`,
      method: body ? "POST" : "GET",
      headers: { ...gateway.bearer, "content-type": "application/json" },
      body: JSON.stringify(body),
    };
    const file = path.join(callers, `${name}.request`);
    fs.writeFileSync(`${file}.partial`, JSON.stringify(request));
    fs.renameSync(`${file}.partial`, file);
    return awaited(`${name}.reply`);
  }

  async function seal(name) {
    const pid = await awaited(`${name}.pid`);
    const sealing = scope.spawn("wine", [program("seal"), String(pid)], { env: gateway.env });
    assert.equal(await sealing.exited, 0);
  }

  /** Node cannot use a Unix pipe under Wine, so it is given no streams. */
  async function startUsersOrphan(name) {
    const line = [WINDOWS_NODE, CALLER, onWindows(path.join(callers, name)), "orphan"];
    const parent = spawn("wine", line, { env: gateway.env, stdio: "ignore" });
    assert.deepEqual(await once(parent, "exit"), [0, null]);
  }

  async function runOp(...steps) {
    return gateway.run({ cwd: onWindows(project), task: script("Work", ...steps, say("完成")) });
  }

  before(async () => {
    callers = scope.folder();
    project = scope.folder("项目");
    const folders = [path.dirname(WINDOWS_NODE), launcherFolder(scope, callers)];
    const env = {
      WINEPATH: folders.map(onWindows).join(";"),
      DSH_HOME: onWindows(scope.folder()),
      HANA_HOME: onWindows(scope.folder()),
    };
    const tunnel = `node ${CALLER} ${onWindows(path.join(callers, "tunnel"))}`;
    const config = `tunnel = '${tunnel}'`;
    gateway = new WindowsGateway(scope, { env, config, model: await scope.model() });
    await gateway.start();
    await gateway.ready(BOOT_SECONDS);
  });
  after(() => scope.close());

  test("the guard loads", async () => {
    const isActive = ({ guard }, layer) =>
      guard.layers.some(({ name, active }) => name === layer && active);
    await gateway.healthWhere((health) => isActive(health, "port") && isActive(health, "gate"));
  });

  test("file tools work in a Chinese folder", async () => {
    const op = await runOp(
      write("笔记\\一.txt", "first draft"),
      read("笔记/一.txt"),
      tool("edit", { file_path: "笔记\\一.txt", old_string: "first", new_string: "second" }),
      tool("grep", { pattern: "second" }),
    );
    const results = await gateway.results(op);
    assert.equal(op.status, "ok", JSON.stringify(op));
    assert.match(results[1], /first draft/);
    assert.match(results[3], /second draft/);
    assert.equal(fs.readFileSync(path.join(project, "笔记/一.txt"), "utf8"), "second draft");
  });

  test("an op is undone and applied, and a worktree lands, with no git", async () => {
    const folder = scope.folder("撤销");
    const cwd = onWindows(folder);
    const text = (name) => fs.readFileSync(path.join(folder, name), "utf8");
    fs.writeFileSync(path.join(folder, "旧.txt"), "one\r\n");
    const edit = tool("edit", { file_path: "旧.txt", old_string: "one", new_string: "two" });
    const steps = [read("旧.txt"), edit, write("新\\二.txt")];
    const op = await gateway.run({ cwd, task: script("Work", ...steps) });
    assert.deepEqual(
      [op.changes.files.map((file) => file.path), op.changes.detail],
      [["新/二.txt", "旧.txt"], null],
    );
    await gateway.api(`ops/${op.opId}/undo`, "");
    assert.deepEqual([fs.readdirSync(folder), text("旧.txt")], [["旧.txt"], "one\r\n"]);
    await gateway.api(`ops/${op.opId}/apply`, "");

    const copy = await gateway.run({
      cwd,
      task: script("Work", write("新\\三.txt")),
      worktree: true,
    });
    const { moved, worktree } = await gateway.api(`ops/${copy.opId}/apply`, "");
    assert.deepEqual([moved, worktree, text("旧.txt")], [["新/三.txt"], null, "two\r\n"]);
  });

  test("file tools cannot read the token, however its path is spelt", async () => {
    const file = onWindows(path.join(gateway.data, "gateway.json"));
    const spellings = [
      file,
      file.toUpperCase(),
      file.replaceAll("\\", "/"),
      `\\\\?\\${file}`,
      path.win32.relative(onWindows(project), file),
    ];
    const results = await gateway.results(await runOp(...spellings.map(read)));
    assert.equal(results.length, spellings.length);
    for (const text of results) assert.match(text, /off limits/);
  });

  test("a search above the data folder leaves it out", async () => {
    const above = path.dirname(gateway.data);
    fs.writeFileSync(path.join(above, "plain.txt"), `"token": "an ordinary file"`);
    const search = tool("grep", { pattern: '"token"', path: onWindows(above) });
    const [text] = await gateway.results(await runOp(search));
    assert.match(text, /an ordinary file/);
    assert.ok(!text.includes(gateway.token), text);
  });

  test("no process of dsh's can approve, even with the token, and the user can", async (t) => {
    const outside = path.join(scope.folder(), "outside.txt");
    const op = await runOp(
      tool("write", {
        file_path: onWindows(outside),
        content: "approved",
        sandbox_permissions: "danger-full-access",
        justification: "a test",
      }),
    );
    const approval = `approvals/${op.pendingApprovals[0].approvalId}`;
    const allow = { outcome: "allowed-once" };
    assert.equal(await awaited("orphan.parent-ended"), 0);
    assert.equal(await awaited("sealed-orphan.parent-ended"), 0);
    await seal("sealed-orphan");

    for (const name of ["child", "orphan", "sealed-orphan"]) {
      await t.test(name, async () => {
        const { status, text } = await callFrom(name, approval, allow);
        assert.equal(status, 403, text);
        assert.match(text, /comes from dsh or a program that it started/);
      });
    }
    assert.equal((await gateway.api(`ops/${op.opId}`)).pendingApprovals.length, 1);

    await gateway.api(approval, allow);
    await gateway.ended(op);
    assert.equal(fs.readFileSync(outside, "utf8"), "approved");
  });

  test("the tunnel and the user's processes pass, orphaned or sealed", async () => {
    await startUsersOrphan("users-orphan");
    await startUsersOrphan("users-sealed");
    await seal("users-sealed");
    for (const name of ["tunnel", "users-orphan", "users-sealed"]) {
      const { status, text } = await callFrom(name, "ops");
      assert.equal(status, 200, `${name}: ${text}`);
    }
  });

  test("stopping the gateway ends dsh's orphans, and not the user's", async () => {
    const isRunning = async (name) => {
      const pid = await awaited(`${name}.pid`);
      const list = scope.spawn("wine", ["tasklist", "/fo", "csv"], { env: gateway.env });
      await list.exited;
      return list.out.includes(`"node.exe","${pid}"`);
    };
    await gateway.output("stop");
    assert.equal(await gateway.process.exited, 0);
    for (const name of ["child", "orphan", "sealed-orphan", "tunnel"])
      await until(async () => !(await isRunning(name)), `${name} to end`);
    assert.ok(await isRunning("users-orphan"));
  });
});
