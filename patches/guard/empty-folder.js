// A session that is made with no folder would get the one that dsh was started in. dsh reads `.env`
// from that one, so it stays hidden, and the session gets an empty folder of its own.
import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { wrapMethod } from "./wrap.js";

/**
 * @param {Context} context
 * @param {GuardSettings} settings
 */
export function giveEmptyFolders(context, { dataFolder }) {
  /** @param {{workspaceId?: string, cwd?: string, sessionId?: string}} request */
  function withFolder(request) {
    const isPlaced = request.workspaceId || (request.cwd && request.cwd !== process.cwd());
    if (isPlaced) return request;
    // dsh refuses a repeat of the call that names another folder.
    const digest = createHash("sha256").update(request.sessionId ?? randomUUID());
    const cwd = path.join(dataFolder, "workspaces", digest.digest("hex").slice(0, 12));
    fs.mkdirSync(cwd, { recursive: true, mode: 0o700 });
    return { ...request, cwd: fs.realpathSync.native(cwd) };
  }

  context.inject(["sessionController"], (/** @type {Context} */ { sessionController }) => {
    wrapMethod(sessionController.commands ?? {}, "create", (create, request, ...rest) =>
      create(withFolder(request), ...rest),
    );
  });
  // 0.1.0
  context.inject(["apiProxy"], (/** @type {Context} */ { apiProxy: { sessions } }) => {
    const { create } = sessions;
    sessions.create = (/** @type {any} */ call) =>
      create({ ...call, payload: withFolder(call.payload) });
  });
}
