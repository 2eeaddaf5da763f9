// The console in Chromium and Firefox.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import {
  THEMES,
  background,
  enterDsh,
  BROWSERS,
  PHONE,
  newPage,
  openInShell,
  rgb,
  snapshot,
} from "./support/browser.js";
import { BUDGETS, DEAR } from "./support/budgets.js";
import { DshUser } from "./support/dsh.js";
import { openEventStream } from "./support/events.js";
import { Gateway } from "./support/gateway.js";
import { IDENTITY, person, writeFiles } from "./support/project.js";
import {
  Scope,
  awaiting,
  bash,
  escalation,
  question,
  say,
  script,
  until,
  write,
} from "./support/rig.js";
import { UNTIDY_TASK, untidyProject } from "./support/untidy.js";
import { receiver } from "./support/wire.js";

const HOSTILE = '=HYPERLINK("x")<img src=x onerror="window.pwned=1">\x1b[2J\u202e';

for (const { release, engine, launch } of BROWSERS) {
  describe(`the console over dsh ${release.name} in ${engine}`, () => {
    const scope = new Scope();
    let gateway, browser, cwd, webhook;

    before(async () => {
      [browser, webhook, cwd] = [
        await launch(scope),
        await receiver(scope),
        scope.folder("<i>商店"),
      ];
      gateway = await Gateway.launching(scope, release, {
        args: ["--webhook", webhook.url],
        config: BUDGETS,
      });
    });
    after(() => scope.close());

    async function open(t, options) {
      const page = await newPage(Scope.of(t), browser, options);
      const [name, value] = (await gateway.logIn()).split("=");
      await page.context().addCookies([{ name, value, url: gateway.url }]);
      page.on("request", (request) =>
        assert.ok(
          request.url().startsWith(gateway.url) || /^(data|blob):/.test(request.url()),
          request.url(),
        ),
      );
      await page.goto(`${gateway.url}/gateway/`);
      return page;
    }

    /** Tabs until the focus is on something with this text. */
    async function tabTo(page, text) {
      await until(
        async () => (
          await page.keyboard.press("Tab"),
          page.evaluate(
            (text) =>
              document.activeElement.matches("a, button, input") &&
              (document.activeElement.textContent || document.activeElement.value).includes(text),
            text,
          )
        ),
        text,
      );
    }

    const button = (page, name) => page.getByRole("button", { name, exact: true });
    const isSteady = (page, name) => until(() => button(page, name).first().isEnabled());

    test("by keyboard alone: allow, answer, watch an op live, cancel it and open its session", async (t) => {
      const page = await open(t);
      await page.getByText("No ops yet").waitFor();
      const task = script(
        "整理会议记录",
        escalation("touch made"),
        question("colour", "Red", "Blue"),
        { stream: 100_000, everyMs: 50 },
      );
      const { opId } = await gateway.api("ops", { cwd, task });
      await page.locator(".ask pre", { hasText: "touch made" }).waitFor();
      await tabTo(page, "Allow once");
      await isSteady(page, "Allow once");
      await page.keyboard.press("Enter");
      await page.getByText("Which colour?").waitFor();
      await until(async () => (await page.locator(".ask").count()) === 1);
      await tabTo(page, "Red");
      await page.keyboard.press("ArrowDown");
      await tabTo(page, "Answer");
      await isSteady(page, "Answer");
      await page.keyboard.press("Enter");
      await until(async () => (await page.locator(".ask").count()) === 0);
      await tabTo(page, "整理会议记录");
      await page.keyboard.press("Enter");
      await page.getByText(/w\d+ w\d+ w\d+/).waitFor();
      await tabTo(page, "Cancel op");
      await isSteady(page, "Cancel op");
      await page.keyboard.press("Enter");
      await page.getByText("Cancelled", { exact: true }).waitFor();
      assert.match(await gateway.api(`ops/${opId}/events`), /selected.{3,6}Blue/);
      assert.deepEqual(page.errors, []);

      await tabTo(page, "Open in dsh");
      await page.keyboard.press("Enter");
      await page
        .getByText(/w0 w1 w2/)
        .first()
        .waitFor();
      await page.getByRole("link", { name: "Console" }).click();
      await page.getByRole("link", { name: "Spend" }).waitFor();
    });

    test("an op's error is in the language that the page was set to, whatever the gateway's is", async (t) => {
      const page = await open(t, { locale: "en-US" });
      const headers = { "accept-language": "zh" };
      const stream = await openEventStream(Scope.of(t), gateway, { headers });
      const task = script("run out of time", { stream: 100_000, everyMs: 50 });
      const { opId } = await gateway.run({ cwd, task, timeout: 0.5 });
      const [english, chinese] = ["timed out after 0.5 s", "0.5 秒后超时"];
      await page.addInitScript(() => {
        window.WebSocket = class extends WebSocket {
          constructor(url) {
            super(url);
            this.addEventListener("message", ({ data }) => {
              window.health = JSON.parse(data).health ?? window.health;
            });
          }
        };
      });

      await page.goto(`${gateway.url}/gateway/?lang=zh#ops/${opId}`);
      await page.getByText(chinese).waitFor();
      await snapshot(page, "console-error-in-chinese");
      const health = await until(() => page.evaluate(() => window.health));
      assert.match(health.compatibility.detail, /\p{Script=Han}/u);
      await page.getByRole("button", { name: "English" }).click();
      await page.getByText(english).waitFor();

      const endIn = (notices) => notices.find(({ id, data }) => id && data.opId === opId);
      assert.equal((await until(() => endIn(stream.events()))).data.error, chinese);
      assert.match((await gateway.cli(["ops", opId, "--lang", "zh"])).out, new RegExp(chinese));
      const pushed = await until(() => endIn(webhook.posts.map(({ body }) => body)));
      assert.equal(pushed.data.error, english);
    });

    test("hostile text stays text in every view, on a phone and a desktop, and in terminals and spreadsheets", async (t) => {
      const op = await gateway.api("ops", {
        cwd,
        caller: HOSTILE,
        task: script(HOSTILE, { ...escalation(`echo ${HOSTILE}`), say: HOSTILE }, say(HOSTILE)),
      });
      const approval = await gateway.pending(op.sessionId);
      await DshUser.through(gateway).rename(op.sessionId, HOSTILE.slice(0, 40));
      const { link } = await until(() => webhook.notices("approval.requested", op.sessionId)[0]);
      const staysText = async (page, name) => {
        await snapshot(page, name);
        assert.deepEqual(
          await page.evaluate(() => [
            window.pwned,
            document.querySelectorAll("img, i").length,
            document.documentElement.scrollWidth <= innerWidth,
          ]),
          [undefined, 0, true],
          name,
        );
        const text = await page.textContent("body");
        assert.ok(!text.includes("\x1b") && !text.includes("\u202e"), name);
      };
      const stranger = await newPage(Scope.of(t), browser, { ...PHONE, locale: "zh-CN" });
      await stranger.goto(link);
      await stranger.getByText("只有已配对的设备才能允许").waitFor();
      assert.deepEqual(await stranger.locator(".ask button").allTextContents(), ["拒绝"]);
      await staysText(stranger, "link-stranger");
      const terminal = [(await gateway.cli(["approve"])).out];

      const phone = await open(t, { ...PHONE, locale: "zh-CN", colorScheme: "dark" });
      await phone.getByRole("button", { name: "允许一次" }).waitFor();
      await staysText(phone, "console-phone-approval");
      const inEnglish = await open(t, PHONE);
      const fits = (element) => element.scrollWidth <= element.clientWidth;
      assert.ok(await button(inEnglish, "Allow in this op").evaluate(fits));
      await inEnglish.close();
      await gateway.api(`approvals/${approval.approvalId}`, { outcome: "rejected" });
      await stranger.getByText(/^已拒绝 · /).waitFor();
      await gateway.endedOps(op.sessionId);

      for (const [size, page] of [
        ["phone", phone],
        ["desktop", await open(t)],
      ]) {
        await until(async () => (await page.locator(".ask").count()) === 0);
        for (const view of ["ops", `ops/${op.opId}`, "spend", "search", "devices", "state"]) {
          await page.goto(`${gateway.url}/gateway/#${view}`);
          if (view === "search") await page.getByRole("searchbox").fill("onerror");
          if (view === "state") await page.locator("button.primary").click();
          await page
            .getByText(view === "state" ? /observed|已在观察/ : /<img src=x/)
            .first()
            .waitFor();
          await staysText(page, `console-${size}-${view.replace(/\/.*/, "-detail")}`);
        }
        assert.deepEqual(page.errors, []);
      }
      for (const args of [
        ["ops"],
        ["ops", op.opId],
        ["ops", op.opId, "--output"],
        ["search", "onerror"],
        ["usage", "--by", "caller"],
        ["devices", "audit"],
      ]) {
        terminal.push((await gateway.cli(args)).out);
      }
      for (const out of terminal)
        assert.ok(
          out.includes("HYPERLINK") && !out.includes("\x1b") && !out.includes("\u202e"),
          out,
        );
      assert.match(await gateway.api("usage?by=caller&format=csv"), /\n"'=HYPERLINK/);
    });

    test("a new approval moves nothing under the pointer, is inert at first, and names its task", async (t) => {
      const page = await open(t);
      await page.getByRole("link", { name: "Devices" }).click();
      const target = button(page, "Log out");
      await target.hover();
      const before = await target.boundingBox();
      // Clicks the very moment that it shows, as no person could mean to.
      await page.evaluate(() => {
        const allow = () => [...document.querySelectorAll(".ask button")].at(-1);
        new MutationObserver(
          (_, observer) => allow() && (allow().click(), observer.disconnect()),
        ).observe(document.body, { childList: true, subtree: true });
      });
      const op = await gateway.api("ops", {
        cwd,
        task: script("部署商店", escalation("touch stray")),
      });
      await isSteady(page, "Allow once");
      assert.ok(Math.abs((await target.boundingBox()).y - before.y) < 1.5);
      assert.equal((await gateway.api(`ops/${op.opId}`)).pendingApprovals.length, 1);
      assert.deepEqual(
        [await page.title(), await page.locator("nav .count").textContent()],
        ["(1) dsh-gateway", "1"],
      );

      await page
        .locator(".ask")
        .getByRole("link", { name: /部署商店/ })
        .click();
      await button(page, "Reject").click();
      await page.getByText("Not run", { exact: true }).waitFor();
      assert.ok(page.url().endsWith(op.opId) && !fs.existsSync(path.join(cwd, "stray")));
    });

    test("what is sent is what the card shows, in the console and on a notice's page", async (t) => {
      const page = await open(t);
      const op = await gateway.api("ops", {
        cwd,
        task: script("Ask", question("first", "Keep", "Drop"), question("second", "Keep", "Drop")),
      });
      for (const index of [0, 1]) {
        const { link } = await until(
          () => webhook.notices("approval.requested", op.sessionId)[index],
        );
        if (index) await page.goto(link);
        // A new card's button is off for a moment anyway. Once that is over, only an answer turns it on.
        const [answer, text] = [button(page, "Answer"), page.locator(".ask input[type=text]")];
        await text.fill("draft");
        await until(() => answer.isEnabled());
        await text.clear();
        await until(() => answer.isDisabled());
        await page.getByRole("radio", { name: "Keep" }).check();
        await text.fill(`备注 ${index}`);
        await answer.click();
      }
      await gateway.ended(op);
      const [first, second] = await gateway.results(op);
      assert.match(first + second, /Keep.*备注 0[^]*Keep.*备注 1/);
    });

    test("an op at a budget is decided on a notice's page or in the console, and no cost hides a gap", async (t) => {
      const [page, user] = [await open(t), DshUser.through(gateway)];
      const sessionId = await user.start(cwd, script("Spend a lot", DEAR, say("Went on.")));
      const asked = await until(() => webhook.notices("approval.requested", sessionId)[0]);
      await page.goto(asked.link);
      await page.getByText(/This op has cost ¥0\.\d+, and the limit for one op is ¥0.05/).waitFor();
      await snapshot(page, "budget-link");
      await button(page, "Go on for this op").click();
      await page.getByText("Went on", { exact: true }).waitFor();
      assert.equal((await gateway.endedOps(sessionId))[0].summary.text, "Went on.");

      await user.prompt(sessionId, script("Spend more", DEAR, say("Never said.")));
      await page.goto(`${gateway.url}/gateway/#ops/${(await gateway.pending(sessionId)).opId}`);
      await page.getByText("It waits at a budget for your decision.").waitFor();
      await snapshot(page, "budget-console");
      await button(page, "Stop").click();
      assert.equal((await gateway.endedOps(sessionId, 2))[1].usage.requests, 1);

      await user.prompt(sessionId, script("Hang", { hang: true }));
      await until(() => gateway.model.hanging.has(sessionId));
      await user.streaming(sessionId);
      await user.cancel(sessionId);
      const cut = (await gateway.endedOps(sessionId, 3))[2];
      await page.goto(`${gateway.url}/gateway/#ops/${cut.opId}`);
      await page.locator("dd", { hasText: /^unmetered.*leaves out 1 request/ }).waitFor();
      await page.getByText("1 request", { exact: true }).waitFor();

      await page.getByRole("link", { name: "Spend" }).click();
      await page.locator(".tile", { hasText: /^Cost¥[\d.]+ \(partly unmetered\)$/ }).waitFor();
      await page.locator(".budgets li", { hasText: /^Today¥[\d.]+ \/ ¥500/ }).waitFor();
      await page.locator(".card", { hasText: /^By purpose.*Turns.*Session titles/ }).waitFor();
      await snapshot(page, "budget-spend", { fullPage: true });
    });

    test("a task is started, steered, read as Markdown, diffed, undone and applied", async (t) => {
      const [page, project] = [await open(t), scope.folder("网站")];
      await gateway.run({ cwd: project, task: "Earlier" });
      await page.getByRole("link", { name: "New task" }).click();
      await until(async () => (await page.getByLabel("Project").inputValue()) === project);
      const answer = say("## Done\n- **one** [link](javascript:alert(1))");
      await page
        .getByLabel("What should dsh do?")
        .fill(script("写首页", write("首页.html", "<h1>"), bash(awaiting("go")), answer));
      await button(page, "Start").click();
      await page.locator(".calls").getByText(/until/).waitFor();
      await page.getByLabel("Steer").fill(script("Also this", answer));
      await button(page, "Send").click();
      await page.getByText("Steers sent (1)").waitFor();
      fs.writeFileSync(path.join(project, "go"), "");
      await page.locator(".line[data-kind=added]", { hasText: "+<h1>" }).waitFor();
      assert.deepEqual(
        [
          await page.locator(".markdown strong").last().textContent(),
          await page.locator(".markdown a").count(),
        ],
        ["one", 0],
      );
      await snapshot(page, "console-changes", { fullPage: true });
      await button(page, "Undo…").click();
      await button(page, "Undo").click();
      await until(() => !fs.existsSync(path.join(project, "首页.html")));
      await button(page, "Apply…").click();
      await button(page, "Apply").click();
      await until(() => fs.existsSync(path.join(project, "首页.html")));

      await page.goto(`${gateway.url}/gateway/#ops/%`);
      await page.getByText("This address is not whole").waitFor();
      const { opId, sessionId } = (await gateway.api("ops")).ops[0];
      await DshUser.through(gateway).archive(sessionId);
      await page.goto(`${gateway.url}/gateway/#ops/${opId}`);
      await page.getByText("Its session is archived").waitFor();
    });

    test("a task is started with a check, and resumed when that has failed", async (t) => {
      const page = await open(t, PHONE);
      const claims = Array(3).fill(say("All tests pass"));
      await page.getByRole("link", { name: "New task" }).click();
      await page
        .getByLabel("What should dsh do?")
        .fill(script("Fix", ...claims, write("sum.test.js")));
      await page.getByLabel("Project").selectOption("");
      await page.getByLabel(/A full path/).fill(scope.folder());
      await page.getByLabel(/A check that must pass/).fill("ls sum.test.js");
      await page.getByLabel("When").selectOption("at");
      await snapshot(page, "console-new-check");
      await page.getByLabel("When").selectOption("now");
      await button(page, "Start").click();
      await page.getByText("The check failed in round 3").waitFor();
      await snapshot(page, "console-check-failed", { fullPage: true });
      await button(page, "Resume").click();
      await page.getByText("It changed tests or their settings: sum.test.js").waitFor();
      await page.getByText("The check passed").waitFor();
    });

    test("a worktree is listed, takes in its project's changes, and lands as a branch", async (t) => {
      writeFiles(gateway.env.HOME, { ".gitconfig": IDENTITY });
      const [page, owner] = [await open(t, PHONE), person(gateway.env)];
      const project = owner.repository(scope.folder("账本"));
      await gateway.run({ cwd: project, worktree: true, task: script("导出", write("csv.js")) });
      owner.run(project, "touch later; git add later; git commit -qm later");
      await page.getByRole("link", { name: "Worktrees" }).click();
      await page.getByText("1 file to apply").waitFor();
      await snapshot(page, "console-worktrees");
      await page.getByRole("link", { name: /导出.*账本.*kB/s }).click();
      await button(page, "Resolve conflicts…").click();
      await button(page, "Go ahead").click();
      await page.getByText(/are now in the worktree/).waitFor();
      await page.getByLabel("Name of a new branch").fill("导出");
      await snapshot(page, "console-worktree", { fullPage: true });
      await button(page, "Make a branch…").click();
      await button(page, "Go ahead").click();
      await page.getByText("Changed files (1, on a branch)").waitFor();
      assert.equal(
        owner.run(project, "git status --short; git ls-tree --name-only 导出"),
        "a.txt\ncsv.js\nlater\n",
      );
    });

    test("a typed op's changes are marked, previewed, undone singly or with doubts, and rewound", async (t) => {
      const [page, project] = [await open(t, PHONE), untidyProject(scope)];
      const read = (name) => fs.readFileSync(path.join(project, name), "utf8");
      const [op] = await gateway.endedOps(
        await DshUser.through(gateway).start(project, UNTIDY_TASK),
      );
      await page.goto(`${gateway.url}/gateway/#ops/${op.opId}`);
      const row = (name) =>
        page.locator(".file-list > li", { has: page.getByText(name, { exact: true }) });
      await row("debug.log").getByText("in doubt").waitFor();
      await row("cart.js")
        .getByText(/^sed -i/)
        .waitFor();

      await button(page, "Undo .env").click();
      await page.getByText("To restore (1)").waitFor();
      assert.ok(!fs.existsSync(path.join(project, ".env")));
      await button(page, "Undo").click();
      await row(".env").getByText("undone").waitFor();
      assert.deepEqual([read(".env"), read("cart.js")], ["TOKEN=made-up\n", "floor(total)\n"]);

      await button(page, "Undo…").click();
      await page.getByText("To leave alone (1)").waitFor();
      await page.getByLabel(/^Take the files in doubt/).click();
      await page.getByText("To restore (2)").waitFor();
      await snapshot(page, "console-undo-preview", { fullPage: true });
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
      await gateway.api(`ops/${op.opId}/undo`, { paths: ["notes.md"] });
      await button(page, "Undo").click();
      await page.locator(".changes .failure").waitFor();
      assert.equal(read("debug.log"), "old\nnew\n");

      await button(page, "Rewind to before this…").click();
      await page.getByLabel(/^Take the files in doubt/).click();
      await page.getByText("To restore (2)").waitFor();
      await button(page, "Rewind").click();
      const prompt = page.getByLabel(/^Edit the prompt/);
      assert.equal(await prompt.inputValue(), UNTIDY_TASK);
      assert.deepEqual([read("debug.log"), read("cart.js")], ["old\n", "round(total)\n"]);
      await snapshot(page, "console-rewound", { fullPage: true });
      const link = await page.getByRole("link", { name: /new session/ }).getAttribute("href");
      await prompt.fill(script("Gently", say("Second try")));
      await button(page, "Send").click();
      await page.locator(".markdown").getByText("Second try").waitFor();
      const [{ sessionId }] = (await gateway.api(`ops?cwd=${encodeURIComponent(project)}`)).ops;
      assert.deepEqual([link.endsWith(sessionId), sessionId === op.sessionId], [true, false]);
    });

    test("the list filters, pages past 500, and keeps its place; spend has any range and its CSV", async (t) => {
      const old = Array.from({ length: 620 }, (_, n) => ({
        opId: `op_old${n}`,
        task: `旧任务 ${n}`,
        status: "ok",
        cwd: "/old",
        startedAt: new Date(1.7e12 + n * 1000).toISOString(),
      }));
      await gateway.api("import", old.map((op) => JSON.stringify(op)).join("\n"));
      const page = await open(t);
      await page.getByRole("searchbox").fill("旧任务");
      await page.getByText("旧任务 619").waitFor();
      await page.waitForURL(/q=/);
      for (const count of [50, 100, 200, 400, 620]) {
        await button(page, "Older ops").click();
        await until(async () => (await page.locator("a.row").count()) === count);
      }
      const row = page.getByText("旧任务 7", { exact: true });
      await row.scrollIntoViewIfNeeded();
      // The page hears of a scroll before its next frame.
      await page.evaluate(() => new Promise(requestAnimationFrame));
      const place = await page.evaluate(() => scrollY);
      await row.click();
      await page.getByRole("heading", { name: "Task" }).waitFor();
      await page.goBack();
      await until(async () => (await page.evaluate(() => scrollY)) === place);
      assert.equal(await page.getByRole("searchbox").inputValue(), "旧任务");

      await page.getByRole("link", { name: "Spend" }).click();
      await page.getByText("¥110.00").waitFor();
      await gateway.run({ cwd, task: "Spend", caller: "newcomer" });
      await page.getByText("newcomer").waitFor();
      // Playwright is not told of Firefox's downloads.
      if (engine !== "Chromium") return;
      async function csv() {
        const saved = page.waitForEvent("download");
        await button(page, "CSV").last().click();
        return fs.readFileSync(await (await saved).path(), "utf8");
      }
      assert.match(await csv(), /^\ufeffcaller,[^]*newcomer/);
      await button(page, "Last month").click();
      await page.getByText("No usage").first().waitFor();
      assert.doesNotMatch(await csv(), /newcomer/);

      await page.getByLabel("From").focus();
      await page.keyboard.type("01052025", { delay: 50 });
      await page.waitForURL(/from=2025-01-05/);
      assert.equal(await page.getByLabel("From").inputValue(), "2025-01-05");
    });

    test("a search hit names its project, and leads to the match however far back that is", async (t) => {
      const [page, user] = [await open(t), DshUser.through(gateway)];
      // Spelt in two parts, so that only the reply has the word.
      const first = script("开始", { ...bash("true"), say: "先看 Kumquat" }, say("好")).replace(
        "Kum",
        "\\u004bum",
      );
      const sessionId = await user.start(scope.folder("果园"), first);
      for (let turn = 0; turn < 27; turn++) await user.prompt(sessionId, `Kumquats ${turn}`);
      await gateway.endedOps(sessionId, 28);
      await page.goto(`${gateway.url}/gateway/#search?q=kumquat`);
      await page.getByRole("link", { name: /Kumquat.*果园 · \w+ \d+/ }).click();
      const match = page.getByText("先看 Kumquat", { exact: true });
      await match.waitFor();
      await until(async () => Math.abs((await match.boundingBox()).y - 300) < 250);
      await snapshot(page, "search-match");
    });

    test("live output is whole when opened midway, in the seventh tab, and a restart is said and survived", async (t) => {
      const first = await open(t);
      for (let tab = 0; tab < 6; tab++) await (await first.context().newPage()).goto(first.url());
      const op = await gateway.api("ops", {
        cwd,
        task: script("Long", { stream: 100_000, everyMs: 50 }),
      });
      await first.goto(`${gateway.url}/gateway/#ops/${op.opId}`);
      await first.locator(".live").getByText("w3").waitFor();
      const page = await first.context().newPage();
      await page.goto(`${gateway.url}/gateway/#ops/${op.opId}`);
      await page
        .locator(".live")
        .getByText(/^w0 w1 w2/)
        .waitFor();

      await gateway.process.end();
      await page.getByText("The gateway cannot be reached").waitFor();
      assert.equal(await page.locator("a.state").textContent(), "Offline");
      await gateway.start();
      await page.getByText("dsh is ready").waitFor();
      await page.getByText(/^(Interrupted|Cancelled)$/).waitFor();
    });

    test("no view is wider than its window, and logging out clears the screen", async (t) => {
      const page = await open(t);
      await page.getByRole("link", { name: "Devices" }).click();
      for (const width of [320, 600, 761, 780, 901, 960]) {
        await page.setViewportSize({ width, height: 700 });
        assert.ok(
          await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
          `${width} px`,
        );
      }
      await button(page, "Log out").click();
      await button(page, "Yes, log out").click();
      await page.getByText("You are logged out").waitFor();
      assert.equal(await page.locator("main .card").count(), 0);
    });

    // Hana is Chromium.
    if (engine !== "Chromium") return;
    test("with no key it asks for one", async (t) => {
      const env = { DEEPSEEK_API_KEY: undefined };
      const keyless = await Gateway.launching(Scope.of(t), release, { env });
      const page = await newPage(Scope.of(t), browser);
      const [name, value] = (await keyless.logIn()).split("=");
      await page.context().addCookies([{ name, value, url: keyless.url }]);
      await page.goto(`${keyless.url}/gateway/`);
      await page.getByText("Needs a key").waitFor();
      await snapshot(page, "console-no-key");
      await page.getByLabel("DeepSeek API key").fill(" sk-made-up ");
      await button(page, "Save").click();
      await page.getByText("dsh is ready").waitFor();
      assert.equal((await keyless.run({ cwd, task: "Hello" })).status, "ok");
    });

    test("in Hana's frame it takes Hana's colours, and its policy allows nothing inline", async (t) => {
      const page = await newPage(Scope.of(t), browser);
      const { shell, dsh } = await openInShell(Scope.of(t), page, gateway, "midnight");
      await enterDsh(dsh);
      await dsh.getByRole("link", { name: "Console" }).click();
      await dsh.getByRole("link", { name: "Spend" }).waitFor();
      const inChinese = { type: "dsh-gateway:language", language: "zh" };
      await shell.evaluate((message) => frames[0].postMessage(message, "*"), inChinese);
      await dsh.getByRole("link", { name: "费用" }).click();
      await dsh.getByText("每日费用").waitFor();
      await until(async () => (await background(dsh)) === rgb(THEMES.midnight.vars["--bg"]));
      await snapshot(page, "console-hana");
      const policy = (await gateway.request("/gateway/", { headers: gateway.bearer })).headers[
        "content-security-policy"
      ];
      assert.ok(
        policy.startsWith("default-src 'none'; script-src 'self'; style-src 'self'") &&
          !policy.includes("unsafe"),
      );
    });
  });
}
