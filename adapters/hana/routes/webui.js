// What the tab needs from the server side. A request that gets here has passed Hana's own check.
import { Adapter } from "../lib/adapter.js";
import { route } from "./ops.js";

/** In base64 it fits the 1 MiB that an App may send at once. */
const DOWNLOAD_PIECE = 512 * 1024;

/** @param {Router} app */
export default function (app) {
  app.get("/webui/health", async () => Response.json(await health()));
  app.get("/look", () => Response.json(Adapter.current.look));
  app.get(
    "/webui/checks",
    route(async () => ({ checks: (await Adapter.current.host.checks?.()) ?? [] })),
  );
  app.post(
    "/webui/frame",
    route(async (_, request) =>
      Adapter.current.client.call("links/frame", { json: await request.json() }),
    ),
  );
  app.post(
    "/webui/link",
    route(() => Adapter.current.client.call("links", { json: {} })),
  );
  app.post("/webui/upgrade", route(upgrade));
  app.post("/webui/session", route(rememberSession));
  app.post("/webui/download", route(download));
}

async function health() {
  const adapter = Adapter.current;
  const { client, host, look } = adapter;
  const settings = await adapter.settings().catch(() => null);
  return {
    ...(await client.health()),
    ...look,
    tabIsOff: settings?.tabIsOff,
    keySource: client.keySource,
    openSession: host.store.state.openSession,
  };
}

/**
 * @param {URLSearchParams} _
 * @param {Request} request
 */
async function rememberSession(_, request) {
  const { sessionId } = await request.json();
  const openSession = typeof sessionId === "string" ? sessionId : undefined;
  Adapter.current.host.store.update((state) => (state.openSession = openSession));
  return {};
}

/**
 * @param {URLSearchParams} _
 * @param {Request} request
 */
async function upgrade(_, request) {
  const { release } = await request.json();
  await Adapter.current.client.text("dsh/upgrade", { json: { release } });
  return {};
}

/**
 * @param {URLSearchParams} query
 * @param {Request} request
 */
async function download(query, request) {
  const { machine } = Adapter.current.host;
  const bytes = Buffer.from(await request.arrayBuffer());
  const path = await machine.beginDownload(query.get("name") ?? "");
  for (let start = 0; start < bytes.length; start += DOWNLOAD_PIECE) {
    await machine.addToDownload(path, bytes.toString("base64", start, start + DOWNLOAD_PIECE));
  }
  return { path };
}
