// What the release with format 2 left behind when it was killed, opened by this build.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";
import { assertSameAnswers } from "./support/answers.js";
import { DshUser } from "./support/dsh.js";
import { inspectLedger } from "./support/format-1.js";
import { FOLDERS, restoreRelease } from "./support/format-2.js";
import { Gateway } from "./support/gateway.js";
import { NEWEST, Scope, bash, ending, script, write } from "./support/rig.js";

const { data, dshHome, project, outside } = FOLDERS;
const scope = new Scope();
let gateway, answers;

before(async () => {
  answers = await restoreRelease(scope);
  assert.equal(inspectLedger(scope, data).format, 2);
  gateway = await Gateway.launching(scope, NEWEST, { data, env: { DSH_HOME: dshHome } });
});
after(() => scope.close());

/** The project's files, each with its text. */
function projectFiles() {
  const names = fs.readdirSync(project).filter((name) => name !== ".git");
  const read = (name) => [name, fs.readFileSync(path.join(project, name), "utf8")];
  return Object.fromEntries(names.map(read));
}

test("ops, notes, errors, approvals, diffs and usage show as the release showed them", async () => {
  assert.equal(gateway.token, answers.token);
  await assertSameAnswers(gateway, answers.routes);
  const { format, integrity } = inspectLedger(scope, data);
  assert.deepEqual([format, integrity], [3, ["ok"]]);
});

test("the ops that the kill cut short end, and their approval can no longer be allowed", async () => {
  for (const opId of [answers.waitingOpId, answers.lentOpId]) {
    // Which of the two depends on how old the fixture is.
    assert.match(ending(await gateway.ended({ opId })), /^interrupted|^error timeout/);
  }
  const late = await gateway.call(`approvals/${answers.pendingApprovalId}`, {
    outcome: "allowed-once",
  });
  assert.deepEqual([late.status, (await gateway.api("approvals")).approvals], [409, []]);
  assert.deepEqual(gateway.model.begun, []);
});

test("a person's prompt gets none of the full access that was still lent", async () => {
  const { sessionId } = await gateway.api(`ops/${answers.lentOpId}`);
  const user = DshUser.through(gateway);
  const beyond = path.join(scope.folder(), "escaped");
  await user.prompt(sessionId, script("Mine", bash(`touch ${beyond}`), write("inside")));
  await gateway.endedOps(sessionId, 2);
  assert.deepEqual(
    [
      fs.existsSync(beyond),
      fs.existsSync(path.join(outside, "inside")),
      await user.modeOf(sessionId),
    ],
    [false, true, "workspace-write"],
  );
});

test("a snapshot is undone and applied again, and a worktree is applied", async () => {
  const changed = { "cart.js": "one\nTWO\n", "run.sh": "#!/bin/sh\n", "新.md": "new\n" };
  assert.deepEqual(projectFiles(), changed);
  await gateway.api(`ops/${answers.undoableOpId}/undo`, "");
  assert.deepEqual(projectFiles(), {
    "cart.js": "one\ntwo\n",
    "run.sh": "#!/bin/sh\n",
    "untracked.txt": "mine\n",
    "旧.txt": "old\n",
  });
  assert.equal(fs.statSync(path.join(project, "run.sh")).mode & 0o777, 0o755);

  await gateway.api(`ops/${answers.undoableOpId}/apply`, "");
  const { worktree } = await gateway.api(`ops/${answers.worktreeOpId}`);
  assert.ok(fs.existsSync(worktree));
  await gateway.api(`ops/${answers.worktreeOpId}/apply`, "");
  assert.deepEqual(projectFiles(), { ...changed, "apart.txt": "apart\n" });
  assert.ok(!fs.existsSync(worktree));
});

test("the project keeps its current session, and a new op's changes are recorded", async () => {
  const task = script("Again", write("again.txt"));
  const op = await gateway.ended(
    await gateway.api("ops", { cwd: project, task, session: "continue" }),
  );
  assert.deepEqual(
    [op.sessionId, ending(op), op.changes.files.map((file) => file.path)],
    [answers.currentSession, "ok end_turn", ["again.txt"]],
  );
});
