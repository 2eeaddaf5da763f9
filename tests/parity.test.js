// What works on dsh direct works through the gateway: Chromium must end up showing the same.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { accountProvider } from "./support/account-provider.js";
import { launchBrowser, newPage, openInShell, snapshot } from "./support/browser.js";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { preview } from "./support/replies-plugin.js";
import { NEWEST, OLDEST, RIG, ROOT, Scope, chosen, freePort, until } from "./support/rig.js";
import { certificate } from "./support/tls.js";

const SCRIPTS = "allow-scripts";
const PREVIEW = {
  style: "rgb(0, 128, 0) 30px",
  images: [40, 60],
  fonts: ["Near loaded", "Rooted loaded"],
  text: "Preview Scripted",
};
const OWN_PAGE = { text: "A plugin's page", scripts: 0 };

/**
 * Frames to put into dsh's page, and a part of what each shows on dsh direct. One that `goesOn`
 * after it has loaded ends at `#done`.
 */
const FRAMES = {
  "a preview by src": [{ src: "sample/preview", sandbox: SCRIPTS }, PREVIEW],
  "a preview by srcdoc": [{ srcdoc: preview("sample/"), sandbox: SCRIPTS }, PREVIEW],
  "a preview by blob": [{ blob: preview(""), sandbox: SCRIPTS }, PREVIEW],
  "a preview with no scripts": [{ src: "sample/preview", sandbox: "" }, { images: [40, 60] }],
  "a preview that sandboxes itself": [{ src: "sample/self-sandboxed" }, PREVIEW],
  "a frame in a preview": [{ src: "sample/nesting", sandbox: SCRIPTS }, { inner: PREVIEW }],
  "a plugin's own page": [{ src: "sample/plain" }, OWN_PAGE],
  "GBK named in a header": [{ src: "sample/gbk-header" }, { text: "你好" }],
  "GBK named in the page": [{ src: "sample/gbk-meta" }, { text: "你好" }],
  "a compressed page": [{ src: "sample/gzipped" }, { path: "/sample/gzipped" }],
  "an SVG": [{ src: "sample/picture.svg?width=30" }, { type: "image/svg+xml" }],
  "a 404 page": [{ src: "sample/missing" }, { text: "No such report" }],
  "a 500 page": [{ src: "sample/broken" }, { text: "The plugin failed" }],
  "an absolute redirect": [{ src: "sample/absolute" }, { path: "/sample/plain?from=absolute" }],
  "an absolute refresh": [{ src: "sample/refresh", goesOn: true }, OWN_PAGE],
  "relative redirects": [{ src: "sample/deep/relative" }, { path: "/sample/plain?from=%E4%BC%9A" }],
  "a policy against scripts": [{ src: "sample/no-scripts" }, { text: "Quiet" }],
  "frame-ancestors 'self'": [{ src: "sample/own-ancestors" }, { text: "Framed" }],
  "X-Frame-Options: SAMEORIGIN": [{ src: "sample/same-origin" }, { text: "Framed" }],
  "X-Frame-Options: DENY": [{ src: "sample/deny" }, { blocked: true }],
  "a form": [{ src: "sample/form", goesOn: true }, { text: "Got 会议" }],
  "a form with no referrer": [{ src: "sample/private-form", goesOn: true }, { text: "Got 会议" }],
  "seeking in a sound": [{ src: "sample/player", goesOn: true }, { text: "1.5 of 2" }],
  "a range of a text": [{ src: "sample/range", goesOn: true }, { text: "206 with 2000" }],
  "a 304": [{ src: "sample/revalidating", goesOn: true }, { text: "304 yes" }],
};

/** Runs in a page. Resolves once the frame has loaded. */
function addFrame({ blob, src, srcdoc, sandbox }) {
  const frame = Object.assign(document.createElement("iframe"), { id: "sample" });
  frame.style = "position: fixed; z-index: 9999; top: 20px; left: 20px; background: white";
  if (sandbox !== undefined) frame.sandbox = sandbox;
  if (srcdoc) frame.srcdoc = srcdoc;
  if (src) frame.src = src;
  if (blob) {
    // Nothing is relative to a blob's own address.
    const parts = [blob.replace("<link", `<base href="${location.origin}/sample/"><link`)];
    frame.src = URL.createObjectURL(new Blob(parts, { type: "text/html" }));
  }
  document.getElementById("sample")?.remove();
  document.body.append(frame);
  return new Promise((resolve) => (frame.onload = () => resolve()));
}

/** Runs in a page. */
function describePage() {
  if (location.protocol === "chrome-error:") return { blocked: true };
  const paragraph = document.querySelector("p") ?? document.documentElement;
  const { color, fontSize } = getComputedStyle(paragraph);
  return {
    path: location.protocol.startsWith("http") ? location.pathname + location.search : undefined,
    type: document.contentType,
    text: document.body?.innerText.replaceAll(/\s+/g, " ").trim(),
    style: `${color} ${fontSize}`,
    images: Array.from(document.images, (image) => image.naturalWidth),
    fonts: Array.from(document.fonts, (font) => `${font.family} ${font.status}`).sort(),
    scripts: document.scripts.length,
  };
}

async function shownIn(frame, host) {
  const look = async () => {
    const shown = await frame.evaluate(describePage);
    return !shown.fonts?.some((font) => font.endsWith("loading")) && shown;
  };
  const shown = await until(look, "fonts to load");
  const [inner] = frame.childFrames();
  const strayed = /^http/.test(frame.url()) && new URL(frame.url()).host !== host;
  if (inner) shown.inner = await shownIn(inner, host);
  return { ...shown, strayed: strayed && !shown.blocked };
}

async function showFrame(parent, options) {
  await parent.evaluate(addFrame, options);
  const frame = await (await parent.$("#sample")).contentFrame();
  if (options.goesOn)
    await until(
      () => frame.url().endsWith("#done"),
      () => frame.url(),
    );
  return shownIn(frame, new URL(parent.url()).host);
}

/** dsh's page has loaded, and with it whatever the gateway put there. */
async function loaded(frame) {
  await frame.waitForFunction(() => window.__DSH_BOOT__ && document.readyState === "complete");
  return frame;
}

async function startWithPlugin(scope, release, provider) {
  const folder = scope.folder();
  const patch = path.join(folder, "sample.patch.yml");
  const plugin = { id: "sample", name: path.join(ROOT, "tests/support/replies-plugin.js") };
  fs.writeFileSync(patch, JSON.stringify([{ insert: [plugin] }]));
  const fonts = "0.1.0/node_modules/@deepseek-ai/dsh-web-frontend/dist/assets/fonts";
  const [font] = fs.globSync(path.join(RIG, fonts, "KaTeX_Main-Regular-*.woff2"));
  const env = scope.environment(provider, { SAMPLE_FONT: font });
  const args = ["web", "--patch", patch, "--no-open", "--port", "0"];
  const dsh = scope.spawn(release.bin, args, { env, cwd: folder });
  return until(
    () => /dsh web: (http\S+)\s/.exec(dsh.out)?.[1],
    () => `dsh: ${dsh.err}`,
    90,
  );
}

for (const release of chosen([NEWEST], [OLDEST])) {
  describe(`dsh ${release.name}, direct and through the gateway`, () => {
    const scope = new Scope();
    let browser, provider, gateway, direct, through;

    const blankPage = (owner) => newPage(owner, browser, { ignoreHTTPSErrors: true });

    async function open(owner, url) {
      const page = await blankPage(owner);
      await page.goto(url);
      await page.waitForURL(({ pathname }) => pathname !== "/gateway/login");
      return loaded(page.mainFrame());
    }

    async function logIn(owner, base = gateway.url) {
      const { url } = await gateway.api("links", {});
      return open(owner, url.replace(gateway.url, base));
    }

    before(async () => {
      [browser, provider] = [await launchBrowser(scope), await accountProvider(scope)];
      const dshUrl = await startWithPlugin(scope, release, provider);
      const [port, { cert, key }] = [await freePort(), certificate(scope, "gw.test")];
      const args = ["--tls-listen", `127.0.0.1:${port}`, "--tls-cert", cert, "--tls-key", key];
      gateway = await (await Gateway.attached(scope, dshUrl, { args })).ready();
      direct = await open(scope, dshUrl);
      through = { loopback: await logIn(scope) };
      // The way in is no business of dsh's, so one release is enough for the other two.
      if (release !== NEWEST) return;
      const hana = await openInShell(scope, await blankPage(scope), gateway, "midnight");
      through.Hana = await loaded(hana.dsh);
      through.TLS = await logIn(scope, `https://gw.test:${port}`);
    });
    after(() => scope.close());

    for (const [name, [options, expected]] of Object.entries(FRAMES)) {
      test(name, async () => {
        const shown = await showFrame(direct, options);
        assert.partialDeepStrictEqual(shown, expected);
        for (const [way, parent] of Object.entries(through)) {
          assert.deepEqual({ [way]: await showFrame(parent, options) }, { [way]: shown });
          if (expected === PREVIEW) await snapshot(parent.page(), `${name} ${way} ${release.name}`);
        }
      });
    }

    test("a plugin's page in a tab of its own, and a download with a Chinese name", async () => {
      for (const parent of [direct, through.TLS ?? through.loopback]) {
        const tab = await parent.page().context().newPage();
        await tab.goto(new URL("/sample/absolute", parent.url()).href);
        const shown = await shownIn(tab.mainFrame(), new URL(parent.url()).host);
        assert.partialDeepStrictEqual(shown, { ...OWN_PAGE, strayed: false });
        const started = tab.waitForEvent("download");
        await tab.evaluate(() => location.assign("download"));
        const download = await started;
        assert.equal(download.suggestedFilename(), "会议记录.csv");
        assert.equal(fs.statSync(await download.path()).size, 3400);
        await tab.close();
      }
    });

    test("dsh's index gets our script wherever dsh serves it", async () => {
      const { status, text } = await gateway.request("/some/where", { headers: gateway.bearer });
      const expected = release === NEWEST ? [404, false] : [200, true];
      assert.deepEqual([status, text.includes("data-hana-origin")], expected);
    });

    test("the preview cookie opens neither API, nor what needs dsh's login", async () => {
      const cookies = await through.loopback.page().context().cookies();
      const { name, value } = cookies.find((cookie) => cookie.name.includes("preview"));
      const headers = { cookie: `${name}=${value}`, "sec-fetch-dest": "image" };
      const status = async (target, method) => {
        return (await gateway.request(target, { headers, method })).status;
      };
      assert.equal(await status("/sample/picture.svg"), 200);
      assert.equal(await status("/sample/picture.svg", "POST"), 401);
      for (const target of ["/", "/api/file", "/gateway/v1/ops", "/gateway/preview"]) {
        assert.equal(await status(target), 401, target);
      }
      // dsh 0.1.0 has no login.
      const owner = await gateway.request("/sample/private.svg", { headers: gateway.bearer });
      assert.equal(owner.status, release === NEWEST ? 200 : 401);
      assert.equal(await status("/sample/private.svg"), 401);
    });

    test("a sandboxed frame gets nothing at another site, or on a revoked device", async (t) => {
      const own = await logIn(Scope.of(t));
      const widthIn = async (parent, width) => {
        const srcdoc = `<img src="${gateway.url}/sample/picture.svg?width=${width}">`;
        return (await showFrame(parent, { srcdoc, sandbox: SCRIPTS })).images[0];
      };
      const serve = (_, response) => response.setHeader("content-type", "text/html").end("Other");
      const other = await Scope.of(t).listen(http.createServer(serve));
      const tab = await own.page().context().newPage();
      await tab.goto(`http://localhost:${other.port}`);
      assert.deepEqual([await widthIn(own, 1), await widthIn(tab.mainFrame(), 2)], [1, 0]);

      const { deviceId } = (await gateway.api("devices")).devices.at(-1);
      const revoke = { method: "DELETE", headers: gateway.bearer };
      await gateway.request(`/gateway/v1/devices/${deviceId}`, revoke);
      await own.getByText("You are logged out").waitFor();
      assert.equal(await widthIn(own, 3), 0);
    });

    // Earlier releases have no accounts.
    if (release === NEWEST)
      describe("account sign-in", () => {
        const callback = async (query) =>
          (await gateway.request(`/oauth/callback?${query}`)).status;
        const signOut = (owner) =>
          owner.defer(() => {
            const client = { version: release.version, locale: "en", timezoneOffsetSeconds: 0 };
            return DshUser.through(gateway).rpc("account/signOut", { args: { client } });
          });

        async function begin(frame) {
          await frame.evaluate(() => document.getElementById("sample")?.remove());
          await frame.getByText("More", { exact: true }).last().click();
          await frame.getByText("Sign in", { exact: true }).click();
        }

        async function agree(tab) {
          await tab.getByRole("button", { name: "Agree" }).click();
          await tab.waitForURL(({ pathname }) => pathname !== "/dsh/authorize");
          assert.equal(await tab.innerText("body"), "Signed in");
        }

        test("completes in a tab, and the callback is closed before and after", async (t) => {
          signOut(Scope.of(t));
          assert.equal(await callback("code=a&state=b"), 401);
          const page = through.loopback.page();
          const [tab] = await Promise.all([page.waitForEvent("popup"), begin(through.loopback)]);
          await tab.waitForURL("**/dsh/authorize*");
          assert.ok(provider.callback.startsWith(`${gateway.url}/oauth/callback?`));
          assert.equal(await callback("code=a&state=b"), 400);
          assert.equal((await gateway.request("/sample/plain")).status, 401);
          await agree(tab);
          assert.equal(await callback(new URL(provider.callback).searchParams), 401);
          await snapshot(page, "signed-in");
        });

        test("begun in Hana's frame, completes in a browser that has no cookie", async (t) => {
          signOut(Scope.of(t));
          await begin(through.Hana);
          const opened = () => window.heard.find(({ type }) => type === "dsh-gateway:open")?.url;
          const url = await until(() => through.Hana.parentFrame().evaluate(opened), "the link");
          const systemBrowser = await blankPage(Scope.of(t));
          await systemBrowser.goto(url);
          await agree(systemBrowser);
        });
      });
  });
}
