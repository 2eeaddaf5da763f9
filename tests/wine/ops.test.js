// Typed and delegated ops in a Chinese folder, from Chromium and the command line.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { snapshot, typePrompt } from "../support/browser.js";
import { DshUser } from "../support/dsh.js";
import { Scope, billed, counted, say, script, until, write } from "../support/rig.js";
import { chinesePage } from "./browser.js";
import { launch } from "./dsh-package.js";
import { FULL_ACCESS, onWindows, pwsh } from "./windows.js";

const tool = (name, args) => ({ tool: name, args });

describe("ops", () => {
  const scope = new Scope();
  let gateway, page, project;

  const text = (name) => fs.readFileSync(path.join(project, name), "utf8");
  const button = (name) => page.getByRole("button", { name, exact: true });

  before(async () => {
    project = scope.folder("我的 项目");
    gateway = await launch(scope);
    page = await chinesePage(scope);
    await page.goto((await gateway.output("open")).trim());
    await page.waitForURL((url) => !url.pathname.includes("login"));
  });
  after(async () => {
    await gateway.cli(["stop"]);
    await scope.close();
  });

  test("a prompt is typed in dsh's page, and its command is approved and undone there", async () => {
    const user = DshUser.through(gateway);
    const sessionId = await user.start(onWindows(project), script("问候", say("你好")));
    await gateway.endedOps(sessionId);
    await page.goto(`${gateway.url}/gateway/`);
    await page.getByText("问候").first().click();
    await page.getByRole("link", { name: "在 dsh 中打开" }).click();
    await page.getByText("你好", { exact: true }).waitFor();

    const command = pwsh("echo typed> 命令.txt", FULL_ACCESS);
    await typePrompt(page, script("运行", command, say("运行完了")));
    await button("允许一次").click();
    await page.getByText("运行完了", { exact: true }).waitFor();
    const [, op] = await gateway.endedOps(sessionId, 2);
    assert.deepEqual([op.status, op.cwd], ["ok", onWindows(project)]);
    assert.equal(text("命令.txt"), "typed\r\n");

    await button("撤销").click();
    await snapshot(page, "windows-page");
    await page.getByRole("dialog").getByRole("button", { name: "撤销", exact: true }).click();
    await page.getByText("已删除 (1)").waitFor();
    assert.deepEqual(fs.readdirSync(project), []);
  });

  test("a delegated op waits for an approval that the console gives, which then shows the diff", async () => {
    const steps = [write("报告\\一.txt", "第一行\r\n"), pwsh("echo ran> 二.txt", FULL_ACCESS)];
    const op = await gateway.run({
      cwd: onWindows(project).toLowerCase().replaceAll("\\", "/"),
      task: script("写报告", ...steps, say("完成")),
    });
    assert.equal(op.pendingApprovals.length, 1);
    await page.goto(`${gateway.url}/gateway/`);
    await page.locator(".ask pre", { hasText: "二.txt" }).waitFor();
    await button("允许一次").click();
    assert.equal((await gateway.ended(op)).cwd, onWindows(project));
    assert.equal(text("二.txt"), "ran\r\n");

    await page.getByText("写报告").first().click();
    await page.getByText("报告/一.txt").first().waitFor();
    await page.getByText("+第一行").waitFor();
    await snapshot(page, "windows-console");
    assert.match(await gateway.output("ops", op.opId, "--diff"), /^\+第一行\r$/m);
  });

  test("file tools take either slash", async () => {
    const steps = [
      write("笔记\\一.txt", "first draft"),
      tool("read", { file_path: "笔记/一.txt" }),
      tool("edit", { file_path: "笔记\\一.txt", old_string: "first", new_string: "second" }),
      tool("grep", { pattern: "second" }),
    ];
    const op = await gateway.run({ cwd: onWindows(project), task: script("Work", ...steps) });
    const results = await gateway.results(op);
    assert.equal(op.status, "ok", JSON.stringify(op));
    assert.match(results[1], /first draft/);
    assert.match(results[3], /second draft/);
    assert.equal(text("笔记/一.txt"), "second draft");
  });

  test("a check decides whether an op is done", async () => {
    const request = { cwd: onWindows(project), permissionMode: "danger-full-access" };
    const checked = (task) =>
      gateway.run({ ...request, task, check: "type 结果.txt", checkRounds: 1 });
    assert.equal((await checked("Do nothing")).status, "error");
    assert.equal((await checked(script("Work", write("结果.txt")))).status, "ok");
  });

  test("the ledger agrees with the model's bill, and is searched and backed up", async () => {
    const total = async () => counted((await gateway.api("usage")).total);
    await until(async () => (await total()).requests === gateway.model.bill.length);
    assert.deepEqual(await total(), billed(gateway.model.bill));
    assert.match(await gateway.output("search", "运行完"), /运行完了/);

    const backup = path.join(scope.folder(), "备份.sqlite");
    await gateway.output("backup", onWindows(backup));
    const { ops } = await gateway.api("ops");
    assert.ok(fs.readFileSync(backup).includes(ops[0].opId));
  });
});
