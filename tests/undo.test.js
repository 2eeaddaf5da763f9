// Any turn can be undone, and nobody else's work goes with it. The rules are tested in Rust, in
// src/checkpoints/tests/; these are their joints with dsh, the disk and a real kill.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { DshUser, startDsh } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { IDENTITY, person, writeFiles } from "./support/project.js";
import {
  BINARY,
  MIDDLE,
  NEWEST,
  OLDEST,
  Scope,
  awaiting,
  bash,
  chosen,
  escalation,
  job,
  say,
  schedule,
  script,
  subagent,
  until,
  workflow,
  write,
} from "./support/rig.js";

const namesIn = (folder) => fs.readdirSync(folder).filter((name) => name !== ".git");
const appears = (folder, name) => until(() => fs.existsSync(path.join(folder, name)), name);

const timesTold = (model, sessionId) =>
  JSON.stringify(model.latest.get(sessionId).messages).split("has undone changes").length - 1;

/** Each changed file, with why it is in doubt. */
const listed = ({ changes }) =>
  [...changes.files, ...changes.ignored].map((file) =>
    file.certain ? file.path : `${file.path}?${file.doubt}`,
  );

/** The folder `.git` is not recorded, so signals between a test and a command go there. */
function project(scope, gateway, files) {
  writeFiles(gateway.env.HOME, { ".gitconfig": IDENTITY });
  return person(gateway.env).repository(scope.folder("项目"), files);
}
const PAUSE = `touch .git/paused; ${awaiting(".git/go")}`;
const go = (cwd) => writeFiles(cwd, { ".git/go": "" });

for (const release of chosen([OLDEST, NEWEST], [MIDDLE])) {
  describe(`undo on dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, user;
    before(async () => {
      gateway = await Gateway.launching(scope, release);
      user = DshUser.through(gateway);
    });
    after(() => scope.close());
    const undo = ({ opId }, request = {}) => gateway.api(`ops/${opId}/undo`, request);
    const allow = ({ approvalId }, outcome = "allowed-once") =>
      gateway.api(`approvals/${approvalId}`, { outcome });

    test("a typed turn is undone, and the agent hears of that once, at its next step", async () => {
      const cwd = project(scope, gateway, { "旧.txt": "old\n" });
      const helper = subagent(script("Help", write("sub/child")), { run_in_background: false });
      const sessionId = await user.start(
        cwd,
        script("Go", write("new"), bash("rm 旧.txt"), helper),
      );
      const [op] = await gateway.endedOps(sessionId);
      assert.deepEqual(
        op.changes.files.map(({ path, certain, command }) => [path, certain, command]),
        [
          ["new", true, null],
          ["sub/child", true, null],
          ["旧.txt", true, "rm 旧.txt"],
        ],
      );
      assert.equal(op.changes.complete, true);
      writeFiles(cwd, { mine: "after the answer" });
      await undo(op);
      assert.deepEqual(namesIn(cwd), ["mine", "旧.txt"]);

      for (const count of [2, 3]) {
        await user.prompt(sessionId, script("Next", say("fine")));
        const ops = await gateway.endedOps(sessionId, count);
        assert.deepEqual([ops.length, ops.at(-1).changes.fileCount], [count, 0]);
        assert.equal(timesTold(gateway.model, sessionId), 1);
      }
      assert.match(gateway.model.begun.at(-1).body, /gone from these files[^}]*旧\.txt/);
    });

    test("what the person does while an op waits for approval is theirs", async () => {
      const cwd = project(scope, gateway);
      const outside = path.join(writeFiles(scope.folder(), { notes: "old\n" }), "notes");
      const asking = { sandbox_permissions: "danger-full-access", justification: "a test" };
      const steps = [
        escalation("touch refused"),
        escalation("touch allowed; git commit -qm made --allow-empty"),
        { tool: "write", args: { file_path: `${outside}.new`, content: "x", ...asking } },
      ];
      const op = await gateway.api("ops", { cwd, task: script("Go", ...steps) });
      for (const [index, outcome] of ["rejected", "allowed-once", "allowed-once"].entries()) {
        const approval = await gateway.pending(op.sessionId);
        writeFiles(cwd, { [`mine-${index}`]: "made during an approval" });
        await allow(approval, outcome);
      }
      assert.deepEqual(listed(await gateway.ended(op)).sort(), [`${outside}.new`, "allowed"]);
      const { irreversible } = await undo(op);
      assert.deepEqual(
        irreversible.map(({ kind, brief }) => [kind, brief.replace(/^\w{7} (?=commit:)/, "")]),
        [
          ["full-access", steps[1].args.command],
          ["commit", "commit: made"],
        ],
      );
      assert.deepEqual(
        [namesIn(cwd), namesIn(path.dirname(outside))],
        [["a.txt", "mine-0", "mine-1", "mine-2"], ["notes"]],
      );
    });

    test("in the code preset, what changes during an approval is not certain", async () => {
      const cwd = project(scope, gateway);
      const code = `await tools.bash(${JSON.stringify(escalation("touch allowed").args)})`;
      const call = { tool: "run_code", args: { code, description: "Run" } };
      const sessionId = await user.start(cwd, script("Go", call), { code: true });
      const approval = await gateway.pending(sessionId);
      writeFiles(cwd, { mine: "" });
      await allow(approval);
      const [op] = await gateway.endedOps(sessionId);
      assert.deepEqual(listed(op), ["allowed", "mine?job-running"]);
    });

    test("edits in another folder, and a typed turn beside it, are not an op's", async () => {
      const cwd = project(scope, gateway, { "api/a": "", "web/w": "old" });
      const api = path.join(cwd, "api");
      fs.mkdirSync(path.join(api, "node_modules"));
      const pause = PAUSE.replaceAll(".git", "node_modules");
      const op = await gateway.api("ops", {
        cwd: api,
        task: script("Go", bash(`touch ops; ${pause}`)),
      });
      await appears(api, "node_modules/paused");
      writeFiles(cwd, { "web/w": "mine" });
      const typed = await user.start(
        cwd,
        script("Beside", write("api/typed"), bash("touch api/either")),
      );
      const [beside] = await gateway.endedOps(typed);
      writeFiles(api, { "node_modules/go": "" });
      assert.deepEqual(listed(await gateway.ended(op)), ["api/either?other-op", "api/ops"]);
      assert.deepEqual(listed(beside), ["api/either?other-op", "api/typed"]);
      const { moved, skipped, changes } = await undo(op);
      assert.deepEqual(
        [moved, skipped, changes.complete, fs.readFileSync(path.join(cwd, "web/w"), "utf8")],
        [["api/ops"], [{ path: "api/either", reason: "other-op" }], false, "mine"],
      );
    });

    test("a job's writes are in doubt, and the work that it wakes is recorded", async () => {
      const cwd = project(scope, gateway);
      const steps = [job(`${PAUSE}; touch by-job`), say("started"), write("woken"), say("done")];
      const sessionId = await user.start(cwd, script("Go", ...steps));
      await appears(cwd, ".git/paused");
      await user.idle();
      writeFiles(cwd, { mine: "after the answer" });
      go(cwd);
      const [op] = await gateway.endedOps(sessionId);
      assert.deepEqual(listed(op), ["by-job?job-running", "mine?job-running", "woken"]);
      assert.deepEqual((await undo(op)).moved, ["woken"]);
    });
  });
}

for (const release of chosen([NEWEST])) {
  describe(`checkpoints on dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway;
    before(async () => {
      gateway = await Gateway.launching(scope, release, { config: 'checkpoint-space = "30 MB"' });
    });
    after(() => scope.close());
    const run = (cwd, ...steps) => gateway.run({ cwd, task: script("Go", ...steps) });
    const move = ({ opId }, direction, request = {}) =>
      gateway.call(`ops/${opId}/${direction}`, request);
    const inData = (pattern) =>
      person(gateway.env).attempt(gateway.data, `grep -rlE '${pattern}' . --exclude-dir=workspaces`)
        .stdout;

    test("a scheduled run of an op that has ended waits for the project's other writer", async () => {
      const cwd = project(scope, gateway);
      const timer = schedule("Later", { after_seconds: 3 });
      const first = await run(cwd, timer, say("set"), write("woken"));
      const second = await gateway.api("ops", {
        cwd,
        task: script("Go", bash(`${PAUSE}; ls > seen`)),
      });
      await appears(cwd, ".git/paused");
      const isWriting = ({ parent, toolCalls }) => parent && toolCalls.length > 0;
      const child = await until(async () =>
        (await gateway.api(`ops?sessionId=${first.sessionId}`)).ops.find(isWriting),
      );
      go(cwd);
      assert.deepEqual(listed(await gateway.ended(second)), ["seen"]);
      assert.deepEqual(listed(await gateway.ended(child)), ["woken"]);
      assert.doesNotMatch(fs.readFileSync(path.join(cwd, "seen"), "utf8"), /woken/);
    });

    test("the agent of a rewound session knows what has been undone of the turns that it has", async () => {
      const cwd = scope.folder();
      const goOn = (task) => gateway.run({ cwd, task, session: "continue" });
      const first = await goOn(script("First", write("one")));
      const second = await goOn(script("Second", write("two")));
      await move(first, "undo");
      const { json } = await move(await goOn(script("Third", write("three"))), "rewind");
      const heard = async () => (
        await goOn("Next"),
        JSON.stringify(gateway.model.latest.get(json.sessionId).messages.at(-1))
      );
      assert.deepEqual((await heard()).match(/\/(one|two|three)\b/g), ["/one"]);
      await move(second, "undo");
      assert.deepEqual((await heard()).match(/\/(one|two|three)\b/g), ["/two"]);
    });

    test("what the person edits while a workflow's subagent thinks is not certain", async () => {
      const cwd = project(scope, gateway);
      const inner = script("Inner", write("inner"), { stream: 100_000, everyMs: 50 });
      const { tool, args } = workflow(`await agent(${JSON.stringify(inner)})`);
      const op = await gateway.api("ops", {
        cwd,
        task: script("Go", { tool, args: { ...args, run_in_background: false } }),
      });
      await appears(cwd, "inner");
      writeFiles(cwd, { mine: "" });
      await gateway.cancel(op);
      assert.deepEqual(listed(await gateway.ended(op)), ["inner", "mine?job-running"]);
    });

    test("with no id, each `apply` reverses the last `undo`", async () => {
      const cwd = project(scope, gateway);
      for (const word of ["one", "two"]) await run(cwd, bash(`echo ${word} >> a.txt`));
      const after = (command) =>
        person(gateway.env).run(cwd, `${BINARY} ${command} >&2; cat a.txt`);
      assert.deepEqual(["undo", "undo", "apply", "apply"].map(after), [
        "a\none\n",
        "a\n",
        "a\none\n",
        "a\none\ntwo\n",
      ]);
    });

    test("ignored files come back after a move and after `git clean`", async () => {
      const cwd = project(scope, gateway, {
        ".gitignore": ".env\nuploads/\n",
        "server/app.js": "",
      });
      const ignored = { "server/.env": "KEY=made-up", "server/uploads/a.png": "picture" };
      writeFiles(cwd, ignored);
      for (const command of ["mv server backend", "git clean -fdx"]) {
        const op = await run(cwd, bash(command));
        assert.ok(op.changes.ignored.some((file) => file.path === "server/.env"));
        assert.doesNotMatch(await gateway.api(`ops/${op.opId}/diff`), /made-up/);
        await move(op, "undo");
        assert.deepEqual(
          [
            namesIn(cwd),
            Object.keys(ignored).map((name) => fs.readFileSync(path.join(cwd, name), "utf8")),
          ],
          [[".gitignore", "server"], Object.values(ignored)],
        );
      }
    });

    test("in the home folder only file tools are recorded, and nothing else is copied", async () => {
      const home = writeFiles(gateway.env.HOME, { "private/key": "TELLTALE-KEY" });
      const op = await run(home, bash("touch by-command"), write("by-tool"));
      assert.deepEqual([listed(op), op.changes.complete], [["by-tool"], false]);
      assert.match(op.changes.detail, /too wide to scan/);
      assert.equal(inData("TELLTALE-KEY"), "");
    });

    test("`checkpoint-space` drops the oldest, and doctor shows the room used", async () => {
      const cwd = scope.folder();
      const ops = [];
      for (let count = 0; count < 4; count++)
        ops.push(await run(cwd, bash("head -c 9000000 /dev/urandom > large")));
      const used = async () => {
        const { out } = await gateway.cli(["doctor"]);
        return Number(/checkpoints\s+([\d.]+) MB of 30\.0 MB/.exec(out)?.[1] ?? assert.fail(out));
      };
      await until(async () => (await used()) <= 30);
      assert.equal((await move(ops[0], "undo")).json.error, "no_snapshot");
      assert.deepEqual((await move(ops[3], "undo")).json.moved, ["large"]);
    });

    test("`forget` leaves no attachment, diff, allowed command or path", async () => {
      const cwd = scope.folder();
      const op = await gateway.run({
        cwd,
        task: script("Go", bash("echo TELLTALE-TEXT > TELLTALE-PATH")),
        allow: ["echo TELLTALE-ALLOWED"],
        attachments: [{ name: "TELLTALE-NAME", data: btoa("TELLTALE-ATTACHED") }],
      });
      assert.notEqual(inData("TELLTALE-ATTACHED"), "");
      assert.equal((await gateway.cli(["forget", op.sessionId])).code, 0);
      assert.equal(inData("TELLTALE"), "");
      assert.equal((await gateway.call(`ops/${op.opId}/diff`)).json.error, "no_snapshot");
    });

    test("an undo that cannot write a file changes nothing, and works once it can", async () => {
      const cwd = writeFiles(scope.folder(), {
        a: "old",
        large: "old\n".repeat(1_500_000),
        z: "old",
      });
      const { run: sh } = person(gateway.env);
      const state = () => sh(cwd, "ls -A; cksum *");
      const original = state();
      const op = await run(cwd, bash("echo new | tee a large z"));
      const changed = state();
      await move(op, "undo", { dryRun: true });
      // A limit on the size of files stands in for a full disk.
      const limit = (size) => sh(cwd, `prlimit --pid ${gateway.process.pid} --fsize=${size}:`);
      limit(200_000);
      const refusal = await move(op, "undo");
      limit("unlimited");
      assert.deepEqual([refusal.status, state()], [503, changed]);
      assert.equal((await move(op, "undo")).status, 200);
      assert.equal(state(), original);
    });

    test("after a kill in an apply of 1,500 files, the retry and the undo are whole", async () => {
      await gateway.healthWhere((health) => health.ok);
      const cwd = project(scope, gateway);
      const task = script("Go", bash("for n in $(seq 1500); do echo $n > file-$n; done"));
      const op = await gateway.run({ cwd, task, worktree: true });
      const watcher = fs.watch(
        cwd,
        (_, name) => name.startsWith("file-") && gateway.process.kill("SIGKILL"),
      );
      await move(op, "apply").catch(() => {});
      await gateway.process.exited;
      watcher.close();
      await (await gateway.start()).ready();
      assert.equal((await move(op, "apply")).status, 200);
      assert.equal(namesIn(cwd).length, 1501);
      assert.equal((await move(op, "undo")).json.changes.state, "undone");
      assert.deepEqual(namesIn(cwd), ["a.txt"]);
    });

    for (const signal of ["SIGTERM", "SIGKILL"]) {
      test(`what the person edits after a ${signal} of the gateway under an op stays`, async () => {
        const cwd = project(scope, gateway);
        const op = await gateway.api("ops", {
          cwd,
          task: script("Go", write("first"), bash(`touch cut; ${PAUSE}`)),
        });
        await appears(cwd, ".git/paused");
        await gateway.process.end(signal);
        writeFiles(cwd, { mine: "while the gateway was down" });
        await (await gateway.start()).ready();
        const isSeen = signal === "SIGTERM";
        assert.deepEqual(
          listed(await gateway.ended(op)),
          isSeen ? ["cut", "first"] : ["cut?unobserved", "first", "mine?unobserved"],
        );
        await move(op, "undo");
        assert.deepEqual(namesIn(cwd), isSeen ? ["a.txt", "mine"] : ["a.txt", "cut", "mine"]);
      });
    }
  });

  test("with no guard and no git program, an op is recorded from its start to its end", async (t) => {
    const scope = Scope.of(t);
    const model = await scope.model();
    const dsh = await startDsh(scope, release, scope.environment(model));
    const gateway = await Gateway.attached(scope, dsh.url, {
      model,
      env: { PATH: scope.folder() },
    });
    await gateway.ready();
    const cwd = project(scope, { env: scope.environment() });
    const delegated = await gateway.run({
      cwd,
      task: script("Go", bash("touch delegated")),
      session: "new",
    });
    await DshUser.through(gateway).prompt(
      delegated.sessionId,
      script("Typed", bash("sleep 1; touch typed")),
    );
    const [, typed] = await gateway.endedOps(delegated.sessionId, 2);
    assert.deepEqual([listed(delegated), listed(typed)], [["delegated"], ["typed"]]);
    assert.match(typed.changes.detail, /no guard/);
    await gateway.api(`ops/${typed.opId}/undo`, "");
    const next = await gateway.run({ cwd, task: "Next", session: "continue" });
    assert.ok(model.begun.some(({ body }) => body.includes("has undone changes")));
    assert.equal(next.task, "Next");
    const copy = await gateway.run({
      cwd,
      task: script("Go", bash("git log --format=%s > log")),
      worktree: true,
    });
    await gateway.api(`ops/${copy.opId}/apply`, "");
    assert.deepEqual(
      [namesIn(cwd), fs.readFileSync(path.join(cwd, "log"), "utf8")],
      [["a.txt", "delegated", "log"], "first\n"],
    );
  });
}

for (const older of chosen([OLDEST], [MIDDLE])) {
  test(`a session of dsh ${older.name} that was told of an undo goes on in the newest`, async (t) => {
    const scope = Scope.of(t);
    const gateway = await Gateway.launching(scope, older);
    const cwd = scope.folder();
    const goOn = async (task) => {
      const op = await gateway.run({ cwd, task, session: "continue" });
      assert.deepEqual([op.status, op.notes], ["ok", []]);
      return op;
    };
    const tell = async (name) => {
      await gateway.api(`ops/${(await goOn(script("Go", write(name)))).opId}/undo`, "");
      await goOn("Next");
    };
    await tell("first");
    gateway.args = ["--dsh", NEWEST.bin];
    await (await gateway.restart()).ready();
    await tell("second");
    await (await gateway.restart()).ready();
    const { sessionId } = await goOn("Last");
    assert.equal(timesTold(gateway.model, sessionId), 2);
  });
}
