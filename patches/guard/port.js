// Makes dsh's port answer only the gateway and dsh's own plugins, and takes the gateway's calls to the guard.
import { createHash } from "node:crypto";
import { json } from "node:stream/consumers";
import { markOwnCalls } from "./own-calls.js";

/** @import { IncomingMessage, Server, ServerResponse } from "node:http" */
/** @typedef {Record<string, (args: any, signal: AbortSignal) => Promise<unknown>>} Calls */

const SECRET_HEADER = "x-dsh-gateway-secret";
/** The proxy never passes this one on, so no visitor's request can be such a call. */
const CALL_HEADER = "x-dsh-gateway-call";
const EVENTS = new Set(["request", "checkContinue", "checkExpectation", "upgrade", "connect"]);
const REFUSAL = "This dsh answers only its gateway. Run `dsh-gateway open` for a link.\n";

/**
 * No release has one hook that sees every request, so the server's own events are wrapped.
 * @param {Server} server
 * @param {Guard} guard
 * @param {Calls} calls
 */
export function guardPort(server, { settings, channel }, calls) {
  const { secretDigest, guardsPort } = settings;
  const ownPass = markOwnCalls(server, SECRET_HEADER);
  /** @type {(event: string, ...args: any[]) => boolean} */
  const emit = server.emit.bind(server);
  /** @param {string} event @param {any[]} args */
  server.emit = (event, ...args) => {
    if (!EVENTS.has(event)) return emit(event, ...args);
    const [request, peer] = args;
    const secret = takeHeader(request, SECRET_HEADER) ?? "";
    const isGateway = createHash("sha256").update(secret).digest("base64url") === secretDigest;
    const call = request.headers[CALL_HEADER];
    if (isGateway && event === "request" && call) answer(calls[call], request, peer);
    else if (isGateway && event === "upgrade" && call === "steps") channel.accept(peer);
    else if (isGateway || secret === ownPass || !guardsPort) return emit(event, ...args);
    else if (event === "upgrade" || event === "connect") refuseSocket(peer);
    else peer.writeHead(403, { connection: "close", "content-type": "text/plain" }).end(REFUSAL);
    return true;
  };
}

/**
 * Removes it too, so that no plugin can log or echo it.
 * @param {IncomingMessage} request
 * @param {string} name
 */
function takeHeader({ headers, rawHeaders }, name) {
  const value = headers[name];
  delete headers[name];
  for (let index = 0; index < rawHeaders.length; index += 2) {
    if (rawHeaders[index].toLowerCase() === name) rawHeaders[index + 1] = "";
  }
  return value?.toString();
}

/** @param {import("node:stream").Duplex} socket */
function refuseSocket(socket) {
  socket.on("error", () => {});
  const head = "HTTP/1.1 403 Forbidden\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";
  socket.end(head, () => socket.destroy());
}

/**
 * @param {Calls[string]} call
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 */
async function answer(call, request, response) {
  const hungUp = new AbortController();
  response.on("close", () => response.writableEnded || hungUp.abort());
  let result;
  try {
    result = { ok: true, value: await call(await json(request), hungUp.signal) };
  } catch (error) {
    result = { ok: false, error: { code: "guard", message: String(error) } };
  }
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ result }));
}
