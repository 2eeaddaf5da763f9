// Autobahn's cases direct and through the relay, and slowhttptest's slow clients. All on loopback.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { WebSocketServer } from "ws";
import http from "node:http";
import { Gateway } from "../tests/support/gateway.js";
import { RIG, until } from "../tests/support/rig.js";
import { fakeUpstream } from "../tests/support/wire.js";
import { openFiles, residentMb, within } from "./support.js";

await within(async (scope) => {
  const echo = await scope.listen(http.createServer((_, response) => response.end()));
  new WebSocketServer({ server: echo, perMessageDeflate: true }).on("connection", (socket) => {
    socket.on("error", () => {}).on("message", (data, binary) => socket.send(data, { binary }));
  });
  const gateway = await Gateway.attached(scope, echo.url);
  async function verdicts(port) {
    const reports = scope.folder();
    const address = `ws://127.0.0.1:${port}/echo?pluginSurfaceSession=${gateway.surfaceSession()}`;
    // The rest of sections 12 and 13 repeats these with other sizes and windows, for half an hour.
    const slow = ["12.2.*", "12.3.*", "12.4.*", "12.5.*", "12.1.1?", "13.*"].flatMap((pattern) => [
      "-x",
      pattern,
    ]);
    const kosoku = scope.spawn(path.join(RIG, "python/bin/kosoku"), [
      "-p",
      "4",
      "-o",
      reports,
      ...slow,
      address,
    ]);
    await kosoku.exited;
    assert.ok(fs.existsSync(path.join(reports, "index.json")), kosoku.err);
    return Object.values(JSON.parse(fs.readFileSync(path.join(reports, "index.json"), "utf8")))[0];
  }
  const [direct, relayed] = [await verdicts(echo.port), await verdicts(gateway.port)];
  const passes = ({ behavior, behaviorClose }) =>
    [behavior, behaviorClose].every((verdict) => /^(OK|NON-STRICT|INFORMATIONAL)$/.test(verdict));
  const [passedDirect, passedRelayed] = [direct, relayed].map((cases) =>
    Object.keys(cases).filter((id) => passes(cases[id])),
  );
  console.log(
    `Autobahn: of ${Object.keys(direct).length} cases, ${passedDirect.length} pass direct and ${passedRelayed.length} through the relay`,
  );
  assert.ok(passedDirect.length > 250);
  assert.deepEqual(
    passedDirect.filter((id) => !passedRelayed.includes(id)).map((id) => [id, relayed[id]]),
    [],
  );
});

await within(async (scope) => {
  const upstream = await fakeUpstream(scope);
  upstream.routes["/large"] = (_, response) => response.end(Buffer.alloc(8 << 20));
  const gateway = await Gateway.attached(scope, upstream.url, {
    config: "[timeouts]\nheader = 4\nidle = 4",
  });
  const atRest = openFiles(gateway.process.pid);
  const attacks = {
    "dripped headers": ["-H", "/x"],
    "dripped bodies": ["-B", "/x"],
    "slow reads": ["-X", "/large", "-w", "16", "-y", "32", "-n", "5", "-z", "32"],
  };
  for (const [name, [mode, route, ...more]] of Object.entries(attacks)) {
    const url = `${gateway.url}${route}?pluginSurfaceSession=${gateway.surfaceSession()}`;
    const attack = scope.spawn("slowhttptest", [
      mode,
      "-c",
      mode === "-X" ? "100" : "500",
      "-r",
      "200",
      "-i",
      "6",
      "-l",
      "20",
      "-p",
      "3",
      "-u",
      url,
      ...more,
    ]);
    let [served, most] = [0, 0];
    await until(async () => {
      assert.equal((await gateway.request("/api/x", { headers: gateway.bearer })).text, "ok");
      [served, most] = [served + 1, Math.max(most, residentMb(gateway.process.pid))];
      return attack.exitCode !== null;
    });
    assert.doesNotMatch(attack.out, /service available:\S*\s+\S*NO/);
    await until(() => openFiles(gateway.process.pid) < atRest + 15, "its connections to be closed");
    console.log(
      `${name}: ${served} other requests all served, at most ${most.toFixed(0)} MB resident; ${/Exit status:\S* ([\w ]+)/.exec(attack.out)?.[1]}`,
    );
  }
});
