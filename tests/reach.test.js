// A public certificate from Debian's pebble, and a tunnel. The tunnel is a stand-in.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import tls from "node:tls";
import { Gateway } from "./support/gateway.js";
import { isAlive } from "./support/processes.js";
import { OLDEST, ROOT, Scope, escalation, freePort, script, until } from "./support/rig.js";
import { certificate, listening } from "./support/tls.js";
import { fakeUpstream, receiver } from "./support/wire.js";

async function certificateAt(port) {
  const socket = tls.connect({
    port,
    host: "127.0.0.1",
    servername: "dsh.test",
    rejectUnauthorized: false,
  });
  await once(socket, "secureConnect");
  const shown = socket.getPeerX509Certificate();
  socket.destroy();
  return shown;
}

test("--acme says why it has no certificate, gets one, keeps it, and renews it", async (t) => {
  const scope = Scope.of(t);
  const [port, acmePort, dnsPort, unusedPort] = [
    await freePort(),
    await freePort(),
    await freePort(),
    await freePort(),
  ];
  const { cert, key, folder } = certificate(scope, "localhost");
  const pebble = {
    listenAddress: `127.0.0.1:${acmePort}`,
    certificate: cert,
    privateKey: key,
    tlsPort: port,
    httpPort: unusedPort,
    certificateValidityPeriod: 36,
  };
  fs.writeFileSync(path.join(folder, "pebble.json"), JSON.stringify({ pebble }));
  const off = ["-http01", "", "-https01", "", "-tlsalpn01", "", "-defaultIPv6", ""];
  scope.spawn("pebble-challtestsrv", [
    "-dns01",
    `127.0.0.1:${dnsPort}`,
    "-management",
    `127.0.0.1:${unusedPort}`,
    ...off,
  ]);
  const gateway = await Gateway.attached(scope, (await fakeUpstream(scope)).url, {
    args: [
      "--tls-listen",
      `127.0.0.1:${port}`,
      "--acme",
      "DSH.test",
      "--acme-directory",
      `https://localhost:${acmePort}/dir`,
    ],
    env: { SSL_CERT_FILE: cert, no_proxy: "localhost" },
  });
  const { warnings } = await gateway.healthWhere(({ warnings }) => warnings.length);
  assert.match(warnings[0].detail, /cannot get a certificate for dsh.test: .*refused/);

  const authority = scope.spawn(
    "pebble",
    ["-config", path.join(folder, "pebble.json"), "-dnsserver", `127.0.0.1:${dnsPort}`],
    {
      env: {
        PATH: process.env.PATH,
        PEBBLE_VA_NOSLEEP: "1",
        PEBBLE_WFE_NONCEREJECT: "0",
        PEBBLE_AUTHZREUSE: "0",
      },
    },
  );
  await listening(acmePort, () => authority.out);
  await gateway.restart();
  const issued = (holds) =>
    until(
      async () =>
        [await certificateAt(port)].find((shown) => /Pebble/.test(shown.issuer) && holds(shown)),
      () => gateway.process.err + authority.out,
    );
  const first = await issued(() => true);
  assert.equal(first.subjectAltName, "DNS:dsh.test");
  assert.match(
    (await gateway.api("links", { remote: true })).url,
    new RegExp(`^https://dsh.test:${port}/gateway/login#[\\w-]+$`),
  );
  await gateway.restart();
  assert.equal((await certificateAt(port)).serialNumber, first.serialNumber);
  await issued(({ serialNumber }) => serialNumber !== first.serialNumber);
  assert.deepEqual((await gateway.health()).warnings, []);
});

test("--tunnel is run, trusted at the address that it prints, started again with pushes held, and ended", async (t) => {
  const scope = Scope.of(t);
  const [folder, bark] = [scope.folder(), await receiver(scope)];
  const hold = path.join(folder, "hold");
  const standIn = `#!/bin/sh\nwhile [ -e ${hold} ]; do sleep 0.1; done\nexec node ${ROOT}/tests/stand-in/tunnel.js ${folder}/state.json "$@"\n`;
  fs.writeFileSync(path.join(folder, "cloudflared"), standIn, { mode: 0o755 });
  const gateway = await Gateway.launching(scope, OLDEST, {
    args: ["--tunnel", "cloudflared"],
    config: `notifier = [{ kind = "bark", url = "${bark.url}/key", types = ["approval.requested"] }]`,
    env: { PATH: `${folder}:${process.env.PATH}` },
  });
  async function tunnelOtherThan(former) {
    const linkOf = async () => (await gateway.call("links", { remote: true })).json.url;
    const link = await until(async () =>
      [await linkOf()].find((url) => url && !url.includes(former?.host)),
    );
    return { link, ...JSON.parse(fs.readFileSync(path.join(folder, "state.json"))) };
  }
  const logInAt = (host, { link, port }) =>
    gateway.request("/gateway/login", {
      port,
      headers: { host, origin: `https://${host}` },
      body: { code: link.split("#")[1] },
    });

  const first = await tunnelOtherThan();
  assert.ok(first.link.startsWith(`https://${first.host}/gateway/login#`), first.link);
  assert.equal((await logInAt("visitor.trycloudflare.com", first)).status, 403);
  assert.match((await logInAt(first.host, first)).headers["set-cookie"][0], /Secure/);

  async function ask(name) {
    const task = script("Ask", escalation(`touch ${name}`));
    const op = await gateway.api("ops", { cwd: scope.folder(), task });
    return gateway.pending((await gateway.opWhere(op, ({ sessionId }) => sessionId)).sessionId);
  }
  const pushes = () =>
    bark.posts.map(({ body }) => `${/touch (\w+)/.exec(body.body)[1]} ${new URL(body.url).host}`);
  const { approvalId } = await ask("decided");
  await ask("pending");
  await until(() => bark.posts.length === 2);
  await gateway.api(`approvals/${approvalId}`, { outcome: "rejected" });

  fs.writeFileSync(hold, "");
  process.kill(first.pid, "SIGKILL");
  await until(() => gateway.process.err.includes("the tunnel ended, and is started again"));
  await ask("meanwhile");
  fs.rmSync(hold);
  const second = await tunnelOtherThan(first);
  await until(() => pushes().some((push) => push.startsWith("meanwhile")), pushes);
  assert.deepEqual(pushes(), [
    `decided ${first.host}`,
    `pending ${first.host}`,
    `pending ${second.host}`,
    `meanwhile ${second.host}`,
  ]);
  assert.deepEqual(
    [(await logInAt(first.host, second)).status, (await logInAt(second.host, second)).status],
    [403, 204],
  );
  await gateway.process.end("SIGKILL");
  await until(() => !isAlive(second.pid));
});
