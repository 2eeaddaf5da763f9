// `run` and its kin, and the MCP server under the official SDK's client. Each starts the gateway by
// itself.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { Gateway } from "./support/gateway.js";
import {
  BINARY,
  HANG,
  NEWEST,
  OLDEST,
  Scope,
  bash,
  chosen,
  escalation,
  question,
  say,
  script,
  slowly,
  until,
  write,
} from "./support/rig.js";

for (const release of chosen([OLDEST], [NEWEST])) {
  describe(`clients of dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, cwd;

    before(async () => {
      gateway = new Gateway(scope, {
        model: await scope.model(),
        config: `dsh = "${release.bin}"\nlisten = "127.0.0.1:0"\n`,
      });
      cwd = scope.folder("项目");
      scope.defer(() => gateway.cli(["stop"]));
    });
    after(() => scope.close());

    const run = (args, options) => gateway.cli(["run", "--workdir", cwd, ...args], options);
    const json = async (args, options) => JSON.parse((await run(["--json", ...args], options)).out);

    test("`run` starts a gateway, says how to stop it, and reports in full", async () => {
      const { code, out, err } = await run([
        script(
          "Go",
          { tool: "bash", args: { command: "echo hi", description: "Greet" } },
          say("完成\x1b[2J"),
        ),
      ]);
      assert.equal(code, 0, err);
      assert.match(err, /in the background; `dsh-gateway stop` ends it/);
      const footer =
        /\n\nOp: (op_\w+) · Session: \S+ \(new\)\nCost: ¥0\.\d{4} · 3 requests · \S+\n$/;
      assert.match(out, /^Status: done · [\d.]+s\n\n## Changed files/);
      const verbose = await gateway.cli([
        "ops",
        footer.exec(out)?.[1] ?? assert.fail(out),
        "--verbose",
      ]);
      for (const line of [
        /^Session: session-\S+ \(new\)$/m,
        /^Usage: 3 requests · input [\d,]+ tokens, cache hits [\d,]+ \([\d.]+%\) · output \d+$/m,
        /^Context: [\d,]+ tokens$/m,
        /^Cost: ¥0\.\d+ \(hit ¥.* \+ miss ¥.* \+ output ¥.*\) · (off-)?peak · prices checked 20/m,
        /^Folder: .*项目 · workspace-write$/m,
        /^Log: dsh-gateway ops op_\w+ --events$/m,
        /^- bash: echo hi/m,
        /^## Answer\n完成\\u001b\[2J\n/m,
      ]) {
        assert.match(verbose.out, line);
      }
      const chinese = await run(["--context-warn-tokens", "10", "--task", "再来"], {
        env: { LANG: "zh_CN.UTF-8", LC_ALL: "zh_CN.UTF-8" },
      });
      assert.match(chinese.out, /状态: 已完成[^]*\(继续\)[^]*--new-session/);
      gateway.find();
    });

    test("a task comes whole from a file or standard input, however Windows saved it", async () => {
      const file = path.join(scope.folder(), "task.md");
      fs.writeFileSync(file, "\ufeff第一行\r\n$(x) `y`\r\n", "utf16le");
      assert.equal((await json(["--task-file", file, "--one-off"])).task, "第一行\n$(x) `y`");
      assert.equal((await json([], { input: "\ufeff管道" })).task, "管道");
      for (const args of [
        [],
        ["a", "--task", "b"],
        ["a", "--model", "gpt"],
        ["a", "--one-off", "--new-session"],
        ["-f", `${file}.gone`],
      ]) {
        assert.equal((await run(args)).code, 2, String(args));
      }
    });

    test("off a terminal it returns at a decision, with the commands to go on", async () => {
      const asked = await run([
        script("Go", escalation("touch made"), question("colour", "Red"), say("done")),
      ]);
      const commands = (text) =>
        [...text.matchAll(/^ {2}dsh-gateway (.*)$/gm)].map(([, words]) => words.split(" "));
      const [allow, , wait] = commands(asked.out);
      assert.deepEqual(
        [asked.code, /command: touch made/.test(asked.out), (await gateway.cli(allow)).code],
        [3, true, 0],
      );
      const questioned = await gateway.cli(wait);
      assert.equal(questioned.code, 3);
      await gateway.cli([...commands(questioned.out)[0].slice(0, 2), "colour=red"]);
      assert.deepEqual(await gateway.cli([...wait, "--output"]), {
        code: 0,
        out: "done\n",
        err: "",
      });
      const log = (await gateway.cli(["ops", wait[1], "--events"])).out
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).type);
      assert.deepEqual(
        [log[0], log.at(-1), fs.existsSync(path.join(cwd, "made"))],
        ["prompt", "message", true],
      );
    });

    test("`undo` and `apply` find the folder's latest op, and take paths as they are typed", async () => {
      const project = scope.folder();
      const task = script("Two", write("web/a.txt"), write("api/b.txt"));
      await gateway.cli(["run", "--workdir", project, task]);
      await gateway.cli(["run", "--workdir", project, "Change nothing"]);
      const inWeb = async (...args) => {
        const child = scope.spawn(BINARY, args, {
          env: gateway.env,
          cwd: path.join(project, "web"),
        });
        return { code: await child.exited, text: child.out + child.err };
      };
      const has = (name) => fs.existsSync(path.join(project, name));
      fs.writeFileSync(path.join(project, "web/mine"), "");

      const preview = JSON.parse((await inWeb("undo", "--dry-run", "--json")).text);
      assert.deepEqual(
        [preview.moved.toSorted(), has("api/b.txt")],
        [["api/b.txt", "web/a.txt"], true],
      );
      assert.match((await inWeb("undo", "--", "../api")).text, /Deleted \(1\):\n- api\/b.txt\n/);
      assert.deepEqual([has("web/a.txt"), has("api/b.txt")], [true, false]);
      assert.equal((await inWeb("undo", preview.opId, "--", "mine")).code, 2);
      assert.match((await inWeb("--lang", "zh", "undo")).text, /已删除（1）：\n- web\/a.txt\n/);
      assert.match((await inWeb("undo", preview.opId)).text, /There is nothing to undo/);
      const { code, text } = await inWeb("undo");
      assert.deepEqual([code, /no op has such changes left/.test(text)], [1, true]);
      assert.match((await inWeb("apply", "--", "a.txt")).text, /Written \(1\):\n- web\/a.txt\n/);
      assert.deepEqual([has("web/a.txt"), has("api/b.txt")], [true, false]);
    });

    test("a terminal is shown an undo or a rewind and asked, and only what it saw is done", async () => {
      const project = scope.folder();
      const task = script("Odd names", bash("touch $'a\\e[2J\\nb'"), write("plain"));
      const { opId } = JSON.parse(
        (await gateway.cli(["run", "--json", "--workdir", project, task])).out,
      );
      async function answering(command, reply, meanwhile) {
        const terminal = scope.spawn("script", ["-qec", `"$GATEWAY" ${command}`, "/dev/null"], {
          cwd: project,
          env: { ...gateway.env, GATEWAY: BINARY },
        });
        await until(
          () => terminal.out.includes("[y/N]"),
          () => terminal.out,
        );
        await meanwhile?.();
        terminal.stdin.write(`${reply}\n`);
        return { code: await terminal.exited, out: terminal.out };
      }

      const declined = await answering("undo", "");
      assert.match(declined.out, /To delete \(2\):\s+- a\\u001b\[2J\\nb \[changed during: touch /);
      assert.deepEqual([declined.code, declined.out.includes("\x1b")], [130, false]);
      const outdated = await answering("undo", "y", () =>
        gateway.cli(["undo", opId, "--", path.join(project, "plain")]),
      );
      assert.deepEqual([outdated.code, fs.readdirSync(project).length], [1, 1]);

      const rewound = await answering(`rewind ${opId}`, "y");
      assert.deepEqual([rewound.code, fs.readdirSync(project)], [0, []]);
      const [, sessionId] = /run --session-id '(\S+)'[^]*edit and send again\s+Odd names/.exec(
        rewound.out,
      );
      const next = await gateway.cli(["run", "--json", "--workdir", project, "Go on"]);
      assert.equal(JSON.parse(next.out).sessionId, sessionId);
    });

    test("on a terminal it shows progress and asks there", async () => {
      const task = script(
        "Go",
        escalation("touch typed"),
        question("colour", "Red", "Blue"),
        slowly(30),
      );
      const terminal = scope.spawn("script", ["-qec", '"$GATEWAY" run "$TASK"', "/dev/null"], {
        cwd,
        env: { ...gateway.env, GATEWAY: BINARY, TASK: task },
      });
      await until(
        () => terminal.out.includes("Allow this once?"),
        () => terminal.out,
      );
      terminal.stdin.write("ｙ\n");
      await until(
        () => terminal.out.includes("your own answer:"),
        () => terminal.out,
      );
      terminal.stdin.write("2\n");
      assert.equal(await terminal.exited, 0);
      assert.match(terminal.out, /→ bash touch typed[^]*w5 w6[^]*Status: done/);
      assert.match(
        await gateway.api(`ops/${/op_\w+/.exec(terminal.out)}/events`),
        /selected.{3,6}Blue/,
      );
      assert.ok(fs.existsSync(path.join(cwd, "typed")));
    });

    test("exit codes tell the endings apart, and Ctrl-C cancels", async () => {
      const failed = await run([script("Go", { fail: 401 })]);
      assert.deepEqual([failed.code, /API key was refused/.test(failed.out)], [1, true]);
      assert.equal((await run([HANG, "--timeout", "0.5"])).code, 4);

      const interrupted = gateway.spawnCli(["run", "--workdir", cwd, HANG]);
      const [opId] = await until(() => /op_\w+/.exec(interrupted.err));
      assert.equal(await interrupted.end("SIGINT"), 130);
      assert.equal((await gateway.cli(["ops", opId, "--wait"])).code, 130);

      const detached = (await run([HANG, "--detach"])).out.trim();
      assert.equal((await gateway.cli(["cancel", detached])).code, 0);
      assert.equal((await gateway.cli(["ops", detached, "--wait"])).code, 130);
    });

    test("an MCP client runs a task, approves, answers, resumes, searches and cancels", async (t) => {
      await gateway.cli(["stop"]);
      const client = new Client({ name: "tests", version: "1" });
      await client.connect(
        new StdioClientTransport({
          command: BINARY,
          args: ["mcp"],
          env: gateway.env,
          cwd,
          stderr: "ignore",
        }),
      );
      t.after(() => client.close());
      const steps = [];
      const attempt = (name, args) =>
        client.callTool({ name, arguments: args }, undefined, {
          onprogress: (step) => steps.push(step),
          resetTimeoutOnProgress: true,
        });
      const call = async (name, args) => {
        const { isError, content } = await attempt(name, args);
        assert.ok(!isError, content[0].text);
        return content[0].text;
      };
      const id = (name, text) => new RegExp(`${name}: (\\S+)`).exec(text)[1];

      const { tools } = await client.listTools();
      assert.deepEqual(
        tools
          .filter(({ annotations }) => annotations.readOnlyHint)
          .map(({ name }) => name)
          .sort(),
        ["dsh_diff", "dsh_ops", "dsh_search", "dsh_usage", "dsh_wait"],
      );
      assert.ok(tools.length === 14 && tools.every(({ description }) => description));

      const task = script(
        "整理会议记录",
        { ...escalation("touch mcp"), say: "first words" },
        question("colour", "Red"),
        say("summary"),
      );
      const asked = await call("dsh_run", { task, wait: true });
      assert.match(asked, /command: touch mcp[^]*`dsh-gateway stop` ends it/);
      const [opId, sessionId, approvalId] = ["opId", "sessionId", "approvalId"].map((name) =>
        id(name, asked),
      );
      assert.equal(
        (
          await attempt("dsh_approve", { opId, approvalId, outcome: "sure" }).catch(() => ({
            isError: true,
          }))
        ).isError,
        true,
      );
      assert.equal(
        (await attempt("dsh_approve", { opId: "op_other", approvalId, outcome: "rejected" }))
          .isError,
        true,
      );
      const unsaid = await attempt("dsh_approve", { opId, approvalId }).catch(() => ({
        isError: true,
      }));
      assert.equal(unsaid.isError, true);
      await call("dsh_approve", { opId, approvalId, outcome: "allowed-once" });
      await call("dsh_answer", {
        approvalId: id("approvalId", await call("dsh_wait", { opId })),
        answers: [{ id: "colour", custom: "any" }],
      });
      assert.match(
        await call("dsh_wait", { opId }),
        /status: ok[^\n]*\nstopReason: end_turn\n[^]*## Answer\nsummary\n\n\(dsh_ops/,
      );
      assert.match(await call("dsh_ops", { opId, fullOutput: true }), /first words\n\nsummary$/);
      assert.ok(
        fs.existsSync(path.join(cwd, "mcp")) && steps.some(({ message }) => message.includes(opId)),
      );

      assert.match(await call("dsh_search", { query: "会议" }), new RegExp(sessionId));
      const resumed = await call("dsh_run", { task: HANG, sessionId });
      assert.equal(id("sessionId", resumed), sessionId);
      assert.match(
        await call("dsh_ops", { status: "running" }),
        new RegExp(`${id("opId", resumed)} · \\w+ · - · ${sessionId}`),
      );
      await call("dsh_cancel", { opId: id("opId", resumed) });
      const cancelled = await attempt("dsh_wait", { opId: id("opId", resumed) });
      assert.deepEqual(
        [
          cancelled.isError,
          id("sessionId", cancelled.content[0].text),
          id("stopReason", cancelled.content[0].text),
        ],
        [true, sessionId, "aborted"],
      );
    });
  });
}

test("`skill` installs for the user or a project, names real flags, and keeps an edited copy", async (t) => {
  const scope = Scope.of(t);
  const [home, project] = [scope.folder(), scope.folder()];
  const gateway = new Gateway(scope, { env: { HOME: home, CLAUDE_CONFIG_DIR: "" } });
  const skillIn = (folder) => path.join(folder, ".claude/skills/dsh-gateway/SKILL.md");
  await gateway.cli(["skill"]);
  const skill = fs.readFileSync(skillIn(home), "utf8");
  assert.match(skill, /^---\nname: dsh-gateway\ndescription: .+\n---/);
  let help = "";
  for (const command of ["run", "ops", "usage", "approve", "undo", "apply", "rewind"]) {
    help += (await gateway.cli([command, "--help"])).out;
  }
  for (const [flag] of skill.matchAll(/--[a-z][a-z-]+/g)) assert.ok(help.includes(flag), flag);

  await gateway.cli(["skill", "--project", project]);
  fs.writeFileSync(skillIn(project), "mine");
  const kept = /now (.*)/.exec((await gateway.cli(["skill", "--project", project])).out)[1];
  assert.deepEqual(
    [kept, skillIn(project)].map((file) => fs.readFileSync(file, "utf8")),
    ["mine", skill],
  );
});
