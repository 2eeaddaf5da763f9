// dsh as npm brings it to Windows. The package is ours, and starts the real Windows dsh of the rig.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import http from "node:http";
import path from "node:path";
import { writeFiles } from "../support/project.js";
import { NEWEST, RIG } from "../support/rig.js";
import { WINDOWS_NODE, WindowsGateway, onWindows, spawnNode, windowsUser } from "./windows.js";

const NAME = "@deepseek-ai/dsh";
const NPM = path.join(path.dirname(WINDOWS_NODE), "node_modules/npm/bin/npm-cli.js");

const ENTRY = `#!/usr/bin/env node
const patch = import.meta.dirname + "/test.patch.yml";
if (process.argv[2] === "--profile") process.argv.splice(4, 0, "--patch", patch);
await import("file:///Z:${RIG}/windows/dsh/node/runtime-bootstrap.mjs");
`;

/** Account calls go to the scripted model. */
const patchWith = (plugins) => `
- { id: office-to-pdf, disabled: true }
- id: deepseek-account
  config:
    platformOrigin: !!js process.env.DEEPSEEK_BASE_URL
    inferenceOrigin: !!js process.env.DEEPSEEK_BASE_URL
    allowLoopbackHttp: true
- insert: ${JSON.stringify(plugins)}
`;

/** A registry that has only this package. `plugins` are loaded into its dsh. */
export async function registry(scope, { plugins = [], engines } = {}) {
  const { version } = NEWEST;
  const manifest = { name: NAME, version, type: "module", bin: { dsh: "lib/bin.js" }, engines };
  const folder = writeFiles(scope.folder(), {
    "package/package.json": JSON.stringify(manifest),
    "package/lib/bin.js": ENTRY,
    "package/lib/test.patch.yml": patchWith(plugins),
  });
  const tarball = execFileSync("tar", ["cz", "-C", folder, "package"]);
  const server = http.createServer((request, response) => {
    if (request.url === "/dsh.tgz") return response.end(tarball);
    if (decodeURIComponent(request.url) !== `/${NAME}`) return response.writeHead(404).end();
    const versions = { [version]: { ...manifest, dist: { tarball: `${server.url}/dsh.tgz` } } };
    response.end(JSON.stringify({ name: NAME, "dist-tags": { latest: version }, versions }));
  });
  return scope.listen(server);
}

/** Runs `npm install -g`, and returns the folder that has npm's `dsh.cmd`. */
export async function installGlobally(scope, options) {
  const prefix = scope.folder("张三 的电脑/npm");
  const { url } = await registry(scope, options);
  const args = [
    "install",
    "-g",
    `${NAME}@latest`,
    "--prefix",
    onWindows(prefix),
    "--registry",
    url,
  ];
  const env = scope.environment(undefined, windowsUser(scope));
  const npm = spawnNode(scope, [onWindows(NPM), ...args, "--no-audit"], env);
  assert.equal(await npm.exited, 0, npm.out);
  return prefix;
}

/** The gateway of a user who has installed dsh with npm. It has not been started. */
export async function gatewayWithDsh(scope, { config, ...options } = {}) {
  const env = windowsUser(scope, [await installGlobally(scope, options)]);
  return new WindowsGateway(scope, { env, config, model: await scope.model() });
}

export async function launch(scope, options) {
  const gateway = await gatewayWithDsh(scope, options);
  await gateway.start();
  return gateway.ready();
}
