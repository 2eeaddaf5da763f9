// The gateway's API, from a page at its own origin.
import { say } from "./language.js";

/** The gateway answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/**
 * @param {string} route Under `/gateway/v1/` unless it starts with a slash.
 * @param {object} [body]
 * @param {string} [method]
 * @returns {Promise<any>} JSON, or else text.
 */
export async function api(route, body, method = body ? "POST" : "GET") {
  const url = route.startsWith("/") ? route : `/gateway/v1/${route}`;
  // The page's language is the reader's choice, and need not be the browser's.
  const headers = { "accept-language": say("zh", "en") };
  const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) }).catch(
    () => {
      throw new Error(say("连不上网关。", "The gateway cannot be reached."));
    },
  );
  const isJson = response.headers.get("content-type")?.startsWith("application/json");
  const reply = isJson ? await response.json() : await response.text();
  if (!response.ok) throw new Refusal(response.status, reply.detail ?? `HTTP ${response.status}`);
  return reply;
}
