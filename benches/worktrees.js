// How soon a worktree is ready, against `git worktree add` and `npm ci` from a warm cache.
import fs from "node:fs";
import path from "node:path";
import { Gateway } from "../tests/support/gateway.js";
import { IDENTITY, person, writeFiles } from "../tests/support/project.js";
import { NEWEST, bash, script } from "../tests/support/rig.js";
import { inTurns, share, timed, within } from "./support.js";

const [TRACKED, PACKAGES, FILES_IN_PACKAGE] = [5000, 600, 50];
const numbered = (count, entry) =>
  Object.fromEntries(Array.from({ length: count }, (_, it) => entry(it)));
const source = (name) =>
  `module.exports = "${name}";\n${"// A line of some length, as code has.\n".repeat(60)}`;

await within(async (scope) => {
  const gateway = await Gateway.launching(scope, NEWEST);
  writeFiles(gateway.env.HOME, { ".gitconfig": IDENTITY });
  const owner = person(gateway.env);
  const tarballs = scope.folder();
  const dependencies = numbered(PACKAGES, (index) => {
    const name = `package-${index}`;
    writeFiles(path.join(tarballs, "package"), {
      ...numbered(FILES_IN_PACKAGE - 1, (it) => [`lib/${it}.js`, source(`${name}/${it}`)]),
      "package.json": JSON.stringify({ name, version: "1.0.0", main: "lib/0.js" }),
    });
    owner.run(tarballs, `tar czf ${name}.tgz package`);
    return [name, `file:${tarballs}/${name}.tgz`];
  });
  const cwd = writeFiles(scope.folder(), {
    ...numbered(TRACKED, (it) => [`${it % 250}/${it}.js`, source(it)]),
    ".gitignore": "node_modules\n",
    "package.json": JSON.stringify({ dependencies }),
  });
  const QUIETLY = "--offline --no-audit --no-fund --silent";
  owner.run(cwd, `npm install ${QUIETLY}`);
  owner.repository(cwd, {});

  // Both are timed until a command has loaded a dependency there.
  const USE = `node -e 'require("package-7")'`;
  let count = 0;
  const times = await inTurns({
    async byHand() {
      const copy = `${cwd}-${count++}`;
      const command = `git worktree add -q ${copy}; cd ${copy}; npm ci ${QUIETLY}; ${USE}`;
      const time = await timed(() => owner.run(cwd, command));
      fs.rmSync(copy, { recursive: true });
      return time;
    },
    async gateway() {
      const began = performance.now();
      let lastAsked;
      const note = () => (lastAsked = performance.now());
      gateway.model.on("request", note);
      const op = await gateway.run({ cwd, worktree: true, task: script("Use", bash(USE)) });
      gateway.model.off("request", note);
      if (op.toolCalls[0]?.exitCode !== 0) throw new Error(JSON.stringify(op));
      return lastAsked - began;
    },
  });
  console.log(`a worktree is ready in ${share(times.gateway, times.byHand)}`);
});
