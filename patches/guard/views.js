// What each session's tools and commands may see and use, as of the gateway's latest verdict.
import { takesOverlays } from "./copy-mounts.js";

export const FULL_ACCESS = "danger-full-access";

/**
 * @param {Guard} guard
 * @param {string} sessionId
 * @param {{workspace: string, mode?: string}} place
 * @param {StepVerdict} verdict
 */
export async function setView(guard, sessionId, { workspace, mode }, verdict) {
  const { project = workspace, cacheFolder, hasCaches, env } = verdict;
  const hasFullAccess = (verdict.mode ?? mode) === FULL_ACCESS;
  const copy = await copyAt(guard, workspace);
  /** @type {View} */
  const view = { workspace, project, cacheFolder, hasCaches, hasFullAccess, env, copy };
  guard.views.set(sessionId, view);
  return view;
}

/**
 * @param {Guard} guard
 * @param {string} workspace
 */
async function copyAt({ copies, sandboxProbed }, workspace) {
  if (!copies.at(workspace)) return undefined;
  await sandboxProbed;
  const copy = copies.at(workspace);
  if (copy?.isShown && !copies.overlaid.has(copy.root)) {
    copies.overlaid.set(copy.root, await takesOverlays(copy));
  }
  return copies.at(workspace);
}
