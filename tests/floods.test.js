// No peer can shut others out, hold a stream for ever, or use a credential away from its place.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import http2 from "node:http2";
import net from "node:net";
import os from "node:os";
import { after, before, test } from "node:test";
import { Gateway } from "./support/gateway.js";
import { Scope, freePort, until } from "./support/rig.js";
import { certificate } from "./support/tls.js";
import { fakeUpstream } from "./support/wire.js";

const scope = new Scope();
let gateway, upstream, tlsPort, cookie;

before(async () => {
  upstream = await fakeUpstream(scope);
  tlsPort = await freePort();
  const { cert, key } = certificate(scope, "localhost");
  const args = [
    "--tls-listen",
    `0.0.0.0:${tlsPort}`,
    "--tls-cert",
    cert,
    "--tls-key",
    key,
    "--public-url",
    "https://gw.test",
  ];
  gateway = await Gateway.attached(scope, upstream.url, { args, config: "[timeouts]\nidle = 1" });
  cookie = await gateway.logIn();
});
after(() => scope.close());

function overHttp2(t, settings) {
  const session = http2.connect(`https://127.0.0.1:${tlsPort}`, {
    rejectUnauthorized: false,
    settings,
  });
  t.after(() => session.destroy());
  return session.on("error", () => {});
}

const statusOf = async (stream) => (await once(stream.resume(), "response"))[0][":status"];

test("the bearer token works at a loopback Host without TLS, and nowhere else", async (t) => {
  const at = (headers) =>
    gateway.request("/webui/health", { headers: { ...gateway.bearer, ...headers } });
  assert.equal((await at({})).status, 200);
  assert.equal((await at({ host: "gw.test" })).status, 401);
  assert.equal(
    await statusOf(overHttp2(t).request({ ":path": "/webui/health", ...gateway.bearer })),
    401,
  );
});

test("a front proxy's own bearer token does not shut out a browser that is logged in", async () => {
  const headers = { host: "gw.test", authorization: "Bearer of-the-proxy", cookie };
  assert.equal((await gateway.request("/webui/health", { headers })).status, 200);
});

test("a 401 over HTTP/2 arrives whole while the body is still being sent", async (t) => {
  const stream = overHttp2(t).request({ ":path": "/api/upload", ":method": "POST" });
  stream.write(Buffer.alloc(100_000));
  assert.equal(await statusOf(stream), 401);
  // More than any window holds, so it is sent only if the gateway goes on reading.
  await new Promise((resolve) => stream.end(Buffer.alloc(8 << 20), resolve));
  await until(() => stream.closed);
  assert.deepEqual([stream.rstCode, stream.aborted], [0, false]);
});

test("an HTTP/2 reader that stalls is dropped, although it answers pings", async (t) => {
  upstream.routes["/api/large"] = (_, response) => response.end(Buffer.alloc(32 << 20));
  const session = overHttp2(t);
  const stream = session.request({ ":path": "/api/large", cookie }).on("error", () => {});
  await once(stream.pause(), "response");
  await until(() => session.destroyed);
});

test("bodies within the size limits cannot use up the memory, and get short refusals", async () => {
  const capped = await Gateway.attached(scope, upstream.url);
  execFileSync("prlimit", [`--pid=${capped.process.pid}`, `--as=${2 * 2 ** 30}`]);
  const repeated = (piece, megabytes) => piece.repeat((megabytes * 1e6) / piece.length);
  const list = (item, megabytes) => `[${repeated(`${item},`, megabytes)}${item}]`;
  const ops = Array.from({ length: 10_001 }, (_, number) => `{"opId":"${number}"}`);
  for (const [route, body, expected, reason] of [
    ["ops", `{"task":"Go","allow":${list('""', 48)}}`, 413, /100,?000 values/],
    ["ops", `{"task":"Go","allow":["${repeated("x", 9)}"]}`, 413, /apart from the task/],
    ["ops", `{"task":"Go","env":{"${repeated("=", 1)}":""}}`, 400, /env/],
    ["approvals/any", `{"answers":${list('{"id":""}', 2)}}`, 413, /values/],
    ["doctor", `{"notify":${list("[0]", 2)}}`, 413, /values/],
    ["import", repeated("x\n", 60), 400, /nothing was imported.*line 1: /],
    ["import", repeated("2026-12-01,lunch,35.00\r\n", 20), 400, /DSHana's ops.jsonl/],
    ["import", list("0", 2), 413, /10,?000 ops/],
    ["import", ops.join("\n"), 413, /10,?000 ops/],
    ["import", `{"opId":"a","task":${list("0", 2)}}`, 200, /values/],
    ["import", `{"opId":"a","status":"${repeated("x", 2)}"}`, 200, /line 1/],
  ]) {
    const { status, text } = await capped.call(route, body);
    const sent = `${route} ${body.slice(0, 40)}: ${text.slice(0, 200)}`;
    assert.deepEqual([status, text.length < 20_000], [expected, true], sent);
    assert.match(text, reason);
  }
  assert.deepEqual((await capped.api("ops")).ops, []);
});

test("a flood from one address leaves room for others", async () => {
  const own = Object.values(os.networkInterfaces())
    .flat()
    .find(({ internal, family }) => !internal && family === "IPv4");
  assert.ok(own, "this test needs an address of this machine besides loopback");
  const connect = () =>
    net
      .connect({ host: own.address, port: tlsPort })
      .on("error", () => {})
      .resume();
  const flood = Array.from({ length: 100 }, connect);
  await until(() => flood.filter((socket) => !socket.destroyed).length === 32);
  const session = http2.connect(`https://127.0.0.1:${tlsPort}`, { rejectUnauthorized: false });
  assert.equal(await statusOf(session.request({ ":path": "/webui/health", cookie })), 200);
  session.destroy();
  flood.forEach((socket) => socket.destroy());
});
