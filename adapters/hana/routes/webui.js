// What the tab needs from the server side. A request that gets here has passed Hana's own check.
import { Adapter } from "../lib/adapter.js";
import { route } from "./ops.js";

/** In base64 it fits the 1 MiB that an App may send at once. */
const DOWNLOAD_PIECE = 512 * 1024;

/** @param {Router} app */
export default function (app) {
  app.get("/webui/health", async () => Response.json(await health()));
  app.get(
    "/look",
    route(async () => Adapter.current.look),
  );
  app.get(
    "/webui/checks",
    route(async () => ({ checks: (await Adapter.current.host.checks?.()) ?? [] })),
  );
  app.post("/webui/frame", route(frameLink));
  app.post(
    "/webui/link",
    route(() => Adapter.current.client.call("links", { json: {} })),
  );
  app.post("/webui/upgrade", route(upgrade));
  app.post("/webui/session", route(rememberSession));
  app.post("/webui/download", route(download));
  app.post("/webui/mail", route(mail));
}

async function health() {
  const adapter = Adapter.current;
  const { client, look } = adapter;
  const settings = await adapter.settings().catch(() => null);
  return {
    ...(await client.health()),
    ...look,
    tabIsOff: settings?.tabIsOff,
    mistakes: await adapter.mistakes().catch(() => []),
    keySource: client.keySource,
    releaseInSettings: settings?.launch.dshVersion,
    askedSession: adapter.askedSession,
  };
}

/**
 * The address of dsh's page, at the session that a card asked for, or else at the last one open.
 * @param {URLSearchParams} _
 * @param {Request} request
 */
async function frameLink(_, request) {
  const adapter = Adapter.current;
  const { client, host } = adapter;
  const url = new URL((await client.call("links/frame", { json: await request.json() })).url);
  const { askedSession } = adapter;
  adapter.askedSession = undefined;
  if (askedSession) host.store.update((state) => (state.openSession = askedSession));
  const { openSession } = host.store.state;
  if (openSession) url.searchParams.set("session", openSession);
  return { url: url.href };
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

/**
 * @param {URLSearchParams} _
 * @param {Request} request
 */
async function mail(_, request) {
  const { url } = await request.json();
  return { opened: await Adapter.current.host.machine.openMail(String(url)) };
}
