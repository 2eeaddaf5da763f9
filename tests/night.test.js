// A queue of checked ops is left alone among rate limits, kills and jumps of the clock.
// `SEED` chooses the night.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { SettableClock } from "./support/clock.js";
import { Gateway } from "./support/gateway.js";
import { dshOf } from "./support/processes.js";
import {
  NEWEST,
  OLDEST,
  Scope,
  bash,
  billed,
  chosen,
  counted,
  say,
  script,
  seeded,
  sleep,
  until,
} from "./support/rig.js";
import { receiver } from "./support/wire.js";

const SEED = Number(process.env.SEED ?? 20270101);
const OPS = 30;
const FAULTS = 10;
const NIGHT_SECONDS = 400;

/** Some are right at once, some after their check has failed, and some never. */
function taskOf(name, kind) {
  // libfaketime breaks a program that the shell turns into, so each command ends in a builtin.
  const run = (step) => bash(`echo ${name}.${step} >> log; sleep 0.3; true`);
  const finish = bash(`echo ${name}.last >> log; : > ${name}`);
  const claim = say("All tests pass");
  const steps = [
    [run(1), finish, claim],
    [run(1), claim, finish, claim],
    [run(1), claim],
  ][kind];
  return script(name, ...steps);
}

for (const release of chosen([NEWEST], [OLDEST])) {
  test(`a night on dsh ${release.name} ends with each op checked or pushed, and the bill whole`, async (t) => {
    const scope = Scope.of(t);
    const [random, clock, bark] = [seeded(SEED), new SettableClock(scope), await receiver(scope)];
    const config = `[[notifier]]\nkind = "bark"\nurl = "${bark.url}/key"\n`;
    const gateway = await Gateway.launching(scope, release, { config, env: clock.env });
    const { model } = gateway;
    const projects = [scope.folder(), scope.folder()];
    for (let index = 0; index < OPS; index++) {
      const name = `task${String(index).padStart(2, "0")}`;
      const task = taskOf(name, Math.floor(random() * 2.3));
      await gateway.api("ops", {
        cwd: projects[index % 2],
        task,
        check: `test -e ${name}`,
        timeout: 120,
      });
    }

    const faults = [
      async () => {
        model.outage = random() < 0.5 ? 429 : 503;
        await sleep(2500);
        model.outage = undefined;
      },
      async () => {
        process.kill(dshOf(gateway), "SIGKILL");
        await gateway.healthWhere(({ ok }) => !ok);
      },
      () => gateway.restart("SIGKILL"),
      () => clock.move(2400),
      () => clock.move(-600),
    ];
    const order = Array.from({ length: FAULTS }, (_, index) => [
      random(),
      faults[index % faults.length],
    ]);
    for (const [, fault] of order.sort(([one], [other]) => one - other)) {
      await sleep(500 + 2000 * random());
      await fault();
      await gateway.ready();
    }

    const list = async () => (await gateway.api("ops?limit=500")).ops;
    const unfinished = async () => (await list()).filter(({ status }) => status === "running");
    await until(
      async () => !(await unfinished()).length,
      async () => `seed ${SEED}: ${JSON.stringify(await unfinished())}`,
      NIGHT_SECONDS,
    );
    const ops = await list();
    t.diagnostic(JSON.stringify(ops.map(({ stopReason, status }) => stopReason ?? status)));
    assert.equal(ops.length, OPS);
    for (const { task, cwd, status, stopReason, check, error } of ops) {
      const name = task.split(" ")[0];
      if (status === "ok") {
        assert.ok(check.passed && fs.existsSync(path.join(cwd, name)), name);
        continue;
      }
      // Only a kill or the op's own work may end it badly.
      assert.ok(status === "interrupted" || stopReason === "check_failed", `${name}: ${error}`);
      const tellsOfIt = ({ body }) =>
        body.body.includes(name) &&
        /dsh was interrupted|failed its check/.test(body.title + body.body);
      await until(
        () => bark.posts.some(tellsOfIt),
        () => `a push on ${name} among ${bark.posts.map(({ text }) => text)}`,
      );
    }
    assert.ok(ops.filter(({ status }) => status === "ok").length >= OPS / 3);
    const ran = projects.flatMap((cwd) =>
      fs.readFileSync(path.join(cwd, "log"), "utf8").trim().split("\n"),
    );
    assert.deepEqual(ran, [...new Set(ran)]);

    // Only a request that was in flight at a kill may be missing, and it is then unmetered.
    const { total } = await gateway.api("usage");
    const missing = model.bill.length - total.requests;
    assert.ok(
      missing >= 0 && missing <= total.unmeteredRequests,
      `${missing}: ${JSON.stringify(total)}`,
    );
    if (missing === 0) assert.deepEqual(counted(total), billed(model.bill));
  });
}
