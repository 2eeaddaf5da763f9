// Runs a command of the gateway's as dsh would run one of the agent's: in its folder, with its
// variables, and in the sandbox.
import { stripVTControlCharacters } from "node:util";
import { setView } from "./views.js";

/** The longest that a timer takes. The op's own timeout ends it sooner. */
const TIMEOUT_MS = 2 ** 31 - 1;
/** Of each of its two streams. What went wrong is at the end. */
const KEPT_CHARS = 4000;

/**
 * Gives no exit code for a command that could not start, or was ended.
 * @param {Context} context
 * @param {{sessionId: string, workspace: string, mode: string, command: string}} order
 * @param {AbortSignal} signal
 * @returns {Promise<{exitCode: number | null, output: string}>}
 */
export async function runOwnCommand(context, { sessionId, workspace, mode, command }, signal) {
  try {
    const shell = context.get("shell");
    const request = {
      command,
      signal,
      workdir: workspace,
      dshEnv: { DSH_SESSION_ID: sessionId },
      sandboxPolicy: { mode, workspaceRoot: workspace, sessionId },
    };
    const spec = { ...shell.resolve(request), timeoutMs: TIMEOUT_MS };
    // From 0.2 on, a command gives a handle first.
    const result = await (shell.run ? shell.run(spec) : (await shell.execute(spec)).result());
    const ends = [result.stdout, result.stderr].map(({ text }) => endOf(text));
    return { exitCode: result.exitCode, output: ends.filter(Boolean).join("\n") };
  } catch (error) {
    return { exitCode: null, output: String(error) };
  }
}

/** @param {string} text */
const endOf = (text) => stripVTControlCharacters(text).trim().slice(-KEPT_CHARS).toWellFormed();

/**
 * It runs under an id of its own, since a person's turn in its session may be running with other
 * variables, and since dsh may not have that session loaded.
 * @param {Context} context
 * @param {Guard} guard
 * @param {{sessionId: string, workspace: string, mode: string, command: string, verdict: StepVerdict}} order
 * @param {AbortSignal} signal
 */
export async function runCheck(context, guard, order, signal) {
  const { workspace, mode, verdict } = order;
  const sessionId = `${order.sessionId}-check`;
  if (verdict.projects) guard.places?.setProjects(verdict.projects);
  await guard.sandboxProbed;
  const view = await setView(guard, sessionId, { workspace, mode }, verdict);
  view.sessionId = order.sessionId;
  try {
    return await runOwnCommand(context, { ...order, sessionId }, signal);
  } finally {
    if (guard.views.get(sessionId) === view) guard.views.delete(sessionId);
  }
}
