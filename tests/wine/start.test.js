// Finding or installing dsh, and ending with no process left.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { NEWEST, Scope, say, script, until, write } from "../support/rig.js";
import { gatewayWithDsh, launch, registry } from "./dsh-package.js";
import {
  WindowsGateway,
  onWindows,
  processes,
  pwsh,
  terminate,
  untilNoProcessBut,
  windowsUser,
} from "./windows.js";

test("a first start installs npm's latest dsh, rehearses it and runs a task", async (t) => {
  const scope = Scope.of(t);
  const others = await processes(scope);
  const { url } = await registry(scope);
  const env = { ...windowsUser(scope), DSH_HOME: "", npm_config_registry: url };
  const gateway = new WindowsGateway(scope, { env, model: await scope.model() });
  await gateway.start();
  await gateway.healthWhere(({ ok, releaseSwitch }) => ok || releaseSwitch, 240);
  assert.doesNotMatch(gateway.process.err, /passing over/);
  await gateway.ready();
  assert.deepEqual(fs.readdirSync(path.join(gateway.data, "dsh")), [NEWEST.version]);
  const [report] = fs.globSync(`${gateway.data}/rehearsals/*.json`);
  const failed = JSON.parse(fs.readFileSync(report, "utf8")).steps.filter(({ ok }) => !ok);
  assert.deepEqual(failed, []);

  const cwd = onWindows(scope.folder("项目"));
  const op = await gateway.run({ cwd, task: script("问候", say("你好")) });
  assert.deepEqual([op.status, op.summary.text], ["ok", "你好"]);
  await gateway.output("stop");
  await untilNoProcessBut(scope, others);
});

test("`run` starts a gateway in the background with npm's dsh.cmd, and `stop` ends it", async (t) => {
  const scope = Scope.of(t);
  const others = await processes(scope);
  const gateway = await gatewayWithDsh(scope);
  scope.defer(() => gateway.cli(["stop"]));
  const project = scope.folder("我的 项目");
  const task = script("写笔记", write("笔记.txt", "你好"), say("写好了"));
  const run = gateway.spawnIn(project, ["run", task]);
  assert.equal(await run.exited, 0, run.out);
  assert.match(run.out, /写好了/);
  assert.equal(fs.readFileSync(path.join(project, "笔记.txt"), "utf8"), "你好");
  const { source } = JSON.parse(fs.readFileSync(path.join(gateway.data, "dsh.json"), "utf8"));
  assert.match(source.program, /张三 的电脑\\npm\\dsh\.cmd$/i);

  const doctor = await gateway.cli(["doctor"]);
  assert.match(doctor.out, /ok +node +.*24\.19\.0/, doctor.out);
  await gateway.output("stop");
  await untilNoProcessBut(scope, others);
});

test("the Node for npm's dsh.cmd is one that its package takes", async (t) => {
  const scope = Scope.of(t);
  const gateway = await gatewayWithDsh(scope, { engines: { node: ">=99.0.0" } });
  Object.assign(gateway.env, { MAMBA_EXE: "", CONDA_EXE: "" });
  await gateway.start();
  scope.defer(() => gateway.cli(["stop"]));
  const { detail } = await gateway.healthWhere(({ ok, state }) => ok || state === "failed", 240);
  assert.match(String(detail), /no Node 99.0.0 or later/);
});

test("a kill of the gateway ends dsh and its command, and the next start goes on", async (t) => {
  const scope = Scope.of(t);
  const others = await processes(scope);
  const gateway = await launch(scope);
  const project = scope.folder("项目");
  const caller = onWindows(path.join(import.meta.dirname, "caller.js"));
  const op = await gateway.api("ops", {
    cwd: onWindows(project),
    task: script("Work", write("一.txt"), pwsh(`node ${caller} command`)),
    permissionMode: "danger-full-access",
  });
  await until(() => fs.existsSync(path.join(project, "command.pid")), "the command");
  await terminate(scope, gateway.pid);
  await untilNoProcessBut(scope, others);

  await gateway.start();
  await gateway.ready();
  assert.equal((await gateway.ended(op)).status, "interrupted");
  await gateway.api(`ops/${op.opId}/undo`, { all: true });
  assert.deepEqual(fs.readdirSync(project), []);
  await gateway.output("stop");
});
