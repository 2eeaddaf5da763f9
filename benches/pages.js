// Page load in Chromium on a throttled link, through the gateway, nginx and Caddy, and direct, in turns.
import { chromium } from "playwright-core";
import { COMPOSER, chromiumPath } from "../tests/support/browser.js";
import { DshUser, startDsh } from "../tests/support/dsh.js";
import { Gateway } from "../tests/support/gateway.js";
import { ONE_PER_WIRE, sleep } from "../tests/support/rig.js";
import { compressingProxies } from "./peers.js";
import { median, residentMb, within } from "./support.js";

const FOR_A_NETWORK = ["--public-url", "http://gw.test"];
/** Long enough for the gateway to have compressed its large files again. */
const TIGHTENING_MS = 50_000;
const RUNS = Number(process.env.RUNS ?? 3);

async function throttle(page, megabits, latency) {
  const devtools = await page.context().newCDPSession(page);
  const meter = { bytes: 0 };
  devtools.on(
    "Network.loadingFinished",
    ({ encodedDataLength }) => (meter.bytes += encodedDataLength),
  );
  await devtools.send("Network.enable");
  const bytesPerSecond = (megabits * 1e6) / 8;
  await devtools.send("Network.emulateNetworkConditions", {
    offline: false,
    latency,
    downloadThroughput: bytesPerSecond,
    uploadThroughput: bytesPerSecond,
  });
  return meter;
}

/**
 * A first and a repeat visit in a new profile on disk: an incognito profile's cache is too small
 * for large bundles.
 */
function visit(url, cookie, address = async () => url) {
  return within(async (scope) => {
    const context = await chromium.launchPersistentContext(scope.folder(), {
      executablePath: chromiumPath(),
    });
    scope.defer(() => context.close());
    if (cookie)
      await context.addCookies([
        { name: cookie.split("=")[0], value: cookie.split("=")[1], url: new URL(url).origin },
      ]);
    const [page] = context.pages();
    const meter = await throttle(page, 10, 80);
    const visits = [];
    while (visits.length < 2) {
      await page.goto("about:blank");
      meter.bytes = 0;
      await page.goto(await address(), { waitUntil: "commit" });
      const shown = await page.waitForFunction(
        (selector) => document.querySelector(selector) && performance.now(),
        COMPOSER,
        { polling: 20, timeout: 90_000 },
      );
      visits.push({ ms: await shown.jsonValue(), bytes: meter.bytes });
      await sleep(1500);
    }
    return visits;
  });
}

for (const release of ONE_PER_WIRE) {
  await within(async (scope) => {
    const dsh = await startDsh(scope, release, scope.environment(await scope.model()));
    const user = await DshUser.direct(dsh, release);
    const gateway = await (await Gateway.attached(scope, dsh.url, { args: FOR_A_NETWORK })).ready();
    const cookie = await gateway.logIn();
    const peers = await compressingProxies(scope, new URL(user.url).port);
    const throughHana = async () =>
      (await gateway.api("links/frame", { hanaOrigin: "http://localhost:1" })).url;
    const runs = { direct: [], cold: [], warm: [], hana: [], nginx: [], Caddy: [] };
    await visit(`${user.url}/`, user.headers.cookie);
    for (let run = 0; run < RUNS; run++) {
      await (await gateway.restart()).ready();
      runs.cold.push(await visit(`${gateway.url}/webui`, cookie));
    }
    await sleep(TIGHTENING_MS);
    for (let run = 0; run < RUNS; run++) {
      runs.direct.push(await visit(`${user.url}/`, user.headers.cookie));
      runs.warm.push(await visit(`${gateway.url}/webui`, cookie));
      runs.hana.push(await visit(gateway.url, undefined, throughHana));
      for (const [name, url] of Object.entries(peers))
        runs[name].push(await visit(url, user.headers.cookie));
    }
    const of = (kind, at, field) => median(runs[kind].map((visits) => visits[at][field]));
    for (const [name, kind, at] of [
      ["very first visitor", "cold", 0],
      ["first visit", "warm", 0],
      ["repeat visit", "warm", 1],
      ["first visit through Hana's login", "hana", 0],
      ...Object.keys(peers).flatMap((peer) => [
        [`${peer}, first visit`, peer, 0],
        [`${peer}, repeat visit`, peer, 1],
      ]),
    ]) {
      const figures = (which) =>
        `${(of(which, at, "ms") / 1000).toFixed(2)} s, ${(of(which, at, "bytes") / 1000).toFixed(0)} kB`;
      console.log(
        `dsh ${release.name}, ${name}: ${(of(kind, at, "ms") / of("direct", at, "ms")).toFixed(2)} of direct (${figures(kind)} against ${figures("direct")})`,
      );
    }
    console.log(
      `dsh ${release.name}, idle after those visits: ${residentMb(gateway.process.pid).toFixed(1)} MB resident`,
    );
  });
}
