// Work that is left alone is checked, outlasts passing faults, and says when it has failed.
// The rules are tested in Rust. libfaketime stands in for sleep and for a clock that is set.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { SettableClock } from "./support/clock.js";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { dshOf, hasProcessIn } from "./support/processes.js";
import { IDENTITY, person, writeFiles } from "./support/project.js";
import {
  HANG,
  MIDDLE,
  NEWEST,
  OLDEST,
  Scope,
  awaiting,
  bash,
  billed,
  chosen,
  counted,
  ending,
  escalation,
  freePort,
  job,
  say,
  schedule,
  script,
  sleep,
  slowly,
  until,
  write,
} from "./support/rig.js";
import { receiver } from "./support/wire.js";

const barkAt = ({ url }) => `[[notifier]]\nkind = "bark"\nurl = "${url}/key"\n`;
const pushWith = (bark, text) =>
  until(
    () => bark.posts.find((post) => post.text.includes(text))?.body,
    () => `a push with ${text}: ${bark.posts.map((post) => post.text)}`,
  );
/** Until a file `stop` appears. */
const serving = (port) =>
  `${process.execPath} -e 'require("net").createServer().listen(${port})' & ${awaiting("stop")}; kill $!`;
const read = (folder, name) => fs.readFileSync(path.join(folder, name), "utf8");

for (const release of chosen([NEWEST, OLDEST], [MIDDLE])) {
  describe(`checks on dsh ${release.name}`, { concurrency: 3 }, () => {
    const scope = new Scope();
    let gateway, configured;
    before(async () => {
      configured = scope.folder();
      const config = `[[project]]\npath = '${configured}'\ncheck = "false"\ncheck-rounds = 1\n`;
      gateway = await Gateway.launching(scope, release, { config });
      writeFiles(gateway.env.HOME, { ".gitconfig": IDENTITY });
    });
    after(() => scope.close());

    test("a false claim fails its check, and the agent mends it from the output", async () => {
      const [cwd, outside] = [scope.folder(), scope.folder()];
      const task = script("Fix", say("All tests pass"), write("sum.test.js"), say("Mended"));
      const check = `touch ${outside}/escaped; echo "wanted $WANTED" >&2; test -e sum.test.js`;
      const { code, out } = await gateway.cli(
        ["run", task, "--workdir", cwd, "--check", check, "--env", "WANTED"],
        { env: { WANTED: "three" } },
      );
      assert.equal(code, 0, out);
      assert.match(
        out,
        /^Status: done · \S+\nCheck passed in round 2: .+\nIt changed tests or their settings: sum.test.js\n\n## Changed files \(1\)/,
      );
      const [op] = (await gateway.api(`ops?cwd=${cwd}`)).ops;
      assert.match(
        JSON.stringify(gateway.model.latest.get(op.sessionId)),
        /exit code 1.+wanted three/,
      );
      assert.deepEqual(fs.readdirSync(outside), []);
    });

    test("a project's check is its ops' default, and `resume` goes on after it has failed", async () => {
      const task = script("Fix", say("All tests pass"), say("Still so"));
      const failed = await gateway.run({ cwd: configured, task });
      assert.deepEqual([ending(failed), failed.check.rounds], ["error check_failed", 1]);
      const { code, out } = await gateway.cli(["resume", failed.opId]);
      assert.match(
        `${code} ${out}`,
        /^1 Status: check failed · \S+\nCheck failed: false\n[^]+Still so/,
      );
      for (const without of [{ check: "" }, { permissionMode: "read-only" }])
        assert.equal(
          (await gateway.run({ cwd: configured, task: "Look", ...without })).check,
          null,
        );
    });

    test("a check runs on a worktree's code, and ends with its op", async () => {
      const cwd = scope.folder();
      person(gateway.env).repository(cwd, { answer: "wrong" });
      const task = script("Fix", bash("echo right > answer"), say("Done"));
      const check = `grep right ${cwd}/answer && test -n "$PORT"`;
      assert.equal(ending(await gateway.run({ cwd, task, check, worktree: true })), "ok end_turn");
      assert.equal(read(cwd, "answer"), "wrong");
      const failed = await gateway.run({
        cwd,
        task,
        check: "false",
        checkRounds: 1,
        worktree: true,
      });
      assert.equal((await gateway.api(`ops/${failed.opId}/apply`, {})).canResume, false);
      assert.match(
        (await gateway.call(`ops/${failed.opId}/resume`, {})).text,
        /has left its worktree/,
      );

      const hung = await gateway.api("ops", { cwd, task: "Go", check: "touch begun; sleep 600" });
      await until(() => fs.existsSync(path.join(cwd, "begun")));
      assert.equal((await gateway.api(`ops/${hung.opId}`)).check.running, true);
      await gateway.cancel(hung);
      const cancelled = await gateway.ended(hung);
      assert.deepEqual(
        [ending(cancelled), cancelled.changes.files[0].path],
        ["error aborted", "begun"],
      );
      await until(() => !hasProcessIn(cwd), "the check to end");
    });

    test("a server does not hold its op, and its end still wakes that", async () => {
      const [cwd, port] = [scope.folder(), await freePort()];
      const op = await gateway.api("ops", {
        cwd,
        task: script("Serve", job(serving(port)), say("Up"), say("Down")),
      });
      const ended = await gateway.api(`ops/${op.opId}?wait=45`);
      assert.deepEqual([ending(ended), ended.background.length], ["ok end_turn", 1]);
      fs.writeFileSync(path.join(cwd, "stop"), "");
      await gateway.opWhere(op, ({ summary }) => summary.text === "Down");
    });
  });

  describe(`faults on dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, bark;
    before(async () => {
      bark = await receiver(scope);
      gateway = await Gateway.launching(scope, release, { config: barkAt(bark) });
    });
    after(() => scope.close());

    test("a rate limit is waited out, and nothing is sent or run twice", async () => {
      const cwd = scope.folder();
      const steps = [bash(`echo ran >> log; ${awaiting("go")}`), say("Done")];
      const submit = (task) => gateway.api("ops", { cwd, task, session: "continue" });
      gateway.model.outage = 429;
      const [first, second] = [await submit(script("First", ...steps)), await submit("Second")];
      const waiting = await gateway.opWhere(first, ({ queuedFor }) => queuedFor === "model");
      assert.match(waiting.notes.join(), /scripted failure 429/);
      gateway.model.outage = undefined;
      await until(() => fs.existsSync(path.join(cwd, "log")));
      gateway.model.outage = 503;
      fs.writeFileSync(path.join(cwd, "go"), "");
      await gateway.opWhere(first, ({ notes }) => /503/.test(notes));
      gateway.model.outage = undefined;
      assert.equal(ending(await gateway.ended(second)), "ok end_turn");
      assert.equal((await gateway.ended(first)).summary.text, "Done");
      const sent = JSON.stringify(gateway.model.latest.get(first.sessionId).messages);
      assert.deepEqual([sent.match(/First SCRIPT/g).length, read(cwd, "log")], [1, "ran\n"]);
    });

    test("an empty balance is one push for its queue, which `resume` takes up after a restart", async () => {
      const [cwd, env] = [scope.folder(), { TOKEN: "made-up" }];
      const steps = [bash(awaiting("go")), bash("echo $TOKEN >> log")];
      const submit = (name) =>
        gateway.api("ops", { cwd, env, task: script(name, ...steps), session: "continue" });
      const ops = [await submit("Alpha"), await submit("Beta"), await submit("Gamma")];
      await gateway.opWhere(ops[0], ({ toolCallCount }) => toolCallCount);
      gateway.model.outage = 402;
      fs.writeFileSync(path.join(cwd, "go"), "");
      const push = await pushWith(bark, "Alpha");
      assert.equal(push.title, "3 of dsh's tasks failed");
      assert.match(push.body, /no balance left[^]+Alpha[^]+blocked[^]+Beta[^]+Gamma/);
      gateway.model.outage = undefined;
      await (await gateway.restart()).ready();
      const refused = await gateway.cli(["resume", ops[0].opId]);
      assert.match(`${refused.code} ${refused.err}`, /^2 .+TOKEN.+resume --env/);
      const resumed = await gateway.cli(["resume", ops[0].opId, "--env", "TOKEN"], { env });
      assert.equal(resumed.code, 0, resumed.out + resumed.err);
      assert.equal(ending(await gateway.ended(ops[2])), "ok end_turn");
      assert.equal(read(cwd, "log"), "made-up\n".repeat(3));
    });

    test("an op that dsh died in goes on, delegated or typed, and keeps all its changes", async () => {
      const [cwd, typedIn] = [scope.folder(), scope.folder()];
      const task = script(
        "Go",
        write("first"),
        bash(awaiting("never")),
        write("second"),
        say("Done"),
      );
      const op = await gateway.api("ops", { cwd, task, check: "test -e second" });
      const sessionId = await DshUser.through(gateway).start(typedIn, task);
      await until(() => hasProcessIn(cwd) && hasProcessIn(typedIn));
      // dsh writes its log a moment late.
      await sleep(1500);
      process.kill(dshOf(gateway), "SIGKILL");
      const cut = [await gateway.ended(op), ...(await gateway.endedOps(sessionId))];
      await gateway.ready();
      for (const { opId, status, canResume } of cut) {
        assert.deepEqual([status, canResume], ["interrupted", true]);
        const ended = await gateway.ended(await gateway.api(`ops/${opId}/resume`, {}));
        assert.deepEqual([ending(ended), ended.summary.text], ["ok end_turn", "Done"]);
      }
      assert.deepEqual((await gateway.api(`ops/${op.opId}/undo`, {})).moved, ["first", "second"]);
    });

    test("a turn that is woken after the check makes that out of date, and its failure is pushed", async () => {
      const [cwd, port] = [scope.folder(), await freePort()];
      const task = script("Serve late", job(serving(port)), say("Up"), write("half"), {
        fail: 400,
      });
      const op = await gateway.run({ cwd, task, check: "test ! -e half" });
      fs.writeFileSync(path.join(cwd, "stop"), "");
      const push = await pushWith(bark, "failed after it had finished");
      assert.match(push.body, /but the agent has worked since[^]+scripted failure 400/);
      assert.equal((await gateway.api(`ops/${op.opId}`)).failedLater, true);
    });

    test("an approval takes the start of its id, and one that expires is pushed as not run", async () => {
      const task = script("Ask", escalation("echo one"), escalation("echo two"), say("Done"));
      const op = await gateway.run({ cwd: scope.folder(), task, approvalTimeout: 4 });
      const start = op.pendingApprovals[0].approvalId.slice(0, 8);
      assert.equal(
        (await gateway.api(`approvals/${start}`, { outcome: "allowed-once" })).outcome,
        "allowed-once",
      );
      const push = await pushWith(bark, "something not run");
      assert.match(push.body, /^Not run, since nobody approved in time: bash: echo two\n/);
      assert.match(
        (await gateway.cli(["ops", op.opId])).out,
        /^Status: done, with something not run/,
      );
    });
  });
}

for (const release of chosen([NEWEST])) {
  test("each scheduled run is an op with its own outcome and timeout, and ends with its parent", async (t) => {
    const scope = Scope.of(t);
    const [bark, cwd] = [await receiver(scope), scope.folder()];
    const gateway = await Gateway.launching(scope, release, { config: barkAt(bark) });
    const timers = [8, 11, 14].map((seconds) =>
      schedule(`In ${seconds}`, { after_seconds: seconds }),
    );
    const runs = [write("made"), say("Ran"), bash(awaiting("never"))];
    const parent = await gateway.run({
      cwd,
      task: script("Plan", ...timers, say("Set"), ...runs),
      timeout: 7,
    });
    await gateway.endedOps(parent.sessionId, 2);
    gateway.model.outage = 402;
    await gateway.endedOps(parent.sessionId, 3);
    gateway.model.outage = undefined;
    await until(() => hasProcessIn(cwd), "the third run");
    await gateway.cancel(parent);
    const [, ...children] = await gateway.endedOps(parent.sessionId, 4);
    assert.deepEqual(
      children.map((run) => [ending(run), run.parent, run.changes.fileCount]),
      [
        ["ok end_turn", parent.opId, 1],
        ["error error", parent.opId, 0],
        ["error aborted", parent.opId, 0],
      ],
    );
    assert.match((await pushWith(bark, "scripted failure 402")).body, /^In 11 /);
  });

  test("config.toml is followed while an op runs, and a bad one changes nothing", async (t) => {
    const scope = Scope.of(t);
    const [bark, cwd] = [await receiver(scope), scope.folder()];
    const gateway = await Gateway.launching(scope, release);
    const running = await gateway.api("ops", { cwd: scope.folder(), task: HANG });
    const price = `[[price]]\nmodel = "${(await gateway.run({ cwd, task: "Hi" })).model.split("/").at(-1)}"\nhit = 0\nmiss = 0\noutput = 0\n`;
    const project = `[[project]]\npath = '${cwd}'\ncheck = "false"\n`;
    gateway.configure(`daily-budget = 70\n${barkAt(bark)}${project}${price}`);
    await until(async () => (await gateway.api("budget")).day.limit === 70);
    gateway.configure("daily-budget = seventy");
    const { warnings } = await gateway.healthWhere((health) => health.warnings.length);
    assert.match(warnings[0].detail, /earlier settings still hold/);
    const headers = { ...gateway.bearer, "accept-language": "zh" };
    const [inChinese] = (await gateway.request("/webui/health", { headers })).json.warnings;
    assert.match(inChinese.remedy, /\p{Script=Han}/u);
    const { code, err, out } = await gateway.cli(["run", "Go", "--workdir", cwd, "--json"]);
    assert.match(err, /earlier settings still hold/);
    assert.deepEqual([code, JSON.parse(out).usage.cost], [1, 0]);
    await pushWith(bark, "failed its check");
    gateway.configure('hide = "~/private"');
    await gateway.healthWhere((health) => /next start/.test(health.warnings[0]?.detail));
    assert.equal((await gateway.api(`ops/${running.opId}`)).status, "running");
  });

  test("turns go on after the gateway alone was paused for over a minute", async (t) => {
    const scope = Scope.of(t);
    const gateway = await Gateway.launching(scope, release);
    const [cwd, typedIn] = [scope.folder(), scope.folder()];
    const task = script("Go", bash(awaiting("go")), write("made"), say("Done"));
    const op = await gateway.api("ops", { cwd, task, timeout: 50 });
    const sessionId = await DshUser.through(gateway).start(typedIn, task);
    await until(() => hasProcessIn(cwd) && hasProcessIn(typedIn));
    gateway.process.kill("SIGSTOP");
    try {
      for (const folder of [cwd, typedIn]) fs.writeFileSync(path.join(folder, "go"), "");
      await sleep(70_000);
    } finally {
      gateway.process.kill("SIGCONT");
    }
    for (const ended of [await gateway.ended(op), ...(await gateway.endedOps(sessionId))])
      assert.deepEqual([ending(ended), ended.summary.text], ["ok end_turn", "Done"], ended.error);
  });

  describe("under a clock that is set", () => {
    const scope = new Scope();
    let gateway, clock;
    before(async () => {
      clock = new SettableClock(scope);
      // A Wednesday. The peak hours begin at 9:00.
      clock.set("2027-01-13T03:00+08:00");
      gateway = await Gateway.launching(scope, release, {
        env: { ...clock.env, TZ: "Asia/Shanghai" },
      });
    });
    after(() => scope.close());

    test("sleep counts against neither timeout, and a clock set back puts neither off", async () => {
      const task = script("Go", escalation("true"), say("Done"));
      const op = await gateway.run({ cwd: scope.folder(), task });
      const cwd = scope.folder();
      const working = await gateway.api("ops", { cwd, task: script("Go", bash(awaiting("go"))) });
      await until(() => hasProcessIn(cwd));
      clock.move(2400);
      await sleep(2000);
      fs.writeFileSync(path.join(cwd, "go"), "");
      await gateway.api(`approvals/${op.pendingApprovals[0].approvalId}`, {
        outcome: "allowed-once",
      });
      for (const each of [op, working])
        assert.equal(ending(await gateway.ended(each)), "ok end_turn");

      const hung = await gateway.api("ops", { cwd, task: HANG, timeout: 8 });
      await gateway.opWhere(hung, ({ queued }) => !queued);
      clock.move(-2400);
      assert.equal(ending(await gateway.ended(hung)), "error timeout");
      const next = await gateway.run({
        sessionId: hung.sessionId,
        task: script("Next", write("x"), say("Done")),
      });
      assert.deepEqual([ending(next), next.changes.fileCount], ["ok end_turn", 1]);
    });

    test("a request during which the clock is set back is counted once", async () => {
      const op = await gateway.api("ops", { cwd: scope.folder(), task: script("Go", slowly(100)) });
      await until(() => gateway.model.latest.has(op.sessionId));
      await sleep(500);
      clock.move(-600);
      await gateway.ended(op);
      const { total } = await gateway.api("usage");
      assert.deepEqual(counted(total), billed(gateway.model.bill));
    });

    test("an op waits for its time through a restart, and out the peak hours between steps", async () => {
      const cwd = scope.folder();
      const task = script("Go", bash(`echo ran >> log; ${awaiting("go")}`), say("Done"));
      const flags = ["--workdir", cwd, "--detach"];
      const { out, err } = await gateway.cli(["run", task, ...flags, "--at", "8:30", "--off-peak"]);
      assert.match(err, /It waits until 2027-01-13 08:30/);
      const op = { opId: out.trim() };
      await (await gateway.restart()).ready();
      clock.set("2027-01-13T08:59:00+08:00");
      await until(() => fs.existsSync(path.join(cwd, "log")));
      clock.set("2027-01-13T09:00:05+08:00");
      fs.writeFileSync(path.join(cwd, "go"), "");
      const held = await gateway.opWhere(op, ({ queuedFor }) => queuedFor === "time");
      assert.equal(held.waitsUntil, "2027-01-13T04:00:00.000Z");
      const hinted = await gateway.cli(["run", "Hi", "--workdir", scope.folder()]);
      assert.equal(hinted.err.match(/--off-peak/g).length, 1);
      await (await gateway.restart()).ready();
      await gateway.opWhere(op, ({ queuedFor }) => queuedFor === "time");
      clock.set("2027-01-13T12:00:05+08:00");
      const ended = await gateway.ended(op);
      assert.deepEqual(
        [ending(ended), ended.costDetail.peakRequests, read(cwd, "log")],
        ["ok end_turn", 0, "ran\n"],
      );
      assert.equal(ended.saved, ended.usage.cost);
      assert.match((await gateway.cli(["ops", op.opId])).out, /saved off-peak/);
    });
  });

  test("the system is asked not to sleep while an op works", async (t) => {
    const scope = Scope.of(t);
    const address = `unix:path=${scope.folder()}/bus`;
    const bus = scope.spawn("dbus-daemon", [
      "--session",
      "--nofork",
      "--print-address",
      `--address=${address}`,
    ]);
    await until(() => bus.out);
    const monitor = scope.spawn("dbus-monitor", ["--address", address]);
    const gateway = await Gateway.launching(scope, release, {
      env: { DBUS_SYSTEM_BUS_ADDRESS: address },
    });
    assert.doesNotMatch(monitor.out, /Inhibit/);
    await gateway.api("ops", { cwd: scope.folder(), task: HANG });
    await until(
      () => /member=Inhibit\s+string "idle"/.test(monitor.out),
      () => monitor.out,
    );
  });
}
