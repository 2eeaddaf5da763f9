// From `run` with no gateway to the first request to the model, beside dsh starting by itself.
import { once } from "node:events";
import path from "node:path";
import { DshUser } from "../tests/support/dsh.js";
import { Gateway } from "../tests/support/gateway.js";
import { writeFiles } from "../tests/support/project.js";
import { ONE_PER_WIRE, RIG } from "../tests/support/rig.js";
import { inTurns, launchedBy, share, within } from "./support.js";

const ARGUMENTS = ["--profile", "web", "--no-open", "--port", "0"];

/**
 * The script of a dsh as npm installs it. The rig's own launchers are shell scripts, whose release
 * the gateway has to ask for.
 * @param {any} scope
 * @param {{bin: string, name: string, version: string}} release
 */
function asFromNpm(scope, { bin, name, version }) {
  const { entry } = launchedBy({ bin });
  const patch = path.join(RIG, name, "test.patch.yml");
  const folder = writeFiles(scope.folder(), {
    "package.json": JSON.stringify({ name: "@deepseek-ai/dsh", version, type: "module" }),
    "lib/bin.js": `process.argv.splice(4, 0, "--patch", "${patch}"); await import("${entry}");`,
  });
  return path.join(folder, "lib/bin.js");
}

for (const release of ONE_PER_WIRE) {
  await within(async (scope) => {
    const [model, cwd] = [await scope.model(), scope.folder()];
    const script = asFromNpm(scope, release);
    const config = `dsh = "${script}"\nlisten = "127.0.0.1:0"\n`;
    const gateway = new Gateway(scope, { model, config });
    scope.defer(() => gateway.cli(["stop"]));
    const env = scope.environment(model, { DSH_TELEMETRY_DISABLED: "1" });
    const firstRequest = () => once(model, "request").then(() => performance.now());

    async function startAlone() {
      const dsh = scope.spawn(process.execPath, [script, ...ARGUMENTS], { env, cwd });
      while (!(dsh.url = /dsh web: (http\S+)\s/.exec(dsh.out)?.[1])) await once(dsh.stdout, "data");
      return dsh;
    }
    const times = await inTurns({
      async listening() {
        const began = performance.now();
        const dsh = await startAlone();
        const time = performance.now() - began;
        await dsh.end();
        return time;
      },
      async prompted() {
        const [began, asked] = [performance.now(), firstRequest()];
        const dsh = await startAlone();
        const user = await DshUser.direct(dsh, release);
        await user.start(cwd, "Hello");
        const time = (await asked) - began;
        await user.idle();
        await dsh.end();
        return time;
      },
      async run() {
        const [began, asked] = [performance.now(), firstRequest()];
        const { code, err } = await gateway.cli(["run", "Hello", "--workdir", cwd, "--one-off"]);
        if (code !== 0) throw new Error(err);
        await gateway.cli(["stop"]);
        return (await asked) - began;
      },
    });
    console.log(`dsh ${release.name}, from \`run\` to the model, as a share of dsh by itself`);
    console.log(`  until it prints its address: ${share(times.run, times.listening)}`);
    console.log(
      `  until it asks the model, if prompted at once: ${share(times.run, times.prompted)}`,
    );
  });
}
