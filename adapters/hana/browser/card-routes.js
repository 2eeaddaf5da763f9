// The routes of one op on a card. A card has a page for its own op, and one for each that was
// started on it.
import { call, query } from "./hana.js";

/** The gateway itself waits up to 25 s for dsh to confirm a decision. */
const DECISION_TIMEOUT_MS = 30_000;

export class CardRoutes {
  #page;
  #afterChange;

  /**
   * @param {number | undefined} page The latest by default.
   * @param {() => Promise<void>} [afterChange] Runs after a failure too, which may hide a success.
   */
  constructor(page, afterChange) {
    this.#page = page;
    this.#afterChange = afterChange;
  }

  /**
   * @param {string} name
   * @param {Record<string, string>} [fields]
   */
  read(name, fields) {
    return call(this.#address(name, fields));
  }

  /**
   * @param {string} name
   * @param {object} body
   * @param {string} [idempotencyKey]
   */
  async send(name, body, idempotencyKey) {
    const timeoutMs = name === "decide" ? DECISION_TIMEOUT_MS : undefined;
    const sending = call(this.#address(name, { idempotencyKey }), body, timeoutMs);
    return (await sending.finally(this.#afterChange)).result;
  }

  /**
   * @param {string} name
   * @param {Record<string, string | undefined>} [fields]
   */
  #address(name, fields) {
    const ofCard = { opId: query.get("opId"), sessionId: query.get("sessionId") };
    const given = Object.entries({ ...ofCard, page: this.#page?.toString(), ...fields });
    const pairs = given.flatMap(([key, value]) => (value ? [[key, value]] : []));
    return `/ops/${name}?${new URLSearchParams(pairs)}`;
  }
}
