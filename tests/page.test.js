// dsh's page in Chromium, the same on every release.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import {
  PHONE,
  THEMES,
  background,
  enterDsh,
  launchBrowser,
  newPage,
  openInShell,
  openSettings,
  openUnderFile,
  rgb,
  snapshot,
  typePrompt,
} from "./support/browser.js";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import {
  MIDDLE,
  NEWEST,
  OLDEST,
  ROOT,
  Scope,
  billed,
  chosen,
  counted,
  escalation,
  freePort,
  say,
  script,
  until,
} from "./support/rig.js";
import { receiver } from "./support/wire.js";

const TOKENS = JSON.parse(fs.readFileSync(path.join(ROOT, "theme/tokens.json"), "utf8")).tokens;
const isDark = (frame) => frame.evaluate(() => document.body.hasAttribute("data-ds-dark-theme"));
const showsBackground = (frame, hex) =>
  until(async () => (await background(frame)) === rgb(hex), `the background ${hex}`);

for (const release of chosen([NEWEST], [OLDEST, MIDDLE])) {
  describe(`the page of dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, webhook, browser, user, cwd, remote;

    before(async () => {
      const port = await freePort();
      [webhook, browser, cwd, remote] = [
        await receiver(scope),
        await launchBrowser(scope),
        scope.folder("项目"),
        `http://gw.test:${port}`,
      ];
      gateway = new Gateway(scope, {
        args: ["--dsh", release.bin, "--webhook", webhook.url, "--public-url", remote],
        model: await scope.model(),
      });
      await (await Object.assign(gateway, { port }).start()).ready();
      user = DshUser.through(gateway);
    });
    after(() => scope.close());

    test("in Hana's frame a prompt asks, the webhook hears, the API allows, and the ledger matches the bill", async (t) => {
      const page = await newPage(Scope.of(t), browser);
      const sessionId = await user.create(cwd);
      const { dsh } = await openInShell(
        Scope.of(t),
        page,
        gateway,
        "midnight",
        `&session=${sessionId}`,
      );
      await enterDsh(dsh);
      assert.equal(dsh.url(), `${gateway.url}/webui`);
      const { vars } = THEMES.midnight;
      await showsBackground(dsh, vars["--bg"]);
      assert.equal(await isDark(dsh), true);
      const shown = await dsh.evaluate(
        (names) => names.map((name) => getComputedStyle(document.body).getPropertyValue(name)),
        Object.keys(TOKENS),
      );
      assert.equal(shown.length, 72);
      assert.deepEqual(
        shown,
        Object.values(TOKENS).map((value) => vars[/var\((.*)\)/.exec(value)?.[1]] ?? value),
      );

      const outside = path.join(scope.folder(), "made");
      await typePrompt(
        dsh,
        script("请帮我整理会议记录", escalation(`echo hi > ${outside}`), {
          say: "整理",
          stream: 3,
        }),
      );
      const { data: approval } = await until(
        () => webhook.notices("approval.requested", sessionId)[0],
      );
      assert.equal(approval.args.command, `echo hi > ${outside}`);
      assert.equal(fs.existsSync(outside), false);
      await dsh.getByRole("button", { name: /allow/i }).waitFor();
      await snapshot(page, `approval-${release.name}`);
      await gateway.api(`approvals/${approval.approvalId}`, { outcome: "allowed-once" });
      await dsh.getByText("整理w0 w1 w2").first().waitFor();
      assert.equal(fs.readFileSync(outside, "utf8"), "hi\n");

      const [op] = await gateway.endedOps(sessionId);
      assert.deepEqual([op.status, op.caller, op.summary.text], ["ok", "web", "整理w0 w1 w2 "]);
      assert.deepEqual(counted(op.usage), billed(gateway.model.bill));
      assert.deepEqual(page.errors, []);
    });

    test("a theme is followed live, checked, and dropped while dsh's own preference is not `system`", async (t) => {
      const page = await newPage(Scope.of(t), browser, { colorScheme: "dark" });
      const { shell, dsh } = await openInShell(Scope.of(t), page, gateway, "midnight");
      await enterDsh(dsh);
      const post = (vars) => shell.evaluate((vars) => window.postTheme(vars), vars);
      const paper = THEMES["warm-paper"].vars;
      await dsh.evaluate(
        (vars) => postMessage({ type: "dsh-gateway:theme", vars }, "*"),
        THEMES.coral.vars,
      );
      await post({ ...paper, "--bg": "red;} body{display:none" });
      await post({ "--bg": "url(http://evil.test/x)" });
      assert.equal(await background(dsh), rgb(THEMES.midnight.vars["--bg"]));

      await post({ ...paper, "--text": "red}*{display:none" });
      await showsBackground(dsh, paper["--bg"]);
      await until(async () => !(await isDark(dsh)));
      assert.equal(await dsh.evaluate(() => getComputedStyle(document.body).display), "block");
      await post(paper);
      await openSettings(dsh);
      await snapshot(page, `settings-${release.name}`);

      await dsh.getByText("Dark", { exact: true }).click();
      await until(
        async () => (await isDark(dsh)) && (await background(dsh)) !== rgb(paper["--bg"]),
      );
      await until(async () => (await user.setting("ui-theme")).value.preference === "dark");
      await dsh.getByText("System", { exact: true }).click();
      await showsBackground(dsh, paper["--bg"]);
      await until(async () => (await user.setting("ui-theme")).value.preference === "system");
    });

    test("copying, links and downloads are handed to the shell", async (t) => {
      const page = await newPage(Scope.of(t), browser);
      const sessionId = await user.start(
        cwd,
        script("Link", say("See [the site](https://example.test/a)")),
      );
      await gateway.endedOps(sessionId);
      const { shell, dsh } = await openInShell(
        Scope.of(t),
        page,
        gateway,
        "midnight",
        `&session=${sessionId}`,
      );
      await enterDsh(dsh);
      const heard = (type) =>
        until(
          () =>
            shell.evaluate(
              (type) => window.heard.find((message) => message.type === type),
              `dsh-gateway:${type}`,
            ),
          type,
        );
      await dsh.getByRole("button", { name: "Copy" }).last().click();
      assert.equal((await heard("copy")).text, "See [the site](https://example.test/a)");
      await dsh.getByRole("button", { name: "Copied" }).waitFor();
      await dsh.getByRole("link", { name: "the site" }).click();
      assert.equal((await heard("open")).url, "https://example.test/a");
      assert.equal((await heard("session")).sessionId, sessionId);
    });

    test("a page that lost a script on the way loads again once dsh is back", async (t) => {
      const page = await newPage(Scope.of(t), browser);
      let isDown = true;
      const whileDown = (route) => (isDown ? route.abort() : route.continue());
      await page.route(/\/plugins\/.*client\.js|\/webui\/health/, whileDown);
      const asked = page.waitForRequest(/\/webui\/health/);
      const { dsh } = await openInShell(Scope.of(t), page, gateway, "midnight");
      await asked;
      isDown = false;
      await enterDsh(dsh);
      await showsBackground(dsh, THEMES.midnight.vars["--bg"]);
    });

    test("another origin cannot frame it", async (t) => {
      const page = await newPage(Scope.of(t), browser);
      await enterDsh((await openInShell(Scope.of(t), page, gateway, "midnight")).dsh);
      const html = `<iframe src="${gateway.url}/webui"></iframe>`;
      const other = await Scope.of(t).listen(
        http.createServer((_, response) =>
          response.setHeader("content-type", "text/html").end(html),
        ),
      );
      await openUnderFile(Scope.of(t), page, other.url);
      await until(() => page.errors.some((error) => error.includes("frame-ancestors")));
    });

    test("the login link opens dsh in its own colours, and ?session= opens that session", async (t) => {
      const sessionId = await user.start(cwd, script("Earlier", { say: "斑马", stream: 1 }));
      await gateway.endedOps(sessionId);
      const page = await newPage(Scope.of(t), browser);
      await page.goto(gateway.loginUrl);
      await enterDsh(page);
      assert.deepEqual(
        [page.url(), await background(page)],
        [`${gateway.url}/webui`, "rgb(255, 255, 255)"],
      );
      assert.match(await page.evaluate(() => String(crypto.randomUUID)), /native code/);
      await page.goto(`${gateway.url}/webui?session=${sessionId}`);
      await page.getByText("斑马w0").first().waitFor();

      await page
        .getByRole("button", { name: /search/i })
        .first()
        .click();
      await page.getByPlaceholder(/search/i).fill("会议");
      await page
        .getByText(/请帮我整理会议记录/)
        .first()
        .waitFor();
      await snapshot(page, `search-${release.name}`);
      assert.deepEqual(page.errors, []);
    });

    test("on a phone the drawer closes for a new session, and its button covers no title", async (t) => {
      const page = await newPage(Scope.of(t), browser, PHONE);
      await page.goto((await gateway.api("links", {})).url);
      await enterDsh(page);
      const opener = page.getByRole("button", { name: /open sidebar/i });
      const pages = release === NEWEST ? ["Plugins", "Automation tasks"] : [];
      for (const name of [...pages, "New session"]) {
        await opener.click();
        await page.getByRole("button", { name, exact: true }).last().click();
        await opener.waitFor();
        if (!pages.includes(name)) continue;
        const title = await page.getByRole("heading", { name, level: 1 }).boundingBox();
        assert.ok(title.y >= 48, name);
      }
    });

    test("by another name over plain HTTP, calls work and a setting survives a reload", async (t) => {
      const sessionId = await user.start(cwd, script("Remote", { say: "远程", stream: 1 }));
      const page = await newPage(Scope.of(t), browser);
      await page.goto((await gateway.api("links", {})).url.replace(gateway.url, remote));
      await page.waitForURL("**/webui");
      await page.goto(`${remote}/webui?session=${sessionId}`);
      await enterDsh(page);
      await page.getByText("远程w0").first().waitFor();
      assert.equal(await page.evaluate(() => isSecureContext), false);
      assert.match(
        await page.evaluate(() => crypto.randomUUID()),
        /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/,
      );

      await openSettings(page);
      await page.getByText("Dark", { exact: true }).click();
      await until(async () => (await user.setting("ui-theme")).value.preference === "dark");
      await page.reload();
      await enterDsh(page);
      await until(() => isDark(page));

      const framed = await newPage(Scope.of(t), browser);
      const { dsh } = await openInShell(Scope.of(t), framed, gateway, "warm-paper");
      await enterDsh(dsh);
      await until(() => isDark(dsh));
      assert.equal(await background(dsh), await background(page));
    });
  });
}
