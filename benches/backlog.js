// How long a first start takes to read a dsh's stored sessions, for two sizes of home.
import { DshUser, startDsh } from "../tests/support/dsh.js";
import { Gateway } from "../tests/support/gateway.js";
import { ONE_PER_WIRE, sleep } from "../tests/support/rig.js";
import { within } from "./support.js";

const SIZES = [50, 500];
const AT_ONCE = 10;

for (const release of ONE_PER_WIRE) {
  await within(async (scope) => {
    const env = scope.environment(await scope.model());
    const cwd = scope.folder();
    const times = [];
    let made = 0;
    for (const size of SIZES) {
      const dsh = await startDsh(scope, release, env);
      const user = await DshUser.direct(dsh, release);
      for (; made < size; made += AT_ONCE) {
        await Promise.all(Array.from({ length: AT_ONCE }, () => user.start(cwd, "Hello")));
      }
      await user.idle();
      await sleep(2000);
      await dsh.end();
      const gateway = await new Gateway(scope, {
        args: ["--dsh", release.bin],
        env: { DSH_HOME: env.DSH_HOME },
      }).start();
      await gateway.healthWhere(({ wire }) => wire);
      const began = performance.now();
      await gateway.ready(600);
      times.push((performance.now() - began) / 1000);
      await gateway.process.end();
    }
    const each = SIZES.map((size, index) => `${size} sessions in ${times[index].toFixed(1)} s`);
    console.log(
      `dsh ${release.name}: ${each.join(", ")}; ${(times[1] / times[0]).toFixed(1)} times as long`,
    );
  });
}
