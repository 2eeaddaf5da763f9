// The App's side of the stand-in for Hana 1.x. It runs under `node --permission`, and every call
// on `ctx` goes to the host as a message.
import net from "node:net";
import { pathToFileURL } from "node:url";

const [entry, dataDir] = process.argv.slice(2);

// Node 24's permission model does not cover the network, as Hana's Node 26 does.
const denied = () => {
  throw Object.assign(new Error("Access to this API has been restricted"), {
    code: "ERR_ACCESS_DENIED",
  });
};
net.Socket.prototype.connect = net.Server.prototype.listen = globalThis.fetch = denied;

const [pending, tools, routes] = [new Map(), new Map(), new Map()];
const ask = (name, ...args) =>
  new Promise((resolve, reject) => {
    const id = crypto.randomUUID();
    pending.set(id, { resolve, reject });
    process.send({ id, name, args });
  });
const calls = (group, names) =>
  Object.fromEntries(
    names.split(" ").map((name) => [name, (...args) => ask(`${group}.${name}`, ...args)]),
  );
const registration = (ready) => Object.assign(() => {}, { ready, disposeAsync: async () => {} });

const ctx = {
  dataDir,
  logger: { debug() {}, info: console.log, warn: console.log, error: console.log },
  config: calls("config", "getAll"),
  bus: calls("bus", "request"),
  tasks: calls("tasks", "create get complete fail requestApproval respondApproval"),
  runtime: {
    ...calls("runtime", "start get stop"),
    fetch: (...args) =>
      ask("runtime.fetch", ...args).then(({ status, text }) => new Response(text, { status })),
  },
  tools: {
    register: (tool) =>
      registration(ask("tools.register", tool).then(() => void tools.set(tool.name, tool))),
  },
  routes: {
    register(describe) {
      const add = (method) => (route, handle) => routes.set(`${method} ${route}`, handle);
      return registration(
        ask("routes.register").then(() => describe({ get: add("GET"), post: add("POST") })),
      );
    },
  },
};

let dispose;
const HANDLERS = {
  apply: async () => void (dispose = await (await import(pathToFileURL(entry))).default.apply(ctx)),
  dispose: () => dispose(),
  tool: (name, input) => tools.get(name).execute(input),
  async route(method, route, body) {
    const raw = new Request(`http://hana${route}`, {
      method,
      body: body ? Buffer.from(body, "base64") : null,
    });
    const response = await routes.get(`${method} ${new URL(raw.url).pathname}`)({ req: { raw } });
    return { status: response.status, text: await response.text() };
  },
};
process.on("message", async ({ id, name, args, result, error }) => {
  if (!name)
    return error
      ? pending.get(id).reject(Object.assign(new Error(), error))
      : pending.get(id).resolve(result);
  const reply = await Promise.try(() => HANDLERS[name](...args)).then(
    (result) => ({ result }),
    ({ message }) => ({ error: { message } }),
  );
  process.send({ id, ...reply });
});
