// Bytes to a remote browser while an answer streams, through the gateway and direct.
import { enterDsh, launchBrowser, newPage } from "../tests/support/browser.js";
import { DshUser } from "../tests/support/dsh.js";
import { Gateway } from "../tests/support/gateway.js";
import { ONE_PER_WIRE, freePort, script, sleep } from "../tests/support/rig.js";
import { relay } from "../tests/support/wire.js";
import { within } from "./support.js";

for (const release of ONE_PER_WIRE) {
  await within(async (scope) => {
    const port = await freePort();
    let bytes = 0;
    const meter = await relay(scope, port, (_, gateway) =>
      gateway.on("data", ({ length }) => (bytes += length)),
    );
    const remote = `http://gw.test:${meter.port}`;
    const gateway = new Gateway(scope, {
      args: ["--dsh", release.bin, "--public-url", remote],
      model: await scope.model(),
    });
    await (await Object.assign(gateway, { port }).start()).ready();
    const [browser, user] = [await launchBrowser(scope), DshUser.through(gateway)];

    async function streamedTo(base) {
      const { sessionId } = await gateway.run({ cwd: scope.folder(), task: "Hello" });
      const page = await newPage(scope, browser);
      const [name, value] = (await gateway.logIn()).split("=");
      await page.context().addCookies([{ name, value, url: base }]);
      await page.goto(`${base}/webui?session=${sessionId}`);
      await enterDsh(page);
      await sleep(2500);
      bytes = 0;
      await user.prompt(sessionId, script("Go", { stream: 1000, everyMs: 4 }));
      await page.getByText("w999").first().waitFor();
      await page.close();
      return bytes;
    }
    // A local browser gets dsh's frames as they are.
    const [direct, compressed] = [await streamedTo(meter.url), await streamedTo(remote)];
    console.log(
      `dsh ${release.name}, a streamed answer: ${(compressed / direct).toFixed(2)} of direct (${(compressed / 1000).toFixed(0)} kB against ${(direct / 1000).toFixed(0)} kB)`,
    );
  });
}
