// What the Hana plugin and the Hana App share, under a stand-in for each host, and then what is the
// App's alone.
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
import { HanaApp } from "./support/hana-app.js";
import { Hana, heardByHana, nested, provideDsh } from "./support/hana.js";
import { descendants, isAlive } from "./support/processes.js";
import {
  HANG,
  NEWEST,
  OLDEST,
  Scope,
  awaiting,
  bash,
  escalation,
  say,
  script,
  sleep,
  until,
  write,
} from "./support/rig.js";
import { receiver } from "./support/wire.js";

const CARD = { viewport: { width: 400, height: 600 } };
const DEEPSEEK = "https://api.deepseek.com/v1";

for (const Host of [Hana, HanaApp]) {
  describe(Host === Hana ? "the Hana plugin" : "the Hana App", () => {
    const scope = new Scope();
    let hana, gateway, browser, model;
    before(async () => {
      [browser, model] = [await launchBrowser(scope), await scope.model()];
      hana = new Host(scope, { model, env: { HOME: scope.folder() } });
      provideDsh(hana.dataDir, Host === Hana ? OLDEST : NEWEST);
      gateway = await (await hana.start()).gateway();
    });
    after(() => scope.close());

    const run = (task, more) => hana.tool("dsh_run", { task, cwd: scope.folder("项目"), ...more });
    const open = async (t, route, options, theme) =>
      hana.open(await newPage(Scope.of(t), browser, options), route, theme);
    const button = (frame, name) => frame.getByRole("button", { name, exact: true });
    const shot = (frame, name) => snapshot(frame.page(), `${Host.name}-${name}`);

    test("Hana's DeepSeek key is lent, followed and taken back, and no other key is touched", async (t) => {
      const keyUsed = async () => (await run("Hello", { wait: true }), model.keys.at(-1));
      await hana.control("setCredentials", {
        apiKey: "sk-of-a-relay",
        baseUrl: "https://api.deepseek.com.relay.test",
      });
      const { text } = await run("Hello", { wait: true });
      assert.match(text, /no API key.*Hana's providers/);
      assert.doesNotMatch(text, /dsh-gateway key/);
      for (const apiKey of ["sk-hanas-first", "sk-hanas-second"]) {
        await hana.control("setCredentials", { apiKey, baseUrl: DEEPSEEK });
        assert.equal(await keyUsed(), apiKey);
      }
      await hana.control("setCredentials", { error: "credential_refresh_failed" });
      assert.equal(await keyUsed(), "sk-hanas-second");
      await hana.control("setCredentials", { apiKey: "sk-hanas-second", baseUrl: DEEPSEEK });
      assert.match(
        (await run(script("Fail", { fail: 401 }), { wait: true })).text,
        /now uses Hana's/,
      );
      await (await open(t, hana.tab)).getByText("the DeepSeek key that you gave Hana").waitFor();

      await hana.control("configure", { useHanaKey: false });
      assert.match((await run("Hello", { wait: true })).text, /no API key/);
      await hana.control("configure", { useHanaKey: true });
      assert.equal(await keyUsed(), "sk-hanas-second");
      await gateway.cli(["key"], { input: "sk-the-users-own" });
      await hana.control("setCredentials", { apiKey: "sk-hanas-third", baseUrl: DEEPSEEK });
      assert.deepEqual(
        [await keyUsed(), model.keys.includes("sk-of-a-relay")],
        ["sk-the-users-own", false],
      );
      await hana.control("configure", { apiKey: "sk-of-the-setting" });
      assert.equal(await keyUsed(), "sk-of-the-setting");
      const refused = await run(script("Fail", { fail: 401 }), { wait: true });
      assert.match(refused.text, /the setting “DeepSeek API Key”/);
      await hana.control("configure", { apiKey: "" });
    });

    test("a card's clock waits with an approval, a queued one says why, and Cancel ends the command", async (t) => {
      const cwd = scope.folder();
      const first = await run(script("Sleep", escalation("sleep 305")), { cwd, timeout: 90 });
      const second = await run("Next", { cwd });
      await (
        await open(t, second.details.card.route, CARD)
      )
        .getByText("waits for an earlier op")
        .waitFor();
      const card = await open(t, first.details.card.route, CARD, "coral");
      await card.getByText(/Rejected at .* if nobody answers/).waitFor();
      const clock = await card.locator("#clock").textContent();
      await sleep(2100);
      assert.equal(await card.locator("#clock").textContent(), clock);
      await shot(card, "approval");
      await button(card, "Allow once").click();
      const sleeper = await until(() =>
        descendants(JSON.parse(fs.readFileSync(path.join(gateway.data, "gateway.json"))).pid).find(
          (pid) =>
            isAlive(pid) &&
            fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").startsWith("sleep\x00305"),
        ),
      );
      await card.locator("#text", { hasText: "Command sleep 305" }).waitFor();
      await shot(card, "running");
      await button(card, "Cancel op").click();
      await card.getByText("Cancelled", { exact: true }).waitFor();
      await until(() => !isAlive(sleeper));
      assert.doesNotMatch(await card.locator("#card").textContent(), /hana\/person/);
      assert.equal((await gateway.api("audit")).entries[0].actor, "hana/person");
      assert.match((await hana.wokenFor(first.opId, "dsh-run")).result, /It was cancelled/);
      const listed = async (filter) => (await hana.tool("dsh_ops", { cwd, ...filter })).text;
      assert.match(await listed(), new RegExp(`${first.opId} · cancelled`));
      assert.doesNotMatch(await listed({ status: "error" }), new RegExp(first.opId));
    });

    test("a card leads with the check, and a failed op is resumed by the agent and on the card", async (t) => {
      const task = script(
        "Fix",
        say("All pass"),
        say("Surely"),
        write("sum.test.js"),
        say("Mended"),
      );
      const { opId, details } = await run(task, { check: "ls sum.test.js", checkRounds: 1 });
      assert.match((await hana.wokenFor(opId, "dsh-run")).result, /Check failed[^]+dsh_resume/);
      assert.match((await hana.tool("dsh_resume", { opId })).text, /will be woken/);
      const failures = async () =>
        (await hana.wakeUps(opId)).filter(({ type }) => type === "dsh-run");
      await until(async () => (await failures()).length === 2, "a second wake-up");
      const card = await open(t, details.card.route, CARD);
      await card.getByText(/No such file/).waitFor();
      await shot(card, "check-failed");
      await button(card, "Resume").click();
      await card.getByText("It changed tests or their settings: sum.test.js").waitFor();
    });

    test("a card is not green when an approval has expired", async (t) => {
      const { details } = await run(script("Push", escalation("git push")), {
        approvalTimeout: 0.2,
      });
      const card = await open(t, details.card.route, CARD);
      await card.locator("[data-state=partial]").getByText("bash: git push").waitFor();
      await shot(card, "not-run");
    });

    test("an op in a worktree is steered, and its changes are shown, applied and undone", async (t) => {
      const [cwd, go] = [scope.folder("商店"), path.join(scope.folder(), "go")];
      const { opId, details } = await run(
        script("写文件", write("新.txt", "你好"), bash(awaiting(go))),
        { cwd, worktree: true },
      );
      await gateway.opWhere({ opId }, ({ toolCallCount }) => toolCallCount === 2);
      await hana.tool("dsh_steer", { opId, text: script("Also", say("steered")) });
      fs.writeFileSync(go, "");
      const { result } = await hana.wokenFor(opId, "dsh-run");
      assert.deepEqual(
        [result.output, /dsh_apply merges[^]*\n- added 新.txt/.test(result.evidence)],
        ["steered", true],
      );
      assert.match((await hana.tool("dsh_diff", { opId })).text, /\+你好/);
      await hana.tool("dsh_apply", { opId });
      assert.deepEqual(fs.readdirSync(cwd), ["新.txt"]);

      hana.setPreferences({ locale: "zh-CN" });
      t.after(() => hana.setPreferences({ locale: "en" }));
      const card = await open(t, details.card.route, CARD, "midnight");
      await button(card, "差异").click();
      await card.locator(".line", { hasText: "+你好" }).waitFor();
      await card.getByText("已发送的补充 (1)").waitFor();
      await shot(card, "changes");
      await button(card, "撤销…").click();
      await button(card, "撤销").click();
      await until(() => fs.readdirSync(cwd).length === 0);
      const latest = async () => (await gateway.api("audit")).entries.slice(0, 2);
      await until(async () => (await latest())[0].action === "undo");
      assert.deepEqual(
        (await latest()).map(({ actor }) => actor),
        ["hana/person", "hana/model"],
      );
    });

    test("the agent previews and undoes single files; the card rewinds, and sends the edited prompt", async (t) => {
      const cwd = scope.folder();
      const task = script("Two files", write("a"), write("b", "only in b"));
      const { opId, details } = await run(task, { cwd, wait: true, reasoningEffort: "max" });
      assert.doesNotMatch((await hana.tool("dsh_diff", { opId, path: "a" })).text, /only in b/);
      assert.match((await hana.tool("dsh_rewind", { opId, dryRun: true })).text, /To delete \(2\)/);
      assert.match((await hana.tool("dsh_undo", { opId, paths: ["a"] })).text, /^Deleted \(1\)/);
      assert.deepEqual(fs.readdirSync(cwd), ["b"]);

      const card = await open(t, details.card.route, CARD);
      await button(card, "Rewind to before this…").click();
      await button(card, "Rewind").click();
      await card.getByLabel(/^Edit the prompt/).fill(script("One file", write("c")));
      await shot(card, "rewound");
      await button(card, "Send").click();
      await card.getByText("Op 2 of 2").waitFor();
      const { sessionId } = await gateway.ended((await gateway.api(`ops?cwd=${cwd}`)).ops[0]);
      assert.deepEqual(fs.readdirSync(cwd), ["c"]);
      const request = model.latest.get(sessionId);
      assert.doesNotMatch(JSON.stringify(request.messages), /Two files/);
      assert.equal(request.reasoning_effort ?? request.output_config.effort, "max");
    });

    test("a failed call has a card, with its failed commands, links, session and follow-ups", async (t) => {
      const cwd = scope.folder();
      const links = say(
        "[Site](https://example.test/a) and [Mail](mailto:a@example.test?attach=/x)",
      );
      const task = script("Fail", write("a"), bash("exit 3"), { fail: 401 });
      const { opId, sessionId, details } = await run(task, { cwd, wait: true });
      const card = await open(t, details.card.route, CARD);
      const page = card.page();
      await card.locator("#failed li", { hasText: /exit 3\s*Exit code 3/ }).waitFor();
      await button(card, "Undo…").waitFor();
      await shot(card, "failed");

      // The gateway takes the follow-up, and then the card hears nothing until the second try.
      const lose = async (route) => (await route.fetch(), route.abort());
      await page.route(/ops\/status/, (route) => route.abort());
      await page.route(/ops\/follow-up/, lose, { times: 1 });
      await card.getByLabel("Follow up").fill(script("Next", escalation("true"), links));
      await button(card, "Send follow-up").click();
      await card.getByText("may not have been done").waitFor();
      await Promise.all([
        page.waitForResponse(/ops\/follow-up/),
        button(card, "Send follow-up").click(),
      ]);
      await page.unroute(/ops\/status/);
      await card.getByText("Op 2 of 2").waitFor();
      const { ops } = await gateway.api(`ops?sessionId=${sessionId}`);
      assert.equal(ops.length, 2);

      // Another client decides while the card's Reject is on its way.
      await page.route(/ops\/decide/, async (route) => {
        const { approvalId } = route.request().postDataJSON();
        await hana.tool("dsh_approve", { opId: ops[0].opId, approvalId, outcome: "allowed-once" });
        await route.continue();
      });
      await button(card, "Reject").click();
      await card.locator("#asks", { hasText: "Hana's agent" }).waitFor();
      await shot(card, "too-late");

      await card.getByRole("link", { name: "Site" }).click();
      const { payload } = await heardByHana(
        page,
        Host === Hana ? "resource.open" : "external.open",
      );
      assert.equal((payload.resource ?? payload).url, "https://example.test/a");
      await card.getByRole("link", { name: "Mail" }).click();
      await until(() => hana.mailed().includes("mailto:a@example.test"));

      const shell = await open(t, hana.tab);
      await enterDsh(await nested(shell));
      await button(card, "Open the session").click();
      if (Host === Hana)
        assert.equal((await heardByHana(page, "navigate-tab")).payload.tab, "plugin:dsh-hanako");
      const tab = shell.frameLocator("iframe");
      await tab.getByRole("link", { name: "Site" }).waitFor();

      await button(card, "‹ Earlier").click();
      await card.locator(`footer [title$=${opId}]`).waitFor();
      const off = { status: 404, json: { error: "Plugin not found" } };
      await page.route(/ops\/status/, (route) => route.fulfill(off));
      await card.getByText("is not running in Hana").waitFor();
      await card.locator("#failed").waitFor();
    });

    test("the console in the tab follows Hana's language, and its links and CSV pass the frame", async (t) => {
      const answer = say("[Mail](mailto:b@example.test) or [Site](https://example.test/b)");
      const { opId } = await run(script("Links", answer), { wait: true });
      const shell = await open(t, hana.tab);
      const frame = await nested(shell);
      await enterDsh(frame);
      await frame.evaluate(() => window.open("mailto:c@example.test"));
      await until(() => hana.mailed().includes("mailto:c@example.test"));
      await frame.getByRole("link", { name: "Console" }).click();
      await frame.locator(`a[href*="${opId}"]`).click();
      hana.setPreferences({ locale: "zh-CN" });
      t.after(() => hana.setPreferences({ locale: "en" }));
      await frame.getByRole("link", { name: "费用" }).waitFor();
      await frame.getByRole("link", { name: "Mail", exact: true }).click();
      await until(() => hana.mailed().includes("mailto:b@example.test"));
      await frame.getByRole("link", { name: "Site", exact: true }).click();
      const { payload } = await heardByHana(shell.page(), "external.open");
      assert.equal(payload.url, "https://example.test/b");
      await frame.getByRole("link", { name: "费用" }).click();
      await frame.getByRole("button", { name: "CSV" }).first().click();
      const saved = await shell.getByText("已保存到").textContent();
      assert.match(fs.readFileSync(saved.replace("已保存到 ", ""), "utf8"), /,\d/);
      await shot(shell, "console");
      hana.setPreferences({ locale: "en" });
      await frame.getByRole("link", { name: "Spend" }).waitFor();
    });

    test("the agent limits an op's cost and permission, and allows a call for the whole op", async () => {
      const cwd = scope.folder();
      const options = {
        cwd,
        wait: true,
        permissionMode: "read-only",
        caller: "web",
        env: { UNOFFERED: "set" },
      };
      const task = script("Look", bash("echo is ${UNOFFERED:-unset}"), write("unwanted"));
      const looking = await run(task, options);
      assert.match((await gateway.results(looking))[0], /is unset/);
      const { permissionMode, caller } = await gateway.api(`ops/${looking.opId}`);
      assert.deepEqual([permissionMode, caller, fs.readdirSync(cwd)], ["read-only", "hana", []]);
      const spend = script("Spend", bash("true"), bash("true"));
      const stopped = await run(spend, { wait: true, maxCost: 0.000001 });
      assert.match(stopped.text, /stopReason: budget/);

      // The command looks like the gateway's advice, which the package replaces with its own.
      const command = "echo [no_key] twice";
      const twice = script("Twice", escalation(command), escalation(command), say("done"));
      const { opId, approvalId, text } = await run(twice, { wait: true });
      assert.ok(text.includes(command), text);
      await hana.tool("dsh_approve", { opId, approvalId, outcome: "allowed-for-op" });
      assert.equal((await hana.wokenFor(opId, "dsh-run")).result.output, "done");
      assert.equal((await gateway.api(`approvals/${approvalId}`)).decidedBy, "hana/model");
    });

    test("the agent has the tools and the report that the gateway serves", async () => {
      const offered = await hana.offeredTools();
      const { tools } = await gateway.api("agent/tools?client=hana");
      assert.deepEqual(
        Object.fromEntries(offered.map((tool) => [tool.name, [tool.description, tool.parameters]])),
        Object.fromEntries(tools.map((tool) => [tool.name, [tool.description, tool.inputSchema]])),
      );
      const { opId, text } = await run(script("Fail", bash("exit 3"), say("ok")), { wait: true });
      assert.match(text, /exit 3 \[exit code 3\]/);
      assert.equal(text, (await gateway.api(`agent/ops/${opId}?client=hana&answer=full`)).text);
    });

    test("the tab says what went wrong in terms of its own settings", async (t) => {
      const shell = await open(t, hana.tab);
      const { pid } = JSON.parse(fs.readFileSync(path.join(gateway.data, "gateway.json")));
      const slips = { webPort: "10080", dshVersion: "0.2", nodePath: "/no/such/node" };
      await hana.control("configure", { ...slips, approvalTimeoutMs: "5 min" });
      await shell.getByText("The setting “dsh release” cannot be 0.2").waitFor();
      const { text, details } = await run("Hello", { wait: true });
      for (const title of ["Gateway port", "dsh release", "Node path", "Approval timeout"])
        assert.ok(text.includes(`The setting “${title}” cannot be`), text);
      assert.deepEqual([details.dsh.status, isAlive(pid)], ["ok", true]);
      await shot(shell, "bad-settings");
      await hana.control("configure", { dshVersion: "", nodePath: "", approvalTimeoutMs: "" });
      const asking = await run(script("Ask", escalation("true")), { wait: true });
      const { requestedAt, expiresAt } = await gateway.api(`approvals/${asking.approvalId}`);
      assert.equal(Math.round((Date.parse(expiresAt) - Date.parse(requestedAt)) / 60_000), 5);
      await hana.tool("dsh_cancel", { opId: asking.opId });
      for (const [key, title] of [
        ["model", "Model"],
        ["agentPreset", "Preset"],
        ["reasoningEffort", "Reasoning effort"],
        ["defaultCwd", "Default folder"],
      ]) {
        await hana.control("configure", { [key]: "nonsense" });
        await assert.rejects(run("Hello", { cwd: undefined }), new RegExp(`setting “${title}”`));
        await hana.control("configure", { [key]: "" });
      }
      const taken = await receiver(Scope.of(t));
      await hana.control("configure", { webPort: new URL(taken.url).port });
      await shell.getByText(/cannot listen on.*set “Gateway port” to auto/).waitFor();
      await hana.control("configure", { webPort: "Auto", dshVersion: "0.0.1-none" });
      await shell
        .getByText(/The change of release failed[^]*“dsh release” is 0.0.1-none/)
        .waitFor({ timeout: 120_000 });
      assert.doesNotMatch(await shell.locator("body").textContent(), /npm config/);
      await shot(shell, "failed-switch");
      gateway = await hana.gateway();
    });

    if (Host === Hana) {
      test("the Auto theme follows the system, links look like links, and a middle click goes to Hana", async (t) => {
        const { sessionId } = await run(
          script("Link", say("See [the site](https://example.test/a)")),
          { wait: true },
        );
        await fetch(`${hana.origin}/api/plugins/dsh-hanako/webui/session?token=owner-token`, {
          method: "POST",
          body: JSON.stringify({ sessionId }),
        });
        hana.setPreferences({ locale: "en", appearance: { theme: "auto" } });
        const dsh = await nested(await open(t, hana.tab));
        const link = dsh.getByRole("link", { name: "the site" });
        assert.equal(
          await link.evaluate((anchor) => getComputedStyle(anchor).textDecorationLine),
          "underline",
        );
        await link.click({ button: "middle" });
        assert.equal(
          (await heardByHana(dsh.page(), "external.open")).payload.url,
          "https://example.test/a",
        );
        await dsh.page().emulateMedia({ colorScheme: "dark" });
        await until(async () => (await background(dsh)) === rgb(THEMES.midnight.vars["--bg"]));
      });

      test("the App takes over the plugin's sessions, ledger and settings", async (t) => {
        await hana.control("configure", { dshVersion: "", model: "deepseek-v4-pro" });
        await hana.process.end();
        const app = new HanaApp(Scope.of(t), { model, env: { HANA_HOME: hana.env.HANA_HOME } });
        app.dataDirOfGateway = hana.dataDir;
        await (await app.start()).gateway();
        const { sessionId } = await app
          .tool("dsh_search", { query: "Link" })
          .then(({ text }) => ({ sessionId: /^- (\S+)/m.exec(text)[1] }));
        const { opId } = await app.tool("dsh_run", { task: "Again", sessionId, wait: true });
        const { op } = await app.route(`/ops/status?opId=${opId}`);
        assert.deepEqual([op.status, op.continued, op.model], ["ok", true, "deepseek-v4-pro"]);
        await app.unload();
      });
      return;
    }

    test("dsh's tools have the user's home, and large texts fit Hana's limits", async () => {
      const long = await run(
        script("Long", bash("echo $HOME; git --version"), say(`${"长".repeat(200_000)}完`)),
      );
      const { result } = await hana.wokenFor(long.opId, "dsh-run");
      assert.match((await gateway.results(long))[0], new RegExp(`^${hana.userHome}\ngit version`));
      assert.ok(
        result.output.length < 9000 &&
          (await hana.tool("dsh_ops", { opId: long.opId })).text.includes("长完"),
      );
    });

    test("a call that waits returns in time; the agent is then asked and woken once; Hana can cancel", async () => {
      const go = path.join(scope.folder(), "go");
      const hanging = await run(HANG);
      const { opId, text } = await run(
        script("Slow", bash(awaiting(go)), escalation("true"), say("done")),
        { wait: true },
      );
      assert.match(text, /You will be woken/);
      hana.tasks.failsToPublishOnce = true;
      fs.writeFileSync(go, "");
      const { approvalId, args } = (await hana.wokenFor(opId, "dsh-approval")).result;
      assert.equal(JSON.parse(args).command, "true");
      await hana.tool("dsh_approve", { opId, approvalId, outcome: "allowed-once" });
      await hana.wokenFor(opId, "dsh-run");
      [...hana.tasks.records.values()].find(({ label }) => label?.startsWith("Hang")).status =
        "canceled";
      assert.equal((await gateway.ended(hanging)).stopReason, "aborted");
      assert.deepEqual(
        [(await hana.wakeUps(opId)).map(({ type }) => type), await hana.wakeUps(hanging.opId)],
        [["dsh-approval", "dsh-run"], []],
      );
    });

    test("after a crash of Hana the agent is woken once, and the op has its real duration", async () => {
      const { opId } = await run(script("Sleep", bash("sleep 305")));
      await gateway.opWhere({ opId }, ({ workedMs }) => workedMs > 6000);
      await hana.crash();
      gateway = await (await hana.start()).gateway();
      assert.match((await hana.wokenFor(opId, "dsh-run")).result, /interrupted/);
      assert.ok((await gateway.api(`ops/${opId}`)).durationMs > 3000);
      assert.equal((await hana.wakeUps(opId)).length, 1);
    });

    test("the tab is themed live, its self-check passes, and unloading leaves nothing running", async (t) => {
      const edit = script("Edit", write("a"), write("b"), say("Done"));
      const { details } = await run(edit, { wait: true });
      const card = await open(t, details.card.route, CARD);
      await button(card, "Open the session").click();
      await card.getByText("Go to dsh's page in Hana").waitFor();
      const shell = await open(t, hana.tab);
      const [dsh, page] = [await nested(shell), shell.page()];
      await enterDsh(dsh);
      await heardByHana(page, "hana.ready");
      await page.evaluate(() =>
        frames[0].postMessage({ type: "hana.theme.changed", payload: { theme: "midnight" } }, "*"),
      );
      await until(async () => (await background(dsh)) === rgb(THEMES.midnight.vars["--bg"]));
      const edited = dsh.getByRole("button").filter({ hasText: "Edited 2 files" });
      assert.equal(
        await edited.evaluate((header) => getComputedStyle(header).backgroundColor),
        rgb(THEMES.midnight.vars["--bg-card"]),
      );
      await shot(shell, "edited-files");
      await button(shell, "Self-check").click();
      const report = await until(async () =>
        [await shell.locator("textarea").inputValue()].find((text) =>
          /passed +a task survives[^]*passed +its cookie/.test(text),
        ),
      );
      assert.doesNotMatch(report, /FAILED/);
      await button(shell, "Copy").click();
      await button(shell, "Copied").waitFor();
      await shot(shell, "self-check");

      const runtime = [...hana.runtimes.all.values()].at(-1);
      assert.equal(
        (await fetch(`http://127.0.0.1:${runtime.service.port}`, { method: "POST", body: "{}" }))
          .status,
        403,
      );
      const processes = [runtime.pid, ...descendants(runtime.pid)];
      await hana.unload();
      assert.deepEqual(processes.filter(isAlive), []);
    });
  });
}
