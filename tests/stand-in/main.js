// A `dsh` executable that answers as a later release is reported to, by standing before the real
// 0.2.1. tests/support/stand-in.js writes its launchers and describes its options.
//
//   node main.js OPTIONS_AS_JSON --version
//   node main.js OPTIONS_AS_JSON web [--patch FILE]... [--no-open] [--port N]
import { once } from "node:events";
import path from "node:path";
import { parseArgs } from "node:util";
import { startRealDsh } from "./real-dsh.js";
import { DIALECTS } from "./dialects.js";
import { FAULTS } from "./faults.js";
import { standInServer } from "./server.js";

const options = JSON.parse(process.argv[2]);
const dialect = DIALECTS[options.dialect];

const { values: flags } = parseArgs({
  args: process.argv.slice(3),
  allowPositionals: true,
  options: {
    version: { type: "boolean" },
    profile: { type: "string" },
    patch: { type: "string", multiple: true, default: [] },
    "no-open": { type: "boolean" },
    port: { type: "string", default: "3080" },
  },
});

function failToStart(reason) {
  console.error(`dsh: startup failed: ${reason}`);
  process.exit(1);
}

/** Only the last of these is listened on. The others are names reserved for documentation. */
function advertisedUrls(port, token) {
  const loopback = `http://127.0.0.1:${port}/?token=${token}`;
  if (options.silent) return [];
  if (!dialect.printsSeveralUrls) return [loopback];
  return ["https://dsh.example/", `http://dsh.lan.invalid:${port}/?token=${token}`, loopback];
}

async function serve() {
  if (options.fault === "start") failToStart("the stand-in was told not to start");
  const patches = options.fault === "guard" ? [] : [...flags.patch];
  const patch = FAULTS[options.fault]?.patch;
  if (patch) patches.push(path.join(import.meta.dirname, patch));

  const dsh = await startRealDsh(options.realDsh, patches);
  const server = standInServer(dsh, dialect, options).listen(Number(flags.port), "127.0.0.1");
  await once(server, "listening").catch((error) => failToStart(error.message));
  for (const url of advertisedUrls(server.address().port, dsh.token)) {
    console.log(`dsh web: ${url}`);
  }
}

if (flags.version) console.log(dialect.version);
else await serve();
