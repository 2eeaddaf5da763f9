// What a call of one of dsh's tools is about to do, as far as its name and arguments tell.
import path from "node:path";
import { reach } from "./copies.js";

const PATH_ARGUMENTS = new Set(["file_path", "path"]);
const PATH_IN_PATCH = /^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*)$/gm;
/** Enough to know a command by. */
const MAX_COMMAND = 1000;
const WRITING_TOOL = /write|edit|patch/;
export const SEARCHING_TOOL = /^(grep|glob)$/;
/** These start no command. A subagent's steps are reported by themselves. */
const HARMLESS_TOOL =
  /^(read|read_image|grep|glob|skill|ask_user_question|send_message|exit_plan_mode|job_(list|output)|subagent.*|(web|todo|goal|schedule)_.*|(get|create|update)_goal)$/;

/**
 * @param {Context} context
 * @param {{name: string, callId: string, arguments: any, agent?: Agent}} call
 * @param {string} folder where its relative paths start
 * @param {Copy} [copy]
 */
export function describeTool(context, { name, callId, arguments: args, agent }, folder, copy) {
  const named = SEARCHING_TOOL.test(name)
    ? [args?.path ?? "."]
    : pathsIn(args, name.includes("patch"));
  const readings = named.flatMap((given) => readingsOf(String(given), folder));
  const meant = readings.map((file) => {
    const reached = reach(copy, file);
    return reached.isLent ? file : reached.path;
  });
  const paths = [...new Set(meant)];
  // A tool that takes no such argument would ignore it, and run in the sandbox.
  const definition = args?.sandbox_permissions && context.get("tools")?.get(name, agent);
  const canAsk = Boolean(definition?.parameters?.properties?.sandbox_permissions);
  /** @type {string | undefined} */
  const requestedMode = canAsk ? String(args.sandbox_permissions) : undefined;
  const text = args?.command ?? args?.code;
  const command = typeof text === "string" ? text.slice(0, MAX_COMMAND) : undefined;
  const [effect, isPaid] = [effectOf(name, args, paths), name.startsWith("web_")];
  return { name, callId, paths, command, effect, requestedMode, isPaid };
}

/**
 * @param {string} name
 * @param {any} args
 * @param {string[]} paths
 */
function effectOf(name, args, paths) {
  if (HARMLESS_TOOL.test(name)) return "none";
  if (!WRITING_TOOL.test(name) || paths.length === 0) return "commands";
  return args?.command === "view" ? "none" : "paths";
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
