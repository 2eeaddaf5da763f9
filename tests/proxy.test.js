import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { after, before, beforeEach, test } from "node:test";
import zlib from "node:zlib";
import WebSocket from "ws";
import { Gateway } from "./support/gateway.js";
import { Scope, freePort, sleep, until } from "./support/rig.js";
import { fakeUpstream, raw, relay } from "./support/wire.js";

const scope = new Scope();
let upstream, gateway;

before(async () => {
  upstream = await fakeUpstream(scope);
  gateway = await Gateway.attached(scope, upstream.url, {
    config: "[timeouts]\nheader = 1\nidle = 2\nupstream = 3\nping = 0.5\n",
  });
});
beforeEach(() => upstream.seen.splice(0));
after(() => scope.close());

const get = (target, headers, options) =>
  gateway.request(target, { headers: { ...gateway.bearer, ...headers }, ...options });
const head = (line, ...headers) =>
  [line, "Host: 127.0.0.1", `Authorization: Bearer ${gateway.token}`, ...headers, "\r\n"].join(
    "\r\n",
  );

async function openSocket(target, options, port = gateway.port) {
  const socket = new WebSocket(`ws://127.0.0.1:${port}${target}`, {
    headers: gateway.bearer,
    maxPayload: 0,
    ...options,
  });
  scope.defer(() => socket.terminate());
  await once(
    socket.on("error", () => {}),
    "open",
  );
  return [socket, upstream.seen.find(({ url }) => url === target).ws];
}

test("an unknown wire is proxied, and health says that it is not observed", async () => {
  const health = await gateway.healthWhere(({ state }) => state === "unobserved");
  assert.deepEqual([health.ok, health.wire, health.port], [false, "unknown", gateway.port]);
  assert.equal((await get("/api/x")).text, "ok");
});

test("URLs reach dsh byte for byte", async () => {
  const targets = [
    "/plugins/??@a/b/client.js,@c/d/client.js&rev=1",
    "/api/$events/result",
    "//a/../%2e%2E/b%2F?x=%zz&&=+&token=t",
    "/a?",
  ];
  targets.push(`/plugins/??${"@a/b/client.js,".repeat(550)}&rev=1`);
  for (const target of targets) await get(target);
  assert.deepEqual(
    upstream.seen.map(({ url }) => url),
    targets,
  );
});

test("hop-by-hop headers and dsh's cookies stop here", async () => {
  const sent = {
    connection: "x-private",
    "x-private": "1",
    "keep-alive": "timeout=9",
    "set-cookie": "dsh-auth-x=1",
    "x-kept": "1",
  };
  upstream.routes["/hop"] = (_, response) =>
    response.writeHead(200, { ...sent, "content-security-policy": "sandbox" }).end();
  const { headers } = await get("/hop", {
    connection: "x-private, host",
    "x-private": "1",
    te: "trailers",
    "proxy-authorization": "x",
    "x-kept": "1",
  });
  assert.deepEqual(Object.keys(upstream.seen[0].headers).sort(), ["host", "x-kept"]);
  assert.deepEqual(
    [headers["x-private"], headers["keep-alive"], headers["set-cookie"], headers["x-kept"]],
    [undefined, undefined, undefined, "1"],
  );
  assert.equal(headers["content-security-policy"], "sandbox, frame-ancestors 'self'");
});

test("the shape of a message is kept", async () => {
  upstream.routes["/empty"] = (_, response) => response.writeHead(204).end();
  upstream.routes["/sized"] = (_, response) =>
    response.writeHead(200, { "content-length": 5 }).end("hello");
  upstream.routes["/eof"] = ({ socket }) => socket.end("HTTP/1.0 200 OK\r\n\r\nuntil the end");
  upstream.routes["/gone"] = (_, response) =>
    response.writeHead(404, { "cache-control": "max-age=999" }).end();
  assert.equal((await get("/empty")).status, 204);
  assert.equal((await get("/sized", {}, { method: "HEAD" })).headers["content-length"], "5");
  assert.equal((await get("/eof")).text, "until the end");
  assert.equal((await get("/gone")).headers["cache-control"], "no-store");
});

test("the index is rewritten at any path and never cached, and files under /api are left alone", async () => {
  const page = (_, response) =>
    response
      .writeHead(200, { "content-type": "text/html", etag: '"1"' })
      .end("<html><head><title>会</title></head></html>");
  upstream.routes["/some/where"] = upstream.routes["/api/file"] = page;
  const { text, headers } = await get("/some/where");
  assert.match(text, /^<html><head><script[^]*randomUUID[^]*<\/script><title>会<\/title>/);
  assert.deepEqual([headers["cache-control"], headers.etag], ["no-store", undefined]);
  assert.ok(!(await get("/api/file")).text.includes("<script"));
});

test("files that stall do not hold up the others", async (t) => {
  const stalled = [];
  upstream.routes["/plugins/stalled.png"] = (_, response) =>
    stalled.push(response.setHeader("content-type", "image/png").write("x"));
  upstream.routes["/assets/fine.js"] = (_, response) =>
    response.setHeader("content-type", "text/javascript").end("fine");
  for (let n = 0; n < 10; n++)
    raw(
      Scope.of(t),
      gateway.port,
      `GET /plugins/stalled.png HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${gateway.token}\r\n\r\n`,
    );
  await until(() => stalled.length === 10);
  assert.equal((await get("/assets/fine.js")).text, "fine");
});

test("a body that dsh cuts short looks cut, whatever was done to it on the way", async () => {
  for (const type of [
    "text/html",
    "application/json",
    "text/javascript",
    "text/event-stream",
    "image/png",
  ]) {
    for (const length of [{}, { "content-length": 90_000 }]) {
      upstream.routes["/assets/cut-12345678.js"] = (_, response) => {
        response
          .writeHead(200, { "content-type": type, ...length })
          .write("x".repeat(9000), () => response.destroy());
      };
      const outcome = await get("/assets/cut-12345678.js", { "accept-encoding": "br, gzip" }).then(
        ({ status }) => status,
        () => "cut",
      );
      assert.ok(outcome === "cut" || outcome === 502, `${type}: ${outcome}`);
    }
  }
});

const decoded = ({ headers, bytes }) =>
  String(
    { br: zlib.brotliDecompressSync, gzip: zlib.gunzipSync }[headers["content-encoding"]]?.(
      bytes,
    ) ?? bytes,
  );

test("static files are compressed as negotiated, kept only where the address names the contents, and never stale", async () => {
  let source = "// 第一版\n".repeat(5000);
  const rev = () => createHash("sha1").update(source).digest("hex").slice(0, 12);
  const script = (_, response) =>
    response
      .writeHead(200, { "content-type": "text/javascript", "cache-control": "no-cache" })
      .end(source);
  upstream.routes["/plugins/a/client.js"] =
    upstream.routes["/assets/index-CA9Bpko5.js"] =
    upstream.routes["/assets/my-settings.js"] =
      script;
  upstream.routes["/assets/missing-CA9Bpko5.js"] = (_, response) =>
    response.setHeader("content-type", "text/html").end("<html></html>");
  const bundle = `/plugins/a/client.js?rev=${rev()}`;
  for (const [offer, coding] of [
    ["gzip, br", "br"],
    ["gzip", "gzip"],
    ["gzip;q=0", undefined],
  ]) {
    const reply = await get(bundle, { "accept-encoding": offer });
    assert.deepEqual(
      [reply.headers["content-encoding"], reply.headers.vary, decoded(reply)],
      [coding, "accept-encoding", source],
    );
  }
  const policy = async (target) =>
    (await get(target)).headers["cache-control"]
      .replace("private, ", "")
      .replace(/max-age=\d+, /, "");
  const targets = [
    bundle,
    "/assets/index-CA9Bpko5.js",
    "/assets/my-settings.js",
    "/assets/missing-CA9Bpko5.js",
  ];
  assert.deepEqual(await Promise.all(targets.map(policy)), [
    "immutable",
    "immutable",
    "no-cache",
    "no-store",
  ]);
  const known = { "if-none-match": (await get(bundle)).headers.etag, "accept-encoding": "br" };
  assert.equal((await get(bundle, known)).status, 304);

  source = "// 第二版\n".repeat(5000);
  assert.deepEqual([decoded(await get(bundle, known)), await policy(bundle)], [source, "no-cache"]);
  source = "x".repeat((32 << 20) + 70_000);
  assert.equal(decoded(await get(bundle, known)), source);
});

test("a large reply is compressed as it streams", async () => {
  upstream.routes["/api/session.history"] = (request, response) =>
    (request.reply = response.setHeader("content-type", "application/json")).write("[1,");
  const [response] = await once(
    http.get(`${gateway.url}/api/session.history`, {
      headers: { ...gateway.bearer, "accept-encoding": "br" },
    }),
    "response",
  );
  let [text, wire] = ["", 0];
  const plain = response
    .on("data", (chunk) => (wire += chunk.length))
    .pipe(zlib.createBrotliDecompress())
    .on("data", (chunk) => (text += chunk));
  await until(() => text === "[1,");
  upstream.seen[0].reply.end(`${"2,".repeat(1e6)}3]`);
  await once(plain, "end");
  assert.deepEqual([JSON.parse(text).length, wire < 20_000], [1e6 + 2, true]);
});

test("heads and bodies are taken up to each limit and refused past it", async () => {
  const status = (bytes) =>
    raw(
      scope,
      gateway.port,
      head("GET /x HTTP/1.1", `X: ${"a".repeat(bytes)}`, "Connection: close"),
    ).ended;
  assert.match(await status(120_000), /^HTTP\/1.1 200/);
  assert.match(await status(300_000), /^(HTTP\/1.1 431|$)/);
  const task = (bytes) => `{"task":""}`.padEnd(bytes);
  assert.equal((await gateway.call("ops", task(52 << 20))).json.detail, "`task` is empty");
  const declared = raw(
    scope,
    gateway.port,
    head("POST /gateway/v1/ops HTTP/1.1", `Content-Length: ${(52 << 20) + 1}`),
  );
  assert.match(await declared.ended, /^HTTP\/1.1 413[^]*too_large/);
  assert.equal(
    (
      await gateway.request("/gateway/login", {
        body: task(1025),
        headers: { "transfer-encoding": "chunked" },
      })
    ).status,
    413,
  );
  assert.match(
    (await gateway.call("ops", `{"task":${"[".repeat(10_000)}`)).json.error,
    /bad_request/,
  );
});

test("connections that are reset at any point leave nothing behind", async () => {
  const open = async () =>
    Number(/^dsh_gateway_connections (\d+)/m.exec((await get("/gateway/metrics")).text)[1]);
  const before = await open();
  const upgrade = [
    "Connection: Upgrade",
    "Upgrade: websocket",
    "Sec-WebSocket-Version: 13",
    "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==",
  ];
  for (const request of [
    `${head("POST /x HTTP/1.1", "Transfer-Encoding: chunked")}3\r\nabc\r\n0\r\n\r\n`,
    `${head("GET /x HTTP/1.1", ...upgrade)}\x01\x7f123`,
  ]) {
    for (let at = 1; at <= request.length; at += at < request.length - 25 ? 9 : 1) {
      const socket = raw(scope, gateway.port, request.slice(0, at));
      await once(socket, "connect");
      await sleep(at % 3);
      socket.resetAndDestroy();
    }
  }
  await until(async () => (await open()) <= before);
  assert.doesNotMatch(gateway.process.err, /panicked/);
});

test("upstream connections are reused, and a request that may have arrived is never sent again", async () => {
  for (let n = 0; n < 20; n++) await get("/api/x");
  assert.ok(new Set(upstream.seen.map(({ socket }) => socket)).size <= 2);
  upstream.routes["/api/session.prompt"] = (request) =>
    request.resume().on("end", () => request.socket.destroy());
  const { status, json } = await get("/api/session.prompt", {}, { body: "{}" });
  assert.deepEqual([status, json.error], [502, "dsh_failed"]);
  assert.equal(upstream.seen.filter(({ url }) => url === "/api/session.prompt").length, 1);
});

test("a reader that stalls holds dsh back instead of filling memory, spares others, and is dropped", async () => {
  let [written, closed] = [0, false];
  upstream.routes["/endless"] = async (_, response) => {
    response.on("close", () => (closed = true));
    while (written < 1024) {
      written++;
      if (!response.write(Buffer.alloc(1 << 20))) await once(response, "drain");
    }
  };
  raw(scope, gateway.port, head("GET /endless HTTP/1.1")).pause();
  await until(() => written > 0);
  assert.equal((await get("/api/x")).text, "ok");
  await until(() => closed);
  assert.ok(written < 64, `${written} MiB left dsh`);
});

test("dripped headers and stalled bodies are closed, and a slow upload that keeps moving is not", async () => {
  const dripper = raw(scope, gateway.port, "GET / HTTP/1.1\r\n");
  const drip = setInterval(() => dripper.write("X: 1\r\n"), 200);
  const stalled = raw(
    scope,
    gateway.port,
    `${head("POST /stalled HTTP/1.1", "Content-Length: 9")}1`,
  );
  const slow = raw(
    scope,
    gateway.port,
    head("POST /slow HTTP/1.1", "Content-Length: 10", "Connection: close"),
  );
  for (let n = 0; n < 10; n++) await sleep(450, slow.write("x"));
  await dripper.ended.finally(() => clearInterval(drip));
  assert.match(await stalled.ended, /^HTTP\/1.1 400/);
  assert.match(await slow.ended, /^HTTP\/1.1 200/);
});

test("a silent dsh gives 504, and one that is away gives a page that reloads itself", async (t) => {
  upstream.routes["/silent"] = () => {};
  assert.equal((await get("/silent")).status, 504);
  const port = await freePort();
  const early = await Gateway.attached(Scope.of(t), `http://127.0.0.1:${port}`);
  const open = () => early.request("/webui", { headers: { ...early.bearer, accept: "text/html" } });
  const waiting = await open();
  assert.deepEqual([waiting.headers.refresh, /Waiting for dsh/.test(waiting.text)], ["2", true]);
  await Scope.of(t).listen(
    http.createServer((_, response) => response.end("up")),
    port,
  );
  assert.equal((await open()).text, "up");
});

test("an event stream is not held back, outlives the timeouts, and gets comments only between events", async () => {
  upstream.routes["/plugins/events"] = (request, response) => {
    request.stream = response.writeHead(200, { "content-type": "text/event-stream" });
    response.write("data: one\n\ndata: ha");
  };
  const [response] = await once(
    http.get(`${gateway.url}/plugins/events`, {
      headers: { ...gateway.bearer, "accept-encoding": "gzip" },
    }),
    "response",
  );
  let text = "";
  response.on("data", (chunk) => (text += chunk));
  await until(() => text.includes("ha"));
  // A later stream, which is between events, shows how many comments would have been due.
  upstream.routes["/plugins/events"] = (_, quiet) =>
    quiet.writeHead(200, { "content-type": "text/event-stream" }).write("data: one\n\n");
  const [later] = await once(
    http.get(`${gateway.url}/plugins/events`, { headers: gateway.bearer }),
    "response",
  );
  let laterText = "";
  later.on("data", (chunk) => (laterText += chunk));
  await until(() => laterText.includes(":\n\n".repeat(4)));
  later.destroy();
  upstream.seen[0].stream.write("lf\n\n");
  await until(() => text.endsWith(":\n\n"));
  assert.match(text, /^data: one\n\ndata: half\n\n(:\n\n)+$/);
  response.destroy();
});

test("a socket at any path carries text, binary, large frames and close codes", async () => {
  const [socket, far] = await openSocket("/any/new/path?x=1");
  for (const message of ["会议", Buffer.from([0, 255]), Buffer.alloc(70 << 20, 7)]) {
    socket.send(message);
    const [echo, binary] = await once(socket, "message");
    assert.ok(echo.equals(Buffer.from(message)) && binary === Buffer.isBuffer(message));
  }
  socket.close(4321, "bye");
  const [[code, reason], [echoed]] = await Promise.all([once(far, "close"), once(socket, "close")]);
  assert.deepEqual([code, String(reason), echoed], [4321, "bye", 4321]);
});

test("a socket request that lost its Upgrade header blames the front proxy", async () => {
  assert.match(
    (await get("/api/events.mux", { "sec-websocket-key": "x" })).json.detail,
    /front proxy/,
  );
});

test("pings keep an idle socket open through a NAT, and a client that never answers is dropped", async () => {
  const nat = await relay(scope, gateway.port, (client) =>
    client.setTimeout(1500, () => client.destroy()),
  );
  const [idle, idleFar] = await openSocket("/idle", {}, nat.port);
  const [, deadFar] = await openSocket("/dead", { autoPong: false });
  idleFar.on("pong", () => assert.fail("a pong to the gateway's own ping reached dsh"));
  let pings = 0;
  idle.on("ping", () => pings++);
  await Promise.all([once(deadFar, "close"), until(() => pings >= 4)]);
  assert.equal(idle.readyState, WebSocket.OPEN);
});

test("a client that downloads one large frame slowly is kept, and dsh's heartbeat is answered for it", async () => {
  const narrow = await relay(scope, gateway.port, (client, far) => {
    far.unpipe(client).resume();
    far.on("data", (chunk) => {
      client.write(chunk);
      far.pause();
      setTimeout(() => far.resume(), chunk.length / 4000);
    });
  });
  const [socket, far] = await openSocket("/slow", {}, narrow.port);
  let pongs = 0;
  far.on("pong", () => pongs++).send(Buffer.alloc(20 << 20));
  far.ping();
  const [message] = await once(socket, "message");
  assert.equal(message.length, 20 << 20);
  assert.ok(pongs > 0, "dsh heard no pong while its ping was stuck behind the frame");
});
