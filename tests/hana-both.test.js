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
      await assert.rejects(
        keyUsed(),
        ({ message }) =>
          /no API key.*Hana's providers/.test(message) && !message.includes("dsh-gateway key"),
      );
      for (const apiKey of ["sk-hanas-first", "sk-hanas-second"]) {
        await hana.control("setCredentials", { apiKey, baseUrl: DEEPSEEK });
        assert.equal(await keyUsed(), apiKey);
      }
      await hana.control("setCredentials", { error: "credential_refresh_failed" });
      assert.equal(await keyUsed(), "sk-hanas-second");
      await hana.control("setCredentials", { apiKey: "sk-hanas-second", baseUrl: DEEPSEEK });
      await assert.rejects(run(script("Fail", { fail: 401 }), { wait: true }), /It is Hana's/);
      await (await open(t, hana.tab)).getByText("the DeepSeek key that you gave Hana").waitFor();

      await hana.control("configure", { useHanaKey: false });
      await assert.rejects(keyUsed(), /no API key/);
      await hana.control("configure", { useHanaKey: true });
      assert.equal(await keyUsed(), "sk-hanas-second");
      await gateway.cli(["key"], { input: "sk-the-users-own" });
      await hana.control("setCredentials", { apiKey: "sk-hanas-third", baseUrl: DEEPSEEK });
      assert.deepEqual(
        [await keyUsed(), model.keys.includes("sk-of-a-relay")],
        ["sk-the-users-own", false],
      );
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
      await shot(card, "running");
      await button(card, "Cancel").click();
      await card.getByText("Cancelled", { exact: true }).waitFor();
      await until(() => !isAlive(sleeper));
      assert.doesNotMatch(await card.locator("#card").textContent(), /hana\/person/);
      assert.equal((await gateway.api("audit")).entries[0].actor, "hana/person");
      assert.match((await hana.wokenFor(first.opId, "dsh-run")).result, /It was cancelled/);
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
      await card.getByText("+你好").waitFor();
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
      await card.getByText("Sent to the new session.").waitFor();
      const { sessionId } = await gateway.ended((await gateway.api(`ops?cwd=${cwd}`)).ops[0]);
      assert.deepEqual(fs.readdirSync(cwd), ["c"]);
      const request = model.latest.get(sessionId);
      assert.doesNotMatch(JSON.stringify(request.messages), /Two files/);
      assert.equal(request.reasoning_effort ?? request.output_config.effort, "max");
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
      await assert.rejects(
        run(script("Spend", bash("true"), bash("true")), { wait: true, maxCost: 0.000001 }),
        /stopReason: budget/,
      );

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
      await hana.control("configure", { webPort: "10080" });
      await shell
        .getByText(/10080 cannot be the port: browsers refuse it.*set “Gateway port” to auto/)
        .waitFor();
      await assert.rejects(run("Hello"), /browsers refuse it/);
      await shot(shell, "bad-port");
      const taken = await receiver(Scope.of(t));
      await hana.control("configure", { webPort: new URL(taken.url).port });
      await shell.getByText(/cannot listen on.*set “Gateway port” to auto/).waitFor();
      await hana.control("configure", { webPort: "Auto", dshVersion: "0.0.1-none" });
      await shell.getByText(/The change of release failed/).waitFor({ timeout: 120_000 });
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
      const shell = await open(t, hana.tab);
      const [dsh, page] = [await nested(shell), shell.page()];
      await enterDsh(dsh);
      await heardByHana(page, "hana.ready");
      await page.evaluate(() =>
        frames[0].postMessage({ type: "hana.theme.changed", payload: { theme: "midnight" } }, "*"),
      );
      await until(async () => (await background(dsh)) === rgb(THEMES.midnight.vars["--bg"]));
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
