// Meters DeepSeek's web search and its Search and Fetch APIs, which go past dsh's service for models.
import { usageOfMessage, watching } from "./wire.js";
import { wrapMethod } from "./wrap.js";

/** @import { Meter } from "./meter.js" */
/** @import { Watcher } from "./wire.js" */

const PROVIDER = "deepseek-official";

/**
 * @param {any} web dsh's service
 * @param {Meter} meter
 * @param {Turns} turns
 */
export function meterWebCalls(web, meter, turns) {
  /**
   * @param {string} id dsh's name for the provider of searches or pages
   * @param {"search" | "fetch"} purpose
   * @returns {Watcher}
   */
  const watcherFor = (id, purpose) => async (send, path, init) => {
    const isPricedByRequest = path.endsWith(`/${purpose}`);
    if (!isPricedByRequest && !path.endsWith("/messages")) return send();
    const model = isPricedByRequest ? id : String(JSON.parse(String(init?.body)).model);
    const payer = turns.payer(turns.initiator());
    const charge = meter.begin({ ...payer, purpose, provider: PROVIDER, model, isPricedByRequest });
    charge.send();
    const response = await send().catch((error) => {
      charge.end(init?.signal?.aborted ? "cut" : "free");
      throw error;
    });
    if (!response.ok) charge.end("free");
    else if (isPricedByRequest) charge.end("whole");
    else {
      const reading = response.clone().json();
      await reading.then(
        (/** @type {any} */ body) => charge.end("whole", usageOfMessage(body?.usage)),
        () => charge.end("cut"),
      );
    }
    return response;
  };

  for (const purpose of /** @type {const} */ (["search", "fetch"])) {
    // Providers come and go with dsh's settings, so they are looked for at each use.
    wrapMethod(web, purpose, (use, ...args) => {
      for (const [id, provider] of web[`${purpose}Providers`] ?? []) {
        if (!id.startsWith("deepseek")) continue;
        wrapMethod(provider, purpose, (ask, ...request) =>
          watching(watcherFor(id, purpose), () => ask(...request)),
        );
      }
      return use(...args);
    });
  }
}
