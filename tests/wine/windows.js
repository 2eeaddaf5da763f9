// Windows programs under Wine, as tests/wine/run sets it up.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { Gateway } from "../support/gateway.js";
import { RIG, until } from "../support/rig.js";

const PROGRAMS = process.env.WINDOWS_PROGRAMS ?? assert.fail("run this through tests/wine/run");

export const BOOT_SECONDS = 240;
export const program = (name) => path.join(PROGRAMS, `${name}.exe`);
export const WINDOWS_NODE = path.join(RIG, "windows/node/node.exe");
export const onWindows = (file) => `Z:${file.replaceAll("/", "\\")}`;

/** A command. It needs full access, since dsh's sandbox does not start under Wine. */
export const pwsh = (command, more) => ({
  tool: "pwsh",
  args: { command, description: "Run a command", ...more },
});
export const FULL_ACCESS = { sandbox_permissions: "danger-full-access", justification: "a test" };

/** The variables of a user who has Node, PowerShell and these folders on PATH. */
export function windowsUser(scope, folders = []) {
  const onPath = [...folders, path.dirname(WINDOWS_NODE), path.join(RIG, "windows/powershell")];
  return {
    WINEPATH: onPath.map(onWindows).join(";"),
    DSH_HOME: onWindows(scope.folder("用户 dsh")),
    HANA_HOME: onWindows(scope.folder("用户 hana")),
    npm_config_cache: onWindows(scope.folder()),
    npm_config_update_notifier: "false",
  };
}

/**
 * Like `scope.spawn`, with all output in `out`, by way of a file. Under Wine, Node cannot use a Unix
 * pipe, and a program in the background would hold one open.
 */
function spawnLogged(scope, args, options) {
  const log = path.join(scope.folder(), "output");
  const output = fs.openSync(log, "a");
  const child = spawn("wine", args, { ...options, stdio: ["ignore", output, output] });
  fs.closeSync(output);
  child.exited = once(child, "exit").then(([code, signal]) => code ?? signal);
  scope.defer(() => (child.kill("SIGKILL"), child.exited));
  return Object.defineProperty(child, "out", { get: () => fs.readFileSync(log, "utf8") });
}

export const spawnNode = (scope, args, env) => spawnLogged(scope, [WINDOWS_NODE, ...args], { env });

async function outputOf(scope, args) {
  const child = scope.spawn("wine", args);
  assert.equal(await child.exited, 0, child.out + child.err);
  return child.out;
}

/** Every process, as in `node.exe 312`. */
export async function processes(scope) {
  const rows = (await outputOf(scope, ["tasklist", "/fo", "csv"])).matchAll(/^"(.*?)","(\d+)"/gm);
  const all = [...rows].map(([, name, pid]) => `${name} ${pid}`);
  return all.filter((row) => !/^(tasklist|start|conhost)\.exe/.test(row));
}

/** Ends one process as Task Manager does, with no warning. */
export const terminate = (scope, pid) => outputOf(scope, ["taskkill", "/f", "/pid", String(pid)]);

export async function untilNoProcessBut(scope, expected) {
  const left = async () => (await processes(scope)).filter((row) => !expected.includes(row));
  await until(
    async () => (await left()).length === 0,
    async () => `the end of ${await left()}`,
  );
}

/** Has another program keep a file open, as hold.c describes. Returns the way to close it. */
export async function holdOpen(scope, file, sharing, holder = program("hold")) {
  const child = scope.spawn("wine", [holder, sharing, onWindows(file)]);
  await until(() => child.out.includes("held"), `${file} to be held`);
  return () => (child.stdin.end(), child.exited);
}

export class WindowsGateway extends Gateway {
  #line = (args) => [program("dsh-gateway"), "--data-dir", onWindows(this.data), ...args];

  spawnCli(args) {
    return this.scope.spawn("wine", this.#line(args), { env: this.env, cwd: this.data });
  }

  /** For a command that may start a gateway in the background. */
  spawnIn(cwd, args) {
    return spawnLogged(this.scope, this.#line(args), { env: this.env, cwd });
  }

  async start() {
    const child = this.spawnCli(["serve", "--listen", "127.0.0.1:0", ...this.args]);
    this.process = child;
    await until(
      () => child.out.includes("\n"),
      () => child.err,
    );
    return this.find();
  }

  ready() {
    return super.ready(BOOT_SECONDS);
  }

  /** As Windows numbers it. */
  get pid() {
    return JSON.parse(fs.readFileSync(path.join(this.data, "gateway.json"), "utf8")).pid;
  }

  /** The output of a command that must succeed. */
  async output(...args) {
    const { code, out, err } = await this.cli(args);
    assert.equal(code, 0, out + err);
    return out;
  }
}
