// What the stand-in for Hana 1.x lets an App call, with the rules and limits of Hana's contract.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";

const MIB = 1 << 20;
const CARD_KEYS = ["id", "title", "route", "realization", "siteNavEntry", "cardForm", "face"];
export const refusal = (code) => Object.assign(new Error(code), { code });

/** The capability that each call needs. */
export const NEEDS = {
  "tools.register": ["app/tools.expose-to-model"],
  "tasks.create": ["app/tasks.manage", "app/session.start-turn"],
  "runtime.start": ["app/runtime.execute", "app/runtime.local-machine", "app/runtime.network"],
  "bus.request": ["app/provider.credentials.read"],
};

export function validManifest(folder) {
  const manifest = JSON.parse(fs.readFileSync(path.join(folder, "manifest.json")));
  const isPng = (...parts) => fs.readFileSync(path.join(folder, ...parts)).includes("PNG");
  assert.ok(
    manifest.manifestVersion === 2 &&
      /^\d+\.\d+\.\d+$/.test(manifest.version) &&
      typeof manifest.name === "string",
  );
  assert.match(manifest.id, /^(?!.*(\.\.|--|[.-]$))[a-z0-9][a-z0-9._-]{0,127}$/);
  assert.ok(isPng(manifest.icon));
  for (const card of manifest.contributes.cards) {
    assert.deepEqual(
      Object.keys(card).filter((key) => !CARD_KEYS.includes(key)),
      [],
    );
    assert.ok(
      typeof card.title === "string" &&
        isPng("ui", card.face.image) &&
        fs.existsSync(path.join(folder, "ui", card.route)),
    );
  }
  return manifest;
}

export class Tasks {
  records = new Map();
  /** Each token that is alive, and its chat. */
  tokens = new Map();
  wakeUps = [];

  #add(record) {
    const taskId = crypto.randomUUID();
    this.records.set(taskId, { taskId, approvalId: taskId, status: "running", ...record });
    return this.records.get(taskId);
  }

  #settle(taskId, status, result) {
    const task = this.records.get(taskId);
    if (JSON.stringify(result).length > 64 * 1024) throw refusal("RESULT_TOO_LARGE");
    if (task.status === status && isDeepStrictEqual(task.result, result)) return;
    if (task.result || ["canceled", "aborted"].includes(task.status))
      throw refusal("ALREADY_SETTLED");
    Object.assign(task, { status, result });
    if (task.chat) this.wakeUps.push({ type: "dsh-run", status, result, chat: task.chat });
    if (this.failsToPublishOnce)
      throw ((this.failsToPublishOnce = false), refusal("PUBLISH_FAILED"));
  }

  create = ({ callToken, label }) => this.#add({ label, chat: this.tokens.get(callToken) });
  get = (taskId) => this.records.get(taskId) ?? null;
  complete = (taskId, result) => this.#settle(taskId, "completed", result);
  fail = (taskId, error) => this.#settle(taskId, "failed", error);
  respondApproval = ({ approvalId, outcome }) =>
    void (this.records.get(approvalId).outcome ??= outcome);

  /** The agent is shown the label alone. */
  requestApproval({ taskId, label }) {
    this.wakeUps.push({
      type: "dsh-approval",
      result: JSON.parse(label),
      chat: this.records.get(taskId).chat,
    });
    return this.#add({ parentTaskId: taskId });
  }
}

export class Runtimes {
  all = new Map();

  constructor(hana) {
    this.hana = hana;
  }

  start({ runtime, entry, args, profile, network, service, ...others }) {
    assert.deepEqual(
      [runtime, profile, network, others],
      ["node", "local-machine", "external", {}],
    );
    const { scope, folder, dataDir, env, userHome, programs } = this.hana;
    const falseHome = path.join(dataDir, ".runtime-tmp");
    fs.mkdirSync(falseHome, { recursive: true });
    // Two things differ from Hana, to keep a test away from the real home and the real API.
    const account = `data:text/javascript,import os from "node:os"; os.userInfo = () => ({ homedir: ${JSON.stringify(userHome)} })`;
    const { DEEPSEEK_BASE_URL, DEEPSEEK_SEARCH_BASE_URL, DSH_RIG } = env;
    const child = scope.spawn(
      process.execPath,
      ["--import", account, path.join(folder, entry), ...args],
      {
        cwd: dataDir,
        env: {
          HOME: falseHome,
          TMPDIR: falseHome,
          PATH: programs,
          DEEPSEEK_BASE_URL,
          DEEPSEEK_SEARCH_BASE_URL,
          DSH_RIG,
        },
      },
    );
    const runtimeId = crypto.randomUUID();
    this.all.set(runtimeId, Object.assign(child, { service }));
    return this.get(runtimeId);
  }

  get(runtimeId) {
    const { out, exitCode, signalCode, service } = this.all.get(runtimeId);
    let state = out.split("\n").includes(service.readyMarker) ? "ready" : "starting";
    if (exitCode !== null || signalCode) state = "exited";
    return {
      runtimeId,
      state,
      exitCode,
      signal: signalCode,
      service: { port: service.port, state },
    };
  }

  stop = (runtimeId) => this.all.get(runtimeId).end();

  async fetch(runtimeId, route, { method, headers, body = "", timeoutMs }) {
    if (this.get(runtimeId).state !== "ready") throw refusal("APP_RUNTIME_NOT_READY");
    if (Buffer.byteLength(body) > MIB || timeoutMs > 30_000) throw refusal("APP_RUNTIME_BAD_FETCH");
    const url = `http://127.0.0.1:${this.all.get(runtimeId).service.port}${route}`;
    const response = await fetch(url, {
      method,
      headers: { ...headers, authorization: "" },
      body,
      redirect: "manual",
      signal: AbortSignal.timeout(timeoutMs),
    });
    const text = await response.text();
    if (Buffer.byteLength(text) > MIB) throw refusal("APP_RUNTIME_RESPONSE_TOO_LARGE");
    return { status: response.status, text };
  }
}
