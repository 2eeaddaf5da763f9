// A gateway that has been in use, with each interface that people call open on it.
import { execFileSync } from "node:child_process";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { launchBrowser, newPage } from "../tests/support/browser.js";
import { Gateway } from "../tests/support/gateway.js";
import { IDENTITY, person, writeFiles } from "../tests/support/project.js";
import { BINARY, NEWEST, ROOT, bash, script } from "../tests/support/rig.js";
import { endOfTurn, longSession } from "./long-session.js";

/** @typedef {{ops: number, turns: number, files: number, projects: number, tabs: number}} Size */

/** @param {number} count */
function sourceFiles(count) {
  const lines = (/** @type {number} */ file) =>
    Array.from({ length: 60 }, (_, line) => `export const value${line} = ${file * line};\n`);
  const entry = (/** @type {number} */ file) => [
    `src/${file % 40}/${file}.js`,
    lines(file).join(""),
  ];
  return Object.fromEntries(Array.from({ length: count }, (_, file) => entry(file)));
}

/** @param {string} file @param {number} ops @param {string[]} projects */
function writeHistory(file, ops, projects) {
  const bench = ["bench", "-q", "--profile", "dev", "--locked", "--bench", "history", "--"];
  execFileSync("cargo", [...bench, file, String(ops), ...projects], {
    cwd: ROOT,
    stdio: "inherit",
  });
}

/** @param {any} scope @param {Size} size */
export async function setScene(scope, size) {
  const gateway = new Gateway(scope, { args: ["--dsh", NEWEST.bin], model: await scope.model() });
  writeFiles(gateway.env.HOME, { ".gitconfig": IDENTITY });
  const projects = Array.from({ length: size.projects }, (_, index) =>
    person(gateway.env).repository(scope.folder(`project-${index}`), sourceFiles(size.files)),
  );
  const ledger = path.join(gateway.data, "ledger.sqlite");
  writeHistory(ledger, size.ops, projects);
  await (await gateway.start()).ready();

  for (const cwd of projects.slice(2)) await gateway.run({ cwd, task: script("Go", bash("true")) });
  const turns = await longSession(gateway, projects[1], size.turns);
  /** An op that changes every file of the first project. */
  function changeAll() {
    const rename = "find src -name '*.js' | xargs sed -i 's/value1/value1x/'";
    return gateway.run({ cwd: projects[0], task: script("Rename", bash(rename)) });
  }
  const large = await changeAll();

  const mcp = new Client({ name: "benchmark", version: "1" });
  const server = { command: BINARY, args: ["mcp"], env: gateway.env, cwd: projects[0] };
  await mcp.connect(new StdioClientTransport(server));
  scope.defer(() => mcp.close());

  const consolePage = await newPage(scope, await launchBrowser(scope));
  const context = consolePage.context();
  const [name, value] = (await gateway.logIn()).split("=");
  await context.addCookies([{ name, value, url: gateway.url }]);
  await consolePage.goto(`${gateway.url}/gateway/#devices`);
  const dshPage = await context.newPage();
  const sessionUrl = `${gateway.url}/webui?session=${turns[0].sessionId}`;
  await dshPage.goto(sessionUrl);
  await dshPage.getByText(endOfTurn(size.turns), { exact: true }).waitFor();
  for (let tab = 2; tab < size.tabs; tab++) {
    const page = await context.newPage();
    await page.goto(tab % 2 ? `${gateway.url}/gateway/` : sessionUrl);
  }

  /** dsh does not know the generated sessions, so the gateway would leave them out of a search. */
  function listHistory() {
    const database = new DatabaseSync(ledger, { timeout: 5000 });
    database.exec("UPDATE sessions SET listed = 1");
    database.close();
  }
  return { gateway, projects, turns, large, mcp, consolePage, dshPage, changeAll, listHistory };
}
