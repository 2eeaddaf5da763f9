// Keeps dsh's file tools, which run inside dsh and outside its sandbox, away from the secrets,
// and leads those of a session in a worktree to its copy.
import path from "node:path";
import { reach } from "./copies.js";
import { isEnvFile } from "./env-files.js";
import { reasonFor } from "./hints.js";
import { realPath, statusOf } from "./paths.js";
import { inTool, toolCalls } from "./steps.js";
import { SEARCHING_TOOL } from "./tool-calls.js";
import { wrapMethod } from "./wrap.js";

/** @import { Places } from "./places.js" */

const LENT =
  "is in a dependency folder that this copy borrows from its project. Change it with a command";

/**
 * @param {Context} context
 * @param {Places} places
 * @param {Guard} guard
 */
export async function guardFileTools(context, places, guard) {
  guard.objectionTo = (call) => {
    const { tool, view } = toolCalls.get(call) ?? {};
    for (const file of tool?.paths ?? []) {
      const rule = places.ruleFor(realPath(file), view);
      if (rule?.access === "hidden") return `${file} is off limits: ${reasonFor(rule)}`;
      if (rule?.access === "read" && tool?.effect === "paths") {
        return `${file} is read-only: ${reasonFor(rule)}`;
      }
      const isUnfiltered = SEARCHING_TOOL.test(tool?.name ?? "") && !guard.report.searches;
      if (isUnfiltered && places.hiddenBelow(file, view).length > 0) {
        return `${file} cannot be searched, since part of it holds credentials. Search a folder inside it`;
      }
    }
    return undefined;
  };
  guard.report.fileTools = await refusesTrial(context, guard.settings).catch(() => false);
}

/**
 * Sends a call through dsh's own dispatcher, to see that the hook is there and is obeyed.
 * @param {Context} context
 * @param {GuardSettings} settings
 */
async function refusesTrial(context, { dataFolder }) {
  const result = await context.tools.execute({
    name: "read",
    callId: "dsh-gateway-trial",
    arguments: { file_path: path.join(dataFolder, "no-such-file") },
    signal: new AbortController().signal,
  });
  return Boolean(result.isError) && JSON.stringify(result.content).includes("is off limits");
}

/**
 * dsh also reads files for the model without a tool, as it does AGENTS.md, which may be a link.
 * @param {any} service
 * @param {Guard} guard
 */
export function guardFileService(service, guard) {
  const { places } = guard;
  wrapMethod(service, "resolve", async (resolve, file, ...rest) => {
    guard.saw("files");
    const tool = inTool.getStore();
    let target = await resolve(file, ...rest);
    const meant = reach(tool?.view?.copy, target.displayPath);
    if (meant.isLent && tool?.mayWrite) throw new Error(`${target.displayPath} ${LENT}`);
    if (meant.path !== target.displayPath) target = await resolve(meant.path, ...rest);
    if (!places) return target;
    // dsh has resolved the links already.
    const real = String(target.targetKey);
    // Outside a tool this may be the person, who opens a project's `.env` in dsh's page.
    const isLooking = !tool?.view && isEnvFile(path.basename(real));
    const view = isLooking ? places.viewOf(realPath(path.dirname(target.displayPath))) : tool?.view;
    const rule = places.ruleFor(real, view);
    // dsh looks for a repository in each folder above a workspace, and ours lie in a hidden one.
    if (rule?.access !== "hidden" || (!tool?.mayWrite && !statusOf(real))) return target;
    throw new Error(`${target.displayPath} is off limits: ${reasonFor(rule)}`);
  });
}
