// The gateway's parts in dsh's own page, in Chromium, on every release. What must always hold:
//
// - Each ended turn has one row, whose cost is the ledger's, and dsh's own list of files stays.
// - One request serves a screen of turns, and only a change leads to another.
// - Nothing moves before it is confirmed, and an undo can be put back.
// - A rewind ends in the new session, with the prompt in the composer.
// - A held op is asked about in its session, and counted in every other.
// - Whatever fails on our side, or is missing on dsh's, dsh's page works.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import {
  COMPOSER,
  PHONE,
  launchBrowser,
  newPage,
  openInShell,
  snapshot,
  typePrompt,
} from "./support/browser.js";
import { BUDGETS, DEAR } from "./support/budgets.js";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { IDENTITY, person, writeFiles } from "./support/project.js";
import {
  MIDDLE,
  NEWEST,
  OLDEST,
  RELEASES,
  Scope,
  bash,
  chosen,
  escalation,
  say,
  script,
  sleep,
  until,
  write,
} from "./support/rig.js";

const HOSTILE_NAME = "<img src=x onerror=alert(1)>.txt";
const CHANGED = JSON.stringify({ type: "changed" });
const DSH_FILE_LIST = "[data-changed-files], [data-produced-files-row]";

const rows = (frame) => frame.locator("[data-dsh-gateway=turn] .turn");
const button = (within, name) => within.getByRole("button", { name, exact: true });
const dialog = (frame) => frame.locator("dialog[open]");
const yuan = (cost) => `¥${cost.toFixed(cost < 1 ? 4 : 2)}`;

function shows(locator, pattern) {
  const text = async () => (await locator.innerText()).replace(/\s+/g, " ").trim();
  const fits = (shown) => (pattern instanceof RegExp ? pattern.test(shown) : shown === pattern);
  return until(
    async () => fits(await text()),
    async () => `${pattern} in place of ${await text()}`,
  );
}

function clickAllowAsItArrives() {
  new MutationObserver(() => {
    const allow = document.querySelector("[data-approval-key] button:last-of-type");
    if (!allow || window.hasClickedEarly) return;
    window.hasClickedEarly = true;
    allow.click();
  }).observe(document, { childList: true, subtree: true });
}

for (const release of RELEASES) {
  describe(`the slots of dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, browser, user;

    before(async () => {
      [browser, gateway] = await Promise.all([
        launchBrowser(scope),
        Gateway.launching(scope, release, { config: BUDGETS }),
      ]);
      user = DshUser.through(gateway);
      writeFiles(gateway.env.HOME, { ".gitconfig": IDENTITY });
    });
    after(() => scope.close());

    /** A session in a new repository, in which these prompts have been typed. */
    async function sessionWith(...prompts) {
      const cwd = person(gateway.env).repository(scope.folder("shop"));
      const sessionId = await user.create(cwd);
      let ops = [];
      for (const prompt of prompts) {
        await user.prompt(sessionId, prompt);
        ops = await gateway.endedOps(sessionId, ops.length + 1);
      }
      return { cwd, sessionId, ops };
    }

    async function open(t, sessionId, prepare) {
      const page = await newPage(Scope.of(t), browser);
      const [name, value] = (await gateway.logIn()).split("=");
      await page.context().addCookies([{ name, value, url: gateway.url }]);
      await prepare?.(page);
      await page.goto(`${gateway.url}/webui?session=${sessionId}`);
      return page;
    }

    test("a turn shows its cost and files, and can be compared, undone, put back and rewound", async (t) => {
      const shell = script("Append\nto it", bash("echo b >> a.txt"), say("Appended."));
      const { cwd, sessionId, ops } = await sessionWith(
        script("Fail", { fail: 400 }),
        script("Write", write(HOSTILE_NAME, "<b>one</b>\n"), write("two.txt"), say("Written.")),
        shell,
      );
      const requests = [];
      let changesTold = 0;
      const page = await open(t, sessionId, (page) => {
        page.on("request", (request) => requests.push(new URL(request.url()).pathname));
        page.on("websocket", (socket) =>
          socket.on("framereceived", ({ payload }) => (changesTold += payload === CHANGED)),
        );
      });
      const [failed, written, appended] = [0, 1, 2].map((index) => rows(page).nth(index));
      const header = page.locator(".chip.spend");

      await t.test("rows and header agree with the ledger, after one request", async () => {
        await shows(written, `${yuan(ops[1].usage.cost)} 2 files +2 −0 Diff Undo Rewind`);
        await shows(
          appended,
          new RegExp(`^${yuan(ops[2].usage.cost)} (a.txt|1 file) \\+1 −0 Diff`),
        );
        await shows(failed, /^(No cost|¥[\d.]+) Failed Rewind$/);
        assert.equal(await rows(page).count(), 3);
        await page.locator(DSH_FILE_LIST).getByText("two.txt").first().waitFor();
        const { total } = await gateway.api("usage");
        await shows(header, `${yuan(total.cost)} Today ${yuan(total.cost)} / ¥500`);
        await sleep(1200);
        // Opening a session can add to its log, which is a change like any other.
        const asked = requests.filter((path) => path.endsWith("/overview")).length;
        assert.ok(
          asked <= 1 + changesTold && changesTold <= 2,
          `${asked} for ${changesTold} changes`,
        );
        assert.ok(!requests.includes("/gateway/assets/changes.js"));
        await snapshot(page, `slots-${release.name}`);
      });

      await t.test("the diff and the files are text", async () => {
        await button(written, "Diff").click();
        await dialog(page).locator(".line", { hasText: "+<b>one</b>" }).waitFor();
        await page.keyboard.press("Escape");
        await written.getByText("2 files").click();
        await dialog(page).locator(".file-list code", { hasText: HOSTILE_NAME }).waitFor();
        await button(dialog(page), "Close").click();
        assert.ok(!requests.includes("/gateway/assets/markdown-it.js"));
      });

      await t.test("an undo waits for its confirmation, and is put back", async () => {
        const isThere = () => fs.existsSync(path.join(cwd, "two.txt"));
        await button(written, "Undo").click();
        await dialog(page).getByText("To delete (2)").waitFor();
        assert.ok(isThere());
        await button(dialog(page), "Undo").click();
        await dialog(page).getByText("Deleted (2)").waitFor();
        assert.ok(!isThere());
        await button(dialog(page), "Done").click();
        await shows(written, /undone Diff Apply Rewind$/);
        await button(written, "Apply").click();
        await button(dialog(page), "Apply").click();
        await button(dialog(page), "Done").click();
        await shows(written, /Diff Undo Rewind$/);
        assert.ok(isThere());
      });

      await t.test("a rewind opens the new session, with the prompt to send again", async () => {
        await button(appended, "Rewind").click();
        await button(dialog(page), "Rewind").click();
        await page.getByText("Rewound to a new session, with 1 file taken back").waitFor();
        assert.equal(fs.readFileSync(path.join(cwd, "a.txt"), "utf8"), "a\n");
        const composer = page.locator(COMPOSER).first();
        const draft = () => composer.evaluate((box) => box.value ?? box.innerText);
        await until(async () => (await draft()).replace(/\n+/g, "\n").trim() === shell);
        await shows(written, /\(inherited\).*Rewind$/);
        await shows(header, /^¥0.00 Today/);
        assert.equal(await rows(page).count(), 2);

        await composer.press("Enter");
        await shows(appended, /^¥0\.\d{4} (a.txt|1 file) \+1 −0 Diff Undo Rewind$/);
        await page.getByText("Rewound to a new session").waitFor({ state: "detached" });
        assert.equal((await gateway.endedOps(sessionId)).length, 3);
        assert.equal(requests.filter((path) => path === "/webui").length, 1);
      });

      await t.test("the language follows dsh's setting", async (t) => {
        t.after(() => user.configure("locale", { preference: "en" }));
        await user.configure("locale", { preference: "zh" });
        await shows(appended, /差异 撤销 回退$/);
        await shows(header, /今天/);
        await page.getByRole("link", { name: "控制台" }).waitFor();
      });
      // dsh 0.2.1 asks in vain for its own summary of an inherited turn.
      assert.deepEqual(
        page.errors.filter((error) => !/404.*\/api\//.test(error)),
        [],
      );
    });

    if (!chosen([OLDEST, NEWEST], [MIDDLE]).includes(release)) return;
    test("in Hana's frame at a phone's width, a held op is found from another session, goes on or stops", async (t) => {
      const [quiet, held] = [await sessionWith("Hello"), await sessionWith()];
      const page = await newPage(Scope.of(t), browser, PHONE);
      const query = `&session=${quiet.sessionId}`;
      const { dsh } = await openInShell(Scope.of(t), page, gateway, "midnight", query);
      await rows(dsh).waitFor();
      await user.prompt(held.sessionId, script("Spend a lot", DEAR, say("Went on to the end.")));
      await dsh.getByTitle("1 decision waits in another session").tap();
      await dsh.getByRole("button", { name: /Spend a lot.*Waits at a budget/ }).tap();

      const question = dsh.locator(".dock .ask");
      // Playwright scrolls about while it waits, which would keep the button from settling.
      const answer = (name) =>
        until(() => button(question, name).isEnabled()).then(() => button(question, name).tap());
      await shows(question, /This op has cost ¥[\d.]+, and the limit for one op is ¥0.05\./);
      assert.equal(await dsh.locator(".chip.waiting").count(), 0);
      // The ledger notes every two seconds that a held op is still there, which is no news.
      const asksAgain = () => page.waitForRequest(/overview/, { timeout: 2400 }).catch(() => false);
      await until(async () => !(await asksAgain()), "the page to come to rest");
      await snapshot(page, `slots-budget-${release.name}`);
      await answer("Go on for this op");
      await dsh.getByText("Went on to the end.", { exact: true }).waitFor();
      await question.waitFor({ state: "detached" });

      await typePrompt(dsh, script("Spend more", DEAR, say("Never said.")));
      await answer("Stop");
      const ops = await gateway.endedOps(held.sessionId, 2);
      assert.deepEqual([ops[0].status, ops[1].usage.requests], ["ok", 1]);
      await shows(rows(dsh).nth(1), `${yuan(ops[1].usage.cost)} Over budget Resume Rewind`);

      await typePrompt(dsh, script("Hang", { hang: true }));
      await dsh.getByText("thinking about it").waitFor();
      await user.cancel(held.sessionId);
      await shows(rows(dsh).nth(2), /^unmetered Cancelled Resume Rewind$/);
      await dsh.locator(".chip.spend").tap();
      await dsh.locator(".panel").getByText("leaves out 1 request that reported no").waitFor();
      for (const part of await dsh.locator(".chip:visible, .panel:visible").all()) {
        const { x, width } = await part.boundingBox();
        assert.ok(x >= 0 && x + width <= PHONE.viewport.width, await part.innerText());
      }
    });

    if (!chosen([NEWEST], [OLDEST, MIDDLE]).includes(release)) return;
    test("a turn that has failed is resumed from its row", async (t) => {
      gateway.model.outage = 402;
      const { sessionId } = await sessionWith(script("Go", say("Went on.")));
      gateway.model.outage = undefined;
      const page = await open(t, sessionId);
      await button(rows(page), "Resume").waitFor();
      await snapshot(page, `slots-resume-${release.name}`);
      await button(rows(page), "Resume").click();
      await page.getByText("Went on.", { exact: true }).waitFor();
      await button(rows(page), "Resume").waitFor({ state: "detached" });
    });

    test("dsh's own approval takes no early click, explains full access, and says when it lost", async (t) => {
      const { sessionId } = await sessionWith("Hello");
      let isCut = false;
      const page = await open(t, sessionId, async (page) => {
        await page.addInitScript(clickAllowAsItArrives);
        // dsh's page hears nothing more, as when another client's decision is still on its way.
        await page.routeWebSocket(/\/api\//, (socket) =>
          socket.connectToServer().onMessage((message) => isCut || socket.send(message)),
        );
      });
      await rows(page).first().waitFor();
      await user.prompt(sessionId, script("Ask", escalation("true")));
      const { approvalId } = await gateway.pending(sessionId);
      await page.waitForResponse("**/v1/approvals");
      assert.ok(await page.evaluate(() => window.hasClickedEarly));
      await page.locator("[data-reach*='keys included']").waitFor();
      await snapshot(page, `slots-approval-${release.name}`);
      isCut = true;
      await gateway.api(`approvals/${approvalId}`, { outcome: "allowed-once" });
      await page.getByRole("button", { name: "Reject" }).click();
      await page.getByText(/came too late.*Allowed by a program/).waitFor();
    });

    test("dsh works when our parts throw, and what has a slot shows when the others are gone", async (t) => {
      const { sessionId } = await sessionWith(script("Write", write("one.txt"), say("Written.")));
      const broken = await open(t, sessionId, (page) =>
        page.route("**/gateway/assets/turn-row.js", (route) =>
          route.fulfill({
            contentType: "text/javascript",
            body: "export function TurnRow() { throw new Error('broken') }",
          }),
        ),
      );
      await broken.locator(DSH_FILE_LIST).getByText("one.txt").first().waitFor();
      await typePrompt(broken, script("Again", say("Still here.")));
      await broken.getByText("Still here.", { exact: true }).waitFor();
      assert.deepEqual([await rows(broken).count(), broken.errors], [0, []]);

      const lacking = await open(t, sessionId, (page) =>
        page.route(/\/plugins\/.*client\.js/, async (route) => {
          const response = await route.fetch();
          const body = (await response.text()).replace(/chat\.turnTail|input\.dock/g, "$&2");
          await route.fulfill({ response, body });
        }),
      );
      await lacking.getByText("Still here.", { exact: true }).waitFor();
      await shows(lacking.locator(".chip.spend"), /^¥0\.\d{4} Today/);
      assert.equal(await lacking.locator("[data-dsh-gateway]").count(), 1);
    });
  });
}
