// Later releases of dsh, which cannot be run here, as tests/stand-in plays them.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { DIALECTS } from "../stand-in/dialects.js";
import { FAULTS } from "../stand-in/faults.js";
import { NEWEST, ROOT } from "./rig.js";

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** The launcher holds all options, since the gateway may start it with an empty environment. */
function releaseIn(folder, options) {
  const { dialect, fault } = options;
  assert.ok(dialect in DIALECTS, `there is no dialect ${dialect}`);
  assert.ok(fault === undefined || fault in FAULTS, `there is no fault ${fault}`);
  const settings = JSON.stringify({ ...options, realDsh: NEWEST.bin });
  const command = [process.execPath, path.join(ROOT, "tests/stand-in/main.js"), settings];

  // Test files run side by side, and one may be starting the launcher that another writes.
  const bin = path.join(folder, `dsh-${dialect}`);
  const draft = `${bin}.${process.pid}`;
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(draft, `#!/bin/sh\nexec ${command.map(quoted).join(" ")} "$@"\n`);
  fs.chmodSync(draft, 0o755);
  fs.renameSync(draft, bin);
  return { name: dialect, version: DIALECTS[dialect].version, wire: "remote.mux", bin };
}

/**
 * A release like those of rig.js. Every option may be left out.
 *
 *   dialect             "0.2.2", or "0.3" (the default)
 *   fault               one of tests/stand-in/faults.js
 *   without             methods and streams that it lacks
 *   withoutWhile        a file; it lacks them only while that exists
 *   historyFailsWhile   a file; history calls fail while that exists
 *   silent              it prints no URL
 *   noLogin             it asks for no login
 *   sideForks           0.3 lists every fork with the origin `side`
 *
 * tests/stand-in/log-shapes.js has the marks with which a test brings about 0.3's other events.
 */
export function standIn(scope, options) {
  return releaseIn(scope.folder(), { dialect: "0.3", ...options });
}

const plain = (dialect) => releaseIn(path.join(ROOT, "target/stand-in"), { dialect });
export const NEXT = plain("0.2.2");
export const LATEST = plain("0.3");
