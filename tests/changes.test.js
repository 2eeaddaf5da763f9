// Delegation that can be checked, undone, run side by side and steered.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import {
  HANG,
  NEWEST,
  OLDEST,
  Scope,
  awaiting,
  bash,
  chosen,
  ending,
  escalation,
  freePort,
  say,
  script,
  subagent,
  until,
  write,
} from "./support/rig.js";

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/** A repository with committed, uncommitted and untracked work. */
function repository(scope) {
  const cwd = scope.folder("项目");
  const sh = (command, input) =>
    execFileSync("sh", ["-ec", command], { cwd, input, encoding: "utf8" });
  sh(`git init -q; mkdir src; seq 9 > src/数.txt; git add -A; git -c user.name=t -c user.email=t@t commit -qm first
      echo 10 >> src/数.txt; echo mine > untracked`);
  return {
    cwd,
    sh,
    state: () => sh("find . -path ./.git -prune -o -type f -exec cksum {} + | sort"),
  };
}

for (const release of chosen([NEWEST], [OLDEST])) {
  describe(`delegating to dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway;
    before(async () => {
      gateway = await Gateway.launching(scope, release, {
        args: ["--tls-listen", `127.0.0.1:${await freePort()}`],
      });
    });
    after(() => scope.close());
    const submit = (fields) => gateway.api("ops", fields);
    const heard = (text) => gateway.model.begun.some(({ body }) => body.includes(text));
    const cli = async (...args) => {
      const { code, out, err } = await gateway.cli(args);
      assert.equal(code, 0, out + err);
      return out;
    };

    test("an op shows what it changed, and that is undone and applied even after a cancel and a restart", async () => {
      const { cwd, sh, state } = repository(scope);
      const [original, repositoryItself] = [state(), sh("cksum .git/index .git/refs/*/*")];
      const helper = subagent(script("Help", write("新.md")), { run_in_background: false });
      const steps = [
        bash("rm untracked; sed -i s/10/ten/ src/数.txt; printf '\\0' > blob"),
        helper,
        bash("sleep 600"),
      ];
      const op = await submit({ cwd, task: script("Wreck", ...steps) });
      await until(() => fs.existsSync(path.join(cwd, "新.md")));
      await gateway.cancel(op);
      const { changes, project } = await gateway.ended(op);
      assert.deepEqual(
        changes.files.map((file) => Object.values(file).slice(0, 4)),
        [
          ["blob", "added", null, null],
          ["src/数.txt", "modified", 1, 1],
          ["untracked", "deleted", 0, 1],
          ["新.md", "added", 1, 0],
        ],
      );
      assert.deepEqual([changes.complete, project], [true, cwd]);
      const [changed, shortId] = [state(), op.opId.slice(0, 10)];
      await gateway.process.end();
      sh("git apply --reverse --check", await cli("ops", shortId, "--diff"));
      assert.match(await cli("ops", "--workdir", cwd), new RegExp(`^OP.*\n${op.opId}.*\n$`));
      assert.match(await cli("usage", "--month", "--by", "project"), /项目/);
      assert.match(await cli("search", "Wreck"), new RegExp(op.sessionId));
      assert.match(await cli("search", "--no-such", "--json"), /"items": \[\]/);
      await (await gateway.start()).ready();

      sh("echo later >> 新.md");
      const { status, json } = await gateway.call(`ops/${op.opId}/undo`, "");
      assert.deepEqual(
        [status, json.error, json.paths, sh("ls blob")],
        [409, "conflict", ["新.md"], "blob\n"],
      );
      sh("printf x > 新.md");
      assert.match(await cli("undo", shortId), /4, undone/);
      assert.deepEqual(
        [state(), sh("cksum .git/index .git/refs/*/*")],
        [original, repositoryItself],
      );
      await cli("apply", shortId);
      assert.equal(state(), changed);
    });

    test("ops that may write take turns in a project, and `after` needs a good ending", async () => {
      const { cwd, sh } = repository(scope);
      const append = (word) =>
        script(
          "Add",
          bash(
            `old=$(cat ${cwd}/src/数.txt); ${awaiting(`${cwd}/.git/go`)}; printf '%s\\n' "$old" ${word} > ${cwd}/src/数.txt`,
          ),
        );
      const first = await submit({ cwd, task: append("a") });
      const second = await submit({ cwd: path.join(cwd, "src"), task: append("b") });
      assert.deepEqual([second.queuedBehind, second.project], [first.opId, cwd]);
      const reader = await submit({ cwd, task: HANG, permissionMode: "read-only" });
      const dependant = await submit({ cwd: scope.folder(), task: "Hello", after: reader.opId });
      assert.equal(
        ending(await gateway.ended(await submit({ cwd, task: "Hello", parallel: true }))),
        "ok end_turn",
      );
      await gateway.cancel(reader);
      assert.equal(ending(await gateway.ended(dependant)), "error blocked");
      sh("touch .git/go");
      assert.match(
        await cli("ops", second.opId, first.opId, "--wait"),
        new RegExp(`Op: ${first.opId}`),
      );
      assert.equal((await gateway.ended(second)).changes.files[0].added, 1);
      assert.equal(sh("tail -n 2 src/数.txt"), "a\nb\n");
    });

    test("worktrees run at once on the project as it is, merge three ways, and then go", async () => {
      const { cwd, sh, state } = repository(scope);
      const original = state();
      const edit = (from, to) =>
        script(
          "Edit",
          bash(
            `sed -i s/^${from}$/${to}/ 数.txt; git status --short; git diff --stat; git log --format=%s`,
          ),
        );
      const edits = [edit(1, "one"), edit(9, "nine"), edit(1, "uno")];
      const submitted = await Promise.all(
        edits.map((task) => submit({ cwd: path.join(cwd, "src"), task, worktree: true })),
      );
      const [one, nine, uno] = await Promise.all(submitted.map((op) => gateway.ended(op)));
      assert.match(
        (await gateway.results(one))[0],
        /\?\? \.\.\/untracked[^]*1 file changed[^]*first/,
      );
      assert.deepEqual(
        [state(), one.project, one.changes.state, one.changes.complete],
        [original, cwd, "in-worktree", true],
      );
      const followUp = await gateway.run({
        sessionId: nine.sessionId,
        task: script("More", write("more")),
      });
      assert.equal(followUp.worktree, nine.worktree);
      for (const { opId } of [one, followUp]) await cli("apply", opId);
      assert.equal(sh("grep '[a-z]' src/数.txt; cat src/more"), "one\nnine\nx");
      const merged = state();
      const refusal = await gateway.cli(["apply", uno.opId]);
      assert.deepEqual(
        [refusal.code, /src\/数\.txt/.test(refusal.err), state(), fs.existsSync(uno.worktree)],
        [1, true, merged, true],
      );
      assert.equal((await gateway.api(`ops/${uno.opId}/undo`, "")).worktree, null);
      assert.deepEqual(
        [one, nine, uno].map(({ worktree }) => fs.existsSync(worktree)),
        [false, false, false],
      );
      await cli("undo", followUp.opId);
      assert.equal(sh("grep '[a-z]' src/数.txt"), "one\n");
      const { groups } = await gateway.api("usage?by=project");
      // Eight steps and three titles.
      assert.equal(groups.find(({ key }) => key === cwd).requests, 11);
    });

    test("steering reaches the model within its op, and is refused after its end", async () => {
      const cwd = scope.folder();
      const op = await submit({
        cwd,
        task: script("Go", bash(`touch began; ${awaiting("go")}`), say("done")),
      });
      const queued = await submit({ cwd, task: "Later" });
      await until(() => fs.existsSync(path.join(cwd, "began")));
      await cli("steer", op.opId, "- use tabs");
      await cli("steer", queued.opId, "and more");
      fs.writeFileSync(path.join(cwd, "go"), "");
      assert.equal((await gateway.ended(queued)).task, "Later\n\nand more");
      assert.deepEqual(
        [heard("- use tabs"), (await gateway.endedOps(op.sessionId)).map(ending)],
        [true, ["ok end_turn"]],
      );
      assert.equal((await gateway.call(`ops/${op.opId}/steer`, { text: "late" })).status, 409);
    });

    test("a grant covers one exact call in one op, and a rejection can say why", async () => {
      const cwd = scope.folder();
      const calls = ["echo listed", "echo again", "echo again", "echo again "].map(escalation);
      const asked = await gateway.cli([
        "run",
        script("Go", ...calls, say("all pass")),
        "--workdir",
        cwd,
        "--allow",
        "echo listed",
        "--json",
      ]);
      const [first] = JSON.parse(asked.out).pendingApprovals;
      const next = await gateway.cli(["approve", first.approvalId, "--for-op", "--wait", "--json"]);
      const [second] = JSON.parse(next.out).pendingApprovals;
      assert.deepEqual(
        [first.args.command, next.code, second.args.command],
        ["echo again", 3, "echo again "],
      );
      const report = await cli("approve", second.approvalId, "--reason", "不要联网", "--wait");
      assert.match(report, /Commands that failed\n- echo again \[not allowed[^]*all pass/);
      assert.ok(heard("不要联网"));
      const audit = (await gateway.api("audit")).entries.slice(0, 4).reverse();
      assert.deepEqual(
        audit.map(({ action, actor }) => `${action} ${actor}`),
        [
          "approval.allowed-once cli, beforehand",
          "approval.allowed-for-op cli/script",
          "approval.allowed-once cli/script, beforehand",
          "approval.rejected cli/script",
        ],
      );
      const later = await gateway.ended(
        await submit({
          sessionId: first.sessionId,
          task: script("Go", calls[1]),
          approvalTimeout: 0.1,
        }),
      );
      assert.deepEqual(later.expiredApprovals, ["bash: echo again"]);
    });

    test("piped input joins the task, an idle pipe does not hang it, and attachments arrive", async () => {
      const cwd = scope.folder();
      const piped = await gateway.cli(["run", "- review this", "--json", "--workdir", cwd], {
        input: "+a line\n",
      });
      assert.equal(JSON.parse(piped.out).task, "- review this\n\n+a line");
      const [notes, image] = ["笔记.txt", "dot.PNG"].map((name) => path.join(scope.folder(), name));
      fs.writeFileSync(notes, "attached-text");
      fs.writeFileSync(image, PIXEL, "base64");
      const idle = gateway.spawnCli(["run", "Look", "--attach", notes, "--json", "--workdir", cwd]);
      assert.equal(await idle.exited, 0, idle.err);
      const { opId, sessionId } = JSON.parse(idle.out);
      const [, copy] = /Attached file: ([^"]+)/.exec(await gateway.api(`ops/${opId}/events`));
      const reading = await gateway.run({
        sessionId,
        task: script("Read", { tool: "read", args: { file_path: copy } }, bash(`cat '${copy}'`)),
      });
      assert.deepEqual(
        (await gateway.results(reading)).map((text) => text.includes("attached-text")),
        [true, true],
      );
      await DshUser.through(gateway).configure("llm-deepseek", {
        models: [{ id: reading.model, inputModalities: ["text", "image"] }],
      });
      await cli("run", "See", "--attach", image, "--workdir", cwd);
      assert.ok(heard(`"type":"image`));
    });

    test("the balance is asked only where dsh sends its key", async () => {
      assert.equal(await cli("balance"), "110.00 CNY\n");
      assert.deepEqual(gateway.model.balanceAskedWith, ["Bearer sk-scripted"]);
    });

    test("another machine connects by a pairing link, pins the certificate, and can be revoked", async () => {
      const [other, cwd] = [new Gateway(scope), scope.folder()];
      const { url } = await gateway.api("links", { remote: true });
      assert.match(
        (await other.cli(["connect", `${url.slice(0, -4)}AAAA`])).err,
        /not spent.*not the one/,
      );
      assert.equal((await other.cli(["connect", url])).code, 0);
      assert.match((await other.cli(["run", "Hello"])).err, /give --workdir/);
      assert.match(
        (await other.cli(["run", script("Go", write("far")), "--workdir", cwd])).out,
        /added far/,
      );
      const [device] = (await gateway.api("devices")).devices;
      assert.match(device.name, /^Command line/);
      await cli("devices", "revoke", device.deviceId);
      assert.match((await other.cli(["ops"])).err, /revoked/);
    });

    test("what a person left in dsh's queue does not take the next op's mode, nor the op lose it", async () => {
      const [cwd, outside, user] = [scope.folder(), scope.folder(), DshUser.through(gateway)];
      const first = await gateway.opWhere(
        await submit({ cwd, task: HANG }),
        ({ queued }) => !queued,
      );
      await until(() => heard("Hang"));
      await user.prompt(first.sessionId, script("Mine", bash(`touch mine ${outside}/mine`)));
      await gateway.cancel(first);
      await gateway.ended(first);
      const task = script("Next", bash(`touch ${outside}/ops`));
      await gateway.run({ sessionId: first.sessionId, task, permissionMode: "danger-full-access" });
      assert.deepEqual([fs.readdirSync(cwd), fs.readdirSync(outside)], [["mine"], ["ops"]]);
    });
  });
}
