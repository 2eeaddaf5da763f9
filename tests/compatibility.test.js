// The rehearsal passes on every real release, can fail at each step, and decides what is refused.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Gateway } from "./support/gateway.js";
import { RELEASES, Scope, billed, counted, question, say, script } from "./support/rig.js";
import { standIn } from "./support/stand-in.js";

const STEPS = "start page prompt tool approval question subagent cancel history guard ledger".split(
  " ",
);

async function rehearse(gateway, release, env) {
  const { code, out } = await gateway.cli(["rehearse", "--dsh", release.bin, "--json"], { env });
  return { code, ...JSON.parse(out) };
}

for (const release of RELEASES) {
  test(`dsh ${release.name} passes, with no key and without touching the user's files`, async (t) => {
    const scope = Scope.of(t);
    const [home, usersModel] = [scope.folder(), await scope.model()];
    const gateway = new Gateway(scope, { model: usersModel });
    const report = await rehearse(gateway, release, { HOME: home, DEEPSEEK_API_KEY: undefined });
    assert.deepEqual(
      report.steps.filter(({ ok }) => !ok),
      [],
    );
    assert.deepEqual(
      report.steps.map(({ name }) => name),
      STEPS,
    );
    assert.match(report.steps[1].detail, /has the slots \S+turnTail, \S+actions, \S+dock$/);
    assert.deepEqual([report.code, report.ok, report.dshVersion], [0, true, release.version]);
    assert.deepEqual(
      [fs.readdirSync(home), fs.readdirSync(gateway.env.DSH_HOME), usersModel.bill],
      [[], [], []],
    );
    assert.ok(!fs.existsSync(path.join(gateway.data, "stage")));
  });
}

for (const [fault, step, cause] of [
  ["start", "start", /does not boot/],
  ["page", "page", /without the gateway's script[^]*GET \/webui/],
  ["prompt", "prompt", /to dsh: session\/prompt .*Rehearse.*\nfrom dsh: .*"ok":false/],
  ["approval", "approval", /the approval shows [^]* in place of [^]*echo ran/],
  ["rejection", "approval", /allowed-once|rejected command ran/],
  ["question", "question", /Ultramarine[^]*\$events\/result/],
  ["cancel", "cancel", /goes on working[^]*session\/cancel/],
  ["history", "history", /but the op has ``/],
  ["guard", "guard", /the guard did not load/],
  ["ledger", "ledger", /on the bill, but .* in the ledger/],
]) {
  test(`a dsh with a broken ${fault} fails at the step ${step}`, async (t) => {
    const scope = Scope.of(t);
    const gateway = new Gateway(scope);
    const report = await rehearse(gateway, standIn(scope, { fault }));
    const failure = report.steps.find(({ ok }) => !ok);
    assert.deepEqual([report.code, report.ok, failure.name], [1, false, step], failure.detail);
    assert.match(failure.detail, cause);
    assert.ok(!JSON.stringify(report).includes(gateway.data));
  });
}

test("a dsh whose tools do not run gets no task, and its page is still served", async (t) => {
  const scope = Scope.of(t);
  const args = ["--dsh", standIn(scope, { fault: "tool" }).bin];
  const gateway = await new Gateway(scope, { args, model: await scope.model() }).start();
  const run = await gateway.cli(["run", "Hello", "--workdir", scope.folder()]);
  assert.deepEqual([run.code, gateway.model.bill], [1, []]);
  assert.match(run.err, /no task can be delegated.*step `tool`.*was not written/);

  const { ok, detail, compatibility } = await gateway.health();
  assert.deepEqual([ok, compatibility.state], [false, "failed"]);
  assert.match(detail, /step `tool`/);
  assert.match(
    (await gateway.cli(["doctor"])).out,
    /failed +compatibility +dsh 0.3.0-rc.4 failed .*`tool`/,
  );
  assert.equal((await gateway.request("/webui", { headers: gateway.bearer })).status, 200);
});

test("a dsh whose subagents are not metered keeps no budget, and does all else", async (t) => {
  const scope = Scope.of(t);
  const gateway = await Gateway.launching(scope, standIn(scope, { fault: "subagent" }));
  const cwd = scope.folder();
  const refusal = (await gateway.call("ops", { cwd, task: "Hello", maxCost: 1 })).json;
  assert.equal(refusal.error, "dsh_incompatible");
  assert.match(refusal.detail, /no budget can be kept.*step `subagent`/);

  const { opId, sessionId } = await gateway.api("ops", {
    cwd,
    task: script("Go", question("x", "A"), say("done")),
  });
  const { approvalId } = await gateway.pending(sessionId);
  await gateway.api(`approvals/${approvalId}`, { answers: [{ id: "x", selected: ["A"] }] });
  assert.equal((await gateway.api(`ops/${opId}?wait=60`)).status, "ok");
});

test("an untested release is rehearsed once, and a task waits for that", async (t) => {
  const scope = Scope.of(t);
  const gateway = await Gateway.launching(scope, standIn(scope));
  assert.equal((await gateway.health()).compatibility.state, "pending");
  assert.equal((await gateway.cli(["run", "Hello", "--workdir", scope.folder()])).code, 0);
  assert.equal((await gateway.health()).compatibility.state, "rehearsed");
  assert.deepEqual(counted((await gateway.api("usage")).total), billed(gateway.model.bill));

  await (await gateway.restart()).ready();
  assert.equal((await gateway.health()).compatibility.state, "rehearsed");
  assert.doesNotMatch(gateway.process.err, /rehearsing/);
});
