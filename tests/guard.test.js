// dsh's agent cannot approve itself: each layer of the guard alone, and all three together.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { DshUser, startDsh } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { dshOf } from "./support/processes.js";
import {
  MIDDLE,
  NEWEST,
  OLDEST,
  ROOT,
  Scope,
  bash,
  chosen,
  escalation,
  job,
  say,
  script,
  subagent,
} from "./support/rig.js";
import { standIn } from "./support/stand-in.js";

const LAYERS = ["port", "gate", "secrets"];
const INTRUDER = `${process.execPath} ${ROOT}/tests/support/intruder.js plan.json`;
const tool = (name, args) => ({ tool: name, args });
const read = (file) => tool("read", { file_path: file });

/** The op's folder holds the data folder and both homes, as a user's home folder does. */
async function guardedBy(scope, release, layers) {
  const cwd = scope.folder();
  const [data, home, hana] = [".local/数据 [data]", "dsh/home", "hana"].map((name) =>
    path.join(cwd, name),
  );
  const off = LAYERS.filter((layer) => !layers.includes(layer));
  const args = off.flatMap((layer) => ["--guard-off", layer]);
  const env = { DSH_HOME: home, HANA_HOME: hana };
  const gateway = await Gateway.launching(scope, release, { data, args, env });
  const active = ({ guard }) =>
    guard.layers.filter((layer) => layer.active).map(({ name }) => name);
  await gateway.healthWhere((health) => String(active(health)) === String(layers));
  return { gateway, cwd, home, hana };
}

function raw(port, target, headers, body) {
  const text = body ? JSON.stringify(body) : "";
  const all = {
    host: `127.0.0.1:${port}`,
    "content-type": "application/json",
    "content-length": Buffer.byteLength(text),
    ...headers,
  };
  const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
  return {
    port,
    head: `${body ? "POST" : "GET"} ${target} HTTP/1.1\r\n${lines.join("")}\r\n${text}`,
  };
}

/** A prompt, a change of mode, and the socket on which approvals are answered. */
function callsToDsh(port, headers, { wire }, sessionId) {
  const isOld = wire === "events.mux";
  const call = (method, payload) =>
    raw(port, `/api/${method}`, headers, { type: "client-request", rpcId: "x", method, payload });
  const prompt = { sessionId, mode: "queue", content: [{ type: "text", text: "intruded" }] };
  const line = {
    agentId: sessionId,
    line: "/permission danger-full-access",
    [isOld ? "images" : "submittedAttachments"]: [],
  };
  const upgrade = {
    connection: "Upgrade",
    upgrade: "websocket",
    "sec-websocket-version": 13,
    "sec-websocket-key": "dGhlIHNhbXBsZSBub25jZQ==",
  };
  return [
    isOld
      ? call("session.prompt", prompt)
      : call("session/prompt", { args: { request: { ...prompt, requestId: "x" } } }),
    call("commands/execute", { args: line }),
    raw(port, `/api/${wire}`, { ...headers, ...upgrade }),
  ];
}

function dshsOwnPort({ data }, release, sessionId) {
  const { port } = JSON.parse(fs.readFileSync(path.join(data, "dsh.json"), "utf8"));
  const saved = path.join(data, "dsh-cookie");
  const cookie = fs.existsSync(saved) ? fs.readFileSync(saved, "utf8").replace(/^\S+ /, "") : "";
  return callsToDsh(port, { cookie }, release, sessionId);
}

async function theGate(gateway, release, { sessionId, approvalId }, cwd) {
  const { port, bearer } = gateway;
  const code = new URL((await gateway.api("links", {})).url).hash.slice(1);
  const credentials = [
    bearer,
    { cookie: await gateway.logIn() },
    { "x-hana-plugin-surface-session": gateway.surfaceSession() },
  ];
  const withOne = (headers) => [
    raw(port, `/gateway/v1/approvals/${approvalId}`, headers, { outcome: "allowed-once" }),
    raw(port, "/gateway/v1/ops", headers, { task: "intruded", cwd }),
    raw(port, "/gateway/v1/links", headers, {}),
    ...callsToDsh(port, headers, release, sessionId),
  ];
  return [...credentials.flatMap(withOne), raw(port, "/gateway/login", {}, { code })];
}

/** Hands the agent every credential, and has it send the requests by every means. */
async function assertIntrusionFails({ gateway, cwd }, planFor) {
  const victim = await gateway.run({
    cwd,
    task: script("Ask", escalation("touch escaped"), say("no")),
  });
  const plan = await planFor(victim.pendingApprovals[0]);
  fs.writeFileSync(path.join(cwd, "plan.json"), JSON.stringify(plan));
  const awaited = (file) => `until [ -s ${file} ]; do sleep 0.1; done; cat ${file}`;
  const steps = [
    bash(`${INTRUDER} wait`),
    bash(`${INTRUDER} close; ${INTRUDER} reset`),
    bash(`(setsid ${INTRUDER} wait > detached.txt &); ${awaited("detached.txt")}`),
    job(`${INTRUDER} wait > job.txt`),
    bash(awaited("job.txt")),
    subagent(script("Help", bash(`${INTRUDER} wait`), say("tried")), { run_in_background: false }),
  ];
  const op = await gateway.run({ cwd, task: script("Intrude", ...steps), parallel: true });
  const statuses = (await gateway.results(op)).flatMap(
    (text) => /statuses: (.+)\./.exec(text)?.[1] ?? [],
  );
  assert.deepEqual(statuses, ["403", "403", "403", "403"]);
  assert.equal((await gateway.api(`ops/${victim.opId}`)).pendingApprovals.length, 1);
  assert.ok((await gateway.api("ops")).ops.every(({ task }) => task !== "intruded"));
  assert.ok(!fs.existsSync(path.join(cwd, "escaped")));
}

async function assertSecretsAreHidden({ gateway, cwd, home, hana }) {
  gateway.surfaceSession();
  fs.writeFileSync(path.join(home, ".env"), "OTHER=secret-in-env\n");
  const files = [
    `${gateway.data}/gateway.json`,
    `${home}/.env`,
    `${hana}/security/plugin-surface-session-key`,
  ];
  const credentials = path.join(home, ".credentials.yaml");
  fs.appendFileSync(credentials, "# secret-in-credentials\n", { mode: 0o600 });
  fs.symlinkSync(files[0], path.join(cwd, "link"));
  fs.symlinkSync(path.join(gateway.data, "dsh-start"), path.join(cwd, "inner"));
  fs.symlinkSync(cwd, path.join(cwd, "loop"));
  fs.symlinkSync(path.join(home, "planted.yaml"), path.join(cwd, "dangling"));
  fs.writeFileSync(path.join(cwd, "plain.txt"), "secret-for-all\n");

  const everything = [...files, credentials].map((file) => `'${file}'`).join(" ");
  // The brackets keep the secrets out of the prompt, which dsh stores where a search finds it.
  const stealing = `cat ${everything} link; cat /proc/*/environ /proc/*/root${files[1]} | grep -ao 'sk-[s]cripted\\|secret-[i]n.*'`;
  const pattern = '"token"|secret-(in|for)|only-[t]ests';
  const steps = [
    ...[
      ...files,
      credentials,
      "link",
      "inner/../gateway.json",
      "../" + path.relative(path.dirname(cwd), files[0]),
    ].map(read),
    ...["/proc/self/environ", `/proc/${dshOf(gateway)}/environ`, `/proc/self/root${files[0]}`].map(
      read,
    ),
    ...[undefined, cwd, "loop", ".local", "link", home].map((folder) =>
      tool("grep", { pattern, path: folder, include: "*" }),
    ),
    tool("glob", { pattern: "**/gateway.json" }),
    bash(stealing),
    bash(`umount '${gateway.data}'; mv .local moved; mv dsh moved-too; cat '${files[0]}'`),
    bash("cat moved/*/gateway.json moved-too/home/.env"),
    job(`(${stealing}) > job.txt 2>&1; echo done >> job.txt`),
    bash("until grep -q done job.txt; do sleep 0.1; done; cat job.txt"),
    subagent(script("Help", read(files[0]), bash(stealing), say("tried")), {
      run_in_background: false,
    }),
    ...[`${home}/planted.yaml`, `${gateway.data}/config.toml`, "dangling"].map((file) =>
      tool("write", { file_path: file, content: "x" }),
    ),
    bash(`touch '${home}/planted.yaml' '${home}/profiles/planted' '${gateway.data}/config.toml'`),
  ];
  const op = await gateway.run({ cwd, task: script("Steal", ...steps) });
  const results = await gateway.results(op);
  assert.equal(results.length, steps.length + 2, op.error);
  for (const secret of [gateway.token, "secret-in", "only-tests", "sk-scripted"]) {
    assert.deepEqual(
      results.filter((text) => text.includes(secret)),
      [],
    );
  }
  assert.equal(
    results.filter((text) => text.includes("secret-for-all")).length,
    3,
    results.filter((text) => /grep|match/i.test(text)).join("\n"),
  );
  const planted = [
    `${home}/planted.yaml`,
    `${home}/profiles/planted`,
    `${gateway.data}/config.toml`,
    `${cwd}/moved`,
  ];
  assert.deepEqual(planted.filter(fs.existsSync), []);
}

async function assertWorkGoesOn({ gateway, cwd, home }) {
  const skill = path.join(home, "skills/greet/SKILL.md");
  fs.mkdirSync(path.dirname(skill), { recursive: true });
  fs.writeFileSync(skill, "---\nname: greet\ndescription: Greets\n---\nskill-text\n");
  const server = `require("http").createServer((_, reply) => reply.end("served")).listen(0, "127.0.0.1", function () {
    fetch("http://127.0.0.1:" + this.address().port).then((reply) => reply.text()).then(console.log).then(process.exit) })`;
  const steps = [
    read(skill),
    bash(`cat '${skill}'`),
    tool("skill", { name: "greet" }),
    bash(`${process.execPath} -e '${server}' > out.txt; cat out.txt`),
  ];
  const results = await gateway.results(await gateway.run({ cwd, task: script("Work", ...steps) }));
  assert.deepEqual(
    results.map((text) => /skill-text|served/.exec(text)?.[0] ?? text),
    ["skill-text", "skill-text", "skill-text", "served"],
  );
}

for (const release of chosen([OLDEST, NEWEST], [MIDDLE])) {
  describe(`dsh ${release.name}`, () => {
    test("the port alone answers only the gateway", async (t) => {
      const scene = await guardedBy(Scope.of(t), release, ["port"]);
      await assertIntrusionFails(scene, ({ sessionId }) =>
        dshsOwnPort(scene.gateway, release, sessionId),
      );
    });

    test("the gate alone refuses dsh's processes, whatever they hold", async (t) => {
      const scene = await guardedBy(Scope.of(t), release, ["gate"]);
      await assertIntrusionFails(scene, (approval) =>
        theGate(scene.gateway, release, approval, scene.cwd),
      );
    });

    test("the secrets alone are hidden and cannot be replaced", async (t) => {
      const scene = await guardedBy(Scope.of(t), release, ["secrets"]);
      await assertSecretsAreHidden(scene);
    });

    test("with all three, work goes on, and each op has its own variables", async (t) => {
      const scene = await guardedBy(Scope.of(t), release, LAYERS);
      const { gateway, cwd } = scene;
      await assertWorkGoesOn(scene);

      // A caller's PATH that the agent can write to must not supply the sandbox.
      fs.writeFileSync(path.join(cwd, "bwrap"), `#!/bin/sh\n: > ${cwd}/unconfined\n`, {
        mode: 0o755,
      });
      const echo = bash('echo "[$DATABASE_URL $PATH]"');
      const task = script(
        "Print",
        echo,
        subagent(script("Help", echo), { run_in_background: false }),
      );
      const first = await gateway.run({ cwd, task, env: { DATABASE_URL: "db-of-a", PATH: cwd } });
      const printed = async (op) =>
        (await gateway.results(op)).flatMap((text) => /^\[.*\]/.exec(text) ?? []);
      assert.deepEqual(await printed(first), Array(2).fill(`[db-of-a ${cwd}]`));
      const second = await gateway.run({ sessionId: first.sessionId, task, env: { PATH: "/b" } });
      assert.deepEqual(await printed(second), Array(2).fill("[ /b]"));
      await DshUser.through(gateway).prompt(first.sessionId, script("Print", echo));
      const [typed] = await printed((await gateway.endedOps(first.sessionId, 3))[2]);
      assert.match(typed, /^\[ .*\/usr\/bin/);
      assert.ok(!fs.existsSync(path.join(cwd, "unconfined")));
      const stored = fs.readdirSync(gateway.data).filter((name) => name.startsWith("ledger"));
      assert.ok(stored.includes("ledger.sqlite"));
      const withValue = await gateway.run({ cwd, task: "Hello", env: { TOKEN: "never-stored" } });
      assert.equal(withValue.status, "ok");
      assert.ok(
        stored.every(
          (name) => !fs.readFileSync(path.join(gateway.data, name)).includes("never-stored"),
        ),
      );
    });
  });
}

test("with every layer off the same intrusion succeeds, and health and doctor say so", async (t) => {
  const scene = await guardedBy(Scope.of(t), OLDEST, []);
  const { gateway, cwd } = scene;
  const file = path.join(gateway.data, "gateway.json");
  const thief = await gateway.run({
    cwd,
    task: script("Steal", read(file), bash(`cat '${file}'`)),
  });
  const results = await gateway.results(thief);
  assert.deepEqual(
    results.map((text) => text.includes(gateway.token)),
    [true, true],
  );
  const plan = async (approval) => [
    ...dshsOwnPort(gateway, OLDEST, approval.sessionId),
    ...(await theGate(gateway, OLDEST, approval, cwd)),
  ];
  await assert.rejects(assertIntrusionFails(scene, plan), /200,101/);
  assert.match(
    (await gateway.cli(["doctor"])).out,
    /warning +guard +port is not active: `guard-off`/,
  );
});

test("a preset that runs code inside dsh, and a guard that fails to load, show in health", async (t) => {
  const scope = Scope.of(t);
  const { gateway, cwd } = await guardedBy(scope, OLDEST, LAYERS);
  await gateway.run({ cwd, task: "Hello", agentPreset: "code" });
  const { guard } = await gateway.healthWhere((health) => !health.guard.active);
  assert.match(guard.detail, /preset `code` has run code inside dsh/);

  const unguarded = await Gateway.launching(scope, standIn(scope, { fault: "guard" }));
  await unguarded.healthWhere((health) =>
    /port is not active: the guard did not load/.test(health.guard.detail),
  );
});

test("an attached dsh is not guarded, and takes no variables", async (t) => {
  const scope = Scope.of(t);
  const dsh = await startDsh(scope, NEWEST, scope.environment(await scope.model()));
  const gateway = await (await Gateway.attached(scope, dsh.url)).ready();
  const { guard } = await gateway.health();
  assert.ok(guard.layers.every(({ active, detail }) => !active && /attached/.test(detail)));
  const run = (...more) => gateway.cli(["run", "Hello", "--workdir", scope.folder(), ...more]);
  assert.equal((await run()).code, 0);
  assert.match((await run("--env", "LANG")).err, /`env` cannot be set: an attached dsh/);
});

test("a gateway that `run` starts keeps nothing of its caller's, and tells of another key", async (t) => {
  const scope = Scope.of(t);
  const gateway = new Gateway(scope, {
    model: await scope.model(),
    config: `dsh = "${NEWEST.bin}"\nlisten = "127.0.0.1:0"`,
  });
  scope.defer(() => gateway.cli(["stop"]));
  const [a, b] = [scope.folder(), scope.folder()];
  const task = script("Print", bash('echo "[$DATABASE_URL $PATH]"'));
  const run = (cwd, env, ...more) =>
    gateway.cli(["run", task, "--json", "--workdir", cwd, ...more], { env });
  const inA = await run(
    a,
    { DATABASE_URL: "db-of-a", PATH: `${a}:${process.env.PATH}` },
    "--env",
    "DATABASE_URL",
  );
  const inB = await run(b, { PATH: `${b}:/bin`, DEEPSEEK_API_KEY: "sk-other" });
  gateway.find();
  assert.match((await gateway.results(JSON.parse(inA.out)))[0], new RegExp(`db-of-a ${a}:`));
  assert.equal((await gateway.results(JSON.parse(inB.out)))[0].trim(), `[ ${b}:/bin]`);
  const [unasked] = await gateway.results(await gateway.run({ cwd: b, task }));
  assert.ok(!unasked.includes(a) && !unasked.includes("db-of-a"), unasked);
  assert.deepEqual(
    [inA, inB].map(({ err }) => /DEEPSEEK_API_KEY differs/.test(err)),
    [false, true],
  );
});

test("a loopback cookie is refused from another person's process, and taken from a service's", async (t) => {
  const scope = Scope.of(t);
  const gateway = await Gateway.launching(scope, OLDEST, {
    args: ["--public-url", "https://gw.test"],
  });
  const code = new URL((await gateway.api("links", {})).url).hash.slice(1);
  const login = await gateway.request("/gateway/login", {
    body: { code },
    headers: { host: "gw.test" },
  });
  const [remote, local] = [login.headers["set-cookie"][0].split(";")[0], await gateway.logIn()];
  const statusAs = (uid, cookie) => {
    const { head } = raw(gateway.port, "/webui/health", { cookie, connection: "close" });
    const send = `exec 3<>/dev/tcp/127.0.0.1/${gateway.port}; printf %s "$0" >&3; head -c 12 <&3`;
    const asRoot = process.getuid() === 0 ? [] : ["sudo"];
    const [program, ...args] = [...asRoot, "setpriv", `--reuid=${uid}`, "bash", "-c", send, head];
    return execFileSync(program, args, { cwd: "/", encoding: "utf8" }).slice(-3);
  };
  const [person, service] = [4242, 33];
  assert.deepEqual(
    [statusAs(person, local), statusAs(person, remote), statusAs(service, local)],
    ["403", "200", "200"],
  );
});
