// What a person sees in a terminal while the gateway starts. What must always hold:
//
// - The steps share one line, which is gone afterwards.
// - The login link and every warning stay on the screen, whole.
// - Without a terminal, or with a level of logging, each step is a line of the log.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";
import { Gateway } from "./support/gateway.js";
import { BINARY, NEWEST, RELEASES, Scope, bash, script, until } from "./support/rig.js";

/** The lines that stay, since a carriage return draws a line anew. */
function screenOf({ out }) {
  const lines = stripVTControlCharacters(out).split(/\r*\n/);
  return lines.map((line) => line.split("\r").at(-1).trim()).filter(Boolean);
}

async function inTerminal(t, command, { dsh = NEWEST.bin, env } = {}) {
  const scope = Scope.of(t);
  const config = `dsh = "${dsh}"\nlisten = "127.0.0.1:0"\n`;
  const gateway = new Gateway(scope, { model: await scope.model(), config });
  const terminal = scope.spawn("script", ["-qec", `exec "$GATEWAY" ${command}`, "/dev/null"], {
    cwd: scope.folder(),
    env: { ...gateway.env, GATEWAY: BINARY, TERM: "xterm", ...env },
  });
  scope.defer(() => gateway.cli(["stop", "--yes"]));
  const shows = (pattern) =>
    until(
      () => pattern.test(terminal.out),
      () => terminal.out,
    );
  return Object.assign(terminal, { shows });
}

test("a start shows its steps on one line, and leaves the link and a word that dsh is ready", async (t) => {
  const terminal = await inTerminal(t, "serve");
  await terminal.shows(/dsh is ready.*\r\n/);
  assert.match(terminal.out, /\ds starting dsh 0\.2\.1/);
  const [link, ...rest] = screenOf(terminal);
  assert.match(link, /^dsh-gateway: http:\S+#[\w-]+$/);
  assert.deepEqual(
    rest.filter((line) => !/^\S+ +WARN .*advisories/.test(line)),
    ["dsh is ready. Open the link above. Ctrl-C stops the gateway."],
  );

  terminal.stdin.write("\x03");
  assert.equal(await terminal.exited, 0);
  assert.match(screenOf(terminal).at(-1), /stopping$/);
});

test("a warning stays above that line, and dsh's words are only text in it", async (t) => {
  const dsh = path.join(Scope.of(t).folder(), "dsh");
  const crash = `[ "$1" = --version ] && exec echo ${NEWEST.version}; printf 'no\\033[2J disk\\n'; exit 3`;
  fs.writeFileSync(dsh, `#!/bin/sh\n${crash}\n`, { mode: 0o755 });
  const terminal = await inTerminal(t, "serve", { dsh });
  await terminal.shows(/again in 1\.0 s/);
  terminal.stdin.write("\x03");
  await terminal.exited;
  assert.ok(!terminal.out.includes("\x1b[2J"));
  const screen = screenOf(terminal);
  assert.ok(screen.some((line) => /^\S+ +WARN .*exit status: 3/.test(line)));
  assert.doesNotMatch(screen.join("\n"), /starting dsh|dsh is ready/);
});

test("a level of logging brings the lines back", async (t) => {
  const terminal = await inTerminal(t, "serve", { env: { DSH_GATEWAY_LOG: "info" } });
  await terminal.shows(/dsh is ready.*\r\n/);
  assert.match(screenOf(terminal).join("\n"), /INFO starting dsh[^]*INFO dsh is ready/);
});

test("a task that has to start a gateway waits on one line too", async (t) => {
  const terminal = await inTerminal(t, "run Hello");
  assert.equal(await terminal.exited, 0, terminal.out);
  assert.match(terminal.out, /\ds starting dsh/);
  assert.doesNotMatch(screenOf(terminal).join("\n"), /starting dsh/);
});

test("a task outlasts a dsh that fails twice, however long each try takes", async (t) => {
  const dsh = path.join(Scope.of(t).folder(), "dsh");
  const lines = [
    "#!/bin/sh",
    `[ "$1" = --version ] && exec echo ${NEWEST.version}`,
    `mkdir "$0.first" 2>/dev/null && exit 3`,
    `mkdir "$0.second" 2>/dev/null && sleep 6 && exit 3`,
    `exec "${NEWEST.bin}" "$@"`,
  ];
  fs.writeFileSync(dsh, lines.join("\n"), { mode: 0o755 });
  const terminal = await inTerminal(t, "run Hello", { dsh });
  assert.equal(await terminal.exited, 0, terminal.out);
  assert.match(screenOf(terminal).join("\n"), /exit status: 3/);
});

for (const release of RELEASES) {
  test(`dsh ${release.name}'s compiled code is kept for it alone, and no command hears of it`, async (t) => {
    const scope = Scope.of(t);
    const data = scope.folder();
    const caches = path.join(data, "compile-cache");
    fs.mkdirSync(path.join(caches, "0.0.1"), { recursive: true });
    const gateway = await Gateway.launching(scope, release, { data });
    const task = script("Look", bash('echo "[$NODE_COMPILE_CACHE]"'));
    const [seen] = await gateway.results(await gateway.run({ cwd: scope.folder(), task }));
    assert.match(seen, /^\[\]/);
    await gateway.process.end();
    assert.deepEqual(fs.readdirSync(caches), [release.version]);
    assert.ok(fs.readdirSync(caches, { recursive: true }).length > 100);
  });
}

test("help lists the commands in groups, in both languages", async (t) => {
  const gateway = new Gateway(Scope.of(t));
  const help = async (...args) => (await gateway.cli(args)).out;
  assert.match(await help("--help"), /\nTake work back, or land it:\n +undo +Take back/);
  assert.match(await help("--lang", "zh", "-h"), /\n撤销或合入改动：\n +undo +撤销/);
  assert.equal(await help("help"), await help("--help"));
  assert.match((await gateway.cli(["rewnd"])).err, /similar subcommand.*'rewind'/);
});
