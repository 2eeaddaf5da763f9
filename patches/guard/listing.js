// dsh 0.1.0 reads the head of every stored session to find one, so that reading all their
// histories takes quadratic time. This lets such a search use the latest list.
import { wrapMethod } from "./wrap.js";

/** For sessions that another process makes or deletes. */
const LIST_LIFE_MS = 10_000;

/** @param {Context} context */
export function reuseListing(context) {
  /** @type {{headers: Promise<unknown[]>, madeAt: number} | null} */
  let latest = null;
  const forget = () => void (latest = null);
  context.on("session/created", forget);
  context.on("session/disposed", forget);
  wrapMethod(context.sessionPersistence, "list", async (list, signal) => {
    // Only a search for one session comes with no signal.
    if (signal) {
      forget();
      return list(signal);
    }
    if (!latest || Date.now() - latest.madeAt > LIST_LIFE_MS) {
      latest = { headers: list(), madeAt: Date.now() };
      latest.headers.catch(forget);
    }
    return [...(await latest.headers)];
  });
}
