// The Windows binary under Wine, from a Chinese data path. tests/wine/run builds it and runs this.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { DshUser, startDsh } from "../support/dsh.js";
import { Gateway } from "../support/gateway.js";
import { NEWEST, Scope, say, script, until } from "../support/rig.js";

const onWindows = (file) => `Z:${file.replaceAll("/", "\\")}`;

test("serve, log in, run an op, back up and stop", async (t) => {
  const scope = Scope.of(t);
  const dsh = await startDsh(scope, NEWEST, scope.environment(await scope.model()));
  const gateway = new Gateway(scope, { env: { LC_ALL: "C.UTF-8" } });
  const start = (...args) =>
    scope.spawn(
      "wine",
      [process.env.WINDOWS_BINARY, "--data-dir", onWindows(gateway.data), ...args],
      { env: gateway.env },
    );
  async function cli(...args) {
    const child = start(...args);
    child.stdin.end();
    assert.equal(await child.exited, 0, child.out + child.err);
    return child.out;
  }

  gateway.process = start("serve", "--listen", "127.0.0.1:0", "--upstream", dsh.url);
  await until(
    () => gateway.process.out.includes("\n"),
    () => gateway.process.err,
  );
  await gateway.find().ready();
  const cookie = await gateway.logIn((await cli("open")).trim());
  assert.match((await gateway.request("/webui", { headers: { cookie } })).text, /__DSH_BOOT__/);

  // Both sides must accept the session's folder. `//var/tmp` is a path to Linux and a share to Wine.
  const user = await DshUser.direct(dsh, NEWEST);
  const { sessionId } = await user.call("session.create", { cwd: `/${scope.folder("项目")}` });
  await user.prompt(sessionId, "Hello");
  await gateway.endedOps(sessionId);
  const op = JSON.parse(
    await cli("run", "--json", "--session-id", sessionId, script("问候", say("你好"))),
  );
  assert.deepEqual([op.status, op.summary.text], ["ok", "你好"]);

  const backup = path.join(scope.folder(), "备份.sqlite");
  await cli("backup", onWindows(backup));
  assert.ok(fs.readFileSync(backup).includes(op.opId));
  await cli("stop");
  assert.equal(await gateway.process.exited, 0);
});
