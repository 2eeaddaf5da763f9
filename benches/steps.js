// What the gateway adds to a trivial task and to each step, on dsh 0.2.1. The ways are timed in turns.
import { DshUser, startDsh } from "../tests/support/dsh.js";
import { Gateway } from "../tests/support/gateway.js";
import { person } from "../tests/support/project.js";
import { NEWEST, bash, say, script, until } from "../tests/support/rig.js";
import { inTurns, launchedBy, share, timed, within } from "./support.js";

const STEPS = 40;
const FILES = 5000;
const fileName = (index) => `${index % 250}/${index}.txt`;
const READ = (index) => ({ tool: "read", args: { file_path: fileName(index) } });
const COMMAND = (index) => bash(`echo ${Math.random()} > ${fileName(index)}`);

await within(async (scope) => {
  const gateway = await Gateway.launching(scope, NEWEST);
  const { model } = gateway;
  const identity = { GIT_AUTHOR_NAME: "a", GIT_COMMITTER_NAME: "a", EMAIL: "a@example.test" };
  const files = Object.fromEntries(
    Array.from({ length: FILES }, (_, it) => [fileName(it), `${it}\n`]),
  );
  const cwd = person({ ...gateway.env, ...identity }).repository(scope.folder(), files);

  let asked = [];
  model.on("request", () => asked.push(performance.now()));
  const succeeded = async (child) => {
    child.stdin.end();
    if ((await child.exited) !== 0) throw new Error(child.err);
  };
  // The rig's launcher always gives dsh the web profile.
  const { node, entry } = launchedBy(NEWEST);
  const env = scope.environment(model, { DSH_TELEMETRY_DISABLED: "1" });
  const headless = [entry, "--profile", "headless", "Hello"];
  const task = await inTurns({
    headless: () => timed(() => succeeded(scope.spawn(node, headless, { cwd, env }))),
    run: () => timed(() => succeeded(gateway.spawnCli(["run", "Hello", "--workdir", cwd]))),
    async toModel() {
      asked = [];
      const began = performance.now();
      await succeeded(gateway.spawnCli(["run", "Hello", "--workdir", cwd]));
      return asked[0] - began;
    },
  });
  console.log(`A trivial run, as a share of headless dsh: ${share(task.run, task.headless)}`);
  console.log(`  it reaches the model after ${task.toModel.toFixed(0)} ms`);

  const config = "max-cost = 100\ndaily-budget = 1000";
  const budgeted = await Gateway.launching(scope, NEWEST, { model, config });
  const alone = await DshUser.direct(
    await startDsh(scope, NEWEST, scope.environment(model)),
    NEWEST,
  );
  /** The time from one request to the model to the next, leaving out the start of the turn. */
  async function perStep(step, start) {
    const last = crypto.randomUUID();
    const steps = Array.from({ length: STEPS }, (_, index) => step(index));
    asked = [];
    await start(script("Work", ...steps, say(last)));
    await until(() => model.bill.at(-1)?.said === last);
    const times = asked.slice(-(STEPS - 4));
    await Promise.all([alone, ...[gateway, budgeted].map(DshUser.through)].map((it) => it.idle()));
    return (times.at(-1) - times[0]) / (times.length - 1);
  }
  for (const [name, step] of Object.entries({ "only reads": READ, "runs a command": COMMAND })) {
    const times = await inTurns({
      alone: () => perStep(step, (text) => alone.start(cwd, text)),
      typed: () => perStep(step, (text) => DshUser.through(gateway).start(cwd, text)),
      delegated: () => perStep(step, (task) => gateway.run({ cwd, task })),
      "typed under a budget": () =>
        perStep(step, (text) => DshUser.through(budgeted).start(cwd, text)),
      "delegated under a budget": () => perStep(step, (task) => budgeted.run({ cwd, task })),
    });
    console.log(`A step that ${name}, as a share of dsh alone:`);
    for (const way of Object.keys(times).slice(1)) {
      console.log(`  ${way}: ${share(times[way], times.alone)}`);
    }
  }
});
