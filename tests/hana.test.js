// The packed zip under a stand-in for Hana, with real dsh and Chromium.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import {
  THEMES,
  background,
  enterDsh,
  launchBrowser,
  newPage,
  rgb,
  snapshot,
} from "./support/browser.js";
import { DshUser, startDsh } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { Hana, heardByHana, nested, provideDsh } from "./support/hana.js";
import { descendants, isAlive } from "./support/processes.js";
import {
  NEWEST,
  OLDEST,
  RIG,
  Scope,
  chosen,
  escalation,
  freePort,
  question,
  say,
  script,
  slowly,
  until,
} from "./support/rig.js";

const KEY = "sk-a-key-that-must-stay-secret";
const HANG = script("Hang", { stream: 100_000, everyMs: 50 });
const CARD = { viewport: { width: 400, height: 600 } };
/**
 * Leaves a data folder as DSHana 0.8 would have, with one finished task, and returns that task's
 * session.
 */
async function leaveDshanaData(scope, hana, release, cwd) {
  provideDsh(hana.dataDir, release);
  const dsh = await startDsh(scope, release, {
    ...hana.env,
    DSH_HOME: path.join(hana.dataDir, "dsh-home"),
    DEEPSEEK_API_KEY: KEY,
  });
  const user = await DshUser.direct(dsh, release);
  const [task, startedAt] = [script("旧任务", say("旧的回答")), new Date()];
  const sessionId = await user.start(cwd, task);
  await until(async () => (await user.sessions()).some(({ blank, running }) => !blank && !running));
  await dsh.end();
  const summary = { text: "旧的回答", summaryOf: "final-message", fullLength: 4 };
  fs.writeFileSync(
    path.join(hana.dataDir, "ops.jsonl"),
    `${JSON.stringify({ opId: "op_old_k3f", task, cwd, sessionId, startedAt, status: "ok", summary })}\n`,
  );
  fs.writeFileSync(
    path.join(hana.dataDir, "config.json"),
    JSON.stringify({ global: { apiKey: KEY, defaultCwd: cwd, nodePath: "" } }),
  );
  return { sessionId, startedAt };
}

for (const release of chosen([OLDEST], [NEWEST])) {
  describe(`the Hana plugin on dsh ${release.name}`, () => {
    const scope = new Scope();
    let hana, gateway, browser, cwd, old;

    before(async () => {
      hana = new Hana(scope, { model: await scope.model(), env: { HOME: scope.folder() } });
      [browser, cwd] = [await launchBrowser(scope), scope.folder("项目")];
      old = await leaveDshanaData(scope, hana, release, cwd);
      gateway = await (await hana.start()).gateway();
    });
    after(() => scope.close());

    const run = (task, more, chat) => hana.tool("dsh_run", { task, ...more }, chat);

    test("a DSHana user keeps their dsh, sessions, history and old cards", async (t) => {
      const { manifest, tools } = await hana.control("describe");
      assert.deepEqual(
        [manifest.id, parseInt(manifest.version) >= 1, (await gateway.health()).dshVersion],
        ["dsh-hanako", true, release.version],
      );
      assert.deepEqual(
        tools
          .filter(({ sessionPermission }) => !sessionPermission.readOnly)
          .map(({ name }) => name),
        [
          "dsh_apply",
          "dsh_approve",
          "dsh_cancel",
          "dsh_resume",
          "dsh_rewind",
          "dsh_run",
          "dsh_steer",
          "dsh_undo",
        ],
      );
      const input = { task: "Go", permissionMode: "danger-full-access", allow: ["git push"] };
      const { summary } = await hana.control("review", { name: "dsh_run", input });
      assert.match(summary, /danger-full-access.*git push/);
      await until(async () =>
        /^1 op .*\nop_old_k3f · ok/.test((await hana.tool("dsh_ops", {})).text),
      );
      assert.match(
        (await hana.tool("dsh_search", { query: "回答" })).text,
        new RegExp(old.sessionId),
      );
      const page = await newPage(Scope.of(t), browser, CARD);
      for (const query of [
        "opId=op_old_k3f",
        `opId=op_${old.startedAt.getTime().toString(36)}_abc&sessionId=${old.sessionId}&rpcId=r`,
      ]) {
        await (
          await hana.open(page, `/card/op?${query}`)
        )
          .locator("#text", { hasText: "旧的回答" })
          .waitFor();
      }
      await (await hana.open(page, "/card/op?opId=op_nope")).getByText("no record").waitFor();
      assert.match(
        (await run(script("Again", say("resumed")), { sessionId: old.sessionId, wait: true })).text,
        /^opId: [^]*## Output\nresumed$/,
      );
    });

    test("the tab is themed, follows a switch, relays what the sandbox forbids, and passes no owner token", async (t) => {
      const { sessionId } = await run(
        script("Link", say("See [the site](https://example.test/a)")),
        { wait: true },
      );
      await fetch(`${hana.origin}/api/plugins/dsh-hanako/webui/session?token=owner-token`, {
        method: "POST",
        body: JSON.stringify({ sessionId }),
      });
      const page = await newPage(Scope.of(t), browser);
      const sent = [];
      page.on(
        "request",
        (request) =>
          request.url().startsWith(gateway.url) &&
          sent.push(request.url() + JSON.stringify(request.headers())),
      );
      const dsh = await nested(await hana.open(page, "/webui", "midnight"));
      assert.deepEqual(await page.evaluate(() => window.heard[0]), { type: "ready" });
      await enterDsh(dsh);
      await until(async () => (await background(dsh)) === rgb(THEMES.midnight.vars["--bg"]));
      await hana.control("switchTheme", "coral");
      await until(async () => (await background(dsh)) === rgb(THEMES.coral.vars["--bg"]));

      await dsh.getByRole("link", { name: "the site" }).click();
      assert.equal(
        (await heardByHana(page, "external.open")).payload.url,
        "https://example.test/a",
      );
      await dsh.getByRole("button", { name: "Copy" }).last().click();
      assert.match(
        (await heardByHana(page, "clipboard.writeText")).payload.text,
        /^See \[the site/,
      );
      const exportButton = dsh.getByText(/^(Download )?session log$/i).first();
      if (!(await exportButton.isVisible()))
        await dsh
          .getByRole("button", { name: /more actions/i })
          .last()
          .click();
      await exportButton.click();
      await dsh.parentFrame().getByText("Saved to").waitFor();
      assert.equal(
        fs
          .readFileSync(fs.globSync(`${hana.env.HOME}/Downloads/*.zip`)[0])
          .toString("latin1", 0, 2),
        "PK",
      );
      await snapshot(page, `tab-${release.name}`);
      assert.ok(sent.length > 5 && !sent.join().includes("owner-token"));
    });

    test("the tab comes back to its session after its token expires and the gateway moves", async (t) => {
      const page = await newPage(Scope.of(t), browser);
      const shell = await hana.open(page, "/webui");
      await (await nested(shell)).getByRole("link", { name: "the site" }).waitFor();
      await hana.control("expireSessions");
      const webPort = await freePort();
      await hana.control("configure", { webPort: String(webPort) });
      await until(
        () => shell.childFrames()[0]?.url() === `http://127.0.0.1:${webPort}/webui`,
        "the new port",
        90,
      );
      await shell.childFrames()[0].getByRole("link", { name: "the site" }).waitFor();
      gateway = await hana.gateway();
    });

    test("a card goes from an approval with the real command, through a live tail, to a safe summary", async (t) => {
      const markdown =
        "## 完成\n\n- **加粗** 和 `代码`\n- <img src=x onerror=alert(1)> [x](javascript:alert(1))\n\n```\nnpm test\n```";
      const task = script(
        "修复舍入问题",
        { ...escalation("touch '<b>card</b>' || touch card"), say: "first" },
        { ...slowly(150), ...question("colour", "Red", "Blue") },
        say(markdown),
      );
      const { opId, details } = await run(task);
      const page = await newPage(Scope.of(t), browser, { ...CARD, locale: "zh-CN" });
      const card = await hana.open(page, details.card.route, "midnight");
      await card.locator("pre", { hasText: "touch '<b>card</b>'" }).waitFor();
      assert.equal(
        JSON.parse((await hana.wokenFor(opId, "dsh-approval")).result.args).command,
        "touch '<b>card</b>' || touch card",
      );
      await snapshot(page, "card-approval");
      await card.getByRole("button", { name: "允许一次" }).click();
      await card.locator("#text", { hasText: /w\d+ w\d+/ }).waitFor();
      await snapshot(page, "card-running");
      await card.getByLabel("Blue").check();
      await snapshot(page, "card-question");
      await card.getByRole("button", { name: "回答" }).click();
      await card.locator("#text strong", { hasText: "加粗" }).waitFor();
      assert.equal(await card.locator("#text :is(img, a, script)").count(), 0);
      assert.match(await card.locator("#usage").textContent(), /^¥0\.\d{4} · 读入 [\d,]+ 个词元/);
      await snapshot(page, "card-done");
      await hana.control("switchTheme", "delve");
      await until(async () => (await background(card)) === rgb(THEMES.delve.vars["--bg-card"]));
      await card.getByRole("button", { name: /完整输出/ }).click();
      await card.locator("#text", { hasText: /first.*w149/s }).waitFor();
      assert.ok(
        (await heardByHana(page, "ui.resize")).payload.height <= 600 &&
          fs.existsSync(path.join(cwd, "card")),
      );
      assert.equal((await hana.wokenFor(opId, "dsh-run")).result.output, markdown);
      assert.deepEqual(page.errors, []);

      const failed = await run(script("Fail", { fail: 401 }));
      await (
        await hana.open(page, failed.details.card.route)
      )
        .getByText("API key was refused")
        .waitFor();
      await snapshot(page, "card-failed");
      assert.match(
        (await hana.wokenFor(failed.opId, "dsh-run")).result,
        new RegExp(`${failed.sessionId}\\n[^]*error: .*key was refused`),
      );
    });

    test("`wait` returns at an approval, which wakes nobody again, and the rest does", async () => {
      const printKey = escalation("env | grep -c sk-a-key || true");
      const { opId, approvalId, text } = await run(
        script("Go", printKey, question("colour", "Red"), say(`done ${KEY}`)),
        { wait: true },
      );
      assert.match(text, /needs a decision[^]*grep -c/);
      await assert.rejects(
        hana.tool("dsh_approve", { opId, approvalId, outcome: "yes" }),
        /allowed-once/,
      );
      await assert.rejects(
        hana.tool("dsh_approve", { opId, approvalId: "x" }),
        new RegExp(`Pending: ${approvalId}`),
      );
      await assert.rejects(hana.tool("dsh_approve", { opId, approvalId }), /needs `outcome`/);
      await hana.tool("dsh_approve", { opId, approvalId, outcome: "allowed-once" });
      await assert.rejects(
        hana.tool("dsh_approve", { opId, approvalId, outcome: "rejected" }),
        /allowed-once.*hana\/model/,
      );
      const asked = (await hana.wokenFor(opId, "dsh-approval")).result;
      await hana.tool("dsh_approve", {
        opId,
        approvalId: asked.approvalId,
        answers: [{ id: "colour", selected: ["Red"] }],
      });
      await hana.wokenFor(opId, "dsh-run");
      assert.deepEqual(
        (await hana.wakeUps(opId)).map(({ result }) => result.kind ?? result.output),
        ["dsh-question", "done [API key]"],
      );
      assert.match(await gateway.api(`ops/${opId}/events`), /"text":"0\\n"/);
      assert.ok(!hana.process.out.includes(KEY));
    });

    test("Stop cancels that chat's ops and no other's", async () => {
      const [mine, theirs] = [await run(HANG, {}, "chat-2"), await run(HANG, {}, "chat-3")];
      const blocked = assert.rejects(run(HANG, { wait: true }, "chat-2"), /abort/i);
      const running = async () =>
        (await gateway.api("ops?status=running")).ops.map(({ opId }) => opId);
      await until(async () => (await running()).length === 3);
      await hana.control("stop", "chat-2");
      await blocked;
      await until(async () => String(await running()) === theirs.opId);
      assert.match(
        (await hana.tool("dsh_cancel", { sessionId: theirs.sessionId })).text,
        new RegExp(theirs.opId),
      );
      assert.equal((await hana.wokenFor(theirs.opId, "dsh-run")).status, "failed");
      assert.deepEqual(await hana.wakeUps(mine.opId), []);
    });

    test("each setting takes effect at once, and one never saved is the gateway's default", async () => {
      assert.equal(
        (await gateway.api(`ops/${(await run("Hello", { wait: true })).opId}`)).timeout,
        1800,
      );
      await hana.control("configure", {
        model: "deepseek-v4-pro",
        defaultTimeoutMs: "77000",
        approvalTimeoutMs: "300",
        callbackMode: "full",
      });
      const { opId } = await run(script("Go", { ...escalation("true"), say: "one" }, say("two")));
      assert.equal((await hana.wokenFor(opId, "dsh-run")).result.output, "one\n\ntwo");
      const { model, timeout } = await gateway.api(`ops/${opId}`);
      assert.deepEqual([model, timeout], ["deepseek-v4-pro", 77]);
    });

    test("Hana's crash ends the gateway, and the chat is told once after the restart", async () => {
      const { opId, sessionId } = await run(HANG);
      await until(async () => (await hana.route(`/ops/status?opId=${opId}`)).op.outputPreview);
      const processes = descendants(hana.process.pid);
      await hana.process.end("SIGKILL");
      await until(() => !processes.some(isAlive));
      await hana.start();
      assert.match(
        (await hana.wokenFor(opId, "dsh-run")).result,
        new RegExp(`${sessionId}[^]*status: interrupted`),
      );
      assert.ok(!hana.process.out.includes("imported"));
    });

    test("attached to a running gateway, each wake-up comes once through restarts of both", async (t) => {
      const dsh = await startDsh(
        Scope.of(t),
        release,
        Scope.of(t).environment(await Scope.of(t).model()),
      );
      const own = await (
        await Gateway.attached(Scope.of(t), dsh.url, { env: { HANA_HOME: hana.env.HANA_HOME } })
      ).ready();
      await hana.control("configure", {
        gatewayDataDir: own.data,
        approvalTimeoutMs: "0",
        webPort: "off",
      });
      await until(() => descendants(hana.process.pid).length === 0);
      await (
        await hana.open(await newPage(Scope.of(t), browser), "/webui")
      )
        .getByText("turned off")
        .waitFor();

      const { opId } = await run(script("Go", escalation("true"), say("done")));
      const { approvalId } = (await hana.wokenFor(opId, "dsh-approval")).result;
      await hana.process.end("SIGKILL");
      await hana.start();
      await (await own.restart("SIGKILL")).ready();
      await hana.process.end();
      await own.api(`approvals/${approvalId}`, { outcome: "rejected" });
      await (await hana.start()).wokenFor(opId, "dsh-run");
      assert.deepEqual(
        (await hana.wakeUps(opId)).map(({ type }) => type),
        ["dsh-approval", "dsh-run"],
      );
    });
  });
}

test("a new user needs no Node, npm or dsh: the tab shows the install, then says where to put a key", async (t) => {
  const scope = Scope.of(t);
  // As in Hana, a bare Node with no npm beside it or on PATH.
  const node = path.join(scope.folder("bin"), "node");
  fs.copyFileSync(process.execPath, node);
  fs.symlinkSync(path.join(RIG, "node/lib"), path.join(node, "../libraries"));
  const env = {
    PATH: path.dirname(node),
    LD_LIBRARY_PATH: path.join(node, "../libraries"),
    npm_config_prefer_offline: "true",
    HOME: scope.folder(),
    npm_config_cache: path.join(process.env.HOME, ".npm"),
    npm_config_userconfig: path.join(process.env.HOME, ".npmrc"),
  };
  const hana = await new Hana(scope, { node, env }).start();
  const page = await newPage(scope, await launchBrowser(scope), { locale: "zh-CN" });
  const shell = await hana.open(page, "/webui");
  await shell.getByText("正在安装 dsh").waitFor();
  await snapshot(page, "tab-installing");
  await hana.gateway(280);
  await shell.getByText("还没有 DeepSeek API Key").waitFor();
  await enterDsh(await nested(shell));
  await snapshot(page, "tab-no-key");

  await hana.control("configure", { nodePath: "/bin/false" });
  await shell.getByText(/cannot use \/bin\/false.*“Node path”/).waitFor();
  await snapshot(page, "tab-failed");
  const processes = descendants(hana.process.pid);
  await hana.process.end();
  assert.deepEqual(processes.filter(isAlive), []);
});
