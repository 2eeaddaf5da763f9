// From a phone: TLS, pairing, approving from a notice, and being revoked.
import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http2 from "node:http2";
import path from "node:path";
import { after, before, test } from "node:test";
import tls from "node:tls";
import jsQR from "jsqr";
import {
  PHONE,
  enterDsh,
  launchBrowser,
  newPage,
  openSettings,
  snapshot,
  typePrompt,
} from "./support/browser.js";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { NEWEST, OLDEST, Scope, escalation, freePort, script, until } from "./support/rig.js";
import { FRONT_PROXIES, certificate } from "./support/tls.js";
import { fakeUpstream, raw, receiver } from "./support/wire.js";

const shared = new Scope();
let browser;
before(async () => (browser = await launchBrowser(shared)));
after(() => shared.close());

/** Reads the QR code that `pair` prints, as a camera would see a dark terminal. */
function scan(output) {
  const rows = output
    .split("\n")
    .filter((line) => /^[█▀▄ ]+$/.test(line))
    .flatMap((line) => ["█▀", "█▄"].map((lit) => [...line].map((c) => lit.includes(c))));
  const [scale, width] = [4, rows[0].length * 4];
  const pixels = Uint8ClampedArray.from({ length: width * rows.length * scale * 4 }, (_, at) => {
    return (
      255 *
      (at % 4 === 3 ||
        rows[Math.floor(at / 4 / width / scale)][Math.floor(((at / 4) % width) / scale)])
    );
  });
  return jsQR(pixels, width, rows.length * scale, { inversionAttempts: "dontInvert" }).data;
}

for (const [way, release] of [
  ["its own TLS", NEWEST],
  ["nginx", OLDEST],
  ["Caddy", OLDEST],
]) {
  test(`through ${way}, a phone pairs, uses dsh ${release.name}, allows from a notice and is revoked in mid-stream`, async (t) => {
    const scope = Scope.of(t);
    const [port, webhook] = [await freePort(), await receiver(scope)];
    const base = `https://gw.test:${port}`;
    const { cert, key } = certificate(scope, "gw.test");
    const reach = FRONT_PROXIES[way]
      ? ["--public-url", base]
      : ["--tls-listen", `127.0.0.1:${port}`, "--tls-cert", cert, "--tls-key", key];
    // With a display and a dialog program, dsh would open its folder picker on this machine's
    // screen.
    const desktop = scope.folder();
    fs.writeFileSync(path.join(desktop, "zenity"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
    const env = {
      DISPLAY: ":99",
      SSH_CONNECTION: undefined,
      SSH_TTY: undefined,
      PATH: `${desktop}:${process.env.PATH}`,
    };
    const gateway = await Gateway.launching(scope, release, {
      args: [...reach, "--webhook", webhook.url],
      env,
    });
    await FRONT_PROXIES[way]?.(scope, port, gateway.port);
    const user = DshUser.through(gateway);
    const sessionId = await user.create(scope.folder("项目"));

    const { out } = await gateway.cli(["pair"]);
    assert.ok(scan(out).startsWith(`${base}/gateway/login#`) && out.includes(scan(out)));
    const page = await newPage(scope, browser, {
      ...PHONE,
      isMobile: true,
      ignoreHTTPSErrors: true,
    });
    const sockets = [];
    page.on("websocket", (socket) => sockets.push(socket));
    await page.goto(scan(out));
    await page.waitForURL("**/webui");
    await page.goto(`${base}/webui?session=${sessionId}`);
    await enterDsh(page);
    assert.ok(
      await page.evaluate(
        () =>
          JSON.stringify(window.__DSH_BOOT__).includes("directory-picker-browse") &&
          !JSON.stringify(window.__DSH_BOOT__).includes("directory-picker-native"),
      ),
    );
    await page.waitForLoadState();
    const cookies = await page.context().cookies();
    const kinds = cookies.map(({ secure, httpOnly, sameSite }) => [secure, httpOnly, sameSite]);
    // The session's cookie, and the one for previews.
    assert.deepEqual(kinds.sort(), [
      [true, true, "Lax"],
      [true, true, "None"],
    ]);

    await page.getByRole("button", { name: /open sidebar/i }).click();
    await openSettings(page);
    await page.getByText("Dark", { exact: true }).dispatchEvent("click");
    await until(async () => (await user.setting("ui-theme")).value.preference === "dark");
    await page.reload();
    await enterDsh(page);
    assert.ok(await page.evaluate(() => document.body.hasAttribute("data-ds-dark-theme")));

    await typePrompt(
      page,
      script("清理构建目录", escalation("rm -rf ./build"), { stream: 100_000, everyMs: 50 }),
    );
    const { link } = await until(() => webhook.notices("approval.requested", sessionId)[0]);
    assert.ok(link.startsWith(`${base}/gateway/approval/`));
    const notice = await page.context().newPage();
    await notice.goto(link);
    await notice.getByText("rm -rf ./build", { exact: true }).waitFor();
    await snapshot(notice, "link-paired");
    await notice.getByRole("button", { name: "Allow once" }).tap();
    await notice.getByText(/^Allowed by /).waitFor();
    await notice.close();
    await page
      .getByText(/w0 w1 w2/)
      .first()
      .waitFor();
    await snapshot(page, `phone-${release.name}`);

    const [device] = JSON.parse((await gateway.cli(["devices", "--json"])).out).devices;
    assert.ok(sockets.some((socket) => !socket.isClosed()));
    const open = sockets.findLast((socket) => !socket.isClosed());
    assert.equal((await gateway.cli(["devices", "revoke", device.deviceId])).code, 0);
    await until(() => open.isClosed());
    await page.getByText("You are logged out").waitFor();
    assert.doesNotMatch(await page.textContent("body"), /清理构建目录/);
    assert.equal((await page.reload()).status(), 401);
    await snapshot(page, "phone-revoked");
    const audit = (await gateway.api("audit")).entries.map(
      ({ action, actor }) => `${action} ${actor.includes(device.deviceId) ? "phone" : actor}`,
    );
    assert.deepEqual(audit, ["revoke cli/script", "approval.allowed-once phone", "login phone"]);
  });
}

/** One request over HTTP/2, and the certificate that it was shown. */
async function overHttp2(port, host, headers, body) {
  const session = http2.connect(`https://127.0.0.1:${port}`, { rejectUnauthorized: false });
  const stream = session
    .request({
      ":path": "/api/x",
      ":authority": host,
      ":method": body ? "POST" : "GET",
      ...headers,
    })
    .end(body);
  const [{ ":status": status }] = await once(stream, "response");
  const fingerprint = session.socket.getPeerCertificate().fingerprint256;
  session.destroy();
  return { status, fingerprint };
}

test("a generated certificate is kept, its fingerprint is printed, and its names are listed Hosts", async (t) => {
  const scope = Scope.of(t);
  const [upstream, port] = [await fakeUpstream(scope), await freePort()];
  const gateway = await Gateway.attached(scope, upstream.url, {
    args: ["--tls-listen", `127.0.0.1:${port}`],
    config: "[timeouts]\nheader = 0.5",
  });
  const login = { cookie: await gateway.logIn() };
  const { status, fingerprint } = await overHttp2(
    port,
    `127.0.0.1:${port}`,
    login,
    "a body of unknown length",
  );
  assert.deepEqual([status, String(upstream.seen[0].body)], [200, "a body of unknown length"]);
  assert.ok(
    gateway.process.err.includes(fingerprint) &&
      (await gateway.cli(["pair"])).out.includes(fingerprint),
  );
  for (const headers of [{}, gateway.bearer])
    assert.equal((await overHttp2(port, "127.0.0.1", headers)).status, 401);
  assert.equal((await overHttp2(port, "evil.test", login)).status, 403);
  await gateway.restart();
  const names = new X509Certificate(
    fs.readFileSync(path.join(gateway.data, "tls.pem")),
  ).subjectAltName.match(/(?<=DNS:|IP Address:)[\w.-]+(?=,|$)/g);
  for (const name of names)
    assert.deepEqual(await overHttp2(port, name, login), { status: 200, fingerprint }, name);

  await once(
    tls
      .connect({ port, host: "127.0.0.1", rejectUnauthorized: false, ALPNProtocols: ["h2"] })
      .on("error", () => {})
      .resume(),
    "close",
  );
  const idle = http2.connect(`https://127.0.0.1:${port}`, { rejectUnauthorized: false });
  idle.request({ ":path": "/" }).resume();
  await once(idle, "close");

  // As behind a router that forwards another port.
  gateway.args.push("--public-url", "https://127.0.0.1:8443");
  const { out } = await (await gateway.restart()).cli(["pair"]);
  assert.match(out, /^https:\/\/127.0.0.1:8443\/gateway\/login#[\w-]+\.[\w-]+$/m);
  assert.ok(out.includes(fingerprint), out);
});

test("the user's certificate is reloaded when it changes, and half a change is ignored", async (t) => {
  const scope = Scope.of(t);
  const [port, { cert, key, folder }] = [await freePort(), certificate(scope, "one.test")];
  const gateway = await Gateway.attached(scope, (await fakeUpstream(scope)).url, {
    args: ["--tls-listen", `127.0.0.1:${port}`, "--tls-cert", cert, "--tls-key", key],
  });
  const cookie = await gateway.logIn();
  const status = async (host) => (await overHttp2(port, host, { cookie })).status;
  fs.copyFileSync(certificate(scope, "half.test").cert, cert);
  await until(() => gateway.process.err.includes("the old certificate stays"));
  assert.deepEqual([await status("one.test"), await status("half.test")], [200, 403]);
  certificate(scope, "*.two.test", folder);
  await until(async () => (await status("a.two.test")) === 200);
  assert.deepEqual([await status("one.test"), await status("b.a.two.test")], [403, 403]);
});

test("failed logins are limited without locking the owner out, and no session is stored in the clear", async (t) => {
  const scope = Scope.of(t);
  const gateway = await Gateway.attached(scope, (await fakeUpstream(scope)).url);
  assert.match((await gateway.cli(["pair"])).err, /--tls-listen.*--public-url/);
  const statuses = [];
  for (let n = 0; n < 12; n++)
    statuses.push(
      (await gateway.request("/gateway/login", { body: { code: `guess${n}` } })).status,
    );
  assert.deepEqual(statuses, [...Array(10).fill(401), 429, 429]);
  const cookie = await gateway.logIn();
  assert.equal((await gateway.api("audit")).entries.length, 11);
  const files = fs.globSync(`${gateway.data}/**`).filter((it) => fs.statSync(it).isFile());
  assert.ok(files.length > 0);
  for (const file of files)
    assert.ok(!fs.readFileSync(file, "latin1").includes(cookie.split("=")[1]), file);

  const events = await fetch(`${gateway.url}/gateway/v1/events`, { headers: { cookie } });
  await gateway.cli(["devices", "revoke", (await gateway.api("devices")).devices[0].deviceId]);
  await events.text();
  assert.equal(
    (await (await gateway.restart()).request("/webui", { headers: { cookie } })).status,
    401,
  );
});

test("a device's name and last use are listed, and outlast a restart", async (t) => {
  const scope = Scope.of(t);
  const gateway = await Gateway.attached(scope, (await fakeUpstream(scope)).url);
  const cookie = await gateway.logIn();
  const device = async () => (await gateway.api("devices")).devices[0];
  const { deviceId, lastUsedAt } = await device();
  assert.equal(lastUsedAt, null);
  await gateway.request("/webui/health", { headers: { cookie } });
  const rename = async (name) => (await gateway.cli(["devices", "rename", deviceId, name])).code;
  assert.equal(await rename(" 工作手机 "), 0);
  for (const name of [" ", "a\nb", "\u202egnp", "长".repeat(61)])
    assert.notEqual(await rename(name), 0, name);
  const before = await device();
  assert.deepEqual([before.name, before.lastUsedAt >= before.createdAt], ["工作手机", true]);
  await gateway.restart();
  assert.deepEqual(await device(), before);
  assert.match((await gateway.cli(["devices"])).out, /LAST USED[^]*工作手机/);
});

test("revoking cuts a device's download, and a request that it had only begun does nothing", async (t) => {
  const scope = Scope.of(t);
  const upstream = await fakeUpstream(scope);
  const gateway = await Gateway.attached(scope, upstream.url);
  const held = {};
  upstream.routes["/api/download"] = (_, response) => (held.download = response).write("before");
  upstream.routes["/api/act"] = (request) =>
    (held.act = request.toArray().then(
      () => "whole",
      () => "cut",
    ));
  const cookie = await gateway.logIn();
  const send = (line, rest) =>
    raw(scope, gateway.port, `${line} HTTP/1.1\r\nHost: localhost\r\nCookie: ${cookie}\r\n${rest}`);
  const download = send("GET /api/download", "\r\n");
  const act = send("POST /api/act", "Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n");
  const doctor = send(
    "POST /gateway/v1/doctor",
    "Expect: 100-continue\r\nContent-Length: 2\r\n\r\n",
  );
  await until(
    () =>
      download.received.includes("before") && held.act && doctor.received.includes("100 Continue"),
  );

  await gateway.cli(["devices", "revoke", (await gateway.api("devices")).devices[0].deviceId]);
  held.download.write("afterwards");
  act.write("0\r\n\r\n");
  doctor.write("{}");
  assert.doesNotMatch(await download.ended, /afterwards/);
  assert.equal(await held.act, "cut");
  await until(
    () => doctor.received.includes("revoked"),
    () => doctor.received,
  );
});

test("doctor names each fault with its remedy, with or without a running gateway", async (t) => {
  const scope = Scope.of(t);
  const [busy, webhook] = [await receiver(scope), await receiver(scope)];
  const config = `dsh = "${OLDEST.bin}"\nwebhook = "${webhook.url}"\n`;
  const gateway = new Gateway(scope, {
    env: { DEEPSEEK_API_KEY: undefined },
    config: `${config}listen = "127.0.0.1:${busy.port}"\ntls-listen = "127.0.0.1:0"\ntls-cert = "gone"\ntls-key = "gone"`,
  });
  const examine = async (...args) => {
    const { code, out } = await gateway.cli(["doctor", "--json", ...args]);
    const { checks } = JSON.parse(out);
    assert.ok(checks.every(({ grade, remedy }) => (grade === "ok") === (remedy === null)));
    return {
      code,
      failed: checks.filter(({ grade }) => grade === "failed").map(({ name }) => name),
      ...Object.fromEntries(checks.map((check) => [check.name, check.detail])),
    };
  };
  fs.writeFileSync(path.join(gateway.data, "ledger.sqlite"), "not a database ".repeat(99));
  const stopped = await examine();
  assert.deepEqual([stopped.code, stopped.failed], [1, ["port", "certificate", "ledger"]]);
  assert.match(stopped.dsh, /^0\.1\.0-rc\.8 \(/);

  fs.rmSync(path.join(gateway.data, "ledger.sqlite"));
  gateway.configure(config);
  await (await gateway.start()).ready();
  webhook.statuses.push(500);
  assert.deepEqual((await examine("--notify")).failed, ["key", "notifier"]);
  await DshUser.through(gateway).call("credentials.set", {
    ref: "DEEPSEEK_API_KEY",
    value: "sk-typed",
  });
  const { code, key, wire } = await examine("--notify");
  assert.deepEqual(
    [code, /^saved in dsh/.test(key), wire, webhook.posts.at(-1).body.type],
    [0, true, "events.mux, observed", "test"],
  );
});
