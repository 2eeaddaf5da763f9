// Copies of the data folder and the dsh home that tests/fixtures/format-1/make.js saved.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import zlib from "node:zlib";
import { compressLog } from "./dsh-home.js";
import { ROOT, fixture } from "./rig.js";

const FIXTURE = path.join(ROOT, "tests/fixtures/format-1");
const LEDGER_FILES = ["ledger.sqlite", "ledger.sqlite-wal"];

const digest = (text) => createHash("sha256").update(text).digest("base64url");
const unpack = (name) => zlib.gunzipSync(fs.readFileSync(path.join(FIXTURE, `${name}.gz`)));

function copyLedger(from, to) {
  const present = LEDGER_FILES.filter((name) => fs.existsSync(path.join(from, name)));
  for (const name of present) fs.copyFileSync(path.join(from, name), path.join(to, name));
}

/**
 * Returns a data folder in format 1, and the answers that go with it.
 *
 * Devices and notices expire, deliveries are given up and ops time out. So those times are moved
 * on, as if the release had stopped just now. The outbox names a target by the digest of its URL,
 * so it is pointed at `webhookUrl`. Nothing else is changed.
 */
export function releasedDataFolder(scope, webhookUrl) {
  const answers = fixture("format-1/answers.json");
  const elapsed = Date.now() - Date.parse(answers.stoppedAt);
  const later = (time) => new Date(Date.parse(time) + elapsed).toISOString();
  for (const device of answers.routes.devices.devices) device.expiresAt = later(device.expiresAt);
  for (const notice of answers.notices) notice.timestamp = later(notice.timestamp);

  const draft = scope.folder();
  for (const name of LEDGER_FILES) fs.writeFileSync(path.join(draft, name), unpack(name));
  const target = digest(new URL(webhookUrl).href);
  const ledger = new DatabaseSync(path.join(draft, "ledger.sqlite"));
  ledger.exec(`
    PRAGMA wal_autocheckpoint = 0;
    UPDATE devices SET expires_at = expires_at + ${elapsed};
    UPDATE notices SET time = time + ${elapsed};
    UPDATE outbox SET due_at = due_at + ${elapsed}, target = '${target}';
    UPDATE orders SET sent_at = sent_at + ${elapsed}
      WHERE op IN (SELECT no FROM ops WHERE status = 'running');
  `);

  // Closing the ledger merges its WAL, so it is copied while it is open.
  const data = scope.folder("数据 data");
  fs.cpSync(path.join(FIXTURE, "data"), data, { recursive: true });
  copyLedger(draft, data);
  ledger.close();

  // The release names its cookie after the data folder's path, and the copy has another path.
  const cookieName = `dsh-gateway-${digest(data).slice(0, 10)}`;
  answers.cookie = answers.cookie.replace(/^[^=]+/, cookieName);
  answers.revokedCookie = answers.revokedCookie.replace(/^[^=]+/, cookieName);
  return { data, answers };
}

/** Returns the home of the dsh that the release was attached to. */
export function releasedDshHome(scope) {
  const home = scope.folder();
  for (const [name, text] of Object.entries(JSON.parse(unpack("dsh-home.json")))) {
    const file = path.join(home, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, name.endsWith(".zstd") ? compressLog(text) : text);
  }
  return home;
}

/** Reads a copy, so that recovering from a crash is still left for the next gateway to do. */
export function inspectLedger(scope, data) {
  const copy = scope.folder();
  copyLedger(data, copy);
  const ledger = new DatabaseSync(path.join(copy, "ledger.sqlite"), { readBigInts: true });
  const all = (sql) => ledger.prepare(sql).all();
  const tables = all("SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0");
  const found = {
    format: Number(all("PRAGMA user_version")[0].user_version),
    integrity: all("PRAGMA integrity_check").map((row) => row.integrity_check),
    schema: all("SELECT sql FROM sqlite_schema ORDER BY name"),
    rows: Object.fromEntries(tables.map(({ name }) => [name, all(`SELECT * FROM "${name}"`)])),
  };
  ledger.close();
  return found;
}
