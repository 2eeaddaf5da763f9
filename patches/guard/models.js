// Choosing a session's model also makes it the user's default, which dsh then saves to disk. For an
// op that is not wanted, and putting the default back takes longer than all else before its prompt.
import { AsyncLocalStorage } from "node:async_hooks";
import { wrapMethod } from "./wrap.js";

/** @type {AsyncLocalStorage<true>} */
const forAnOp = new AsyncLocalStorage();

/** @param {Context} context */
export const defaultModel = (context) => context.get("agentDefaultModel").currentSelection();

/**
 * Throws if this dsh has no such way, or refuses the model. The gateway then asks dsh as usual.
 * @param {Context} context
 * @param {{sessionId: string, provider: string, model: string}} request
 */
export async function selectModel(context, request) {
  const isWrapped = wrapMethod(
    context.get("agentDefaultModel"),
    "saveSelection",
    async (save, ...args) => (forAnOp.getStore() ? undefined : save(...args)),
  );
  if (!isWrapped) throw new Error("this dsh saves its default model in another way");
  await forAnOp.run(true, async () => {
    const controller = context.get("sessionController");
    if (controller) return controller.selectModel(request);
    // 0.1.0
    const call = { rpcId: "dsh-gateway", payload: request };
    const { result } = await context.get("apiProxy").sessions.selectModel(call);
    if (!result.ok) throw new Error(result.error.message);
  });
}
