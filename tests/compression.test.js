// What the gateway saves a remote browser: compressed sockets, preloads and lifted pictures.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import WebSocket from "ws";
import { enterDsh, launchBrowser, newPage, snapshot } from "./support/browser.js";
import { DshUser, startDsh } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { NEWEST, OLDEST, Scope, until } from "./support/rig.js";
import { fakeUpstream } from "./support/wire.js";

test("only a remote socket is compressed, and a message that inflates too far closes it", async (t) => {
  const scope = Scope.of(t);
  const upstream = await fakeUpstream(scope);
  const gateway = await Gateway.attached(scope, upstream.url, {
    args: ["--public-url", "http://gw.test"],
  });
  const cookie = await gateway.logIn();
  async function open(origin) {
    const socket = new WebSocket(`${gateway.url}/socket`, {
      origin,
      headers: { cookie },
      perMessageDeflate: { threshold: 0 },
    });
    scope.defer(() => socket.terminate());
    return once(socket, "open").then(() => socket);
  }
  const [local, remote] = [await open(gateway.url), await open("http://gw.test")];
  assert.deepEqual([local.extensions, remote.extensions], ["", "permessage-deflate"]);
  for (const text of ["", "你好", "会议记录 ".repeat(200_000), ""]) {
    remote.send(text);
    assert.ok(String((await once(remote, "message"))[0]) === text);
  }
  assert.ok(remote._socket.bytesRead < 30_000);

  remote.send(Buffer.alloc(65 << 20));
  assert.equal((await once(remote, "close"))[0], 1009);
});

test("dsh 0.1.0's modules are asked for before dsh wants them, and each only once", async (t) => {
  const scope = Scope.of(t);
  const gateway = await Gateway.launching(scope, OLDEST);
  const page = await newPage(scope, await launchBrowser(scope));
  await page.goto(gateway.loginUrl);
  await enterDsh(page);
  const [modules, fetched] = await page.evaluate(() => [
    window.__DSH_BOOT__.entries.length,
    performance
      .getEntriesByType("resource")
      .filter(({ name }) => name.includes("/client.js"))
      .map(({ initiatorType }) => initiatorType),
  ]);
  // The index names two of them itself.
  assert.deepEqual(fetched, ["script", "script", ...Array(modules - 2).fill("link")]);
});

test("dsh's pictures are fetched only when shown, look the same, and outlive a restart", async (t) => {
  const scope = Scope.of(t);
  const dsh = await startDsh(scope, NEWEST, scope.environment(await scope.model()));
  const user = await DshUser.direct(dsh, NEWEST);
  const [gateway, browser] = [
    await (await Gateway.attached(scope, dsh.url)).ready(),
    await launchBrowser(scope),
  ];

  /** Each picture that dsh's scripts name, by its variable, and those that the page fetched. */
  async function visit(url, cookie) {
    const page = await newPage(scope, browser);
    const [, name, value] = /(.*?)=(.*)/.exec(cookie);
    await page.context().addCookies([{ name, value, url: new URL(url).origin }]);
    await page.goto(url);
    await enterDsh(page);
    const loaded = await page.evaluate(() =>
      performance.getEntriesByType("resource").map(({ name }) => name),
    );
    const scripts = loaded.filter((address) => address.includes("/plugins/"));
    const pictures = await page.evaluate(async (scripts) => {
      const texts = await Promise.all(
        scripts.map(async (address) => (await fetch(address)).text()),
      );
      return Object.fromEntries(
        [
          ...texts.join().matchAll(/var (\w+) = "((?:data:image|\/gateway\/pictures)\/[^"]+)"/g),
        ].map((match) => match.slice(1)),
      );
    }, scripts);
    return { page, pictures, loaded, scripts };
  }
  const direct = await visit(`${user.url}/`, user.headers.cookie);
  const ours = await visit(`${gateway.url}/webui`, await gateway.logIn());
  assert.equal(ours.scripts.length, direct.scripts.length);
  const lifted = Object.keys(ours.pictures).filter((name) => ours.pictures[name].startsWith("/"));
  assert.deepEqual(
    [lifted.length, ours.loaded.filter((address) => address.includes("/pictures/"))],
    [12, []],
  );
  assert.equal((await gateway.request(ours.pictures[lifted[0]])).status, 401);

  await (await gateway.restart()).ready();
  const sheets = [];
  for (const { page, pictures } of [direct, ours]) {
    await page.evaluate(
      async (sources) => {
        const images = sources.map((src) => Object.assign(new Image(280, 240), { src }));
        await Promise.all(images.map((image) => image.decode()));
        const sheet = Object.assign(document.createElement("dialog"), {
          style: "width:100vw;height:100vh;max-width:none;max-height:none;background:gray",
        });
        sheet.append(...images);
        document.documentElement.appendChild(sheet).showModal();
      },
      lifted.map((name) => pictures[name]),
    );
    await snapshot(page, "pictures");
    sheets.push(page);
  }
  await until(
    async () => (await sheets[0].screenshot()).equals(await sheets[1].screenshot()),
    "the same pixels",
  );
});
