// Reviewing an op: its diff, comments, steers and follow-ups, its answer, and dsh's retries.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { registerHooks } from "node:module";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { PHONE, launchBrowser, newPage, snapshot } from "./support/browser.js";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { IDENTITY, person, writeFiles } from "./support/project.js";
import {
  MIDDLE,
  NEWEST,
  OLDEST,
  Scope,
  awaiting,
  bash,
  chosen,
  say,
  script,
  seeded,
  until,
  write,
} from "./support/rig.js";

// The gateway serves `shared/` and `vendor/` as one folder.
registerHooks({
  resolve: (name, context, next) =>
    next(name === "./jsdiff.js" ? "../vendor/jsdiff.js" : name, context),
});
const { compareMoved, readPatch } = await import("../pages/shared/patch.js");
const { markChangedWords } = await import("../pages/shared/word-marks.js");

describe("reading a patch", () => {
  const PIECES = [
    "a",
    "total",
    " ",
    "\t",
    "购物车",
    "😀",
    "--- x",
    "+++ y",
    "@@ -1 +1 @@",
    "\\",
    "# ",
  ];
  const ENDINGS = ["\n", "\n", "\n", "\r\n", "\r", "\u2028"];

  test("every row has the text and the ending of its line, in git's patch and in a move", (t) => {
    const [folder, random] = [Scope.of(t).folder(), seeded(process.env.SEED ?? 1)];
    const pick = (items) => items[Math.floor(random() * items.length)];
    const line = () => pick(PIECES) + pick(PIECES) + pick(PIECES) + pick(ENDINGS);
    const edited = (old) => (random() < 0.9 ? old : pick(["", line(), old + line(), `a${old}`]));
    const diff = (...names) =>
      spawnSync("git", ["diff", "--no-index", ...names], { cwd: folder, encoding: "utf8" }).stdout;
    for (let round = 0; round < 100; round++) {
      const lines = Array.from({ length: random() * 40 }, line);
      const texts = [lines, lines.map(edited)].map((it) => it.join("") + pick(["", "", "end"]));
      writeFiles(folder, { old: texts[0], new: texts[1] });
      const [oldLines, newLines] = texts.map((text) => text.match(/[^\n]*\n|[^\n]+/g) ?? []);
      const deleted = readPatch(diff("old", "/dev/null"), "old");
      const added = readPatch(diff("/dev/null", "new"), "new");
      for (const change of [readPatch(diff("old", "new"), "new"), compareMoved(deleted, added)]) {
        const rebuilt = [];
        let next = 0;
        for (const { oldNumber, newNumber, text, ending, skipped } of change.lines) {
          rebuilt.push(...oldLines.slice(next, (next += skipped)));
          if (oldNumber) assert.deepEqual([oldNumber, text + ending], [++next, oldLines[next - 1]]);
          if (newNumber) assert.equal(rebuilt.push(text + ending), newNumber);
        }
        assert.deepEqual([...rebuilt, ...oldLines.slice(next)], newLines);
        for (const [{ text }, marks] of markChangedWords(change.lines)) {
          const edges = [0, ...marks.flat(), text.length];
          assert.deepEqual(
            edges,
            edges.toSorted((one, other) => one - other),
          );
        }
      }
    }
  });

  test("the words that changed are marked, and a rewrite has no marks", () => {
    const marked = (deleted, added) => {
      const rows = (kind, texts) => texts.map((text) => ({ kind, text }));
      const lines = [...rows("deleted", deleted), ...rows("added", added)];
      const marks = markChangedWords(lines);
      return lines.map((it) =>
        (marks.get(it) ?? []).map((mark) => it.text.slice(...mark)).join("|"),
      );
    };
    assert.deepEqual(marked(["Math.round(total)"], ["Math.floor(total)"]), ["round", "floor"]);
    assert.deepEqual(marked(["我们明天在北京开会"], ["我们明天在上海开会"]), ["北京", "上海"]);
    assert.deepEqual(marked(["let sum = 1;"], ["// New", "let sum = 2;"]), ["1", "", "2"]);
    assert.deepEqual(marked(["return total;"], ["throw new Error(why)"]), ["", ""]);
    const long = "x ".repeat(500_000);
    assert.deepEqual(marked([`${long}old${long}`], [`${long}new${long}`]), ["old", "new"]);
  });
});

for (const release of chosen([NEWEST], [OLDEST, MIDDLE])) {
  describe(`reviewing over dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, browser, owner;

    before(async () => {
      [browser, gateway] = [await launchBrowser(scope), await Gateway.launching(scope, release)];
      writeFiles(gateway.env.HOME, { ".gitconfig": IDENTITY });
      owner = person(gateway.env);
    });
    after(() => scope.close());

    async function open(t, { opId }, options) {
      const page = await newPage(Scope.of(t), browser, options);
      const [name, value] = (await gateway.logIn()).split("=");
      await page.context().addCookies([{ name, value, url: gateway.url }]);
      await page.goto(`${gateway.url}/gateway/#ops/${opId}`);
      return page;
    }
    const button = (within, name) => within.getByRole("button", { name, exact: true });
    const fileRow = (page, name) =>
      page.locator(".file-list > li", {
        has: page.locator(".name").getByText(name, { exact: true }),
      });
    const fitsItsWidth = (page) =>
      page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);

    /** The gateway carries out the next such request, and the page hears nothing of it. */
    const loseReply = (page, action) =>
      page.route(`**/${action}`, (route) => route.fetch().then(() => route.abort()), { times: 1 });

    test("an answer is Markdown, with links that open and nothing that loads or runs", async (t) => {
      const answer = [
        "- outer\n  1. inner\n- [x] done\n\n| a | b |\n|---|--:|\n| x \\| y | 2 |",
        "~~~\n**kept** <b>\n~~~",
        "**注意：**见https://example.test/a。[mail](mailto:a@example.test) [file](src/a.js)",
        "[x](javascript:alert(1)) [y](//example.test) ![logo](http://example.test/i.png)",
        "<img src=x onerror=alert(1)> &#x202e;",
      ].join("\n\n");
      const op = await gateway.run({ cwd: scope.folder(), task: script("Say", say(answer)) });
      const page = await open(t, op);
      await page.getByRole("heading", { name: "Answer" }).waitFor();
      const texts = (selector) => page.locator(`.markdown ${selector}`).allTextContents();
      assert.deepEqual(
        await Promise.all(["ul ol li", "td", "pre", "strong", "img, b"].map(texts)),
        [["inner"], ["x | y", "2"], ["**kept** <b>\n"], ["注意："], []],
      );
      assert.deepEqual(
        await page.locator(".markdown a").evaluateAll((links) => links.map(({ href }) => href)),
        ["https://example.test/a", "mailto:a@example.test", "http://example.test/i.png"],
      );
      assert.equal((await texts("ul > li")).at(-1), "☑ done");
      assert.match((await texts("p")).join(), /file \(src\/a\.js\).*alert\(1\)> \\u202e/);
      assert.deepEqual(page.errors, []);
    });

    test("each kind of file has its own diff, and a lock file is loaded only if opened", async (t) => {
      const ODD = 'odd & #?+%20 "文"\t<b>.txt';
      const numbered = (count) =>
        Array.from({ length: count }, (_, n) => `line ${n + 1}\n`).join("");
      const cwd = owner.repository(scope.folder("商店"), {
        "cart.js": `${numbered(20)}Math.round(total)\n`,
        "dos.txt": "one\r\ntwo\r\n",
        "huge.txt": `${"x ".repeat(100_000)}old\n`,
        "old-name.txt": numbered(30),
        "run.sh": "true\n",
        swapped: "a file\n",
        [ODD]: "我们明天在北京开会\n",
      });
      const edits = [
        "sed -i s/round/floor/ cart.js; sed -i s/old/new/ huge.txt; sed -i s/北京/上海/ odd*",
        "printf 'one\\ntwo' > dos.txt; printf '\\0\\1' > logo.png; seq 6000 > package-lock.json",
        "mv old-name.txt new-name.txt; echo more >> new-name.txt; chmod +x run.sh",
        "rm swapped; mkdir swapped; echo inside > swapped/inner",
      ];
      const op = await gateway.run({ cwd, task: script("Edit", bash(edits.join("; "))) });
      const page = await open(t, op, PHONE);
      async function shown(name, selector) {
        await fileRow(page, name).scrollIntoViewIfNeeded();
        await fileRow(page, name).locator(".lines-of-diff").waitFor({ state: "attached" });
        return fileRow(page, name).locator(selector).allTextContents();
      }
      assert.deepEqual(await shown("cart.js", ".gap, mark"), [
        "17 unchanged lines",
        "round",
        "floor",
      ]);
      assert.deepEqual(await shown("dos.txt", ".source"), [
        "−oneCRLF",
        "−twoCRLF",
        "+one",
        "+twono newline at the end",
      ]);
      assert.deepEqual(await shown("huge.txt", "mark"), ["old", "new"]);
      assert.deepEqual(await shown("new-name.txt", "[data-kind=added] .source"), ["+more"]);
      assert.equal(await fileRow(page, "old-name.txt").count(), 0);
      assert.deepEqual(await shown(ODD.replace("\t", "\\t"), "mark"), ["北京", "上海"]);
      assert.match((await shown("run.sh", ".about"))[0], /from 644 to 755/);
      await fileRow(page, "swapped").locator("button.file-title").click();
      assert.deepEqual(await shown("swapped", ".source"), ["−a file"]);
      await fileRow(page, "logo.png").getByText("binary").waitFor();
      const asked = await page.evaluate(() => performance.getEntries().map(({ name }) => name));
      assert.doesNotMatch(asked.join(), /package-lock|logo/);
      await snapshot(page, "review-files", { fullPage: true });

      await fileRow(page, "package-lock.json").getByText("generated").click();
      for (const left of ["5,500", "3,500", "1,500"])
        await page.locator("button.more", { hasText: `(${left} lines left)` }).click();
      await page.getByText("+6000", { exact: true }).last().waitFor();
      assert.equal((await shown("package-lock.json", ".source")).length, 6000);
      assert.deepEqual([await fitsItsWidth(page), page.errors], [true, []]);
    });

    test("a file beyond the thousand that an op lists can be found and opened", async (t) => {
      const task = script("Make", bash("for n in $(seq 1001 2050); do echo v$n > f$n; done"));
      const page = await open(t, await gateway.run({ cwd: scope.folder(), task }));
      await page.getByText("Show more files (50 left)").waitFor();
      await page.getByLabel("Filter the files by name").fill("F2050");
      await fileRow(page, "f2050").locator("button.file-title").click();
      await page.getByText("+v2050").waitFor();
    });

    test("a file that was moved and edited has one row, whose Undo brings the old one back", async (t) => {
      const text = Array.from({ length: 30 }, (_, n) => `line ${n}\n`).join("");
      const cwd = owner.repository(scope.folder(), { "old.txt": text, "other.txt": "one\n" });
      const edits = "sed 's/line 7/seven/' old.txt > new.txt; rm old.txt; echo two > other.txt";
      const page = await open(t, await gateway.run({ cwd, task: script("Move", bash(edits)) }));
      await page.getByText("+seven").waitFor();
      assert.equal(await page.locator(".file-list > li").count(), 2);
      await page.getByText("These 2 changed during: sed").waitFor();
      await button(page, "Undo new.txt").click();
      await page.getByText("Undo these changes?").waitFor();
      await page.keyboard.press("Escape");
      await button(page, "Undo new.txt").click();
      await button(page, "Undo").click();
      await button(page, "Apply new.txt").waitFor();
      assert.deepEqual(fs.readdirSync(cwd), [".git", "old.txt", "other.txt"]);
    });

    test("a long list keeps its place over a reload, and stays in sight while it is filtered", async (t) => {
      const task = script("Make", bash("for n in $(seq 101 400); do echo v$n > f$n; done"));
      const page = await open(t, await gateway.run({ cwd: scope.folder(), task }));
      const isInSight = (locator) =>
        locator.evaluate((element) => {
          const { top, bottom } = element.getBoundingClientRect();
          return top >= 0 && bottom <= innerHeight;
        });
      await fileRow(page, "f350").locator("button.file-title").click();
      await page.getByText("+v350").waitFor();
      await page.reload();
      await until(() => isInSight(page.getByText("+v350")));

      const filter = page.getByLabel("Filter the files by name");
      await filter.focus();
      await fileRow(page, "f355").locator("button.file-title").hover();
      await page.keyboard.type("f35");
      await until(async () => (await page.locator(".file-list > li").count()) === 10);
      await until(async () => (await isInSight(filter)) && isInSight(fileRow(page, "f350")));
    });

    test("a rewound op says so, and offers its prompt in the new session alone", async (t) => {
      const task = script("Edit", write("a.txt"));
      const page = await open(t, await gateway.run({ cwd: scope.folder(), task }));
      await button(page, "Rewind to before this…").click();
      await button(page, "Rewind").click();
      await page.getByText("Edit the prompt, and send it in the new session").waitFor();
      await page.getByLabel("Follow up").waitFor({ state: "hidden" });
      await page.reload();
      await page.getByText(/^It was rewound/).waitFor();
    });

    test("comments outlast a reload, and go once to the op's session and worktree", async (t) => {
      const cwd = owner.repository(scope.folder(), { "a.txt": "one\ntwo\n" });
      const task = script("Edit", bash("sed -i s/two/2/ a.txt"));
      const op = await gateway.run({
        cwd,
        task,
        worktree: true,
        permissionMode: "danger-full-access",
      });
      const page = await open(t, op);
      await button(page, "Comment on deleted line 2").click();
      await page.keyboard.type("Keep this");
      await button(page, "Comment on line 2").click();
      await page.keyboard.type(script("不要数字", write("b.txt")));
      await page.getByLabel("Follow up").fill("Nearly");
      await page.reload();
      await button(page, "Go to send…").first().click();
      await page.getByText("Same session and worktree · May change the project").waitFor();
      await snapshot(page, "review-comments", { fullPage: true });
      await loseReply(page, "follow-up");
      await button(page, "Send follow-up").click();
      await page.getByText(/did not answer/).waitFor();
      await page.reload();
      await button(page, "Send follow-up").click();
      await page.getByText("Changed files (2, in the worktree only)").waitFor();
      await until(() => !page.url().endsWith(op.opId));

      const [, next, ...others] = await gateway.endedOps(op.sessionId, 2);
      assert.deepEqual(
        [others, next.worktree, next.permissionMode, next.caller],
        [[], op.worktree, "workspace-write", "console"],
      );
      assert.match(
        next.task,
        /^Nearly\n.*\na\.txt, deleted line 2 .*\n> two\nKeep this\n\na\.txt, line 2\n> 2\n不要数字/s,
      );
      await page.goBack();
      await page.getByText(op.opId).waitFor();
      assert.equal(await page.getByLabel("Follow up").inputValue(), "");
      assert.equal(await page.locator(".comment, .unsent").count(), 0);

      await gateway.api(`ops/${next.opId}/apply`, {});
      await page.getByText("Changed files (2)").waitFor();
      await page.getByText("Same session and worktree").waitFor();
      const text = script("Again", write("c.txt"));
      const late = await gateway.ended(await gateway.api(`ops/${op.opId}/follow-up`, { text }));
      assert.deepEqual(
        [late.changes.state, late.changes.files.map((file) => file.path), fs.readdirSync(cwd)],
        ["in-worktree", ["c.txt"], [".git", "a.txt", "b.txt"]],
      );
    });

    test("steers from every client are listed, and one whose reply is lost is sent once", async (t) => {
      const [cwd, user] = [scope.folder(), DshUser.through(gateway)];
      const sessionId = await user.start(cwd, script("Wait", bash(awaiting("go"))));
      const isAtWork = ({ toolCallCount }) => toolCallCount;
      const op = await until(async () =>
        (await gateway.api(`ops?sessionId=${sessionId}`)).ops.find(isAtWork),
      );
      const page = await open(t, op, PHONE);
      await gateway.api(`ops/${op.opId}/steer`, { text: "By the API" });
      await user.prompt(sessionId, "In the page", "steer");
      await loseReply(page, "steer");
      await page.getByLabel("Steer", { exact: true }).fill("Use tabs");
      await button(page, "Send").click();
      await page.getByText(/did not answer/).waitFor();
      fs.writeFileSync(path.join(cwd, "go"), "");
      await button(page, "Send follow-up").click();
      await until(async () => (await page.getByLabel("Follow up").inputValue()) === "");
      await page.reload();
      await page.getByText("Steers sent (3)").waitFor();
      await snapshot(page, "review-steers", { fullPage: true });
      assert.deepEqual((await page.locator(".steers p").allTextContents()).sort(), [
        "By the API",
        "In the page",
        "Use tabs",
      ]);
      const [ended, ...others] = await gateway.endedOps(sessionId);
      assert.deepEqual([others, ended.followUpMode], [[], "workspace-write"]);

      const next = await gateway.ended(
        await gateway.api(`ops/${op.opId}/follow-up`, { text: "On" }),
      );
      assert.deepEqual([next.status, next.model, next.steers], ["ok", ended.model, []]);
    });

    test("a follow-up to a read-only op cannot write", async () => {
      const cwd = scope.folder();
      const op = await gateway.run({ cwd, task: "Look", permissionMode: "read-only" });
      const text = script("Write", bash("touch made"));
      const next = await gateway.ended(await gateway.api(`ops/${op.opId}/follow-up`, { text }));
      assert.deepEqual([next.permissionMode, fs.readdirSync(cwd)], ["read-only", []]);
    });

    test("a Chinese page names tools in Chinese, and an error's advice has no code", async (t) => {
      const task = script("改", write("a.txt"), bash("true"), { fail: 401 });
      const op = await gateway.run({ cwd: scope.folder(), task });
      const page = await open(t, op, { locale: "zh-CN" });
      assert.match(op.error, /\[key_refused\]/);
      assert.doesNotMatch(await page.textContent("article .failure"), /key_refused/);
      assert.deepEqual(await page.locator(".calls strong").allTextContents(), ["写入", "命令"]);
    });

    test("the list takes several statuses, and a folder under `~`", async (t) => {
      const cwd = path.join(gateway.env.HOME, "shop");
      const tomorrow = new Date(Date.now() + 86_400_000).toISOString();
      fs.mkdirSync(cwd);
      await gateway.run({ cwd, task: "Finished" });
      await gateway.cancel(await gateway.api("ops", { cwd, task: "Dropped", at: tomorrow }));
      const tasks = async (status) =>
        (await gateway.api(`ops?cwd=~/shop&status=${status}`)).ops.map(({ task }) => task);
      assert.deepEqual(await Promise.all(["ok,error,ok", "interrupted,error"].map(tasks)), [
        ["Dropped", "Finished"],
        ["Dropped"],
      ]);
      for (const status of ["", "ok,", "ok,done"])
        assert.equal((await gateway.call(`ops?status=${status}`)).status, 400);

      const page = await open(t, { opId: "" });
      await page.getByText("Finished").waitFor();
      await page.getByLabel("Status").selectOption("Not done");
      await page.getByText("Finished").waitFor({ state: "detached" });
      await page.getByText("Dropped").waitFor();
      assert.match(decodeURIComponent(page.url()), /status=error,interrupted$/);
    });

    test("while dsh retries, the record, the page and the command line say why", async (t) => {
      const submit = (step) =>
        gateway.api("ops", { cwd: scope.folder(), task: script("Hello", step) });
      const op = await submit({ fail: 503 });
      const page = await open(t, op);
      await page.getByText(/overloaded or down \(HTTP 503\)\. dsh is trying again/).waitFor();
      await page.locator(".badge", { hasText: "Retrying" }).waitFor();
      await snapshot(page, "review-retrying");
      const said = /overloaded or down \(HTTP 503\); dsh is trying again \(retry \d of \d\)/;
      assert.match((await gateway.cli(["ops", op.opId])).out, said);
      assert.equal((await gateway.cancel(op)).retry, null);

      const dropped = await submit({ drop: true, hang: true });
      await gateway.opWhere(dropped, ({ retry }) => retry?.cause === "unreachable");
      await gateway.cancel(dropped);
    });
  });
}
