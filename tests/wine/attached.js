// The Windows binary under Wine, from a Chinese data path, attached to a Linux dsh.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { DshUser, startDsh } from "../support/dsh.js";
import { NEWEST, Scope, say, script } from "../support/rig.js";
import { WindowsGateway, onWindows } from "./windows.js";

test("serve, log in, run an op, back up and stop", async (t) => {
  const scope = Scope.of(t);
  const dsh = await startDsh(scope, NEWEST, scope.environment(await scope.model()));
  const gateway = new WindowsGateway(scope, { args: ["--upstream", dsh.url] });
  await gateway.start();
  await gateway.ready();
  const cookie = await gateway.logIn((await gateway.output("open")).trim());
  assert.match((await gateway.request("/webui", { headers: { cookie } })).text, /__DSH_BOOT__/);

  // Both sides must accept the session's folder. `//var/tmp` is a path to Linux and a share to Wine.
  const user = await DshUser.direct(dsh, NEWEST);
  const { sessionId } = await user.call("session.create", { cwd: `/${scope.folder("项目")}` });
  await user.prompt(sessionId, "Hello");
  await gateway.endedOps(sessionId);
  const op = JSON.parse(
    await gateway.output("run", "--json", "--session-id", sessionId, script("问候", say("你好"))),
  );
  assert.deepEqual([op.status, op.summary.text], ["ok", "你好"]);

  const backup = path.join(scope.folder(), "备份.sqlite");
  await gateway.output("backup", onWindows(backup));
  assert.ok(fs.readFileSync(backup).includes(op.opId));
  await gateway.output("stop");
  assert.equal(await gateway.process.exited, 0);
});
