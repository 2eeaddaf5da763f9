// The gateway's API, from a page at its own origin.
import { say } from "./language.js";

const READ_TIMEOUT_MS = 15_000;
/** An undo of a large op, or a first worktree, may take this long. */
const WRITE_TIMEOUT_MS = 120_000;
/** The gateway itself waits up to 25 s for dsh to confirm a decision. */
const DECISION_TIMEOUT_MS = 30_000;

/** The gateway answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {any} reply Its JSON, or else its text.
   */
  constructor(status, reply) {
    super(reply.detail ?? `HTTP ${status}`);
    this.status = status;
    this.reply = reply;
  }
}

/** No whole reply came, so a request that changes something may or may not have been carried out. */
export class NoReply extends Error {
  /** @param {string} method */
  constructor(method) {
    const unknown = say(
      "网关没有回应，不确定是否已经生效。",
      "The gateway did not answer, so this may not have been done.",
    );
    super(method === "GET" ? say("连不上网关。", "The gateway cannot be reached.") : unknown);
  }
}

let connection = new AbortController();

/** For when the network is known to have dropped. A request would otherwise wait out its time. */
export function abortRequests() {
  connection.abort();
  connection = new AbortController();
}

/**
 * @param {string} route Under `/gateway/v1/` unless it starts with a slash.
 * @param {object} [body]
 * @param {{method?: string, idempotencyKey?: string, timeoutMs?: number}} [options]
 * @returns {Promise<any>} JSON, or else text.
 */
export async function api(route, body, options = {}) {
  const { method = body ? "POST" : "GET", idempotencyKey } = options;
  const { timeoutMs = method === "GET" ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS } = options;
  const url = route.startsWith("/") ? route : `/gateway/v1/${route}`;
  // The page's language is the reader's choice, and need not be the browser's.
  const headers = new Headers({ "accept-language": say("zh", "en") });
  if (idempotencyKey) headers.set("idempotency-key", idempotencyKey);
  const signal = AbortSignal.any([connection.signal, AbortSignal.timeout(timeoutMs)]);
  let response, reply;
  try {
    response = await fetch(url, { method, headers, signal, body: body && JSON.stringify(body) });
    const isJson = response.headers.get("content-type")?.startsWith("application/json");
    reply = isJson ? await response.json() : await response.text();
  } catch {
    throw new NoReply(method);
  }
  if (!response.ok) throw new Refusal(response.status, reply);
  return reply;
}

/**
 * @param {Decision} decision
 * @param {string} route Of an approval, or of its notice's link.
 */
export const sendDecision = (decision, route) =>
  api(route, decision, { timeoutMs: DECISION_TIMEOUT_MS });

/**
 * @param {Approval} approval
 * @returns {Promise<Approval>}
 */
export const loadApproval = ({ approvalId }) => api(`approvals/${encodeURIComponent(approvalId)}`);
