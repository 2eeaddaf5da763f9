// caller.js STEM [orphan]: a process that calls the gateway when it is told to.
//
// It writes its id to STEM.pid, waits for a request in STEM.request, and writes the reply to
// STEM.reply. With `orphan`, it leaves all that to a detached child, and ends.
import { spawn } from "node:child_process";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const [stem, mode] = process.argv.slice(2);

function publish(file, value) {
  fs.writeFileSync(`${file}.partial`, JSON.stringify(value));
  fs.renameSync(`${file}.partial`, file);
}

if (mode === "orphan") {
  const options = { detached: true, stdio: "ignore" };
  spawn(process.execPath, [import.meta.filename, stem], options).unref();
} else {
  publish(`${stem}.pid`, process.pid);
  while (!fs.existsSync(`${stem}.request`)) await sleep(200);
  const { url, ...options } = JSON.parse(fs.readFileSync(`${stem}.request`, "utf8"));
  const response = await fetch(url, options);
  publish(`${stem}.reply`, { status: response.status, text: await response.text() });
  // It stays, so that the test can see what ends it.
  for (;;) await sleep(60_000);
}
