// The plugin that the Windows binary packs, under the stand-in for Hana on the Windows Node.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { enterDsh, snapshot } from "../support/browser.js";
import { Hana, nested } from "../support/hana.js";
import { NEWEST, Scope, freePort, say, script, until, write } from "../support/rig.js";
import { chinesePage } from "./browser.js";
import { registry } from "./dsh-package.js";
import {
  BOOT_SECONDS,
  FULL_ACCESS,
  WindowsGateway,
  onWindows,
  processes,
  pwsh,
  spawnNode,
  terminate,
  untilNoProcessBut,
  windowsUser,
} from "./windows.js";

const HOST = path.join(import.meta.dirname, "../support/hana-host.js");

class WindowsHana extends Hana {
  /** Packing takes a Windows program, so it waits for `start`. */
  install() {
    this.dataDir = path.join(this.env.HANA_HOME, "plugin-data/dsh-hanako");
  }

  async start(settings) {
    const { scope } = this;
    const home = this.env.HANA_HOME;
    const env = { ...this.env, ...windowsUser(scope), HANA_HOME: onWindows(home) };
    const zip = path.join(scope.folder(), "插件.zip");
    await new WindowsGateway(scope, { env }).output("hana-plugin", "--out", onWindows(zip));
    fs.mkdirSync(path.join(home, "plugins"));
    execFileSync("unzip", ["-q", zip, "-d", path.join(home, "plugins/dsh-hanako")]);
    fs.mkdirSync(this.dataDir, { recursive: true });
    fs.writeFileSync(path.join(this.dataDir, "config.json"), JSON.stringify({ global: settings }));

    const port = await freePort();
    this.origin = `http://127.0.0.1:${port}`;
    this.process = spawnNode(scope, [onWindows(HOST), String(port)], env);
    await until(
      () => this.process.out.includes("listening"),
      () => this.process.out,
    );
  }
}

describe("the Hana plugin", () => {
  const scope = new Scope();
  let hana, gateway, page, project, others;

  before(async () => {
    others = await processes(scope);
    project = scope.folder("我的 项目");
    const env = { HANA_HOME: scope.folder("张三 的电脑") };
    hana = new WindowsHana(scope, { model: await scope.model(), env });
    await hana.start({
      apiKey: "sk-made-up",
      npmRegistry: (await registry(scope)).url,
      dshVersion: NEWEST.version,
      // As Explorer's "Copy as path" gives it.
      defaultCwd: `"${onWindows(project)}"`,
    });
    gateway = await hana.gateway(BOOT_SECONDS);
    page = await chinesePage(scope);
  });
  after(() => scope.close());

  test("it installs dsh, and a task is approved on its card and undone", async () => {
    assert.equal((await gateway.health()).dshVersion, NEWEST.version);
    const steps = [write("一.txt"), pwsh("echo ran> 二.txt", FULL_ACCESS), say("做完了")];
    const { opId, details } = await hana.tool("dsh_run", { task: script("整理", ...steps) });
    const card = await hana.open(page, details.card.route);
    await hana.wokenFor(opId, "dsh-approval");
    await card.getByRole("button", { name: "允许一次" }).click();
    await card.locator("#text", { hasText: "做完了" }).waitFor();
    await gateway.ended({ opId });
    assert.deepEqual(fs.readdirSync(project), ["一.txt", "二.txt"]);

    await hana.tool("dsh_undo", { opId });
    assert.deepEqual(fs.readdirSync(project), []);
  });

  test("its tab shows dsh", async () => {
    const dsh = await nested(await hana.open(page, "/webui"));
    await enterDsh(dsh);
    await dsh.getByText("我的 项目").first().waitFor();
    await snapshot(page, "windows-hana");
  });

  test("a crash of Hana leaves no process", async () => {
    await terminate(scope, await hana.control("pid"));
    await untilNoProcessBut(scope, others);
  });
});
