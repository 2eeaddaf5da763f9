// What works on dsh alone works under the guard.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { DshUser, withPatch } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { writeFiles } from "./support/project.js";
import {
  MIDDLE,
  NEWEST,
  OLDEST,
  ROOT,
  Scope,
  bash,
  chosen,
  script,
  until,
  write,
} from "./support/rig.js";

const textOf = (file) => (fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "");

for (const release of chosen([OLDEST, NEWEST], [MIDDLE])) {
  describe(`dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, log;
    const results = async (cwd, ...steps) =>
      gateway.results(await gateway.run({ cwd, task: script("Work", ...steps) }));

    before(async () => {
      log = path.join(scope.folder(), "statuses");
      // The row has the id of Computer Use, which no release that can be run here has.
      const row = { id: "ui-cua", name: `${ROOT}/tests/support/calling-plugin.js` };
      const options = { env: { CALLING_LOG: log }, config: 'cache-space = "3 MB"' };
      gateway = await Gateway.launching(
        scope,
        withPatch(scope, release, [{ insert: [row] }]),
        options,
      );
    });
    after(() => scope.close());

    test("a plugin may call dsh's port, except in a tool", async () => {
      await until(
        () => textOf(log) === "200 200 false",
        () => textOf(log),
      );
      await results(scope.folder(), { tool: "glob", args: { pattern: "*" } });
      assert.equal(textOf(`${log}.tool`), "403 403 false");
    });

    test("health tells of Computer Use", async () => {
      await gateway.healthWhere(({ guard }) =>
        /gate is not active.*Computer Use/.test(guard.detail),
      );
    });

    test("a workspace in dsh's home can be written, unless dsh loads from it", async () => {
      const home = gateway.env.DSH_HOME;
      const steps = [bash("touch by-command ../beside"), write("by-tool")];
      const written = async (name) => {
        const cwd = path.join(home, name);
        fs.mkdirSync(cwd, { recursive: true });
        await results(cwd, ...steps);
        return ["by-command", "by-tool", "../beside"].filter((file) =>
          fs.existsSync(path.join(cwd, file)),
        );
      };
      assert.deepEqual(await written("worktrees/topic"), ["by-command", "by-tool"]);
      for (const name of ["skills/greet", "profiles/web", ""])
        assert.deepEqual(await written(name), []);
    });

    test("a session with no folder gets an empty one of its own", async () => {
      const typist = DshUser.through(gateway);
      for (const name of ["first", "second"]) {
        const { sessionId } = await typist.call("session.create", {});
        await typist.prompt(sessionId, script("Write", write(name), bash("touch more; ls")));
        const [op] = await gateway.endedOps(sessionId);
        assert.equal(op.status, "ok", op.error);
        assert.deepEqual(
          (await gateway.results(op))[1].trim().split("\n").sort(),
          [name, "more"].sort(),
        );
        assert.ok(op.cwd.startsWith(gateway.data) && !op.cwd.endsWith("dsh-start"), op.cwd);
      }
    });

    test("each project has caches of its own, within their room", async () => {
      const packed = writeFiles(scope.folder(), {
        "package.json": '{"name": "tiny", "version": "1.0.0"}',
      });
      execSync("npm pack --silent", { cwd: packed, env: gateway.env });
      const [a, b] = [0, 1].map(() => writeFiles(scope.folder(), { "package.json": "{}" }));
      const install = `npm install --offline --silent ${packed}/tiny-1.0.0.tgz && ls node_modules`;
      const where = bash("npm config get cache");
      const [installed, cacheOfA] = await results(a, bash(install), where);
      assert.equal(installed.trim(), "tiny");
      const fill = bash(
        `mkdir -p "$PIP_CACHE_DIR"; head -c 2M /dev/zero > "$PIP_CACHE_DIR/a"; echo filled`,
      );
      const [cacheOfB, spying] = await results(b, where, bash(`ls '${cacheOfA.trim()}'`));
      assert.notEqual(cacheOfA, cacheOfB);
      assert.match(spying, /No such file/);

      for (const cwd of [a, b]) assert.deepEqual(await results(cwd, fill), ["filled\n"]);
      await until(
        () => !fs.existsSync(cacheOfA.trim()),
        () => `the older cache to be dropped\n${gateway.process.err}`,
      );
      assert.ok(fs.existsSync(cacheOfB.trim()));
    });
  });
}

test("where part of the guard's sandbox cannot be had, commands run, and health says so", async (t) => {
  const scope = Scope.of(t);
  const real = execSync("command -v bwrap", { encoding: "utf8" }).trim();
  // It stands in for a container that allows no new process namespace.
  const bin = writeFiles(scope.folder(), {
    bwrap: `#!/bin/sh\ncase "$*" in *--unshare-pid*) echo 'bwrap: no namespace' >&2; exit 1;; esac
      exec ${real} "$@"\n`,
  });
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const gateway = await Gateway.launching(scope, OLDEST, { env });
  const task = script("Run", bash(`echo ran; cat '${gateway.data}/gateway.json'`));
  const [text] = await gateway.results(await gateway.run({ cwd: scope.folder(), task }));
  assert.match(text, /^ran[^]*No such file/);
  await gateway.healthWhere(({ guard }) =>
    /secrets is not active.*no namespace/.test(guard.detail),
  );
});

for (const release of chosen([NEWEST], [OLDEST, MIDDLE])) {
  test(`dsh ${release.name}: a gateway that \`run\` starts keeps another provider's key, or names it`, async (t) => {
    const scope = Scope.of(t);
    const model = await scope.model();
    const config = `dsh = "${release.bin}"\nlisten = "127.0.0.1:0"`;
    const gateway = new Gateway(scope, { model, config, env: { DEEPSEEK_API_KEY: "" } });
    scope.defer(() => gateway.cli(["stop"]));
    writeFiles(gateway.env.DSH_HOME, {
      "settings.yaml": `agent-default-model: { provider: other, model: small }
llm-pi-ai:
  providers:
    other:
      api: openai-completions
      baseURL: ${model.url}
      apiKeyEnv: OTHER_KEY
      models: [{ id: small }]\n`,
    });
    const run = (env) => gateway.cli(["run", "Hello", "--workdir", scope.folder()], { env });
    const keyless = await run({});
    assert.match(keyless.out + keyless.err, /OTHER_KEY/);
    await gateway.cli(["stop"]);
    const keyed = await run({ OTHER_KEY: "sk-other", UNNAMED_KEY: "sk-unnamed" });
    assert.equal(keyed.code, 0, keyed.out + keyed.err);
    assert.ok(model.keys.includes("sk-other"));
    const environment = fs.readFileSync(
      `/proc/${JSON.parse(textOf(`${gateway.data}/gateway.json`)).pid}/environ`,
    );
    assert.ok(!environment.includes("sk-unnamed"));
  });
}
