// Autobahn's cases direct and through the relay, and slowhttptest's slow clients. All on loopback.
import assert from "node:assert/strict";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { WebSocketServer } from "ws";
import http from "node:http";
import { Gateway } from "../tests/support/gateway.js";
import { RIG, until } from "../tests/support/rig.js";
import { fakeUpstream } from "../tests/support/wire.js";
import { openFiles, residentMb, within } from "./support.js";

await within(async (scope) => {
  async function echoServer(perMessageDeflate) {
    const server = await scope.listen(http.createServer((_, response) => response.end()));
    new WebSocketServer({ server, perMessageDeflate }).on("connection", (socket) => {
      socket.on("error", () => {}).on("message", (data, binary) => socket.send(data, { binary }));
    });
    return server;
  }
  // The suite fails on a plain text message once compression is agreed, hence no threshold. As with
  // dsh, the server behind the gateway does not compress.
  const [echo, plainEcho] = [await echoServer({ threshold: 0 }), await echoServer(false)];
  const gateway = await Gateway.attached(scope, plainEcho.url, {
    args: ["--public-url", "http://gw.test"],
  });
  // The suite cannot send headers, so this makes it a remote browser that has logged in.
  const asRemote = `Origin: http://gw.test\r\nCookie: ${await gateway.logIn()}\r\n`;
  const front = await scope.listen(
    net.createServer({ noDelay: true }, (client) =>
      client.once("data", (head) => {
        const upstream = net
          .connect({ port: gateway.port, host: "127.0.0.1", noDelay: true })
          .on("error", () => client.destroy());
        upstream.write(String(head).replace("\r\n", `\r\n${asRemote}`));
        client.pipe(upstream).pipe(client);
      }),
    ),
  );

  async function verdicts(port) {
    const reports = scope.folder();
    // From the fifth on, each group of sections 12 and 13 repeats itself with larger messages, for an hour.
    const larger = Array.from({ length: 14 }, (_, index) => index + 5);
    const slow = process.env.EVERY_CASE ? [] : larger.flatMap((n) => [`12.*.${n}`, `13.*.${n}`]);
    const options = ["-p", "4", "-o", reports, ...slow.flatMap((pattern) => ["-x", pattern])];
    const kosoku = scope.spawn(path.join(RIG, "python/bin/kosoku"), [
      ...options,
      `ws://127.0.0.1:${port}/echo`,
    ]);
    await kosoku.exited;
    assert.ok(fs.existsSync(path.join(reports, "index.json")), kosoku.err);
    return Object.values(JSON.parse(fs.readFileSync(path.join(reports, "index.json"), "utf8")))[0];
  }
  const [direct, relayed] = [await verdicts(echo.port), await verdicts(front.port)];
  const passes = ({ behavior, behaviorClose }) =>
    [behavior, behaviorClose].every((verdict) => /^(OK|NON-STRICT|INFORMATIONAL)$/.test(verdict));
  const [passedDirect, passedRelayed] = [direct, relayed].map((cases) =>
    Object.keys(cases).filter((id) => passes(cases[id])),
  );
  console.log(
    `Autobahn: of ${Object.keys(direct).length} cases, ${passedDirect.length} pass direct and ${passedRelayed.length} through the relay`,
  );
  // These groups offer nothing but a small window, and then do without compression.
  const declined = Object.keys(relayed).filter(
    (id) => /^13\.[35]\./.test(id) && relayed[id].behavior === "UNIMPLEMENTED",
  );
  const compressed = passedRelayed.filter((id) => /^1[23]\./.test(id));
  console.log(`sections 12 and 13: ${compressed.length} pass, and ${declined.length} are declined`);
  assert.ok(passedDirect.length > 250 && compressed.length >= 40);
  const expected = passedDirect.filter((id) => !declined.includes(id));
  assert.deepEqual(
    expected.filter((id) => !passedRelayed.includes(id)).map((id) => [id, relayed[id]]),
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
