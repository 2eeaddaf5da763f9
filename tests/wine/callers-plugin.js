// A plugin for real dsh that starts callers as soon as it loads. Unlike a command's processes,
// they last as long as dsh does.
import { spawn, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

const CALLER = path.join(import.meta.dirname, "caller.js");

export function apply(_context, { folder }) {
  spawn(process.execPath, [CALLER, path.join(folder, "child")], { stdio: "ignore" });
  for (const name of ["orphan", "sealed-orphan"]) {
    const stem = path.join(folder, name);
    const parent = spawnSync(process.execPath, [CALLER, stem, "orphan"], { stdio: "ignore" });
    fs.writeFileSync(`${stem}.parent-ended`, String(parent.status));
  }
}
