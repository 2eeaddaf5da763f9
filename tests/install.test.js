// A first start with no dsh, and moving to another release.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, before, test } from "node:test";
import { launchBrowser, newPage, snapshot } from "./support/browser.js";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { Hana } from "./support/hana.js";
import { descendants, isAlive } from "./support/processes.js";
import {
  BINARY,
  NEWEST,
  OLDEST,
  RIG,
  Scope,
  billed,
  counted,
  freePort,
  say,
  script,
  until,
} from "./support/rig.js";
import { standIn } from "./support/stand-in.js";

const REAL_REGISTRY = execFileSync("npm", ["config", "get", "registry"], {
  encoding: "utf8",
}).trim();
const scope = new Scope();
let gateway, sessionId;

before(async () => {
  gateway = new Gateway(scope, {
    model: await scope.model(),
    env: { DSH_HOME: "", DEEPSEEK_API_KEY: undefined, npm_config_prefer_offline: "true" },
  });
  gateway.env.PATH = `${RIG}/node/bin:/usr/bin:/bin`;
});
after(() => scope.close());

/** An npm registry whose releases of dsh are the given scripts. */
async function registry(releases, latest, engines, real = {}) {
  const seen = { fetched: [], npmMajors: new Set() };
  const server = http.createServer((request, response) => {
    seen.npmMajors.add(/^npm\/(\d+)/.exec(request.headers["user-agent"])?.[1]);
    const wanted = /dsh-(.*)\.tgz$/.exec(request.url)?.[1];
    const manifest = (version) => ({
      name: "@deepseek-ai/dsh",
      version,
      type: "module",
      engines,
      dist: { tarball: `${server.url}/dsh-${version}.tgz` },
    });
    // All but dsh's made-up releases come from the real registry.
    if (!(wanted in releases) && !/^\/@deepseek-ai%2fdsh$/i.test(request.url)) {
      return response
        .writeHead(302, { location: new URL(request.url.slice(1), REAL_REGISTRY).href })
        .end();
    }
    if (!wanted)
      return response.end(
        JSON.stringify({
          name: "@deepseek-ai/dsh",
          "dist-tags": { latest },
          versions: {
            ...real,
            ...Object.fromEntries(
              Object.keys(releases).map((version) => [version, manifest(version)]),
            ),
          },
        }),
      );
    seen.fetched.push(wanted);
    const folder = scope.folder("package/lib");
    fs.writeFileSync(path.join(folder, "../package.json"), JSON.stringify(manifest(wanted)));
    fs.writeFileSync(
      path.join(folder, "bin.js"),
      `if (process.argv.includes("--version")) console.log("${wanted}"); else { ${releases[wanted]} }`,
    );
    response.end(execFileSync("tar", ["cz", "-C", path.join(folder, "../.."), "package"]));
  });
  return Object.assign(await scope.listen(server), seen);
}

const startsReal = (release) =>
  `process.execve("${release.bin}", ["dsh", ...process.argv.slice(2)], process.env);`;
const ANY_NODE = { node: ">=22" };
const CRASHES = 'console.error("no boot"); process.exit(1)';
const failure = async (gateway) =>
  (await gateway.healthWhere(({ state }) => state === "failed", 120)).detail;

test("a Node that is too old, or none, is explained", async (t) => {
  const old = path.join(Scope.of(t).folder(), "node");
  fs.writeFileSync(old, "#!/bin/sh\necho v22.18.0\n", { mode: 0o755 });
  assert.match(
    await failure(await new Gateway(Scope.of(t), { env: { DSH_NODE: old, PATH: "/bin" } }).start()),
    /22.18.0 is too old for this dsh, which needs 22.19.0 or later\. \[bad_node\] DSH_NODE/,
  );
});

test("an install that fails names the mirror setting", async (t) => {
  const env = {
    PATH: gateway.env.PATH,
    npm_config_registry: `http://127.0.0.1:${await freePort()}`,
    npm_config_fetch_retries: "0",
    npm_config_cache: Scope.of(t).folder(),
  };
  assert.match(
    await failure(await new Gateway(Scope.of(t), { env }).start()),
    /ECONNREFUSED.*China.*npm_config_registry/,
  );
});

test("a task that waits for a first start is told that the registry is down, while it still waits", async (t) => {
  const env = {
    PATH: gateway.env.PATH,
    npm_config_registry: `http://127.0.0.1:${await freePort()}`,
    npm_config_cache: Scope.of(t).folder(),
  };
  const own = Scope.of(t);
  const waiting = await new Gateway(own, { env }).start();
  const terminal = own.spawn("script", ["-qec", 'exec "$GATEWAY" run Hello', "/dev/null"], {
    cwd: own.folder(),
    env: { ...waiting.env, GATEWAY: BINARY, TERM: "xterm" },
  });
  await until(
    () => /using dsh 0.1.0-rc.8, since .*ECONNREFUSED.*\r\n[^]*installing dsh/.test(terminal.out),
    () => terminal.out,
  );
});

test("a first start falls back from a latest that fails, even after an interrupted try, and takes a key", async () => {
  const view = ["view", `@deepseek-ai/dsh@${OLDEST.version}`, "--json"];
  const locked = { [OLDEST.version]: JSON.parse(execFileSync("npm", view)) };
  const broken = { "9.0.0": CRASHES };
  const npm = await registry(broken, "9.0.0", ANY_NODE, locked);
  gateway.env["npm_config_@deepseek-ai:registry"] = npm.url;
  await gateway.start();
  await until(() => gateway.process.err.includes("using dsh"), "the fallback", 120);
  await until(
    () => fs.existsSync(path.join(gateway.data, "dsh/installing/node_modules/@deepseek-ai")),
    "npm to begin",
    120,
  );
  assert.match(
    gateway.process.err,
    /using dsh 0.1.0-rc.8, since npm's latest will not do: 9.0.0: .*`start`.*no boot/,
  );
  assert.match(
    (await gateway.request("/webui", { headers: { ...gateway.bearer, accept: "text/html" } })).text,
    /installing dsh 0.1.0-rc.8/,
  );
  const installing = descendants(gateway.process.pid);
  await (await gateway.restart("SIGKILL")).ready(280);
  assert.deepEqual(installing.filter(isAlive), []);
  assert.equal((await gateway.health()).dshVersion, OLDEST.version);
  assert.match(gateway.process.err, /will not do: 9.0.0: .*no boot/);
  assert.doesNotMatch(gateway.process.err, /(installing|rehearsing) dsh 9.0.0/);
  assert.ok(fs.existsSync(path.join(gateway.data, "dsh-home/profiles")));

  const user = DshUser.through(gateway);
  sessionId = await user.start(scope.folder(), "Hello");
  assert.match((await gateway.endedOps(sessionId))[0].error, /no API key.*`dsh-gateway key`/);
  assert.equal((await gateway.cli(["key"], { input: "sk-typed\n" })).code, 0);
  assert.match(
    (await gateway.cli(["doctor"])).out,
    /warning +advisories +dsh 0.1.0-rc.8 is affected by\s+CVE-2026-82533/,
  );
  await user.prompt(sessionId, script("Again", say("hello")));
  assert.equal((await gateway.endedOps(sessionId, 2))[1].summary.text, "hello");
});

test("a setting moves dsh to another release, and any failure leaves the old one running on an unharmed home", async () => {
  const home = path.join(gateway.data, "dsh-home");
  const real = startsReal(NEWEST);
  const wrecks = `if (process.env.DSH_HOME.endsWith("dsh-home")) { (await import("fs")).rmSync(process.env.DSH_HOME + "/sessions", { recursive: true }); process.exit(7); } ${real}`;
  const { url } = await registry(
    {
      "0.2.0-crash": CRASHES,
      "0.2.0-wreck": wrecks,
      [NEWEST.version]: real,
    },
    NEWEST.version,
  );
  Object.assign(gateway.env, {
    "npm_config_@deepseek-ai:registry": url,
    npm_config_cache: scope.folder(),
  });
  const moveTo = (version) => (gateway.configure(`dsh-version = "${version}"`), gateway.restart());

  for (const [version, why] of [
    ["0.9.9", /cannot install/],
    ["0.2.0-crash", /does not boot[^]*no boot/],
    ["0.2.0-wreck", /put back as it was/],
  ]) {
    await moveTo(version);
    const health = await gateway.healthWhere(
      ({ ok, releaseSwitch }) => ok && releaseSwitch?.includes("failed"),
      120,
    );
    assert.match(health.releaseSwitch, why);
    assert.equal(health.dshVersion, OLDEST.version);
    assert.equal(fs.globSync(`${home}/sessions/*/${sessionId}`).length, 1);
  }

  await moveTo("latest");
  await gateway.healthWhere(
    ({ ok, wire, dshVersion }) => ok && wire === NEWEST.wire && dshVersion === NEWEST.version,
    120,
  );
  assert.equal(fs.globSync(`${gateway.data}/backups/*/sessions/*/${sessionId}`).length, 1);
  await DshUser.through(await gateway.ready()).prompt(
    sessionId,
    script("Upgraded", say("still here")),
  );
  assert.equal((await gateway.endedOps(sessionId, 3))[2].summary.text, "still here");
  assert.deepEqual(counted((await gateway.api("usage")).total), billed(gateway.model.bill));

  await moveTo(OLDEST.version);
  assert.match(
    (await gateway.healthWhere(({ ok, releaseSwitch }) => ok && releaseSwitch, 90)).releaseSwitch,
    /written by a newer dsh/,
  );
});

test("a first start keeps npm's latest once it passes, and stays on it", async (t) => {
  const own = Scope.of(t);
  const npm = await registry({ "0.2.9": startsReal(OLDEST) }, "0.2.9", { node: "^24" });
  const env = {
    PATH: gateway.env.PATH,
    npm_config_registry: npm.url,
    npm_config_cache: own.folder(),
  };
  const fresh = await (await new Gateway(own, { env }).start()).ready(120);
  const { dshVersion, compatibility } = await fresh.health();
  assert.deepEqual([dshVersion, compatibility.state], ["0.2.9", "rehearsed"]);

  fresh.env.npm_config_registry = (await registry({ "0.3.0": "" }, "0.3.0")).url;
  await (await fresh.restart()).ready();
  assert.equal((await fresh.health()).dshVersion, "0.2.9");
});

/** Variables that make the gateway use npm 12, with a Node that has no npm beside it. */
function withNpm12(scope) {
  const folder = scope.folder();
  execFileSync("npm", ["install", "--prefix", folder, "--silent", "--no-audit", "npm@12"]);
  const node = path.join(scope.folder("bin"), "node");
  fs.writeFileSync(node, `#!/bin/sh\nexec "${process.execPath}" "$@"\n`, { mode: 0o755 });
  return { DSH_NODE: node, DSH_NPM: path.join(folder, "node_modules/npm/bin/npm-cli.js") };
}

test("with npm 12, a first start takes the newest release on which tasks run and the guard holds", async (t) => {
  const own = Scope.of(t);
  const releases = {
    "0.5.0-rc.1": startsReal(NEWEST),
    "0.5.0-rc.2": startsReal(standIn(own, { fault: "page" })),
    "0.5.0-rc.9": startsReal(standIn(own, { fault: "guard" })),
    "0.5.0-rc.10": CRASHES,
    "0.6.0-alpha.1": startsReal(NEWEST),
  };
  const npm = await registry(releases, "0.5.0-rc.10", ANY_NODE);
  const env = {
    ...withNpm12(own),
    PATH: gateway.env.PATH,
    npm_config_registry: npm.url,
    npm_config_cache: own.folder(),
  };
  const fresh = await new Gateway(own, { env, model: await own.model() }).start();
  await until(() => fresh.process.err.includes("using dsh"), "the choice", 240);
  assert.match(fresh.process.err, /using dsh 0.5.0-rc.2, since .* 0.5.0-rc.10: .*no boot/);
  assert.match(fresh.process.err, /passing over dsh 0.5.0-rc.9: .*`guard`/);
  assert.deepEqual([...npm.npmMajors], ["12"]);

  await fresh.ready();
  const { dshVersion, lockedRelease } = await fresh.health();
  assert.deepEqual([dshVersion, lockedRelease], ["0.5.0-rc.2", null]);
  assert.deepEqual(fs.readdirSync(path.join(fresh.data, "dsh")), ["0.5.0-rc.2"]);
  assert.equal((await fresh.cli(["run", "Hello", "--workdir", own.folder()])).code, 0);
});

test("a user on the locked release is told so, and moves by a button once a better one passes", async (t) => {
  const own = Scope.of(t);
  const hana = new Hana(own, { model: await own.model() });
  const env = {
    PATH: gateway.env.PATH,
    DSH_HOME: "",
    HANA_HOME: hana.env.HANA_HOME,
    npm_config_registry: (await registry({ "0.5.0": CRASHES }, "0.5.0", ANY_NODE)).url,
    npm_config_cache: own.folder(),
  };
  const locked = new Gateway(own, { env, model: await own.model() });
  // The install of the locked release is tested above.
  const lib = path.join(locked.data, "dsh", OLDEST.version, "node_modules/@deepseek-ai/dsh/lib");
  fs.mkdirSync(lib, { recursive: true });
  fs.writeFileSync(path.join(lib, "bin.js"), startsReal(OLDEST));
  await (await locked.start()).ready(120);
  assert.equal((await locked.cli(["run", "Hello", "--workdir", own.folder()])).code, 0);

  const browser = await launchBrowser(own);
  const page = await newPage(own, browser);
  await page.goto(locked.loginUrl);
  await page.waitForURL((url) => !url.pathname.includes("login"));
  await page.goto(`${locked.url}/gateway/`);
  await page.getByText(/0.1.0-rc.8, an old release .* Once a newer release works/).waitFor();
  assert.equal((await locked.call("dsh/upgrade", { release: "0.5.0" })).status, 409);

  const mended = path.join(own.folder(), "mended");
  const failsOnRealHome = `if (process.env.DSH_HOME === ${JSON.stringify(path.join(locked.data, "dsh-home"))} && !(await import("fs")).existsSync(${JSON.stringify(mended)})) process.exit(7);`;
  const releases = { "0.5.0": CRASHES, "0.4.0": failsOnRealHome + startsReal(NEWEST) };
  const npm = await registry(releases, "0.5.0", ANY_NODE);
  locked.env.npm_config_registry = npm.url;
  await locked.restart();
  await locked.healthWhere(({ lockedRelease }) => lockedRelease?.offer === "0.4.0", 180);
  assert.deepEqual(npm.fetched, ["0.4.0"]);
  assert.equal((await locked.health()).dshVersion, OLDEST.version);
  assert.match((await locked.cli(["doctor"])).out, /Move to dsh 0.4.0 in the console/);

  const button = ["button", { name: "Move to dsh 0.4.0" }];
  await page.getByRole(...button).waitFor();
  await snapshot(page, "locked-release-console");
  await page.getByRole(...button).click();
  await page.getByText(/put back as it was/).waitFor();
  await locked.healthWhere(({ ok, lockedRelease }) => ok && lockedRelease?.offer, 120);

  fs.writeFileSync(mended, "");
  await hana.start();
  await hana.control("configure", { gatewayDataDir: locked.data });
  const window = await newPage(own, browser);
  const tab = await hana.open(window, "/webui");
  await tab.getByText(/0.1.0-rc.8, an old release/).waitFor();
  await snapshot(window, "locked-release-hana");
  await tab.getByRole(...button).click();
  const moved = await locked.healthWhere(({ ok, dshVersion }) => ok && dshVersion === "0.4.0", 120);
  assert.equal(moved.lockedRelease, null);
  assert.equal(fs.globSync(`${locked.data}/backups/*/sessions`).length, 1);
  await page.getByText(/an old release/).waitFor({ state: "detached" });
  assert.equal((await locked.call("dsh/upgrade", { release: "0.4.0" })).status, 204);

  await (await locked.restart()).ready();
  assert.equal((await locked.health()).dshVersion, "0.4.0");
});

test("a release's own engines decide its Node", async (t) => {
  const npm = await registry({ "0.9.0": "" }, "0.9.0", { node: "^26.13.1 || >=28.0.0" });
  const env = {
    PATH: gateway.env.PATH,
    MAMBA_EXE: "",
    CONDA_EXE: "",
    npm_config_registry: npm.url,
    npm_config_cache: Scope.of(t).folder(),
  };
  const own = await new Gateway(Scope.of(t), { env, args: ["--dsh-version", "0.9.0"] }).start();
  assert.match(
    await failure(own),
    /no Node 26.13.1 or a later 26, or 28.0.0 or later.*Install one/,
  );
});
