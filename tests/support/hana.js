// The packed plugin under the stand-in host, and Hana's window around its frames.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { PAGE_SANDBOX, openUnderFile } from "./browser.js";
import { Gateway } from "./gateway.js";
import { BINARY, RIG, freePort, until } from "./rig.js";

export class Hana {
  tab = "/webui";

  /** `node` is the Node that Hana's server runs on. */
  constructor(scope, { model, env, node = process.execPath }) {
    Object.assign(this, {
      scope,
      node,
      env: scope.environment(model, { DEEPSEEK_API_KEY: undefined, DSH_RIG: RIG, ...env }),
    });
    this.programs = scope.folder("programs");
    const opener = `#!/bin/sh\necho "$1" >> "${this.programs}/opened"\n`;
    fs.writeFileSync(path.join(this.programs, "xdg-open"), opener, { mode: 0o755 });
    fs.writeFileSync(path.join(this.programs, "opened"), "");
    this.env.PATH = `${this.programs}:${this.env.PATH}`;
    this.install();
  }

  /** The links that the stand-in for the desktop's opener was given. */
  mailed() {
    return fs.readFileSync(path.join(this.programs, "opened"), "utf8").split("\n");
  }

  install() {
    const { scope } = this;
    this.dataDir = path.join(this.env.HANA_HOME, "plugin-data/dsh-hanako");
    const [zip, plugin] = [
      path.join(scope.folder(), "plugin.zip"),
      path.join(this.env.HANA_HOME, "plugins/dsh-hanako"),
    ];
    execFileSync(BINARY, ["hana-plugin", "--out", zip]);
    fs.mkdirSync(plugin, { recursive: true });
    execFileSync("unzip", ["-q", zip, "-d", plugin]);
  }

  /** As Hana saves them. */
  setPreferences(preferences) {
    fs.mkdirSync(path.join(this.env.HANA_HOME, "user"), { recursive: true });
    fs.writeFileSync(
      path.join(this.env.HANA_HOME, "user/preferences.json"),
      JSON.stringify(preferences),
    );
  }

  async start() {
    this.origin ??= `http://127.0.0.1:${await freePort()}`;
    this.process = this.scope.spawn(
      this.node,
      [path.join(import.meta.dirname, "hana-host.js"), new URL(this.origin).port],
      { env: this.env },
    );
    await until(
      () => this.process.out.includes("listening"),
      () => this.process.err,
    );
    return this;
  }

  /** Throws what the plugin threw. */
  async control(name, argument = null) {
    const reply = await (
      await fetch(`${this.origin}/control/${name}`, {
        method: "POST",
        body: JSON.stringify(argument),
      })
    ).json();
    return reply?.thrown ? assert.fail(reply.thrown) : reply;
  }

  async offeredTools() {
    return (await this.control("describe")).tools;
  }

  /** The result, with `text`: all that the model gets to see. */
  async tool(name, input, chat = "chat-1") {
    const result = await this.control("tool", { name, input, chat });
    const { text } = result.content[0];
    return {
      ...result,
      text,
      ...Object.fromEntries(
        [...text.matchAll(/\b(opId|sessionId|approvalId)"?: "?([\w-]+)/g)].map(([, key, id]) => [
          key,
          id,
        ]),
      ),
    };
  }

  async wakeUps(opId) {
    return (await this.control("wakeUps")).filter(({ taskId }) => taskId.startsWith(opId));
  }

  wokenFor(opId, type) {
    return until(
      async () => (await this.wakeUps(opId)).find((wakeUp) => wakeUp.type === type),
      () => `a ${type} wake-up\n${this.process.out}`,
    );
  }

  async route(route) {
    return (
      await fetch(`${this.origin}/api/plugins/dsh-hanako${route}`, {
        headers: { authorization: "Bearer owner-token" },
      })
    ).json();
  }

  /** The plugin's own gateway, once it is ready. */
  async gateway(seconds = 90) {
    await until(
      async () => (await this.route("/webui/health")).ok,
      () => this.process.out,
      seconds,
    );
    return new Gateway(this.scope, {
      data: path.join(this.dataDirOfGateway ?? this.dataDir, "gateway"),
    })
      .find()
      .ready();
  }

  async frameAddress(route, theme) {
    const url = new URL(`${this.origin}/api/plugins/dsh-hanako${route}`);
    const css = `${this.origin}/api/plugins/theme.css?theme=${theme}&token=owner-token`;
    const query = {
      token: "owner-token",
      pluginSurfaceSession: await this.control("newSession"),
      "hana-theme": theme,
      "hana-css": css,
    };
    for (const pair of Object.entries(query)) url.searchParams.append(...pair);
    return url;
  }

  /**
   * Opens the tab or a card. The top page's `heard` has its messages, and it grants every request.
   */
  async open(page, route, theme = "warm-paper") {
    const url = await this.frameAddress(route, theme);
    await page.addInitScript((origin) => {
      if (window !== top || window.heard) return;
      window.heard = [];
      addEventListener("message", ({ source, data, origin: from }) => {
        if (source !== frames[0] || from !== origin) return;
        window.heard.push(data);
        if (data.kind === "request")
          source.postMessage({ ...data, kind: "response", payload: {} }, "*");
        if (data.type === "ui.resize")
          document.querySelector("iframe").style.height = `${Math.min(600, data.payload.height)}px`;
      });
    }, this.origin);
    return openUnderFile(
      this.scope,
      page,
      url.href,
      route === this.tab ? PAGE_SANDBOX : "allow-scripts allow-same-origin",
    );
  }
}

export const heardByHana = (page, type) =>
  until(
    () => page.evaluate((type) => window.heard.findLast((message) => message.type === type), type),
    type,
  );

export const nested = (shell) =>
  until(
    () => shell.childFrames().find((frame) => frame.url().endsWith("/webui")),
    "the gateway's frame",
    120,
  );

/** Gives a data folder a dsh where DSHana kept its own, so that nothing is installed. */
export function provideDsh(dataDir, release) {
  const entry = path.join(dataDir, "dsh-pkg/node_modules/@deepseek-ai/dsh/lib/bin.js");
  fs.mkdirSync(path.dirname(entry), { recursive: true });
  fs.writeFileSync(
    entry,
    `process.execve("${release.bin}", ["dsh", ...process.argv.slice(2)], process.env)`,
  );
}
