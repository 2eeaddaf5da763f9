// The gateway's binary, used as its users use it.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { BINARY, PATIENCE_SECONDS, until } from "./rig.js";

export class Gateway {
  constructor(scope, { args = [], env, model, config, data = scope.folder("数据 data") } = {}) {
    Object.assign(this, {
      scope,
      args,
      model,
      data,
      env: { ...scope.environment(model), DSH_GATEWAY_DATA_DIR: data, ...env },
    });
    if (config) this.configure(config);
  }

  /** With a real dsh of its own and the scripted model. */
  static async launching(scope, release, { args = [], ...options } = {}) {
    const gateway = new Gateway(scope, {
      args: ["--dsh", release.bin, ...args],
      model: await scope.model(),
      ...options,
    });
    return (await gateway.start()).ready();
  }

  static attached(scope, upstream, { args = [], ...options } = {}) {
    return new Gateway(scope, { args: ["--upstream", upstream, ...args], ...options }).start();
  }

  configure(config) {
    fs.writeFileSync(path.join(this.data, "config.toml"), config);
  }

  /** Comes back on the same port after a stop. */
  async start() {
    const listen = ["--listen", `127.0.0.1:${this.port ?? 0}`];
    const child = (this.process = this.scope.spawn(BINARY, [...listen, ...this.args], {
      env: this.env,
    }));
    await until(() => child.out.includes("\n") || child.exitCode !== null);
    this.loginUrl = /^dsh-gateway: (\S+)\n/.exec(child.out)?.[1] ?? assert.fail(child.err);
    return this.find();
  }

  find() {
    ({ url: this.url, token: this.token } = JSON.parse(
      fs.readFileSync(path.join(this.data, "gateway.json"), "utf8"),
    ));
    this.port = Number(new URL(this.url).port);
    this.bearer = { authorization: `Bearer ${this.token}` };
    return this;
  }

  async restart(signal) {
    await this.process.end(signal);
    return this.start();
  }

  async health() {
    return (await this.request("/webui/health", { headers: this.bearer })).json;
  }

  healthWhere(holds, seconds) {
    const look = async () => [await this.health()].find(holds);
    return until(
      look,
      async () => `${holds}: ${JSON.stringify(await this.health())}\n${this.process?.err}`,
      seconds,
    );
  }

  async ready(seconds = 90) {
    this.wire = (await this.healthWhere((health) => health.ok && !health.backfill, seconds)).wire;
    return this;
  }

  /** Unlike fetch, this sends any header and adds no credential. */
  request(target, { body, ...options } = {}) {
    return new Promise((resolve, reject) => {
      const method = body === undefined ? "GET" : "POST";
      const request = http.request({
        host: "127.0.0.1",
        port: this.port,
        path: target,
        method,
        agent: false,
        ...options,
      });
      request.on("error", reject).on("upgrade", ({ statusCode, headers }, socket) => {
        socket.destroy();
        resolve({ status: statusCode, headers });
      });
      request.on("response", (response) =>
        response.toArray().then((chunks) => resolve(reply(response, chunks)), reject),
      );
      request.end(typeof body === "object" && !Buffer.isBuffer(body) ? JSON.stringify(body) : body);
    });
  }

  /** A call to the API: a POST if it has a body. */
  call(route, body, headers) {
    return this.request(`/gateway/v1/${route}`, { body, headers: { ...this.bearer, ...headers } });
  }

  /** The same, for a call that must succeed. */
  async api(route, body) {
    const { status, json, text } = await this.call(route, body);
    assert.ok(status < 300, `${route}: ${status} ${text}`);
    return json ?? text;
  }

  spawnCli(args, env) {
    return this.scope.spawn(BINARY, args, { env: { ...this.env, ...env }, cwd: this.data });
  }

  async cli(args, { env, input } = {}) {
    const child = this.spawnCli(args, env);
    child.stdin.end(input);
    return { code: await child.exited, out: child.out, err: child.err };
  }

  /** Spends a login link, and returns the cookie. */
  async logIn(link) {
    const code = new URL(link ?? (await this.api("links", {})).url).hash.slice(1);
    return (await this.request("/gateway/login", { body: { code } })).headers[
      "set-cookie"
    ][0].split(";")[0];
  }

  /** A session's ops, oldest first, once there are `count` and all have ended. */
  async endedOps(sessionId, count = 1) {
    const list = async () => (await this.api(`ops?sessionId=${sessionId}`)).ops.reverse();
    const ended = (ops) => ops.length >= count && ops.every(({ status }) => status !== "running");
    return until(
      async () => [await list()].find(ended),
      async () => `ops to end: ${JSON.stringify(await list())}\n${this.process?.err}`,
    );
  }

  /** Delegates a task, and returns the op once it has ended or needs a decision. */
  async run(request) {
    const { opId } = await this.api("ops", request);
    return this.api(`ops/${opId}?wait=${PATIENCE_SECONDS}`);
  }

  /** An op, once something holds of it. */
  opWhere({ opId }, holds) {
    const look = () => this.api(`ops/${opId}`);
    return until(
      async () => [await look()].find(holds),
      async () => `${holds}: ${JSON.stringify(await look())}\n${this.process?.err}`,
    );
  }

  ended(op) {
    return this.opWhere(op, ({ status }) => status !== "running");
  }

  cancel({ opId }) {
    return this.api(`ops/${opId}/cancel`, "");
  }

  /** What an op's tools returned, its subagents' too. */
  async results({ opId }) {
    const lines = (await this.api(`ops/${opId}/events`)).split("\n").filter(Boolean);
    const results = lines
      .map((line) => JSON.parse(line))
      .filter(({ type }) => type === "tool.result");
    return results.map(({ data }) => data.text);
  }

  pending(sessionId) {
    return until(
      async () =>
        (await this.api("approvals")).approvals.find(
          (approval) => approval.sessionId === sessionId,
        ),
      "an approval",
    );
  }

  /** Writes Hana's key file if need be, and signs a surface session with it. */
  surfaceSession(claims) {
    return surfaceSession(this.env.HANA_HOME, claims);
  }
}

function reply({ statusCode, headers }, chunks) {
  const bytes = Buffer.concat(chunks);
  const isJson =
    headers["content-type"]?.startsWith("application/json") &&
    !headers["content-encoding"] &&
    bytes.length;
  return {
    status: statusCode,
    headers,
    bytes,
    text: String(bytes),
    json: isJson ? JSON.parse(bytes) : undefined,
  };
}

export function surfaceSession(hanaHome, claims) {
  const key = "a-key-that-only-tests-use-0123456789abcdefg";
  fs.mkdirSync(path.join(hanaHome, "security"), { recursive: true });
  fs.writeFileSync(path.join(hanaHome, "security/plugin-surface-session-key"), `${key}\n`);
  const expiresAt = new Date(Date.now() + 3600_000).toISOString();
  const all = {
    schemaVersion: 1,
    pluginId: "dsh-hanako",
    action: "plugins.surface",
    expiresAt,
    ...claims,
  };
  const body = Buffer.from(JSON.stringify(all)).toString("base64url");
  return `${body}.${createHmac("sha256", key).update(body).digest("base64url")}`;
}
