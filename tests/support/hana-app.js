// The packed App under a stand-in for Hana 1.x, which cannot be run here.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { NEEDS, Runtimes, Tasks, refusal, validManifest } from "../stand-in/hana-app-services.js";
import { THEMES } from "./browser.js";
import { Hana } from "./hana.js";
import { BINARY, ROOT, sleep, until } from "./rig.js";

const ID = "dsh-gateway";
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };
const LONGEST_CALL_MS = 25_000;

export class HanaApp extends Hana {
  tab = "/shell.html";
  tasks = new Tasks();
  runtimes = new Runtimes(this);
  settings = {};
  credentials = { error: "no_credentials" };
  userHome = this.scope.folder();
  #session = crypto.randomUUID();
  #pending = new Map();

  install() {
    const zip = path.join(this.scope.folder(), "app.zip");
    [this.folder, this.dataDir] = ["apps", "app-data"].map((kind) =>
      path.join(this.env.HANA_HOME, kind, ID),
    );
    execFileSync(BINARY, ["hana-plugin", "--app", "--out", zip]);
    for (const folder of [this.folder, this.dataDir]) fs.mkdirSync(folder, { recursive: true });
    execFileSync("unzip", ["-q", zip, "-d", this.folder]);
    fs.chmodSync(path.join(this.folder, "bin/dsh-gateway"), 0o644);
    this.manifest = validManifest(this.folder);
  }

  /** The grants come only after `apply` has returned. */
  async start() {
    this.origin ??= (
      await this.scope.listen(http.createServer((...exchange) => this.#serve(...exchange)))
    ).url;
    Object.assign(this, { grants: [], tools: new Map(), hasApplied: false, hasRoutes: false });
    const script = path.join(ROOT, "tests/stand-in/hana-app-process.js");
    const readable = [script, this.folder, this.dataDir].map(
      (allowed) => `--allow-fs-read=${allowed}`,
    );
    const args = [
      "--permission",
      ...readable,
      `--allow-fs-write=${this.dataDir}`,
      script,
      path.join(this.folder, this.manifest.entry),
      this.dataDir,
    ];
    this.process = this.scope.spawn(process.execPath, args, {
      env: {},
      stdio: ["pipe", "pipe", "pipe", "ipc"],
    });
    const { process: app } = this;
    app.on("message", async ({ id, name, args, result, error }) => {
      if (!name)
        return error
          ? this.#pending.get(id).reject(new Error(error.message))
          : this.#pending.get(id).resolve(result);
      const reply = await Promise.try(() => this.#perform(name, args)).then(
        (result) => ({ result }),
        ({ message, code }) => ({ error: { message, code } }),
      );
      app.send({ id, ...reply }, () => {});
    });
    await this.#ask("apply");
    this.hasApplied = true;
    await sleep(100);
    this.grants = this.manifest.capabilities;
    await until(
      () => this.tools.size === 11,
      () => app.err,
    );
    return this;
  }

  /** Hana ends the App and its runtimes, and its tasks come back as `recovering`. */
  async crash() {
    await this.process.end("SIGKILL");
    for (const runtime of this.runtimes.all.values()) await runtime.end("SIGKILL");
    for (const task of this.tasks.records.values())
      if (task.status === "running") task.status = "recovering";
  }

  unload = () => this.#ask("dispose");

  #ask(name, ...args) {
    const id = crypto.randomUUID();
    this.process.send({ id, name, args });
    return new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject }));
  }

  #perform(name, args) {
    if (!(NEEDS[name] ?? []).every((needed) => this.grants.includes(needed)))
      throw refusal("APP_CAPABILITY_DENIED");
    const [group, call] = name.split(".");
    if (group === "tasks") return this.tasks[call](...args);
    if (group === "runtime") return this.runtimes[call](...args);
    if (group === "tools") return void this.tools.set(args[0].name, args[0]);
    if (group === "bus") return this.credentials;
    if (group === "config")
      return this.hasApplied ? this.settings : Promise.reject(refusal("NOT_READY"));
    assert.ok(!this.hasRoutes, "routes are registered once");
    return void (this.hasRoutes = true);
  }

  async control(name, argument) {
    if (name === "configure") return Object.assign(this.settings, argument);
    if (name === "setCredentials") return (this.credentials = argument);
    const callToken = crypto.randomUUID();
    this.tasks.tokens.set(callToken, argument.chat);
    const call = this.#ask("tool", argument.name, {
      ...argument.input,
      context: { sessionPath: argument.chat, callToken },
    });
    const tooLong = sleep(LONGEST_CALL_MS, null, { ref: false }).then(() =>
      assert.fail("Hana gave up on the call"),
    );
    const result = await Promise.race([call, tooLong]).finally(() =>
      this.tasks.tokens.delete(callToken),
    );
    assert.equal(result.details.card?.pluginId ?? ID, ID);
    return result;
  }

  async offeredTools() {
    return [...this.tools.values()];
  }

  async wakeUps(opId) {
    return this.tasks.wakeUps.filter(({ result }) => JSON.stringify(result).includes(opId));
  }

  async route(route) {
    return JSON.parse((await this.#ask("route", "GET", route)).text);
  }

  async frameAddress(route, theme) {
    const url = new URL(`${this.origin}/api/apps/${ID}/ui/_surface/${this.#session}${route}`);
    for (const pair of [
      ["appSurfaceSession", this.#session],
      ["hana-theme", theme],
    ])
      url.searchParams.append(...pair);
    return url;
  }

  async #serve(request, response) {
    const url = new URL(request.url, this.origin);
    const [, file] = url.pathname.split(`/ui/_surface/${this.#session}/`);
    const [, route] = request.url.split(`/api/apps/${ID}/routes`);
    const send = (status, type, body) =>
      response.writeHead(status, { "content-type": `${type}; charset=utf-8` }).end(body);
    if (file)
      return send(
        200,
        TYPES[path.extname(file)],
        fs.readFileSync(path.join(this.folder, "ui", file)),
      );
    if (url.pathname === "/api/apps/theme.css") {
      const vars = Object.entries(THEMES[url.searchParams.get("theme")]?.vars ?? {});
      return send(200, "text/css", `:root{${vars.map((pair) => pair.join(":")).join(";")}}`);
    }
    if (!route || request.headers["x-hana-app-surface-session"] !== this.#session)
      return send(403, "application/json", '{"error":"missing_credential"}');
    const { status, text } = await this.#ask(
      "route",
      request.method,
      route,
      Buffer.concat(await request.toArray()).toString("base64"),
    ).catch(({ message }) => ({ status: 500, text: JSON.stringify({ error: message }) }));
    return send(status, "application/json", text);
  }
}
