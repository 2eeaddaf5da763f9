// Windows programs under Wine, as tests/wine/run sets it up.
import assert from "node:assert/strict";
import path from "node:path";
import { Gateway } from "../support/gateway.js";
import { RIG, until } from "../support/rig.js";

const PROGRAMS = process.env.WINDOWS_PROGRAMS ?? assert.fail("run this through tests/wine/run");

export const program = (name) => path.join(PROGRAMS, `${name}.exe`);
export const WINDOWS_NODE = path.join(RIG, "windows/node/node.exe");
export const onWindows = (file) => `Z:${file.replaceAll("/", "\\")}`;

export class WindowsGateway extends Gateway {
  spawnCli(args) {
    const line = [program("dsh-gateway"), "--data-dir", onWindows(this.data), ...args];
    return this.scope.spawn("wine", line, { env: this.env, cwd: this.data });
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

  /** The output of a command that must succeed. */
  async output(...args) {
    const { code, out, err } = await this.cli(args);
    assert.equal(code, 0, out + err);
    return out;
  }
}
