// The guard in the real Windows dsh, and the gate against that dsh's processes.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { Scope, say, script, until } from "../support/rig.js";
import { launch } from "./dsh-package.js";
import {
  FULL_ACCESS,
  onWindows,
  processes,
  program,
  pwsh,
  spawnNode,
  untilNoProcessBut,
} from "./windows.js";

const CALLER = onWindows(path.join(import.meta.dirname, "caller.js"));
const tool = (name, args) => ({ tool: name, args });
const read = (file) => tool("read", { file_path: file });

describe("the guard and the gate", () => {
  const scope = new Scope();
  let gateway, callers, project, others;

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

  async function startUsersOrphan(name) {
    const args = [CALLER, onWindows(path.join(callers, name)), "orphan"];
    assert.equal(await spawnNode(scope, args, gateway.env).exited, 0);
  }

  async function runOp(...steps) {
    return gateway.run({ cwd: onWindows(project), task: script("Work", ...steps, say("完成")) });
  }

  before(async () => {
    callers = scope.folder();
    project = scope.folder("项目");
    const tunnel = `node ${CALLER} ${onWindows(path.join(callers, "tunnel"))}`;
    const plugin = {
      id: "callers",
      name: `file:///Z:${import.meta.dirname}/callers-plugin.js`,
      config: { folder: onWindows(callers) },
    };
    others = await processes(scope);
    gateway = await launch(scope, { config: `tunnel = '${tunnel}'`, plugins: [plugin] });
  });
  after(() => scope.close());

  test("the guard loads", async () => {
    const isActive = ({ guard }, layer) =>
      guard.layers.some(({ name, active }) => name === layer && active);
    await gateway.healthWhere((health) => isActive(health, "port") && isActive(health, "gate"));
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
        ...FULL_ACCESS,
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

  test("nor is a command's process served, once its parent has ended", async () => {
    const stem = (name) => onWindows(path.join(callers, name));
    const lines = [`node ${CALLER} ${stem("left")} orphan`, `node ${CALLER} ${stem("next")}`];
    const op = await gateway.api("ops", {
      cwd: onWindows(project),
      task: script("Work", pwsh(lines.join("; "))),
      permissionMode: "danger-full-access",
    });
    await awaited("next.pid");
    const { status, text } = await callFrom("left", "ops");
    assert.equal(status, 403, text);
    await gateway.cancel(op);
    await gateway.ended(op);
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

  test("`stop` ends dsh, its orphans and the tunnel, and none of the user's processes", async () => {
    const pids = [await awaited("users-orphan.pid"), await awaited("users-sealed.pid")];
    const users = pids.map((pid) => `node.exe ${pid}`);
    await gateway.output("stop");
    assert.equal(await gateway.process.exited, 0);
    await untilNoProcessBut(scope, [...others, ...users]);
    assert.ok((await processes(scope)).includes(users[0]));
  });
});
