import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, beforeEach, test } from "node:test";
import { Gateway } from "./support/gateway.js";
import { Scope } from "./support/rig.js";
import { fakeUpstream, raw } from "./support/wire.js";

const scope = new Scope();
const UPGRADE = {
  connection: "Upgrade",
  upgrade: "websocket",
  "sec-websocket-version": "13",
  "sec-websocket-key": "dGhlIHNhbXBsZSBub25jZQ==",
};
let upstream, gateway;

before(async () => {
  upstream = await fakeUpstream(scope);
  gateway = await Gateway.attached(scope, upstream.url, {
    args: ["--public-url", "https://gw.test"],
  });
});
beforeEach(() => upstream.seen.splice(0));
after(() => scope.close());

const status = async (target, headers, method) =>
  (await gateway.request(target, { headers: { "x-test": 1, ...headers }, method })).status;

test("every route and method is refused without a credential, and nothing reaches dsh", async () => {
  const ours =
    "ops ops/x ops/x/output ops/x/events ops/x/cancel approvals approvals/x search usage events import links stop devices devices/x audit doctor openapi.json";
  const routes = [
    ...[
      "/",
      "/index.html",
      "/webui",
      "/webui/",
      "/webui/health",
      "/gateway",
      "/gateway/",
      "/gateway/metrics",
      "/gateway/assets/console.js",
    ],
    ...ours.split(" ").map((route) => `/gateway/v1/${route}`),
    ...[
      "/api/session.list",
      "/api/session.search",
      "/api/session/prompt",
      "/api/respond",
      "/api/events.mux",
      "/api/remote.mux",
    ],
    ...[
      "/assets/a.js",
      "/plugins/events",
      "/favicon.svg",
      "/manifest.webmanifest",
      "/connect",
      "/?token=x",
    ],
    ...[
      "/gateway/login/",
      "/gateway/login/../v1/ops",
      "/gateway/login%2f..%2fv1/ops",
      "//gateway/login",
      "/api/x?/gateway/login",
    ],
  ];
  const forged = {
    "x-forwarded-for": "127.0.0.1",
    "x-forwarded-uri": "/gateway/login",
    "x-original-url": "/gateway/login",
    cookie: "dsh-auth-x=1",
  };
  for (const route of routes) {
    for (const method of ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"]) {
      assert.equal(await status(route, forged, method), 401, `${method} ${route}`);
    }
    assert.equal(await status(route, UPGRADE), 401, `upgrade at ${route}`);
    assert.equal(await status(route, { authorization: "Bearer wrong" }), 401, route);
  }
  assert.deepEqual(upstream.seen, []);
});

test("each of the three credentials opens health, our API, dsh's API and a socket", async () => {
  const credentials = [
    gateway.bearer,
    { cookie: await gateway.logIn() },
    { "x-hana-plugin-surface-session": gateway.surfaceSession() },
  ];
  for (const headers of credentials) {
    for (const route of ["/webui", "/webui/health", "/gateway/v1/ops", "/api/x"])
      assert.equal(await status(route, headers), 200, route);
    assert.equal(await status("/any/socket", { ...headers, ...UPGRADE }), 101);
  }
});

test("an unlisted Host or a foreign Origin is refused even with a credential", async () => {
  const foreign = [
    { host: "evil.test" },
    { host: "127.0.0.1.evil.test" },
    { host: "evil.test", "x-forwarded-host": "gw.test" },
    { origin: "https://other.test" },
    { origin: "null" },
    { origin: `http://127.0.0.1:${gateway.port + 1}` },
    { host: "gw.test", origin: "http://gw.test" },
    { host: "gw.test", origin: "https://gw.test:8443" },
  ];
  for (const headers of foreign) {
    for (const extra of [{}, UPGRADE])
      assert.equal(
        await status("/api/x", { ...gateway.bearer, ...headers, ...extra }),
        403,
        JSON.stringify(headers),
      );
    assert.equal(await status("/gateway/login", headers, "POST"), 403);
  }
  assert.deepEqual(upstream.seen, []);
});

test("a request to a public name reaches dsh looking local, with no credential of ours or Hana's", async () => {
  const cookie = await gateway.logIn();
  const secrets = {
    cookie: `${cookie}; hana_plugin_assets_x=1`,
    referer: "https://gw.test/?pluginSurfaceSession=x",
    "x-forwarded-for": "203.0.113.9",
  };
  assert.equal(
    await status("/api/x", { host: "gw.test", origin: "https://gw.test", ...secrets }, "POST"),
    200,
  );
  assert.equal(
    await status("/s", {
      host: "gw.test",
      origin: "https://gw.test",
      cookie,
      authorization: "Bearer of-a-front-proxy",
      ...UPGRADE,
    }),
    101,
  );
  assert.equal(
    await status(
      `/api/y?a=%2C&pluginSurfaceSession=${gateway.surfaceSession()}&token=owner&hana-css=owner&b`,
    ),
    200,
  );
  assert.equal(upstream.seen[2].url, "/api/y?a=%2C&b");
  await status("/api/z?token=owner", { "x-hana-plugin-surface-session": gateway.surfaceSession() });
  assert.equal(upstream.seen[3].url, "/api/z");
  for (const { headers } of upstream.seen.slice(0, 2)) {
    assert.deepEqual([`http://${headers.host}`, headers.origin], [upstream.url, upstream.url]);
    for (const name of ["authorization", ...Object.keys(secrets)])
      assert.equal(headers[name], undefined, name);
  }
});

test("Hana's key file is read on demand and never created", async (t) => {
  const own = await Gateway.attached(Scope.of(t), upstream.url);
  const ask = (token, headers) =>
    own.request(`/webui/health?pluginSurfaceSession=${token}`, { headers });
  const early = await ask(gateway.surfaceSession());
  assert.deepEqual([early.status, early.json.error], [403, "plugin_surface_session_invalid"]);
  assert.deepEqual(fs.readdirSync(own.env.HANA_HOME), []);
  assert.equal((await ask(own.surfaceSession())).status, 200);
  assert.equal(
    (await ask(own.surfaceSession({ expiresAt: "2020-01-01T00:00:00Z" }))).json.error,
    "plugin_surface_session_expired",
  );
  assert.equal((await ask("")).json.error, "plugin_surface_session_required");
  assert.equal((await ask(own.surfaceSession(), { authorization: "Bearer wrong" })).status, 200);
});

test("/webui trades a surface session for a frame cookie that works at loopback only", async () => {
  const entry = `/webui?pluginSurfaceSession=${gateway.surfaceSession()}&token=owner&session=s%201&hanaOrigin=`;
  const { status: code, headers } = await gateway.request(`${entry}http://127.0.0.1:7`);
  assert.deepEqual([code, headers.location], [303, "/webui?session=s+1"]);
  for (const attribute of ["HttpOnly", "SameSite=None", "Secure", "Partitioned", "Max-Age=2592000"])
    assert.ok(headers["set-cookie"][0].includes(attribute));

  const cookie = headers["set-cookie"][0].split(";")[0];
  const policy = async (headers) =>
    (await gateway.request("/webui", { headers })).headers["content-security-policy"];
  assert.equal(await policy({ cookie }), "frame-ancestors 'self' http://127.0.0.1:7 file:");
  assert.equal(await policy(gateway.bearer), "frame-ancestors 'self'");
  assert.equal(await status("/webui", { cookie, host: "gw.test" }), 401);
  assert.equal(await status(`${entry}http://127.0.0.1:7`, { host: "gw.test" }), 403);
  assert.equal(await status(`${entry}https://evil.test`), 400);
});

test("a cookie from another site or port only opens a page", async () => {
  const cookie = await gateway.logIn();
  for (const site of ["same-site", "cross-site"]) {
    const from = (mode) => ({ cookie, "sec-fetch-site": site, "sec-fetch-mode": mode });
    assert.equal(await status("/webui", from("navigate")), 200);
    assert.equal(await status("/webui", from("navigate"), "POST"), 403);
    assert.equal(await status("/api/session.export", from("navigate")), 403);
    assert.equal(await status("/webui/health", from("no-cors")), 403);
  }
});

test("a login link is spent by a POST until its cookie is used, and its session outlasts a restart", async () => {
  const link = new URL((await gateway.cli(["open"])).out.trim());
  assert.equal(await status(link.pathname), 200);
  const spend = () => gateway.request(link.pathname, { body: { code: link.hash.slice(1) } });
  const [lost] = (await spend()).headers["set-cookie"];
  const { token } = gateway;
  const logged = gateway.process.err;
  await gateway.restart("SIGKILL");
  const [line] = (await spend()).headers["set-cookie"];
  assert.match(line, /HttpOnly; SameSite=Lax; Path=\/; Max-Age=2592000$/);
  const cookie = line.split(";")[0];
  assert.equal(await status("/webui", { cookie: lost.split(";")[0] }), 401);
  assert.equal(await status("/webui", { cookie }), 200);
  assert.equal((await spend()).json.error, "link_used");
  await gateway.restart("SIGKILL");
  assert.equal((await spend()).json.error, "link_used");
  assert.equal(await status("/webui", { cookie }), 200);
  assert.equal(await status("/gateway/v1/links", { cookie }, "POST"), 403);
  assert.equal(gateway.token, token);
  assert.equal(fs.statSync(path.join(gateway.data, "gateway.json")).mode & 0o777, 0o600);
  for (const secret of [token, link.hash.slice(1), cookie.split("=")[1]])
    assert.ok(!logged.includes(secret));
});

test("a browser gets a page where a program gets JSON", async () => {
  assert.equal((await gateway.request("/webui")).json.error, "unauthorized");
  const page = await gateway.request("/webui", {
    headers: { accept: "text/html", "accept-language": "zh-CN" },
  });
  assert.equal(page.status, 401);
  assert.match(page.text, /请先登录[^]*dsh-gateway open/);
  assert.ok(
    !(
      await gateway.request("/", { headers: { accept: "text/html", origin: "<script>x" } })
    ).text.includes("<script>x"),
  );
});

test("ambiguous framing never lets a second request past the gate", async (t) => {
  const second = "GET /smuggled HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n";
  const chunked = `0\r\n\r\n${second}`;
  const cases = [
    [`Content-Length: ${chunked.length}\r\nTransfer-Encoding: chunked`, chunked],
    [`Transfer-Encoding: chunked\r\nContent-Length: ${chunked.length}`, chunked],
    ["Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked", chunked],
    ["Transfer-Encoding: identity, chunked", chunked],
    ["Transfer-Encoding: chunked, identity", chunked],
    ["Transfer-Encoding : chunked", chunked],
    ["Transfer-Encoding: chunked", `0\n\n${second}`],
    [
      "Transfer-Encoding: chunked",
      `${second.length.toString(16)}\r\n${second}\r\n0\r\n\r\n`,
      "GET",
    ],
    ["Transfer-Encoding: chunked", chunked, "POST", "1.0"],
    [`Content-Length: 0\r\nContent-Length: ${second.length}`, second],
    [`Content-Length: +${second.length}`, second],
    [`Content-Length: ${second.length}\r\nConnection: content-length`, second, "GET"],
    ["Connection: Upgrade\r\nUpgrade: h2c", second, "GET"],
    ["Connection: Upgrade\r\nUpgrade: websocket", second, "GET"],
  ];
  for (const [headers, body, method = "POST", version = "1.1"] of cases) {
    const head = `${method} /first HTTP/${version}\r\nHost: 127.0.0.1\r\nAuthorization: Bearer ${gateway.token}\r\n${headers}\r\n\r\n`;
    const socket = raw(
      Scope.of(t),
      gateway.port,
      `${head}${body}GET /last HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n`,
    );
    await socket.ended;
    assert.deepEqual(
      upstream.seen.filter(({ url }) => url !== "/first"),
      [],
      headers,
    );
  }
  assert.ok(upstream.seen.some(({ body }) => String(body) === second));
});

test("commands that grant access are refused inside dsh's shell", async () => {
  for (const args of [
    ["open"],
    ["run", "x"],
    ["mcp"],
    ["pair"],
    ["approve", "x"],
    ["answer", "x", "y"],
  ]) {
    const { code, err } = await gateway.cli(args, { env: { DSH_WEB_URL: "http://127.0.0.1:1" } });
    assert.deepEqual([code, /inside dsh's shell/.test(err)], [1, true], args[0]);
  }
});
