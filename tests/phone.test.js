// A phone over the gateway's own TLS: getting in, dsh's page at 375 px, and a network that drops.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { X509Certificate, createHash } from "node:crypto";
import fs from "node:fs";
import https from "node:https";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import {
  BROWSERS,
  COMPOSER,
  PHONE,
  enterDsh,
  launchBrowser,
  newPage,
  openSettings,
  snapshot,
} from "./support/browser.js";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import {
  Scope,
  escalation,
  freePort,
  question,
  say,
  script,
  slowly,
  until,
} from "./support/rig.js";
import { fakeUpstream, flakyNetwork, receiver } from "./support/wire.js";

const pairingLink = async (gateway) => (await gateway.api("links", { remote: true })).url;

for (const { release, engine, launch } of BROWSERS) {
  describe(`a phone with dsh ${release.name} in ${engine}`, () => {
    const scope = new Scope();
    let gateway, browser, network, webhook, user, base;
    before(async () => {
      const port = await freePort();
      [browser, network, webhook] = [
        await launch(scope),
        await flakyNetwork(scope, port),
        await receiver(scope),
      ];
      base = `https://gw.test:${network.port}`;
      const args = [
        "--tls-listen",
        `127.0.0.1:${port}`,
        "--public-url",
        base,
        "--webhook",
        webhook.url,
      ];
      gateway = await Gateway.launching(scope, release, { args });
      user = DshUser.through(gateway);
    });
    after(() => scope.close());

    const newPhone = (t) => newPage(Scope.of(t), browser, { ...PHONE, ignoreHTTPSErrors: true });

    /** Goes past the offer of the authority, where that is made. */
    async function arrive(page, address) {
      const goOn = page.getByRole("button", { name: "Continue to dsh" });
      await until(
        async () =>
          address.test(page.url()) || void (await goOn.click({ timeout: 300 }).catch(() => {})),
        () => page.url(),
      );
    }

    async function openSession(t, sessionId) {
      const page = await newPhone(t);
      await page.goto(await pairingLink(gateway));
      await arrive(page, /webui$/);
      // Firefox gives up a navigation that begins while the last is still loading.
      await page.waitForLoadState();
      await page.goto(`${base}/webui?session=${sessionId}`);
      return page;
    }

    test("the chat has the whole width, and the drawer, Settings and a question can be used", async (t) => {
      const sessionId = await user.start(
        scope.folder("项目"),
        script("Ask", question("colour", "Red", "Blue"), say("选好了")),
      );
      const page = await openSession(t, sessionId);
      const isOnScreen = (locator) =>
        until(async () => {
          const { x, width } = await locator.boundingBox();
          return x >= 0 && x + width <= 375;
        }, String(locator));
      await page.getByText("Blue", { exact: true }).click();
      await isOnScreen(page.getByRole("button", { name: "Submit" }));
      await page.getByRole("button", { name: "Submit" }).click();
      await page.getByText("选好了", { exact: true }).waitFor();
      assert.ok((await page.locator(COMPOSER).first().boundingBox()).width > 290);

      await page.getByRole("button", { name: /open sidebar/i }).click();
      await page.getByText("Workspaces").waitFor();
      await page.mouse.click(360, 600);
      await page.getByRole("button", { name: /open sidebar/i }).click();
      await openSettings(page);
      await isOnScreen(page.getByText("Dark", { exact: true }));
      await isOnScreen(page.getByText("English", { exact: true }));
    });

    test("after a silent drop in mid-answer it says so, catches up, and keeps the draft", async (t) => {
      const sessionId = await user.start(scope.folder(), script("Long", slowly(100_000)));
      const page = await openSession(t, sessionId);
      await page
        .getByText(/w\d+ w\d+ w\d+/)
        .first()
        .waitFor();
      await enterDsh(page);
      const extensions = await page.evaluate(
        (route) =>
          new Promise((resolve) => {
            new WebSocket(`wss://${location.host}/api/${route}`).onopen = ({ target }) =>
              resolve(target.extensions);
          }),
        release.wire,
      );
      assert.match(extensions, /permessage-deflate/);
      await page.locator(COMPOSER).first().fill("还没发的话");

      network.drop();
      t.after(network.restore);
      await page.getByText("Disconnected. Reconnecting").waitFor();
      await snapshot(page, `phone-disconnected-${release.name}`);
      await gateway.cancel((await gateway.api(`ops?sessionId=${sessionId}`)).ops[0]);
      await gateway.run({ sessionId, task: script("Meanwhile", { say: "断网时写的", stream: 1 }) });
      network.restore();
      await page.getByText("断网时写的w0").first().waitFor();
      await page.getByText("Disconnected. Reconnecting").waitFor({ state: "hidden" });
      assert.equal(
        await page
          .locator(COMPOSER)
          .first()
          .evaluate((box) => box.value ?? box.textContent),
        "还没发的话",
      );
    });

    test("a notice's page leads through a pasted link to the decision", async (t) => {
      const op = await gateway.api("ops", {
        cwd: scope.folder(),
        task: script("Ask", escalation("true")),
      });
      const page = await newPhone(t);
      await page.goto(
        (await until(() => webhook.notices("approval.requested", op.sessionId)[0])).link,
      );
      await page.getByRole("link", { name: "Pair this device" }).click();
      await page
        .getByPlaceholder("Paste the link")
        .fill(`#1 链接：${await pairingLink(gateway)}。 #2`);
      await snapshot(page, "login");
      await page.getByRole("button", { name: "Log in" }).click();
      await arrive(page, /approval/);
      await page.getByRole("button", { name: "Allow once" }).click();
      assert.equal((await gateway.ended(op)).toolCalls[0].notRun, false);
    });

    test("a pairing survives a lost reply and a restart, and pairing twice makes one device", async (t) => {
      const devices = async () => (await gateway.api("devices")).devices;
      const known = (await devices()).length;
      const [page, link] = [await newPhone(t), await pairingLink(gateway)];
      await page.goto(`${base}/gateway/login`);
      // The gateway spends the link, and its reply never arrives.
      await page.evaluate(() => {
        const real = fetch;
        window.fetch = async (url, options) => {
          window.fetch = real;
          await real(url, { ...options, credentials: "omit" });
          throw new TypeError("network");
        };
      });
      await page.getByPlaceholder("Paste the link").fill(link);
      await page.getByRole("button", { name: "Log in" }).click();
      await page.getByText("Cannot reach your computer").waitFor();
      await (await gateway.restart()).ready();
      await page.getByRole("button", { name: "Try again" }).click();
      await arrive(page, /webui$/);
      await enterDsh(page);

      const stranger = await newPhone(t);
      await stranger.goto(link);
      await stranger.getByText("This link has been used").waitFor();

      const tab = await page.context().newPage();
      await tab.goto(`${await pairingLink(gateway)}。`);
      await arrive(tab, /webui$/);
      assert.equal((await devices()).length, known + 1);
      await tab.goto(`${base}/gateway/#devices`);
      const own = tab.locator(".device", { hasText: "This device" });
      await own.getByRole("button", { name: "Rename" }).click();
      await own.getByRole("textbox").fill("My <b>phone");
      await own.getByRole("button", { name: "Save" }).click();
      await tab.getByText("Renamed a device · My <b>phone").waitFor();
      await tab.getByText("Replaced an unfinished login · My <b>phone").waitFor();
      assert.doesNotMatch(await tab.locator("main").innerText(), /dev_|op_|[{}]/);
      await snapshot(tab, "devices", { fullPage: true });
      await tab.getByRole("button", { name: "Log out" }).click();
      await tab.getByText("A lost phone still gets pushes").waitFor();
      await tab.getByRole("button", { name: "Yes, log out" }).click();
      await page.getByText("You are logged out").waitFor();
    });
  });
}

/** A page in a Chromium that has this authority installed. */
async function pageTrusting(scope, authority) {
  const home = scope.folder();
  const store = path.join(home, ".pki/nssdb");
  fs.mkdirSync(store, { recursive: true });
  execFileSync("certutil", ["-d", `sql:${store}`, "-N", "--empty-password"]);
  execFileSync("certutil", ["-d", `sql:${store}`, "-A", "-n", "gateway", "-t", "C,,", "-a"], {
    input: String(authority),
  });
  const browser = await launchBrowser(scope, { env: { ...process.env, HOME: home } });
  return newPage(scope, browser, PHONE);
}

async function offeredAuthority(page) {
  const bytes = await page
    .getByRole("link", { name: "Download the certificate" })
    .evaluate(async ({ href }) => [...(await (await fetch(href)).bytes())]);
  return new X509Certificate(Buffer.from(bytes));
}

/** Returns a new key and its certificate, in PEM. */
function openssl(subject, extensions, ...args) {
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 7000";
  const added = extensions.flatMap((extension) => ["-addext", extension]);
  const all = [...request.split(" "), "-subj", subject, "-keyout", "-", ...added, ...args];
  return execFileSync("openssl", all, { encoding: "utf8", stdio: "pipe" });
}

test("a browser and a command line that trust a root whose key was stored go on working", async (t) => {
  const scope = Scope.of(t);
  const [upstream, port] = [await fakeUpstream(scope), await freePort()];
  const gateway = new Gateway(scope, {
    args: ["--upstream", upstream.url, "--tls-listen", `127.0.0.1:${port}`],
  });
  const stored = openssl("/CN=dsh-gateway authority_1", [
    "basicConstraints=critical,CA:TRUE,pathlen:0",
    "keyUsage=critical,keyCertSign",
    "extendedKeyUsage=serverAuth",
    "nameConstraints=critical,permitted;DNS:localhost,permitted;IP:127.0.0.0/255.0.0.0",
  ]);
  fs.writeFileSync(path.join(gateway.data, "tls-authority.pem"), stored);
  await gateway.start();
  assert.match(gateway.process.err, /new certificate authority/);
  const former = new X509Certificate(stored);

  const page = await pageTrusting(scope, former);
  await page.goto(await pairingLink(gateway));
  await page.waitForURL("**/webui");
  const pin = createHash("sha256").update(former.raw).digest("base64url");
  const link = (await pairingLink(gateway)).replace(/[\w-]+$/, pin);
  const { code, err } = await new Gateway(scope).cli(["connect", link]);
  assert.equal(code, 0, err);

  await page.goto(`https://127.0.0.1:${port}/gateway/#devices`);
  await page.getByRole("link", { name: "Install the certificate" }).click();
  const offered = await offeredAuthority(page);
  assert.notEqual(offered.fingerprint256, former.fingerprint256);
  const renewed = await pageTrusting(scope, offered);
  await renewed.goto(await pairingLink(gateway));
  await renewed.waitForURL("**/webui");
});

test("Chromium really trusts the authority that the pairing page offers, and only for this machine", async (t) => {
  const scope = Scope.of(t);
  const [upstream, port] = [await fakeUpstream(scope), await freePort()];
  const gateway = await Gateway.attached(scope, upstream.url, {
    args: ["--tls-listen", `127.0.0.1:${port}`],
  });

  const untrusting = await launchBrowser(scope);
  const first = await newPage(scope, untrusting, PHONE);
  await first.goto(`https://127.0.0.1:${port}/webui`).catch(() => {});
  await first.click("#details-button");
  await first.click("#proceed-link");
  await first.getByPlaceholder("Paste the link").fill(await pairingLink(gateway));
  await first.getByRole("button", { name: "Log in" }).click();
  await Promise.all([
    first.waitForEvent("load"),
    first.getByRole("button", { name: "Continue to dsh" }).click(),
  ]);
  // It was put off, so it is offered again.
  await first.goto(await pairingLink(gateway));
  const authority = await offeredAuthority(first);
  await snapshot(first, "login-trust", { fullPage: true });
  assert.equal(await first.locator("#authority").textContent(), authority.fingerprint256);
  assert.ok((await gateway.cli(["pair"])).out.includes(authority.fingerprint256));

  const page = await pageTrusting(scope, authority);
  // A new certificate needs no new trust.
  fs.rmSync(path.join(gateway.data, "tls.pem"));
  await gateway.restart();
  await page.goto(await pairingLink(gateway));
  await page.waitForURL("**/webui");

  // Whoever stole the authority's key could still not pass for another site.
  const stolen = path.join(gateway.data, "tls-authority.pem");
  const extensions = ["subjectAltName=DNS:bank.test", "basicConstraints=CA:FALSE"];
  const forged = openssl("/CN=bank", extensions, "-CA", stolen, "-CAkey", stolen);
  const identity = { key: forged, cert: forged + fs.readFileSync(stolen) };
  const bank = await scope.listen(
    https.createServer(identity, (_, response) => response.end("bank")),
  );
  await assert.rejects(
    page.goto(`https://bank.test:${bank.port}/`),
    /ERR_CERT_(INVALID|NAME_CONSTRAINT_VIOLATION)/,
  );
});
