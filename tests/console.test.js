// The console in Chromium.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import {
  THEMES,
  background,
  enterDsh,
  launchBrowser,
  newPage,
  openInShell,
  rgb,
  snapshot,
} from "./support/browser.js";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { ONE_PER_WIRE, Scope, escalation, question, say, script, until } from "./support/rig.js";
import { receiver } from "./support/wire.js";

const HOSTILE = '=HYPERLINK("x")<img src=x onerror="window.pwned=1">\x1b[2J\u202e';

for (const release of ONE_PER_WIRE) {
  describe(`the console over dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, browser, cwd, webhook;

    before(async () => {
      [browser, webhook, cwd] = [
        await launchBrowser(scope),
        await receiver(scope),
        scope.folder("<i>商店"),
      ];
      gateway = await Gateway.launching(scope, release, { args: ["--webhook", webhook.url] });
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
      await page.keyboard.press("Enter");
      await page.getByText("Which colour?").waitFor();
      await until(() =>
        page.evaluate(
          () =>
            document.querySelectorAll(".ask").length === 1 && !document.querySelector("[inert]"),
        ),
      );
      await tabTo(page, "Red");
      await page.keyboard.press("ArrowDown");
      await tabTo(page, "Answer");
      await page.keyboard.press("Enter");
      await tabTo(page, "整理会议记录");
      await page.keyboard.press("Enter");
      await page.getByText(/w\d+ w\d+ w\d+/).waitFor();
      await tabTo(page, "Cancel op");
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
      const stranger = await newPage(Scope.of(t), browser, {
        viewport: { width: 375, height: 740 },
        locale: "zh-CN",
      });
      await stranger.goto(link);
      await stranger.getByText("只有已配对的设备才能允许").waitFor();
      assert.deepEqual(await stranger.locator(".ask button").allTextContents(), ["拒绝"]);
      await staysText(stranger, "link-stranger");
      const terminal = [(await gateway.cli(["approve"])).out];

      const phone = await open(t, {
        viewport: { width: 375, height: 740 },
        locale: "zh-CN",
        colorScheme: "dark",
      });
      await phone.getByRole("button", { name: "允许一次" }).waitFor();
      await staysText(phone, "console-phone-approval");
      await gateway.api(`approvals/${approval.approvalId}`, { outcome: "rejected" });
      await stranger.getByText("已经处理过了").waitFor();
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
            .getByText(view === "state" ? "observed" : /<img src=x/)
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

    test("in Hana's frame it takes Hana's colours, and its policy allows nothing inline", async (t) => {
      const page = await newPage(Scope.of(t), browser);
      const { dsh } = await openInShell(Scope.of(t), page, gateway, "midnight");
      await enterDsh(dsh);
      await dsh.getByRole("link", { name: "Console" }).click();
      await dsh.getByRole("button", { name: "中文" }).click();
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
