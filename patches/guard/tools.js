// Keeps dsh's file tools, which run inside dsh and outside its sandbox, away from the secrets.
import path from "node:path";
import { wrapMethod } from "./wrap.js";

/** @import { Places } from "./places.js" */

const PATH_ARGUMENTS = new Set(["file_path", "path"]);
const WRITING_TOOL = /write|edit|patch/;
const SEARCHING_TOOL = /^(grep|glob)$/;
const PATH_IN_PATCH = /^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*)$/gm;
const HIDDEN = "it holds credentials, and dsh-gateway hides it from the agent";
const READ_ONLY = "it belongs to dsh itself, and dsh-gateway keeps the agent from changing it";

/**
 * @param {Context} context
 * @param {Places} places
 * @param {GuardReport} report
 */
export function guardFileTools(context, places, report) {
  /** @param {{name: string, arguments: any, agent?: Agent, signal: AbortSignal}} call */
  async function objection({ name, arguments: args, agent, signal }) {
    const searches = SEARCHING_TOOL.test(name);
    const named = searches ? [args?.path ?? "."] : pathsIn(args, name.includes("patch"));
    if (named.length === 0) return undefined;
    const moved = agent && (await context.get("workingDirectory")?.ensure(agent, signal));
    const folder = moved ?? agent?.session.header.cwd ?? process.cwd();
    const writes = WRITING_TOOL.test(name) && args?.command !== "view";

    for (const file of named.flatMap((given) => readingsOf(String(given), folder))) {
      const access = places.accessTo(file);
      if (access === "hidden") return `${file} is off limits: ${HIDDEN}`;
      if (access === "read" && writes) return `${file} is read-only: ${READ_ONLY}`;
      if (searches && !report.searches && places.hiddenBelow(file).length > 0) {
        return `${file} cannot be searched, since part of ${HIDDEN}. Search a folder inside it`;
      }
    }
    return undefined;
  }

  /** @param {Parameters<typeof objection>[0]} call @param {() => unknown} next */
  const check = async (call, next) => {
    const reason = await objection(call);
    return reason ? { kind: "deny", reason } : next();
  };
  context.on("tools/pre-execute", check, { prepend: true });
  report.fileTools = true;
}

/**
 * dsh also reads files for the model without a tool, as it does AGENTS.md, which may be a link.
 * @param {any} service
 * @param {Places} places
 */
export function guardFileService(service, places) {
  wrapMethod(service, "resolve", async (resolve, ...args) => {
    const target = await resolve(...args);
    if (places.accessTo(String(target.targetKey)) !== "hidden") return target;
    throw new Error(`${target.displayPath} is off limits: ${HIDDEN}`);
  });
}

/**
 * `link/..` is one folder to the system and another to Node, and tools differ in which they mean.
 * @param {string} given
 * @param {string} folder
 */
function readingsOf(given, folder) {
  const asTheSystem = path.isAbsolute(given) ? given : `${folder}${path.sep}${given}`;
  return [path.resolve(folder, given), asTheSystem];
}

/**
 * @param {unknown} value
 * @param {boolean} isPatch
 * @returns {string[]}
 */
function pathsIn(value, isPatch) {
  if (typeof value === "string") {
    return isPatch ? [...value.matchAll(PATH_IN_PATCH)].map((match) => match[1].trim()) : [];
  }
  return Object.entries(value ?? {}).flatMap(([name, inner]) =>
    PATH_ARGUMENTS.has(name) && typeof inner === "string" ? [inner] : pathsIn(inner, isPatch),
  );
}
