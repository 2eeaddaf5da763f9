// The process that Hana starts for the App, outside its sandbox. It holds the machine, and serves
// it to whoever has the secret of this launch.
import { timingSafeEqual } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { json } from "node:stream/consumers";
import { unless } from "../lib/client.js";
import { Store } from "../lib/store.js";
import { Machine } from "../machine/machine.js";
import { restoreUserEnvironment } from "./user-environment.js";

/** In characters, each of which can take six bytes. Hana's cap on a response is unknown. */
const PIECE = 80_000;
const EXCHANGE_MS = 20_000;
/** The App calls every second. These are counted, not timed, so that the machine may sleep. */
const MOST_SILENT_SECONDS = 60;

const launchFile = process.argv[2];
const launch = JSON.parse(fs.readFileSync(launchFile, "utf8"));
fs.rmSync(launchFile);
restoreUserEnvironment(launch.dataDir);

const hanaHome = path.join(launch.dataDir, "../..");
const pluginData = path.join(hanaHome, "plugin-data/dsh-hanako");
/** @param {string} folder */
const hasData = (folder) =>
  ["gateway", "dsh-home"].some((name) => fs.existsSync(path.join(folder, name)));
// The plugin's data is used where it is: sessions and worktrees name their own paths.
const dataDir = hasData(pluginData) && !hasData(launch.dataDir) ? pluginData : launch.dataDir;
const pluginConfig = path.join(pluginData, "config.json");
const inheritedSettings = fs.existsSync(pluginConfig)
  ? JSON.parse(fs.readFileSync(pluginConfig, "utf8")).global
  : {};

const log = { info: console.error, warn: console.error };
const places = {
  packageDir: path.join(import.meta.dirname, "../.."),
  dataDir,
  hanaHome,
  inheritedSettings,
  log,
};
const machine = new Machine(places, new Store(path.join(dataDir, "plugin-state.json"), log));

/** @returns {SelfCheck[]} */
const checks = () => [
  {
    name: "the runtime has the user's home",
    ok: fs.existsSync(os.homedir()),
    detail: `${process.platform} ${process.arch}, Node ${process.version}`,
  },
  {
    name: "dataDir is in Hana's app-data",
    ok: path.basename(path.dirname(launch.dataDir)) === "app-data",
  },
];

/**
 * What is left to send of each call's result.
 * @type {Map<string, Promise<string>>}
 */
const unsent = new Map();
let silentSeconds = 0;

/**
 * @param {string} name
 * @param {unknown[]} args
 */
async function perform(name, args) {
  try {
    return JSON.stringify({
      result: name === "checks" ? checks() : await Reflect.get(machine, name).apply(machine, args),
    });
  } catch (error) {
    return JSON.stringify({ thrown: /** @type {Error} */ (error).message });
  }
}

/** @param {any} message */
async function exchange({ id, name, args }) {
  const result = name ? perform(name, args) : unsent.get(id);
  if (!result) throw new Error("no such call");
  unsent.set(id, result);
  const text = await unless(AbortSignal.timeout(EXCHANGE_MS), result);
  if (text === undefined) return { piece: "", isLast: false };
  const isLast = text.length <= PIECE;
  if (isLast) unsent.delete(id);
  else unsent.set(id, Promise.resolve(text.slice(PIECE)));
  return { piece: text.slice(0, PIECE), isLast };
}

const server = http.createServer(async (request, response) => {
  const [given, secret] = [request.headers["x-dsh-gateway-secret"], launch.secret].map((text) =>
    Buffer.from(String(text)),
  );
  if (given.length !== secret.length || !timingSafeEqual(given, secret))
    return response.writeHead(403).end();
  silentSeconds = 0;
  const reply = await json(request)
    .then(exchange)
    .catch(() => null);
  return response.writeHead(reply ? 200 : 400).end(JSON.stringify(reply));
});
// If the port is taken, this process ends with that error, and the App tries another.
server.listen(launch.port, "127.0.0.1", () => console.log(launch.readyMarker));

const leave = () => machine.stop().finally(() => process.exit());
for (const event of ["SIGTERM", "SIGINT", "disconnect"]) process.on(event, leave);
setInterval(() => ++silentSeconds > MOST_SILENT_SECONDS && leave(), 1000);
