// Ten minutes of mixed load on a real dsh that is killed every half minute. Memory and open files
// must stay flat.
import assert from "node:assert/strict";
import { once } from "node:events";
import WebSocket from "ws";
import { Gateway } from "../tests/support/gateway.js";
import { descendants, dshOf } from "../tests/support/processes.js";
import { NEWEST, escalation, script, sleep } from "../tests/support/rig.js";
import { raw } from "../tests/support/wire.js";
import { median, openFiles, residentMb, within } from "./support.js";

const MINUTES = Number(process.env.MINUTES ?? 10);

await within(async (scope) => {
  const gateway = await Gateway.launching(scope, NEWEST);
  const [cwd, end, done, samples] = [scope.folder(), Date.now() + MINUTES * 60_000, {}, []];
  const get = (target) =>
    gateway.request(target, { headers: { ...gateway.bearer, "accept-encoding": "br" } });
  /** Failures are expected whenever dsh is down. */
  const repeat = async (name, pauseMs, work) => {
    for (done[name] = 0; await sleep(pauseMs, Date.now() + pauseMs < end);)
      await work().then(
        () => done[name]++,
        () => {},
      );
  };
  await Promise.all([
    repeat("ops", 500, async () => {
      const { opId } = await gateway.api("ops", {
        cwd,
        session: done.ops % 20 ? "continue" : "new",
        task: script("会议", escalation("true"), { stream: 200 }),
      });
      for (const { approvalId } of (await gateway.api(`ops/${opId}?wait=20`)).pendingApprovals)
        await gateway.api(`approvals/${approvalId}`, { outcome: "rejected" });
      await gateway.api(`ops/${opId}?wait=20`);
    }),
    repeat("pages", 2000, async () => {
      const { text } = await gateway.request("/webui", { headers: gateway.bearer });
      await Promise.all(
        [...text.matchAll(/(?:src|href)="\.?\/?((?:assets|plugins)[^"]*)"/g)].map(([, url]) =>
          get(`/${url.replaceAll("&amp;", "&")}`),
        ),
      );
    }),
    repeat("queries", 50, () =>
      Promise.all(
        ["ops", "usage", "search?q=%E4%BC%9A"].map((route) => get(`/gateway/v1/${route}`)),
      ),
    ),
    repeat("sockets", 50, async () => {
      const socket = new WebSocket(`${gateway.url}/api/remote.mux`, { headers: gateway.bearer });
      await once(socket, "open");
      socket[done.sockets % 2 ? "close" : "terminate"]();
    }),
    repeat("cut streams", 50, async () => {
      const route = done["cut streams"] % 2 ? "/plugins/events" : "/gateway/v1/events";
      const socket = raw(
        scope,
        gateway.port,
        `GET ${route} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${gateway.token}\r\n\r\n`,
      );
      await once(socket, "data");
      socket.resetAndDestroy();
    }),
    repeat("kills of dsh", 30_000, async () => process.kill(dshOf(gateway), "SIGKILL")),
    repeat("samples", 1000, async () =>
      samples.push([residentMb(gateway.process.pid), openFiles(gateway.process.pid)]),
    ),
  ]);
  await gateway.ready();
  await sleep(20_000);
  console.log(
    Object.entries(done)
      .map(([name, count]) => `${count} ${name}`)
      .join(", "),
  );
  const fifth = (at, field) =>
    median(
      samples
        .slice((samples.length * at) / 5, (samples.length * (at + 1)) / 5)
        .map((sample) => sample[field]),
    );
  for (const [field, name] of ["MB resident", "open files"].entries()) {
    const ratio = fifth(4, field) / fifth(1, field);
    console.log(
      `${name}, median of each fifth: ${[0, 1, 2, 3, 4].map((at) => fifth(at, field).toFixed(0)).join(", ")}; last to second ${ratio.toFixed(2)}`,
    );
    assert.ok(ratio < 1.2, `${name} grew`);
  }
  console.log(
    `at rest afterwards: ${residentMb(gateway.process.pid).toFixed(1)} MB, ${openFiles(gateway.process.pid)} open files`,
  );
  assert.deepEqual(
    [(await gateway.api("ops?status=running")).ops, descendants(gateway.process.pid).length],
    [[], 2],
  );
  assert.doesNotMatch(gateway.process.err, /panicked/);
});
