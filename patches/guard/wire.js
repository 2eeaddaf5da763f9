// Sees the HTTP requests behind a paid call, for what dsh does not pass on: whether the provider
// took it, and usage that dsh drops or never reads.
import { AsyncLocalStorage } from "node:async_hooks";

/** A stream's usage is in its first and its last events. */
const KEPT_BYTES = 8192;

/** @typedef {(send: () => Promise<Response>, path: string, init?: RequestInit) => Promise<Response>} Watcher */

/** @type {AsyncLocalStorage<Watcher>} */
const watchers = new AsyncLocalStorage();

/**
 * Runs `work` so that `watcher` makes each of its calls to `fetch`.
 * @template T
 * @param {Watcher} watcher
 * @param {() => T} work
 */
export const watching = (watcher, work) => watchers.run(watcher, work);

export function watchFetch() {
  // dsh starts a plugin again when its settings change.
  /** @type {typeof fetch} */
  const original = Object(fetch).unwatched ?? fetch;
  /** @type {typeof fetch} */
  const watched = (input, init) => {
    const watcher = watchers.getStore();
    const url = watcher && String(input instanceof Request ? input.url : input);
    if (!url || !URL.canParse(url)) return original(input, init);
    return watcher(() => original(input, init), new URL(url).pathname, init);
  };
  globalThis.fetch = Object.assign(watched, { unwatched: original });
}

/**
 * Usage in the Messages dialect, as dsh would have logged it.
 * @param {any} usage
 */
export const usageOfMessage = (usage) => ({
  inputTokens: usage?.input_tokens,
  outputTokens: usage?.output_tokens,
  cacheReadTokens: usage?.cache_read_input_tokens,
  cacheWriteTokens: usage?.cache_creation_input_tokens,
});

/**
 * Passes a stream in the Messages dialect on, and keeps its two ends.
 * @param {Response} response
 * @returns {[Response, () => object | undefined]} with the usage, once the stream has given all of it
 */
export function tapMessages(response) {
  /** @type {Uint8Array[]} */
  const head = [];
  /** @type {Uint8Array[]} */
  const tail = [];
  let [bytes, tailBytes] = [0, 0];
  const tap = new TransformStream({
    transform(chunk, stream) {
      if (bytes < KEPT_BYTES) head.push(chunk);
      bytes += chunk.length;
      tail.push(chunk);
      tailBytes += chunk.length;
      while (tailBytes - tail[0].length >= KEPT_BYTES) tailBytes -= tail.splice(0, 1)[0].length;
      stream.enqueue(chunk);
    },
  });
  function usage() {
    const first = eventsIn(head).find(({ type }) => type === "message_start");
    const last = eventsIn(tail).findLast(({ type }) => type === "message_delta");
    return last?.usage && usageOfMessage({ ...first?.message?.usage, ...last.usage });
  }
  return [new Response(response.body?.pipeThrough(tap), response), usage];
}

/**
 * @param {Uint8Array[]} chunks
 * @returns {any[]}
 */
function eventsIn(chunks) {
  const lines = String(Buffer.concat(chunks)).matchAll(/^data: ?(\{.*)$/gm);
  return [...lines].flatMap(([, json]) => {
    try {
      return JSON.parse(json);
    } catch {
      // It was cut where the kept part ends.
      return [];
    }
  });
}
