// Opening a session of 500 turns at 3 Mbit/s, through the gateway and through nginx with gzip.
import net from "node:net";
import { enterDsh, launchBrowser, newPage } from "../tests/support/browser.js";
import { DshUser, startDsh } from "../tests/support/dsh.js";
import { Gateway } from "../tests/support/gateway.js";
import { ONE_PER_WIRE, freePort, sleep } from "../tests/support/rig.js";
import { endOfTurn, longSession } from "./long-session.js";
import { compressingProxies } from "./peers.js";
import { inTurns, share, timed, within } from "./support.js";

const TURNS = Number(process.env.TURNS ?? 500);
const [BYTES_A_MS, LATENCY_MS] = [3_000_000 / 8 / 1000, 80];
const PACKET = 4096;

/**
 * A link to a port, which all connections share while `isSlow`. Chromium's own throttle counts a
 * WebSocket's messages before they are compressed.
 * @param {any} scope
 * @param {number} port
 */
async function slowLink(scope, port) {
  const link = { isSlow: false, bytes: 0, port: 0 };
  let freeAt = 0;
  const server = net.createServer({ noDelay: true }, (browser) => {
    const proxy = net.connect({ port, host: "127.0.0.1", noDelay: true }).on("error", () => {});
    let delivered = Promise.resolve();
    browser.pipe(proxy);
    browser.on("close", () => proxy.destroy());
    proxy.on("close", () => delivered.then(() => browser.end()));
    proxy.on("data", (chunk) => {
      link.bytes += chunk.length;
      for (let start = 0; start < chunk.length; start += PACKET) {
        const packet = chunk.subarray(start, start + PACKET);
        if (link.isSlow) freeAt = Math.max(freeAt, performance.now()) + packet.length / BYTES_A_MS;
        const arrival = link.isSlow && sleep(freeAt + LATENCY_MS - performance.now());
        delivered = Promise.all([delivered, arrival]).then(() => void browser.write(packet));
      }
    });
  });
  link.port = (await scope.listen(server)).port;
  return link;
}

for (const release of ONE_PER_WIRE) {
  await within(async (scope) => {
    const dsh = await startDsh(scope, release, scope.environment(await scope.model()));
    const user = await DshUser.direct(dsh, release);
    const port = await freePort();
    const ours = await slowLink(scope, port);
    const remote = `http://gw.test:${ours.port}`;
    const gateway = new Gateway(scope, { args: ["--upstream", dsh.url, "--public-url", remote] });
    await (await Object.assign(gateway, { port }).start()).ready();
    const { nginx } = await compressingProxies(scope, dsh.port);
    const theirs = await slowLink(scope, Number(new URL(nginx).port));

    const cwd = scope.folder();
    const [{ sessionId }] = await longSession(gateway, cwd, TURNS);
    await user.rename(sessionId, "The long one");
    const browser = await launchBrowser(scope);

    /** From the click in the sidebar until the last answer shows. */
    async function open(/** @type {typeof ours} */ link, /** @type {string} */ url, cookie = "") {
      return within(async (visit) => {
        const page = await newPage(visit, browser);
        const [name, value] = cookie.split("=");
        if (cookie) await page.context().addCookies([{ name, value, url: new URL(url).origin }]);
        await page.goto(url);
        await enterDsh(page);
        const entry = page.getByText("The long one");
        await entry.waitFor();
        await sleep(2000);
        Object.assign(link, { isSlow: true, bytes: 0 });
        const time = await timed(async () => {
          await entry.dispatchEvent("click");
          const isShown = (/** @type {string} */ end) => document.body.textContent.includes(end);
          await page.waitForFunction(isShown, endOfTurn(TURNS), { polling: 10 });
        });
        link.isSlow = false;
        return time;
      });
    }
    const times = await inTurns({
      gateway: async () => open(ours, `${remote}/webui`, await gateway.logIn()),
      nginx: () => open(theirs, `http://127.0.0.1:${theirs.port}/`, user.headers.cookie),
    });
    const kilobytes = [ours, theirs].map(({ bytes }) => `${(bytes / 1000).toFixed(0)} kB`);
    console.log(
      `dsh ${release.name}, ${TURNS} turns, as a share of nginx: ${share(times.gateway, times.nginx)}; ${kilobytes.join(" against ")}`,
    );
  });
}
