// How long a person waits for each feature, through each interface, on a small and a large input.
// ONLY=undo times only the rows whose name has that text.
import assert from "node:assert/strict";
import { escalation, script } from "../tests/support/rig.js";
import { setScene } from "./scene.js";
import { median, timed, within } from "./support.js";

const SIZES = [
  { ops: 50, turns: 5, files: 10, projects: 2, tabs: 2 },
  { ops: 50_000, turns: 500, files: 1000, projects: 20, tabs: 10 },
];
const INTERFACES = ["CLI", "MCP", "API", "Console", "dsh's page"];
const ROUNDS = Number(process.env.ROUNDS ?? 5);

/**
 * Runs in a page: goes to an address or clicks, and gives the time until `shown` has been drawn.
 * @param {{hash?: string, click?: string, shown: string}} step
 */
async function timeInPage({ hash, click, shown }) {
  const findIn = (/** @type {any} */ root, /** @type {string} */ selector) => [
    ...root.querySelectorAll(selector),
    ...[...root.querySelectorAll("[data-dsh-gateway]")].flatMap((host) => [
      ...(host.shadowRoot?.querySelectorAll(selector) ?? []),
    ]),
  ];
  const [selector, text] = click?.split(" | ") ?? [];
  const button =
    click && findIn(document, selector).findLast((it) => !text || it.textContent.trim() === text);
  const began = performance.now();
  if (hash) location.hash = hash;
  else button.click();
  while (findIn(document, shown).length === 0) {
    if (performance.now() - began > 20_000) throw new Error(`${shown} never showed`);
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
  await new Promise(requestAnimationFrame);
  return performance.now() - began;
}

/**
 * Each row's ways, by interface. A way gives the milliseconds that it took.
 * @param {Awaited<ReturnType<typeof setScene>>} scene
 * @returns {Record<string, Record<string, () => Promise<number>>>}
 */
function rowsFor(scene) {
  const { gateway, projects, turns, large, mcp, consolePage, dshPage } = scene;
  const cli =
    (/** @type {string[]} */ ...args) =>
    () =>
      timed(async () => {
        const { code, err } = await gateway.cli(args);
        assert.equal(code, 0, err);
      });
  const tool =
    (/** @type {string} */ name, args = {}) =>
    () =>
      timed(async () => {
        const result = await mcp.callTool({ name, arguments: args });
        assert.ok(!result.isError, JSON.stringify(result));
      });
  const api = (/** @type {string} */ route, /** @type {unknown} */ body) => () =>
    timed(() => gateway.api(route, body));
  const view = (/** @type {string} */ hash, /** @type {string} */ shown) => async () => {
    await consolePage.bringToFront();
    await consolePage.evaluate(timeInPage, { hash: "#new", shown: "main textarea" });
    return consolePage.evaluate(timeInPage, { hash, shown });
  };
  const opPage = view(`#ops/${large.opId}`, ".file-list li");
  const onOpPage = (/** @type {string} */ click, /** @type {string} */ shown) => async () => {
    await opPage();
    await consolePage.waitForTimeout(700);
    const time = await consolePage.evaluate(timeInPage, { click, shown });
    await consolePage.reload();
    return time;
  };
  const inDialog = (/** @type {string} */ label, /** @type {string} */ shown) => async () => {
    await dshPage.bringToFront();
    const time = await dshPage.evaluate(timeInPage, { click: `.turn button | ${label}`, shown });
    while (await dshPage.locator("dialog[open]").count()) await dshPage.keyboard.press("Escape");
    return time;
  };
  /** Runs `before` and `after` around each way, off the clock. */
  const around = (/** @type {any} */ { before, after }, /** @type {object} */ ways) =>
    Object.fromEntries(
      Object.entries(ways).map(([name, way]) => [
        name,
        async () => {
          const time = await way(await before?.());
          await after?.();
          return time;
        },
      ]),
    );
  const { opId } = large;
  const waysToMove = (/** @type {string} */ move) => ({
    CLI: (/** @type {{opId: string}} */ op) => cli(move, op.opId)(),
    MCP: (/** @type {{opId: string}} */ op) => tool(`dsh_${move}`, { opId: op.opId })(),
    API: (/** @type {{opId: string}} */ op) => api(`ops/${op.opId}/${move}`, {})(),
  });
  async function changeAndUndo() {
    const op = await scene.changeAll();
    await gateway.api(`ops/${op.opId}/undo`, {});
    return op;
  }
  const [first, last] = [turns[0], turns.at(-1)];
  const idle = { opId: "" };
  async function ask() {
    const task = script("Ask", escalation("true"));
    Object.assign(idle, await gateway.run({ cwd: projects[0], session: "one-off", task }));
    return (await gateway.api("approvals")).approvals[0].approvalId;
  }
  const task = { task: "Hello", cwd: projects[0], session: "one-off" };

  return {
    "List the ops": {
      CLI: cli("ops"),
      MCP: tool("dsh_ops"),
      API: api("ops"),
      Console: view("#ops", ".list .row"),
    },
    "List a project's ops": {
      CLI: cli("ops", "--workdir", projects[0]),
      MCP: tool("dsh_ops", { cwd: projects[0] }),
      API: api(`ops?cwd=${projects[0]}`),
      Console: view(`#ops?cwd=${projects[0]}`, ".list .row"),
    },
    "Look for a text that no task has": {
      CLI: cli("ops", "-q", "nowhere"),
      API: api("ops?q=nowhere"),
    },
    "Search for a common word": around(
      { before: scene.listHistory },
      {
        CLI: cli("search", "项目"),
        MCP: tool("dsh_search", { query: "项目" }),
        API: api(`search?q=${encodeURIComponent("项目")}`),
        Console: view("#search?q=项目", ".hit"),
      },
    ),
    "Spend by project": {
      CLI: cli("usage", "--by", "project"),
      MCP: tool("dsh_usage", { by: "project" }),
      API: api("usage?by=project"),
      Console: view("#spend", ".shares li"),
    },
    "Spend by session": {
      CLI: cli("usage", "--by", "session"),
      MCP: tool("dsh_usage", { by: "session" }),
      API: api("usage?by=session"),
    },
    "A session's cost and turns": {
      API: api(`sessions/${first.sessionId}/overview`),
    },
    "Show the large op": {
      CLI: cli("ops", opId),
      MCP: tool("dsh_ops", { opId }),
      API: api(`ops/${opId}`),
      Console: opPage,
    },
    "Its whole diff": {
      CLI: cli("ops", opId, "--diff"),
      MCP: tool("dsh_diff", { opId }),
      API: api(`ops/${opId}/diff`),
    },
    "One file's diff": {
      MCP: tool("dsh_diff", { opId, path: "src/7/7.js" }),
      API: api(`ops/${opId}/diff?path=src/7/7.js`),
      "dsh's page": inDialog("Diff", "dialog[open] .lines-of-diff"),
    },
    "Preview its undo": {
      CLI: cli("undo", opId, "--dry-run"),
      MCP: tool("dsh_undo", { opId, dryRun: true }),
      API: api(`ops/${opId}/undo`, { dryRun: true }),
      Console: onOpPage(".changes-head button | Undo…", ".receipt.asking li"),
    },
    "Undo such an op": around({ before: scene.changeAll }, waysToMove("undo")),
    "Put it back": around({ before: changeAndUndo }, waysToMove("apply")),
    "Preview a rewind of the last turn": {
      CLI: cli("rewind", last.opId, "--dry-run"),
      MCP: tool("dsh_rewind", { opId: last.opId, dryRun: true }),
      API: api(`ops/${last.opId}/rewind`, { dryRun: true }),
      "dsh's page": inDialog("Rewind", "dialog[open] li"),
    },
    "Preview a rewind of every turn": {
      CLI: cli("rewind", first.opId, "--dry-run"),
      MCP: tool("dsh_rewind", { opId: first.opId, dryRun: true }),
      API: api(`ops/${first.opId}/rewind`, { dryRun: true }),
    },
    "Allow a command, until dsh has it": around(
      { before: ask, after: () => gateway.ended(idle) },
      {
        CLI: (/** @type {string} */ id) => cli("approve", id)(),
        MCP: (/** @type {string} */ approvalId) =>
          tool("dsh_approve", { approvalId, outcome: "allowed-once" })(),
        API: (/** @type {string} */ id) => api(`approvals/${id}`, { outcome: "allowed-once" })(),
      },
    ),
    "A trivial task, with dsh's own time": {
      CLI: cli("run", "Hello", "--workdir", projects[0], "--one-off"),
      MCP: tool("dsh_run", { ...task, wait: true }),
      API: () => timed(() => gateway.run(task)),
    },
    "List the worktrees": { CLI: cli("worktrees"), API: api("worktrees") },
    "List the devices": { CLI: cli("devices"), API: api("devices") },
    "Check everything (`doctor`)": {
      CLI: () => timed(() => gateway.cli(["doctor"])),
      API: api("doctor", {}),
    },
    "Back up": { CLI: cli("backup") },
  };
}

/** @type {Record<string, Record<string, string[]>>} */
const table = {};
for (const size of SIZES) {
  await within(async (/** @type {any} */ scope) => {
    const rows = Object.entries(rowsFor(await setScene(scope, size)));
    for (const [row, ways] of rows.filter(([name]) => name.includes(process.env.ONLY ?? ""))) {
      for (const [name, way] of Object.entries(ways)) {
        const times = [];
        while (times.length < ROUNDS) times.push(await way());
        ((table[row] ??= {})[name] ??= []).push(median(times).toFixed(0));
        console.error(`${size.ops} ops: ${row}, ${name}: ${times.map(Math.round).join(" ")}`);
      }
    }
  });
}
console.log(`| Milliseconds, small / large | ${INTERFACES.join(" | ")} |`);
console.log(`|---${"|---".repeat(INTERFACES.length)}|`);
for (const [row, cells] of Object.entries(table))
  console.log(`| ${row} | ${INTERFACES.map((name) => cells[name]?.join(" / ")).join(" | ")} |`);
