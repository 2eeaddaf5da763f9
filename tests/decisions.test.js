// Deciding in the console and on a notice's page, when another client is quicker or the network drops.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { PHONE, launchBrowser, newPage, snapshot } from "./support/browser.js";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import {
  MIDDLE,
  NEWEST,
  Scope,
  awaiting,
  bash,
  chosen,
  escalation,
  question,
  script,
  until,
} from "./support/rig.js";
import { flakyNetwork, receiver } from "./support/wire.js";

for (const release of chosen([NEWEST], [MIDDLE])) {
  describe(`deciding over dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, browser, webhook;

    before(async () => {
      [browser, webhook] = [await launchBrowser(scope), await receiver(scope)];
      gateway = await Gateway.launching(scope, release, { args: ["--webhook", webhook.url] });
    });
    after(() => scope.close());

    async function open(t, address, options) {
      const page = await newPage(Scope.of(t), browser, options);
      const [name, value] = (await gateway.logIn()).split("=");
      await page.context().addCookies([{ name, value, url: gateway.url }]);
      await page.goto(address);
      return page;
    }

    async function start(t, steps, more) {
      const task = script("部署商店", ...steps);
      const op = await gateway.api("ops", { cwd: scope.folder("商店"), task, ...more });
      t.after(() => gateway.call(`ops/${op.opId}/cancel`, ""));
      return op;
    }

    const pageOf = ({ opId }, url = gateway.url) => `${url}/gateway/#ops/${opId}`;
    const button = (page, name) => page.getByRole("button", { name, exact: true });
    const linkOf = async ({ sessionId }, index = 0) =>
      (await until(() => webhook.notices("approval.requested", sessionId)[index])).link;

    test("a card says what it allows in words, and a double click on it cancels nothing", async (t) => {
      const op = await start(t, [escalation("touch made"), bash(awaiting("go"))]);
      const page = await open(t, pageOf(op));
      await page.getByText("dsh asks to run a command").waitFor();
      await page.getByText("Full access, with no sandbox").waitFor();
      assert.doesNotMatch(
        await page.textContent(".arguments"),
        /danger-full|sandbox_perm|justification/,
      );
      await snapshot(page, "ask-full-access");
      await button(page, "Allow in this op").click();
      await until(async () => (await page.locator(".ask").count()) === 0);
      // However late it comes, a second click belongs to whatever took the first.
      await button(page, "Cancel op").hover();
      await until(() => button(page, "Cancel op").isEnabled());
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
      fs.writeFileSync(path.join(op.cwd, "go"), "");
      assert.equal((await gateway.ended(op)).status, "ok");
    });

    test("a Reject that comes too late says who allowed the call", async (t) => {
      const op = await start(t, [escalation("touch made")]);
      const page = await open(t, pageOf(op));
      const { approvalId } = await gateway.pending(op.sessionId);
      await page.route("**/approvals/*", async (route) => {
        await gateway.call(`approvals/${approvalId}`, { outcome: "allowed-for-op" });
        await route.continue();
      });
      await button(page, "Reject").click();
      await gateway.ended(op);
      await page.getByText("Your decision came too late").waitFor();
      await page
        .locator(".ask")
        .getByText(/^Allowed for the whole op by a program/)
        .waitFor();
      await snapshot(page, "ask-too-late");
      await page.keyboard.press("Enter");
      await until(async () => (await page.locator(".ask").count()) === 0);
    });

    test("a card that is being written on outlasts another's decision, which its op then lists", async (t) => {
      const op = await start(t, [escalation("touch made"), question("colour", "Red")]);
      const page = await open(t, pageOf(op));
      await page.getByLabel(/^Why you reject it/).fill("这是线上");
      const { approvalId } = await gateway.pending(op.sessionId);
      await gateway.api(`approvals/${approvalId}`, { outcome: "allowed-once" });
      await page.getByText("What you wrote was not sent: 这是线上").waitFor();
      await button(page, "Close").click();
      await page.getByRole("radio", { name: "Red" }).check();
      await button(page, "Answer").click();
      const listed = page.locator(".decisions li");
      await listed.nth(1).getByText("Which colour? Red").waitFor();
      assert.match(await listed.first().innerText(), /Full access.*touch made.*by a program/s);
      await until(async () => (await page.locator(".ask").count()) === 0);
      await snapshot(page, "op-decisions", { fullPage: true });
      assert.equal((await gateway.ended(op)).toolCalls[1].brief, "Which colour?");
    });

    test("a notice's page shows what was decided, by whom and why", async (t) => {
      const steps = [question("colour", "Red", "Blue"), escalation("rm a"), question("size", "S")];
      const op = await start(t, steps);
      const page = await open(t, await linkOf(op), PHONE);
      const ticked = () =>
        page.locator("input:checked").evaluateAll((boxes) => boxes.map(({ value }) => value));
      await page.getByRole("radio", { name: "Red" }).check();
      const asked = await gateway.pending(op.sessionId);
      const answers = [{ id: "colour", selected: ["Blue"] }];
      await DshUser.through(gateway).answer(op.sessionId, { answers });
      await page.getByText(/^Answered by a person in dsh's page/).waitFor();
      assert.deepEqual(await ticked(), ["Blue"]);
      await page.reload();
      await page.getByText(/^Answered by/).waitFor();
      assert.deepEqual(await ticked(), ["Blue"]);
      await snapshot(page, "ask-answered");
      const late = await gateway.call(`approvals/${asked.approvalId}`, {
        answers: [{ id: "colour" }],
      });
      assert.deepEqual(late.json.approval.decision.answers[0].selected, ["Blue"]);

      const link = await linkOf(op, 1);
      await page.goto(link);
      await page.getByLabel(/^Why you reject it/).fill("还要用");
      await page.reload();
      await button(page, "Reject").click();
      await page.getByText(/^Rejected by (?!.*dev_)/).waitFor();
      await page.getByText("还要用").waitFor();
      const stranger = await gateway.request(`${new URL(link).pathname}/state`);
      const { outcome, decidedBy, decision } = stranger.json.approval;
      assert.deepEqual([outcome, decidedBy, decision], ["rejected", null, null]);

      await page.goto(await linkOf(op, 2));
      await button(page, "Skip").click();
      await page.getByText(/^Skipped by/).waitFor();
      assert.equal((await gateway.ended(op)).status, "ok");
    });

    test("one that nobody decided in time says so, to anybody with its link", async (t) => {
      const op = await start(t, [question("colour", "Red")], { approvalTimeout: 1 });
      const link = await linkOf(op);
      await gateway.ended(op);
      const page = await newPage(Scope.of(t), browser, PHONE);
      await page.goto(link);
      await page.getByText("Expired", { exact: true }).waitFor();
      await page.getByText(/^Nobody answered in time/).waitFor();
    });

    test("a card that arrives off screen is pointed to", async (t) => {
      const viewport = { width: 375, height: 400 };
      const page = await open(t, `${gateway.url}/gateway/#spend`, { viewport });
      await page.getByText("By caller").scrollIntoViewIfNeeded();
      await start(t, [escalation("touch made")]);
      await button(page, "1 decision waits for you").click();
      await until(() => button(page, "1 decision waits for you").isHidden());
      assert.ok((await page.locator(".ask").boundingBox()).y >= 0);
    });

    test("after a silent drop, a tap does not hang and the page catches up", async (t) => {
      const network = await flakyNetwork(Scope.of(t), gateway.port);
      const op = await start(t, [escalation("touch made")]);
      const page = await open(t, pageOf(op, network.url));
      await until(() => button(page, "Allow once").isEnabled());
      network.drop();
      await button(page, "Allow once").click();
      const { approvalId } = await gateway.pending(op.sessionId);
      await gateway.api(`approvals/${approvalId}`, { outcome: "rejected" });
      await gateway.ended(op);
      await page.getByText("this may not have been done").waitFor();
      network.restore();
      await page.getByText("Done", { exact: true }).waitFor();
      await page.getByText("Your decision came too late").waitFor();
    });

    test("a task outlives Back, and runs once though the reply to Start is lost", async (t) => {
      const [page, cwd] = [await open(t, `${gateway.url}/gateway/#new`), gateway.env.HOME];
      fs.mkdirSync(path.join(cwd, "shop"));
      await page.getByLabel("What should dsh do?").fill("只做一次");
      await page.getByLabel("Project").selectOption("");
      await page.getByLabel(/A full path/).fill("~/shop");
      await page.getByRole("link", { name: "Spend" }).click();
      await page.getByText("By day").waitFor();
      await page.goBack();
      const loseReply = (route) => route.fetch().then(() => route.abort());
      await page.route("**/v1/ops", loseReply, { times: 1 });
      await button(page, "Start").click();
      await page.getByText("this may not have been done").waitFor();
      await page.reload();
      await button(page, "Start").click();
      await page.waitForURL(/#ops\/op_/);
      const { ops } = await gateway.api(`ops?q=${encodeURIComponent("只做一次")}`);
      assert.deepEqual(
        ops.map((op) => op.cwd),
        [path.join(cwd, "shop")],
      );
      await page.goto(`${gateway.url}/gateway/#new`);
      assert.equal(await page.getByLabel("What should dsh do?").inputValue(), "");
    });
  });
}
