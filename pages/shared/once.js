// Lets a person repeat a request whose reply was lost, without its being carried out twice.
import { keep, recall } from "./kept.js";

/** `randomUUID` is missing from a page that is served over plain HTTP. */
const newKey = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

/**
 * Gives a request the same idempotency key until it has succeeded, through a reload too.
 * @param {string} name Of the form that sends it.
 * @returns {<T>(body: object, send: (idempotencyKey: string) => Promise<T>) => Promise<T>}
 */
export const useOnce = (name) => async (body, send) => {
  const place = `unconfirmed ${name}`;
  const request = JSON.stringify(body);
  const earlier = recall(place);
  const idempotencyKey = earlier?.request === request ? earlier.idempotencyKey : newKey();
  keep(place, { request, idempotencyKey });
  const reply = await send(idempotencyKey);
  keep(place, undefined);
  return reply;
};
