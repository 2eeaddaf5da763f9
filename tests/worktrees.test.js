// Worktrees in which a project's tests run on the copy's code, and whose work lands whole.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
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
  ending,
  escalation,
  job,
  say,
  script,
  until,
  write,
} from "./support/rig.js";

const read = (file_path) => ({ tool: "read", args: { file_path } });

/** With a package of its own that is installed as a link, and a test that needs both kinds. */
function nodeProject(owner, folder) {
  owner.repository(folder, {
    ".gitignore": "node_modules\n.env\nmade\n",
    ".worktreeinclude": ".env\n",
    "package.json": '{"scripts": {"test": "runner"}}',
    "packages/sum/index.js": "module.exports = (a, b) => a + b;\n",
  });
  writeFiles(folder, {
    ".env": "KEY=made-up\n",
    "node_modules/runner/run.js": `#!/usr/bin/env node\nconsole.log(require("sum")(1, 2) === 3 ? "passed" : "failed");`,
  });
  const links = `ln -s ../runner/run.js .bin/runner; ln -s ../packages/sum sum`;
  owner.run(folder, `cd node_modules; mkdir .bin; ${links}`);
  return folder;
}

/** As `pip install -e .` leaves it. */
function pythonProject(owner, folder) {
  owner.repository(folder, {
    ".gitignore": ".venv\n__pycache__\n",
    "pyproject.toml": "",
    "src/shop.py": "total = 3\n",
  });
  owner.run(
    folder,
    `python3 -m venv --without-pip .venv; pwd -P | sed 's|$|/src|' > "$(echo .venv/lib/*/site-packages)/shop.pth"`,
  );
  return { cwd: folder, env: { PATH: `${folder}/.venv/bin:${process.env.PATH}` } };
}

const BREAK_SUM = "sed -i s/+/-/ packages/sum/index.js";
const PRINT_TOTAL = "python -c 'import shop; print(shop.total)'";

for (const release of chosen([NEWEST, OLDEST], [MIDDLE])) {
  describe(`worktrees on dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, user, owner, configured;
    before(async () => {
      configured = scope.folder("configured");
      const config = `[[project]]\npath = '${configured}'\nsetup = "echo $PORT >> made"\n`;
      gateway = await Gateway.launching(scope, release, { config });
      writeFiles(gateway.env.HOME, { ".gitconfig": IDENTITY });
      [user, owner] = [DshUser.through(gateway), person(gateway.env)];
    });
    after(() => scope.close());

    const inCopy = (place, ...steps) =>
      gateway.run({ worktree: true, task: script("Work", ...steps), ...place });
    const outputs = async (op) => (await gateway.results(op)).map((text) => text.trim());
    const listed = ({ changes }) => changes.files.map((file) => file.path);
    const cli = async (...args) => {
      const { code, out, err } = await gateway.cli(args);
      assert.equal(code, 0, out + err);
      return out;
    };

    test("three ops at once run the tests on their own code, and the good ones land", async () => {
      const cwd = nodeProject(owner, scope.folder("项目"));
      const serve = `node -e 'http.createServer().listen(process.env.PORT, () => (console.log(process.env.PORT), setTimeout(process.exit, 1500)))'`;
      const edits = ["echo 1 > one", "echo 2 > two", BREAK_SUM];
      const ops = await Promise.all(
        edits.map((edit) => inCopy({ cwd }, bash(`${edit}; npm -s test; cat .env`), bash(serve))),
      );
      const results = await Promise.all(ops.map(outputs));
      assert.deepEqual(
        results.map(([tests]) => tests),
        ["passed", "passed", "failed"].map((word) => `${word}\nKEY=made-up`),
      );
      assert.equal(new Set(results.map(([, port]) => Number(port) || assert.fail(port))).size, 3);
      assert.deepEqual(ops.map(listed), [["one"], ["two"], ["packages/sum/index.js"]]);
      assert.deepEqual(ops[0].notes, []);
      for (const { opId } of ops.slice(0, 2)) await cli("apply", opId);
      await cli("undo", ops[2].opId);
      assert.equal(owner.run(cwd, "npm -s test; git status --short"), "passed\n?? one\n?? two\n");
    });

    test("an editable install imports the copy, with full access too", async () => {
      const place = pythonProject(owner, scope.folder());
      const change = `echo 'total = 4' > src/shop.py; ${PRINT_TOTAL}`;
      const full = escalation(`${PRINT_TOTAL}; touch ${place.cwd}/by-path`);
      const op = await inCopy(place, bash(change), full);
      const approval = await gateway.pending(op.sessionId);
      assert.equal(approval.project, place.cwd);
      await cli("approve", approval.approvalId);
      assert.deepEqual(listed(await gateway.ended(op)), ["by-path", "src/shop.py"]);
      assert.deepEqual(await outputs(op), ["4", "4"]);
      assert.equal(owner.run(place.cwd, "git status --short"), "");
    });

    test("the project's path leads to the copy, and its dependencies never change", async () => {
      const cwd = nodeProject(owner, scope.folder());
      const sums = () => owner.run(cwd, "find . -type f -exec cksum {} + | sort");
      const before = sums();
      const op = await inCopy(
        { cwd },
        write(`${cwd}/by-tool`, "needle"),
        bash(`cd ${cwd}; cat by-tool; echo added > node_modules/new.js; rm -r node_modules/runner`),
        bash("ls node_modules; git log --format=%s"),
        { tool: "grep", args: { pattern: "needle", path: cwd } },
        read("node_modules/new.js"),
        write("node_modules/runner/other.js"),
      );
      const [, command, later, search, added, refused] = await outputs(op);
      assert.deepEqual([command, later], ["needle", "new.js\nsum\nfirst"]);
      assert.match(search, /by-tool/);
      assert.match(added, /added/);
      assert.match(refused, /borrows from its project/);
      assert.deepEqual([sums(), listed(op), op.changes.complete], [before, ["by-tool"], true]);
    });

    test("setup runs first and in the sandbox, is no change, and its failure ends the op", async () => {
      owner.repository(configured);
      const op = await inCopy({ cwd: configured }, bash("test $(cat made) = $PORT && touch fine"));
      const followUp = await gateway.run({
        sessionId: op.sessionId,
        task: script("Again", bash("wc -l < made")),
      });
      assert.deepEqual([listed(op), await outputs(followUp)], [["fine"], ["1"]]);

      const [outside, asked] = [scope.folder(), gateway.model.bill.length];
      const setup = `touch ${outside}/escaped`;
      const failed = await inCopy({ cwd: configured, setup }, say("never"));
      assert.deepEqual([ending(failed), fs.readdirSync(outside)], ["error error", []]);
      assert.match(failed.error, /`setup` failed with exit code 1: .*Read-only/);
      assert.ok(gateway.model.bill.slice(asked).every(({ purpose }) => purpose === "title"));
    });

    test("a typed follow-up is part of what lands, and the session goes on after that", async () => {
      const cwd = owner.repository(scope.folder("商店"));
      const first = await inCopy({ cwd }, bash("echo 1 > one; git add one; git commit -qm one"));
      const sidebar = () =>
        fs.readFileSync(`${gateway.env.DSH_HOME}/storages/workspace.json`, "utf8");
      await until(() => sidebar().includes("商店 · Work"));
      await user.prompt(first.sessionId, script("Typed", bash("rm a.txt")));
      const ops = await gateway.endedOps(first.sessionId, 2);
      assert.deepEqual(ops.map(listed), Array(2).fill(["a.txt", "one"]));
      assert.match(await cli("worktrees"), /kB +2 changed files +商店 +Work/);
      assert.match(await cli("apply", first.opId), /a\.txt[^]*refs\/dsh\/dsh-\w+\/heads\//);
      await until(() => !sidebar().includes("商店 · Work"));

      owner.run(cwd, "echo mine > mine");
      await user.prompt(first.sessionId, script("Once more", bash("ls; echo 3 > three")));
      const all = await gateway.endedOps(first.sessionId, 3);
      assert.deepEqual(
        [all.map(({ changes }) => changes.state), listed(all[2]), await outputs(all[2])],
        [["in-project", "in-project", "in-worktree"], ["three"], ["mine\none"]],
      );
      const { body } = gateway.model.begun.findLast((it) => it.body.includes("Once more"));
      assert.match(body, /has been made again/);
      await cli("apply", all[2].opId);
      const last = await gateway.run({
        sessionId: first.sessionId,
        task: script("Delegated", bash("cat three")),
      });
      assert.deepEqual([ending(last), await outputs(last)], ["ok end_turn", ["3"]]);
      assert.equal(last.worktree, null);
    });

    test("a conflict is resolved by the agent, and the result lands as a branch", async () => {
      const cwd = owner.repository(scope.folder());
      const op = await inCopy({ cwd }, bash("echo theirs > a.txt"));
      owner.run(cwd, "echo mine > a.txt; git commit -qam mine");
      assert.match((await gateway.cli(["apply", op.opId])).err, /a\.txt[^]*resolve/);
      assert.match(await cli("apply", op.opId, "--resolve"), /a\.txt[^]*apply op_/);
      assert.match(gateway.model.begun.at(-1).body, /Resolve the conflicts/);
      assert.match((await gateway.cli(["apply", op.opId])).err, /conflict markers.*: a\.txt/);
      const task = script("Both", bash("echo both > a.txt"));
      await gateway.run({ sessionId: op.sessionId, task });
      assert.match(await cli("apply", op.opId, "--branch", "fix"), /new branch fix/);
      assert.equal(
        owner.run(cwd, "git status --short; git merge -q --ff-only fix; cat a.txt"),
        "both\n",
      );
    });

    test("an op says when it starts without the work before it, and a deleted copy is not applied", async () => {
      const cwd = scope.folder();
      owner.repository(cwd, { old: "" });
      const first = await gateway.run({ cwd, worktree: true, task: script("Go", write("new")) });
      const second = await gateway.run({ cwd, after: first.opId, task: "Go on" });
      assert.match(second.notes.join(), /starts without the changes of op_/);
      fs.rmSync(first.worktree, { recursive: true });
      assert.deepEqual((await gateway.api("worktrees/prune", {})).removed, [first.worktree]);
      assert.match((await gateway.call(`ops/${first.opId}/apply`, {})).text, /has been deleted/);
    });

    test("an op that is cancelled before its time leaves no copy on the list", async () => {
      const cwd = writeFiles(scope.folder(), { "a.txt": "a\n" });
      const at = new Date(Date.now() + 3_600_000).toISOString();
      const schedule = () => gateway.api("ops", { cwd, worktree: true, at, task: "Later" });
      const cancelAndCheckList = async (op) => {
        await gateway.cancel(op);
        await gateway.ended(op);
        const { worktrees } = await gateway.api("worktrees");
        assert.ok(!worktrees.some(({ opId }) => opId === op.opId));
      };
      const beforeRestart = await schedule();
      await (await gateway.restart()).ready();
      for (const op of [beforeRestart, await schedule()]) {
        await cancelAndCheckList(op);
        await until(() => !fs.existsSync(op.worktree), "the empty copy to go");
      }

      const pruned = await schedule();
      await cancelAndCheckList(pruned);
      await gateway.api("worktrees/prune", {});
      assert.ok(!fs.existsSync(pruned.worktree));
    });

    test("a copy after another has its files, and one that holds nothing goes", async () => {
      const cwd = owner.repository(scope.folder());
      const request = { cwd, worktree: true };
      const first = await gateway.api("ops", { ...request, task: script("A", write("first")) });
      const second = await inCopy({ cwd, after: first.opId }, bash("cat first > second"));
      assert.deepEqual(listed(second), ["first", "second"]);

      const paths = async () => (await gateway.api("worktrees")).worktrees.map((it) => it.path);
      const idle = await inCopy({ cwd }, bash("true"));
      assert.equal(idle.worktree, null);
      const stop = path.join(scope.folder(), "stop");
      const serving = await gateway.api("ops", {
        ...request,
        task: script("Serve", job(awaiting(stop)), say("up"), say("down")),
      });
      await gateway.opWhere(serving, ({ background }) => background.length);
      assert.deepEqual((await gateway.api("worktrees/prune", {})).removed, []);
      assert.ok((await paths()).includes(serving.worktree));
      fs.writeFileSync(stop, "");
      await until(async () => !(await paths()).includes(serving.worktree));
      assert.ok((await paths()).includes(second.worktree));
    });
  });
}

/** A gateway whose bubblewrap refuses one of its arguments. */
async function withBubblewrapLacking(scope, flag) {
  const real = person(process.env).run("/", "command -v bwrap").trim();
  const bin = writeFiles(scope.folder(), {
    bwrap: `#!/bin/sh\nfor it; do [ "$it" != ${flag} ] || exit 1; done\nexec ${real} "$@"\n`,
  });
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const gateway = await Gateway.launching(scope, NEWEST, { env });
  writeFiles(gateway.env.HOME, { ".gitconfig": IDENTITY });
  return [gateway, person(gateway.env)];
}

for (const [what, flag, isNoted] of [
  ["has no overlays", "--overlay-src", false],
  ["cannot show the copy at the project's path", "--remount-ro", true],
]) {
  test(`where the sandbox ${what}, tests still run on the copy's code`, async (t) => {
    const scope = Scope.of(t);
    const [gateway, owner] = await withBubblewrapLacking(scope, flag);
    const run = async (place, command) => {
      const op = await gateway.run({ ...place, worktree: true, task: script("Go", bash(command)) });
      assert.equal(op.notes.length, Number(isNoted), op.notes.join());
      return (await gateway.results(op))[0].trim();
    };
    const python = pythonProject(owner, scope.folder());
    assert.equal(await run(python, `echo 'total = 4' > src/shop.py; ${PRINT_TOTAL}`), "4");
    const cwd = nodeProject(owner, scope.folder());
    const install = "mkdir node_modules/new; touch node_modules/runner/x 2>/dev/null";
    const own = `${BREAK_SUM}; ${install}; npm -s test >/dev/null && node -p 'require("sum")(1, 2)'`;
    assert.equal(await run({ cwd }, own), "-1");
    assert.equal(owner.run(cwd, "ls node_modules node_modules/runner").includes("new"), false);
    assert.ok(!fs.existsSync(path.join(cwd, "node_modules/runner/x")));
  });
}
