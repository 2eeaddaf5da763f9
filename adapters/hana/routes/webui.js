// The tab: a shell at Hana's origin, and what it needs from the server side.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { page } from "../lib/page.js";
import { Plugin } from "../lib/plugin.js";

/** @param {HanaApp} app */
export default function (app) {
  app.get("/webui", () => page("shell", []));
  app.get("/webui/health", async () => Response.json(await health()));
  app.get("/theme", () => Response.json({ theme: Plugin.current.theme }));
  app.get("/webui/key", async () => {
    const keyStatus = await Plugin.current.client.call("key").catch(() => ({}));
    return Response.json(keyStatus);
  });
  app.post("/webui/session", async ({ req }) => {
    const { sessionId } = await req.raw.json();
    const openSession = typeof sessionId === "string" ? sessionId : undefined;
    Plugin.current.store.update((state) => (state.openSession = openSession));
    return Response.json({ ok: true });
  });
  app.post("/webui/download", async ({ req }) => {
    const name = new URL(req.raw.url).searchParams.get("name") ?? "";
    const blob = await req.raw.blob();
    const saved = await save(name, blob).catch((error) => ({ error: error.message }));
    return Response.json(saved);
  });
}

async function health() {
  const { client, settings, store, theme } = Plugin.current;
  return {
    ...(await client.health()),
    tabIsOff: settings.tabIsOff,
    theme,
    openSession: store.state.openSession,
  };
}

/**
 * The frame's sandbox forbids downloads, so the file is saved from here. It never replaces one.
 * @param {string} name
 * @param {Blob} blob
 */
async function save(name, blob) {
  const folder = path.join(os.homedir(), "Downloads");
  await fs.promises.mkdir(folder, { recursive: true });
  const safeName = name.replace(/[\p{C}\\/:*?"<>|]|^[. ]+/gu, "_").slice(-80);
  const { name: stem, ext } = path.parse(safeName || "download");
  for (let copy = 0; ; copy++) {
    const suffix = copy ? ` (${copy})` : "";
    const file = path.join(folder, `${stem}${suffix}${ext}`);
    try {
      await fs.promises.writeFile(file, blob.stream(), { flag: "wx" });
      return { path: file };
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EEXIST") throw error;
    }
  }
}
