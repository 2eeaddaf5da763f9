// No ledger is lost: backups, a ledger that has gone, private files, and forgetting on request.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";
import { Gateway } from "./support/gateway.js";
import { OLDEST, Scope, escalation, say, script } from "./support/rig.js";

const SECRETS = ["绝密任务", "hush-argument", "hush-answer"];
const scope = new Scope();
let gateway, op, usage;

const ledgerOf = ({ data }) => path.join(data, "ledger.sqlite");
const withoutDsh = (own, options) => Gateway.attached(own, "http://127.0.0.1:9", options);

before(async () => {
  const data = scope.folder("shared");
  fs.chmodSync(data, 0o755);
  gateway = await Gateway.launching(scope, OLDEST, { data });
  const task = script(SECRETS[0], escalation(`echo ${SECRETS[1]}`), say(SECRETS[2]));
  op = await gateway.api("ops", { task, cwd: scope.folder() });
  await gateway.cli(["approve", (await gateway.pending(op.sessionId)).approvalId]);
  await gateway.endedOps(op.sessionId);
  usage = (await gateway.api("usage")).total;
});
after(() => scope.close());

async function assertRestores(t, file) {
  const own = Scope.of(t);
  const data = own.folder();
  fs.copyFileSync(file, ledgerOf({ data }));
  const restored = await withoutDsh(own, { data });
  assert.equal((await restored.api(`ops/${op.opId}`)).summary.text, SECRETS[2]);
  assert.equal((await restored.api("usage")).total.cost, usage.cost);
}

test("every file is the user's alone, in a folder that others may read", () => {
  const modeOf = (name) => fs.statSync(path.join(gateway.data, name)).mode;
  const open = fs.readdirSync(gateway.data).filter((name) => modeOf(name) & 0o077);
  assert.deepEqual(open, []);
});

test("a backup is whole with the gateway running or not, and so is the file after a stop", async (t) => {
  const file = path.join(scope.folder(), "备份.sqlite");
  assert.equal((await gateway.cli(["backup", file])).code, 0);
  await assertRestores(t, file);
  assert.equal((await gateway.cli(["backup"])).code, 0);
  assert.ok(fs.statSync(path.join(gateway.data, "ledger-backup.sqlite")).size > 0);
  await gateway.cli(["stop"]);
  await assertRestores(t, ledgerOf(gateway));
  assert.equal((await gateway.cli(["backup", file])).code, 0);
  await assertRestores(t, file);

  fs.writeFileSync(file, "somebody's notes");
  for (const taken of [file, ledgerOf(gateway)])
    assert.equal((await gateway.cli(["backup", taken])).code, 2);
  assert.equal(fs.readFileSync(file, "utf8"), "somebody's notes");
  await (await gateway.start()).ready();
});

test("a device that was revoked stays out when an earlier backup is restored", async (t) => {
  const own = await withoutDsh(Scope.of(t));
  const [lost, kept] = [await own.logIn(), await own.logIn()];
  const devicesFor = (cookie) => own.request("/gateway/v1/devices", { headers: { cookie } });
  const { deviceId } = (await devicesFor(lost)).json.devices.find(({ current }) => current);
  await own.cli(["backup"]);
  assert.equal((await own.cli(["devices", "revoke", deviceId])).code, 0);
  await own.process.end();
  fs.copyFileSync(path.join(own.data, "ledger-backup.sqlite"), ledgerOf(own));
  await own.start();
  assert.equal((await devicesFor(lost)).status, 401);
  assert.equal((await devicesFor(kept)).json.devices.length, 1);
});

test("forget leaves no trace of a session's text in the files, and keeps its spend", async () => {
  const found = () => {
    const files = fs.globSync(`${ledgerOf(gateway)}*`).map((file) => fs.readFileSync(file));
    return SECRETS.filter((text) => files.some((bytes) => bytes.includes(text)));
  };
  assert.deepEqual(found(), SECRETS);
  assert.equal((await gateway.cli(["forget", op.sessionId])).code, 0);
  await (await gateway.restart()).ready();
  assert.deepEqual(found(), []);
  assert.equal((await gateway.api("usage")).total.cost, usage.cost);
  assert.match((await gateway.cli(["forget", "nobody"])).err, /no session `nobody`/);
});

test("a ledger that has gone or is damaged stops the start, with what to do", async (t) => {
  const own = await withoutDsh(Scope.of(t));
  await own.process.end();
  for (const [damage, cause] of [
    [(file) => fs.rmSync(file), /is missing/],
    [(file) => fs.writeFileSync(file, ""), /is empty/],
    [(file) => fs.writeFileSync(file, "x".repeat(9000)), /is damaged/],
  ]) {
    damage(ledgerOf(own));
    const { code, err } = await own.cli(["--listen", "127.0.0.1:0", ...own.args]);
    assert.equal(code, 1);
    assert.match(err, cause);
    assert.match(err, /copy a backup.*--new-ledger/);
  }
  own.args.push("--new-ledger");
  assert.deepEqual((await (await own.start()).api("ops")).ops, []);
  assert.equal(fs.globSync(`${own.data}/ledger-before-*.sqlite`).length, 1);
});
