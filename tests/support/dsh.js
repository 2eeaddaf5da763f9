// A real dsh, and the calls that its own page makes. This is the only test file that knows the two
// wires.
import assert from "node:assert/strict";
import { writeFiles } from "./project.js";
import { once } from "node:events";
import WebSocket from "ws";
import { until } from "./rig.js";

/** Starts a dsh that no gateway owns. Its `url` is the loopback one that it printed. */
export async function startDsh(scope, release, env, port = 0) {
  const dsh = scope.spawn(release.bin, ["web", "--no-open", "--port", String(port)], {
    env,
    cwd: scope.folder(),
  });
  const printed = () => /dsh web: (http:\/\/127\.0\.0\.1\S+)\s/.exec(dsh.out)?.[1];
  dsh.url = await until(printed, () => `dsh to start: ${dsh.err}`, 90);
  dsh.port = Number(new URL(dsh.url).port);
  return dsh;
}

/** A release of dsh with a patch over its rows, as a user's profile has. */
export function withPatch(scope, release, patch) {
  const folder = scope.folder();
  writeFiles(folder, {
    "patch.yml": JSON.stringify(patch),
    dsh: `#!/bin/sh\n[ "$1" = --profile ] || exec '${release.bin}' "$@"
      shift 2; exec '${release.bin}' web --patch '${folder}/patch.yml' "$@"\n`,
  });
  return { bin: `${folder}/dsh` };
}

/** Someone at dsh's page. */
export class DshUser {
  constructor(url, headers, wire) {
    Object.assign(this, { url, headers, dotted: wire === "events.mux" });
  }

  static through(gateway) {
    return new DshUser(gateway.url, gateway.bearer, gateway.wire);
  }

  static async direct(dsh, release) {
    const cookie = (await fetch(dsh.url, { redirect: "manual" })).headers
      .get("set-cookie")
      ?.split(";")[0];
    return new DshUser(new URL(dsh.url).origin, cookie ? { cookie } : {}, release.wire);
  }

  async post(route, body) {
    const headers = { ...this.headers, "content-type": "application/json" };
    const response = await fetch(`${this.url}/api/${route}`, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
    });
    assert.equal(response.status, 200, route);
    return response.json();
  }

  async rpc(method, payload) {
    const { result } = await this.post(method, {
      type: "client-request",
      rpcId: crypto.randomUUID(),
      method,
      payload,
    });
    assert.ok(result.ok, `${method}: ${JSON.stringify(result.error)}`);
    return result.value;
  }

  call(method, request, args = { request }) {
    return this.dotted ? this.rpc(method, request) : this.rpc(method.replace(".", "/"), { args });
  }

  async create(cwd, more) {
    const { workspace } = await this.call("workspace.create", { path: cwd });
    const agentPreset = more?.code ? (this.dotted ? "code" : "ptc") : undefined;
    return (await this.call("session.create", { workspaceId: workspace.workspaceId, agentPreset }))
      .sessionId;
  }

  async prompt(sessionId, text, mode = "queue") {
    const id = this.dotted ? {} : { requestId: crypto.randomUUID() };
    await this.call("session.prompt", {
      sessionId,
      mode,
      content: [{ type: "text", text }],
      ...id,
    });
    return sessionId;
  }

  async start(cwd, text, more) {
    return this.prompt(await this.create(cwd, more), text);
  }

  command(agentId, line) {
    return this.rpc("commands/execute", {
      args: { agentId, line, [this.dotted ? "images" : "submittedAttachments"]: [] },
    });
  }

  cancel = (sessionId) => this.call("session.cancel", { sessionId });
  archive = (sessionId) => this.call("workspace.archiveSession", { sessionId });
  rename = (sessionId, title) => this.call("session.rename", { sessionId, title });
  fork = async (sessionId, atSeq) =>
    (await this.call("session.fork", { sessionId, atSeq })).sessionId;
  modeOf = async (id) =>
    (await this.sessions()).find(({ sessionId }) => sessionId === id).projections.values.permissions
      .currentValue;

  /** The `seq` at which a session's first turn ended. */
  async endOfFirstTurn(sessionId) {
    const page = await (this.dotted
      ? this.call("session.history", { sessionId })
      : this.#lastPage(sessionId));
    return (page.events ?? page.records).find(({ event }) => event?.type === "turn/end").event.seq;
  }

  async #lastPage(sessionId) {
    const { asOfSeq } = (await this.sessions()).find(
      (session) => session.sessionId === sessionId,
    ).projections;
    return this.call("session.page", {
      address: { kind: "session", sessionId },
      throughSeq: asOfSeq,
    });
  }

  search = async (query) => (await this.call("session.search", { query })).items;
  sessions = async () => (await this.call("session.list", {}, { _request: {} })).items;
  configure = (ns, patch) => this.call("settings.update", { ns, patch }, { ns, patch });
  setting = async (ns) =>
    (await this.call("settings.describe", {}, {})).namespaces.find(
      (namespace) => namespace.ns === ns,
    );

  /**
   * Waits until a session's log has part of a reply. 0.1.0 logs no end for a turn that is cancelled
   * sooner.
   */
  async streaming(sessionId) {
    const events = async () => (await this.call("session.history", { sessionId })).events;
    if (this.dotted)
      await until(async () =>
        (await events()).some(({ event }) => event.data.chunk?.type === "text-delta"),
      );
  }

  idle() {
    return until(
      async () => (await this.sessions()).every(({ running }) => !running),
      "dsh to be idle",
    );
  }

  /** How many sessions dsh holds in memory. */
  async loaded() {
    if (this.dotted) return (await this.rpc("host.describe", {})).attachedSessions;
    return (await this.sessions()).filter(({ agentAvailable }) => agentAvailable).length;
  }

  /** Answers a session's pending approval as dsh's page would, on a socket of its own. */
  async answer(sessionId, outcome) {
    const socket = new WebSocket(`${this.url}/api/${this.dotted ? "events" : "remote"}.mux`, {
      headers: this.headers,
    });
    const frames = [];
    socket.on("message", (frame) => frames.push(JSON.parse(frame)));
    await once(socket, "open");
    if (this.dotted) {
      const asked = await until(() =>
        frames.find(
          (frame) => frame.method === "approval/requested" && frame.payload.sessionId === sessionId,
        ),
      );
      const value = { sessionId, approvalId: asked.payload.approvalId, outcome };
      await this.post("respond", {
        type: "client-response",
        rpcId: asked.rpcId,
        result: { ok: true, value },
      });
    } else {
      socket.send(
        JSON.stringify({ type: "open", streamId: "e", endpoint: "$events", payload: { args: {} } }),
      );
      const { eventId } = (
        await until(() => frames.find((frame) => frame.value?.agentId === sessionId))
      ).value;
      const args = {
        clientId: frames[0].value.clientId,
        eventId,
        outcome: { kind: "result", value: outcome },
      };
      await this.rpc("$events/result", { args });
    }
    socket.terminate();
  }
}
