// A stand-in for Hana's server, run as its own process so that it can crash. It keeps the parts of
// Hana's contract that a plugin can trip over: a settings store, one-shot wake-ups that survive a
// restart, a task registry that is missing while plugins load, and routes that check credentials
// and never see the surface session.
//
//   node hana-host.js PORT      with the plugin unpacked in $HANA_HOME/plugins/dsh-hanako
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { Readable } from "node:stream";
import { pathToFileURL } from "node:url";
import { surfaceSession } from "./gateway.js";
import { fixture } from "./rig.js";

const [ID, OWNER_TOKEN] = ["dsh-hanako", "owner-token"];
const home = process.env.HANA_HOME;
const [pluginDir, dataDir] = [path.join(home, "plugins", ID), path.join(home, "plugin-data", ID)];
const manifest = JSON.parse(fs.readFileSync(path.join(pluginDir, "manifest.json"), "utf8"));
const readJson = (file, fallback) =>
  fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : fallback;

const stateFile = path.join(home, "host-state.json");
const { deferred, wakeUps } = readJson(stateFile, { deferred: {}, wakeUps: [] });
const [listeners, tasks, abortHandlers, calls, sessions] = [
  new Set(),
  new Map(),
  new Map(),
  new Set(),
  new Set(),
];
let loaded = false;
let credentials = { error: "no_credentials" };

function settle(taskId, status, result) {
  const entry = deferred[taskId];
  if (entry?.status !== "pending") return;
  entry.status = status;
  if (status === "resolved" || entry.meta.notifyAgentOnFailure)
    wakeUps.push({ taskId, status, result, type: entry.meta.type, chat: entry.sessionPath });
}

const BUS = {
  "deferred:register": ({ taskId, sessionPath, meta }) =>
    void (sessionPath && (deferred[taskId] ??= { status: "pending", sessionPath, meta })),
  "deferred:resolve": ({ taskId, result }) => settle(taskId, "resolved", result),
  "deferred:fail": ({ taskId, error }) => settle(taskId, "failed", error.message),
  "provider:credentials": () => credentials,
  "deferred:query": ({ taskId }) => deferred[taskId] ?? null,
  "task:register-handler": ({ type, abort }) => void abortHandlers.set(type, abort),
  "task:register": (task) => void tasks.set(task.taskId, task),
  "task:remove": ({ taskId }) => void tasks.delete(taskId),
};

const configFile = path.join(dataDir, "config.json");
const defaults = Object.entries(manifest.contributes.configuration.properties).map(
  ([key, property]) => [key, property.default],
);
const ctx = {
  pluginId: ID,
  pluginDir,
  dataDir,
  log: { info: console.log, warn: console.log },
  config: {
    getAll: () => ({ ...Object.fromEntries(defaults), ...readJson(configFile, {}).global }),
  },
  bus: {
    subscribe: (listener) => (listeners.add(listener), () => listeners.delete(listener)),
    async request(type, payload) {
      if (type.startsWith("task:") && !loaded) throw new Error(`no handler for ${type}`);
      const reply = BUS[type](payload);
      fs.writeFileSync(`${stateFile}.new`, JSON.stringify({ deferred, wakeUps }));
      fs.renameSync(`${stateFile}.new`, stateFile);
      return reply === undefined ? { ok: true } : reply;
    },
  },
};

const importFile = (...names) => import(pathToFileURL(path.join(pluginDir, ...names)));
const importAll = (folder) =>
  Promise.all(fs.readdirSync(path.join(pluginDir, folder)).map((file) => importFile(folder, file)));
const tools = await importAll("tools");
const routes = new Map();
const app = {
  get: (route, handle) => routes.set(`GET ${route}`, handle),
  post: (route, handle) => routes.set(`POST ${route}`, handle),
};
for (const module of await importAll("routes")) module.default(app, ctx);
const plugin = Object.assign(new (await importFile("index.js")).default(), {
  ctx,
});
await plugin.onload();
loaded = true;
process.on("SIGTERM", () => plugin.onunload().then(() => process.exit()));

const emit = (event) => listeners.forEach((listener) => listener(event));
const newSession = () =>
  [surfaceSession(home, { sessionId: crypto.randomUUID() })].find((token) => sessions.add(token));

/** What a test does in Hana's place. */
const CONTROLS = {
  describe: () => ({
    manifest,
    tools: tools.map((tool) => ({ ...tool })),
  }),
  review: ({ name, input }) =>
    tools.find((tool) => tool.name === name).sessionPermission.describeSideEffect(input),
  wakeUps: () => wakeUps,
  pid: () => process.pid,
  newSession,
  setCredentials: (given) => void (credentials = given),
  expireSessions: () => sessions.clear(),
  switchTheme: (theme) =>
    emit({ type: "app_event", event: { type: "theme-changed", payload: { theme } } }),
  configure(values) {
    for (const [key, value] of Object.entries(values)) {
      if (typeof value !== manifest.contributes.configuration.properties[key]?.type)
        throw new Error(`undeclared, or of another type: ${key}`);
    }
    fs.writeFileSync(
      configFile,
      JSON.stringify({ schemaVersion: 1, global: { ...ctx.config.getAll(), ...values } }),
    );
    emit({ type: "plugin_config_changed", pluginId: ID, scope: "global" });
  },
  async tool({ name, input, chat }) {
    const call = Object.assign(new AbortController(), { chat });
    calls.add(call);
    return tools
      .find((tool) => tool.name === name)
      .execute(input, { ...ctx, sessionPath: chat, signal: call.signal })
      .finally(() => calls.delete(call));
  },
  /** As in Hana, it does nothing unless the agent is in a turn. */
  stop(chat) {
    if (![...calls].some((call) => call.chat === chat)) return;
    for (const call of calls) if (call.chat === chat) call.abort();
    for (const task of tasks.values())
      if (task.parentSessionPath === chat) abortHandlers.get(task.type)(task.taskId);
    for (const entry of Object.values(deferred)) {
      if (entry.sessionPath === chat && entry.status === "pending")
        Object.assign(entry, { status: "aborted", deliverySuppressed: true });
    }
  },
};

async function respond(request) {
  const url = new URL(request.url);
  if (url.pathname.startsWith("/control/"))
    return Response.json((await CONTROLS[url.pathname.slice(9)](await request.json())) ?? null);
  const isOwner =
    url.searchParams.get("token") === OWNER_TOKEN ||
    request.headers.get("authorization") === `Bearer ${OWNER_TOKEN}`;
  const route = routes.get(`${request.method} ${url.pathname.replace(`/api/plugins/${ID}`, "")}`);
  if (!isOwner && !(route && sessions.has(request.headers.get("x-hana-plugin-surface-session"))))
    return Response.json({ error: "forbidden" }, { status: 403 });
  if (url.pathname === "/api/plugins/iframe-ticket")
    return Response.json({ surfaceSession: { token: newSession() } });
  if (url.pathname === "/api/plugins/theme.css") {
    const vars = Object.entries(
      fixture("hana-themes.json").themes[url.searchParams.get("theme")]?.vars ?? {},
    );
    return new Response(`:root{${vars.map((pair) => pair.join(":")).join(";")}}`, {
      headers: { "content-type": "text/css" },
    });
  }
  url.searchParams.delete("pluginSurfaceSession");
  const raw = new Request(url, { method: request.method, body: request.body, duplex: "half" });
  return route ? route({ req: { raw } }) : Response.json({ error: "not found" }, { status: 404 });
}

http
  .createServer(async (incoming, outgoing) => {
    const { method, headers, url } = incoming;
    const request = new Request(`http://${headers.host}${url}`, {
      method,
      headers,
      body: method === "POST" ? Readable.toWeb(incoming) : null,
      duplex: "half",
    });
    const response = await respond(request).catch((error) =>
      Response.json({ thrown: error.message }, { status: 500 }),
    );
    outgoing
      .writeHead(response.status, Object.fromEntries(response.headers))
      .end(Buffer.from(await response.arrayBuffer()));
  })
  .listen(Number(process.argv[2]), "127.0.0.1", () => console.log("listening"));
