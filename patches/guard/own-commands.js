// Runs a command of the gateway's as dsh would run one of the agent's: in its folder, with its
// variables, and in the sandbox.

/** The op's own timeout ends it sooner. */
const TIMEOUT_MS = 24 * 3600 * 1000;
/** Of each of its two streams. What went wrong is at the end. */
const KEPT_CHARS = 4000;

/**
 * Gives no exit code for a command that could not start, or was ended.
 * @param {Context} context
 * @param {Agent} agent
 * @param {string} command
 * @param {AbortSignal} signal
 * @returns {Promise<{exitCode: number | null, output: string}>}
 */
export async function runOwnCommand(context, { session }, command, signal) {
  try {
    const shell = context.get("shell");
    const policy = context.get("sandboxPolicy").resolve({ session });
    const request = {
      command,
      signal,
      workdir: session.header.cwd,
      dshEnv: { DSH_SESSION_ID: session.header.id },
      sandboxPolicy: { ...policy, mode: "workspace-write" },
    };
    const spec = { ...shell.resolve(request), timeoutMs: TIMEOUT_MS };
    // From 0.2 on, a command gives a handle first.
    const result = await (shell.run ? shell.run(spec) : (await shell.execute(spec)).result());
    const ends = [result.stdout, result.stderr].map(({ text }) => text.trim().slice(-KEPT_CHARS));
    return { exitCode: result.exitCode, output: ends.filter(Boolean).join("\n") };
  } catch (error) {
    return { exitCode: null, output: String(error) };
  }
}
