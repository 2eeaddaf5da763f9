// Rewinding files and conversation, on every release of dsh.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import {
  HANG,
  NEWEST,
  RELEASES,
  Scope,
  awaiting,
  bash,
  billed,
  counted,
  job,
  say,
  schedule,
  script,
  until,
  write,
} from "./support/rig.js";

/** A task that writes a file, and leaves its name in the prompt, the call and the answer. */
const making = (name) => script(`Make ${name}`, write(name), say(`Made ${name}`));
const LITTERING = "sleep 0.5; while :; do touch litter$RANDOM; sleep 0.1; done";
const filesIn = (folder) => fs.readdirSync(folder).filter((name) => name !== ".git");

for (const release of RELEASES) {
  describe(`rewind on dsh ${release.name}`, { concurrency: 3 }, () => {
    const scope = new Scope();
    let gateway, user;
    before(async () => {
      gateway = await Gateway.launching(scope, release);
      user = DshUser.through(gateway);
    });
    after(() => scope.close());

    const rewind = ({ opId }, request = {}) => gateway.api(`ops/${opId}/rewind`, request);
    async function refusal({ opId }, request = {}) {
      const { status, json } = await gateway.call(`ops/${opId}/rewind`, request);
      return `${status} ${json.error}`;
    }
    const sessionsIn = async (folder) =>
      (await user.sessions()).filter(({ cwd }) => cwd === folder);

    /** Types a prompt in dsh's page, and returns its op once that has ended. */
    async function type(sessionId, text) {
      const { ops } = await gateway.api(`ops?sessionId=${sessionId}`);
      await user.prompt(sessionId, text);
      return (await gateway.endedOps(sessionId, ops.length + 1)).at(-1);
    }

    /** Which of these words the session's latest request to the model held. */
    function heard(sessionId, ...words) {
      const { system, messages } = gateway.model.latest.get(sessionId);
      return words.filter((word) => JSON.stringify([system, messages]).includes(word));
    }

    test("files and conversation go back, with the op's model, and the files can be brought back", async () => {
      const cwd = scope.folder();
      const savedDefault = (await user.setting("agent-default-model")).value;
      const first = await gateway.run({ cwd, session: "new", task: making("apple") });
      const { sessionId: old } = first;
      const selection = { model: "deepseek-v4-pro", reasoningEffort: "max" };
      const permissionMode = "danger-full-access";
      const task = making("banana");
      const second = await gateway.run({ sessionId: old, task, permissionMode, ...selection });
      const third = await type(old, making("cherry"));
      await user.command(old, "/compact");

      const preview = await rewind(second, { dryRun: true });
      assert.deepEqual(
        [
          preview.sessionId,
          preview.undone,
          preview.moved.toSorted(),
          (await sessionsIn(cwd)).length,
        ],
        [null, [third.opId, second.opId], ["banana", "cherry"], 1],
      );
      assert.deepEqual(filesIn(cwd), ["apple", "banana", "cherry"]);

      const { sessionId, prompt, moved } = await rewind(second, { planId: preview.planId });
      assert.deepEqual([prompt, moved, filesIn(cwd)], [task, preview.moved, ["apple"]]);
      assert.equal(await user.modeOf(sessionId), "workspace-write");
      const next = await type(sessionId, "Go on");
      assert.deepEqual(heard(sessionId, "Made apple", "banana", "cherry", "Summary."), [
        "Made apple",
      ]);
      const request = gateway.model.latest.get(sessionId);
      assert.deepEqual(
        [request.model, request.reasoning_effort ?? request.output_config.effort],
        Object.values(selection),
      );
      assert.deepEqual(
        [next.task, counted(next.usage)],
        ["Go on", billed(gateway.model.bill.filter((row) => row.sessionId === sessionId))],
      );
      assert.deepEqual((await user.setting("agent-default-model")).value, savedDefault);
      const continued = await gateway.run({ cwd, session: "continue", task: making("date") });
      assert.deepEqual([continued.sessionId, continued.status], [sessionId, "ok"]);
      assert.equal((await gateway.api(`sessions/${old}`)).state, "listed");

      for (const { opId } of [second, third]) await gateway.api(`ops/${opId}/apply`, "");
      assert.deepEqual(filesIn(cwd), ["apple", "banana", "cherry", "date"]);
    });

    test("a typed op keeps its model; a fork is rewound too, and so is an op from before it", async () => {
      const cwd = scope.folder();
      const { sessionId: old } = await gateway.run({
        cwd,
        task: "Hello",
        model: "deepseek-v4-pro",
      });
      const first = await type(old, making("apple"));
      const second = await type(old, making("banana"));
      const { sessionId: fork, selection } = await rewind(second);
      assert.equal(selection.model, "deepseek-v4-pro");

      const { sessionId: forkOfFork } = await rewind(await type(fork, making("cherry")));
      const last = await type(forkOfFork, making("date"));
      assert.deepEqual(heard(forkOfFork, "apple", "banana", "cherry"), ["apple"]);
      assert.deepEqual([last.model, filesIn(cwd)], ["deepseek-v4-pro", ["apple", "date"]]);

      const { undone } = await rewind(first);
      assert.deepEqual([undone[0], undone.at(-1), filesIn(cwd)], [last.opId, first.opId, []]);
    });

    test("a prompt that was queued behind a turn goes, and so does its steer", async () => {
      const [cwd, signals] = [scope.folder(), scope.folder()];
      const waiting = (name) => script(`Await ${name}`, bash(awaiting(path.join(signals, name))));
      const old = await user.start(cwd, waiting("apple"));
      const latest = async () => (await gateway.api(`ops?sessionId=${old}`)).ops[0];
      await until(async () => (await latest())?.toolCallCount);
      await user.prompt(old, waiting("banana"));
      fs.writeFileSync(path.join(signals, "apple"), "");
      await until(async () => (await latest()).toolCalls[0]?.brief.includes("banana"));
      await user.prompt(old, "And cherry", "steer");
      fs.writeFileSync(path.join(signals, "banana"), "");
      const [, second] = await gateway.endedOps(old, 2);

      const { sessionId, prompt } = await rewind(second);
      await type(sessionId, "Go on");
      assert.equal(prompt, waiting("banana"));
      assert.deepEqual(heard(sessionId, "apple", "banana", "cherry"), ["apple"]);
    });

    test("a session's first op gives an empty session with its folder, preset and mode", async () => {
      const cwd = scope.folder();
      const task = script("About apple", say("An apple"));
      const op = await gateway.run({ cwd, task, agentPreset: "code", permissionMode: "read-only" });
      const { sessionId, moved } = await rewind(op);
      const presets = (await sessionsIn(cwd)).map(
        ({ agentPreset, projections }) => agentPreset ?? projections.values.agentPreset,
      );
      assert.match(presets.join(), /^(code,code|ptc,ptc)$/);
      assert.deepEqual([moved, await user.modeOf(sessionId)], [[], "read-only"]);
      await type(sessionId, "Go on");
      assert.deepEqual(heard(sessionId, "Go on", "apple"), ["Go on"]);
    });

    test("a conflict, a stale preview, a busy session and an op that never ran change nothing", async () => {
      const cwd = scope.folder();
      const op = await gateway.run({ cwd, task: making("apple") });
      const { sessionId } = op;
      const { planId } = await rewind(op, { dryRun: true });
      const running = await gateway.api("ops", { sessionId, task: HANG });
      const queued = await gateway.api("ops", { sessionId, task: "Never" });
      assert.equal(await refusal(op), "409 session_busy");
      await gateway.cancel(queued);
      await gateway.opWhere(running, ({ queued }) => !queued);
      await user.streaming(sessionId);
      await gateway.ended(await gateway.cancel(running));
      assert.equal(await refusal(queued), "409 no_snapshot");
      assert.equal(await refusal(op, { planId }), "409 conflict");
      assert.equal(await refusal(op, { paths: ["apple"] }), "400 bad_request");

      fs.writeFileSync(path.join(cwd, "apple"), "mine");
      const { json } = await gateway.call(`ops/${op.opId}/rewind`, "");
      assert.deepEqual([json.error, json.paths], ["conflict", ["apple"]]);
      assert.deepEqual([filesIn(cwd), (await sessionsIn(cwd)).length], [["apple"], 1]);
    });

    test("what the ops left running is ended, and an earlier op that woke keeps its files", async () => {
      const [cwd, go] = [scope.folder(), path.join(scope.folder(), "go")];
      const old = await user.create(cwd);
      // An op whose turn ends well would wait for its job.
      const failure = { fail: 400 };
      const earlier = await type(old, script("First", write("apple"), job(awaiting(go)), failure));
      const later = release === NEWEST ? [schedule("Later", { after_seconds: 3600 })] : [];
      const serving = script("Serve", write("banana"), job(LITTERING), ...later, failure);
      const op = await type(old, serving);
      assert.equal(op.background.length, 1 + later.length);
      fs.writeFileSync(go, "");
      const preview = () => gateway.call(`ops/${op.opId}/rewind`, { dryRun: true });
      await until(async () => (await preview()).json.notes?.join().includes(earlier.opId));

      const { planId } = await rewind(op, { dryRun: true });
      const shown = filesIn(cwd).length;
      await until(() => filesIn(cwd).length > shown);
      const { undone, notes, moved } = await rewind(op, { planId });
      assert.deepEqual([undone, moved, filesIn(cwd)[0]], [[op.opId], ["banana"], "apple"]);
      assert.match(
        notes.join("\n"),
        new RegExp(`left running: sleep[^]*${earlier.opId} began earlier`),
      );
      assert.deepEqual((await gateway.api(`ops/${op.opId}`)).background, []);
    });

    test("a session in a worktree goes on there, also from before its first op", async () => {
      const cwd = scope.folder();
      const first = await gateway.run({ cwd, worktree: true, task: making("apple") });
      const second = await gateway.run({ sessionId: first.sessionId, task: making("banana") });
      await rewind(second);
      assert.deepEqual(filesIn(first.worktree), ["apple"]);
      const { sessionId } = await rewind(first);
      const next = await gateway.run({ sessionId, task: making("cherry") });
      assert.deepEqual(
        [next.worktree, filesIn(first.worktree), filesIn(cwd)],
        [first.worktree, ["cherry"], []],
      );
      await gateway.api(`ops/${next.opId}/apply`, "");
      assert.deepEqual(filesIn(cwd), ["cherry"]);
    });
  });
}
