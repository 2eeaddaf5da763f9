// Decides for each request whether it is translated or relayed as it is.
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import readline from "node:readline";
import { pipeline } from "node:stream/promises";
import { relayMux } from "./mux.js";
import { HttpRefusal, Refusal, textOf } from "./real-dsh.js";
import { Translator } from "./translator.js";

const HTML = "text/html; charset=utf-8";
const LOGIN_PAGE = "<!doctype html><title>Sign in</title><p>Open the link that dsh printed.</p>";

/**
 * The page is still 0.2.1's and knows only the old spellings, so nothing is translated for it. A
 * browser marks each request with one of these headers. The gateway's own client sends neither, and
 * nor do Node's fetch and `ws`.
 */
const isFromPage = ({ headers }) => "origin" in headers || "sec-fetch-site" in headers;

const pathOf = ({ url }) => url.split("?")[0];

export function standInServer(dsh, dialect, options) {
  const withVersion = (text) => text.replace(/(?<="release":{"version":")[^"]+/, dialect.version);

  /** With `noLogin` every request is let in, as by a login plugin that trusts this machine. */
  async function admit({ headers }) {
    if (options.noLogin) headers.cookie = await dsh.cookieFor(headers);
    return new Translator(dialect, options, dsh.callerWith(headers));
  }

  async function onRequest(request, response) {
    if ("x-dsh-gateway-call" in request.headers) return relay(request, response);
    const translator = await admit(request);
    const path = pathOf(request);
    if (path === "/" || path === "/index.html") return serveIndex(request, response, translator);
    if (path === "/plugins/events") return servePluginEvents(request, response);
    if (isFromPage(request)) return relay(request, response);
    const isCall = request.method === "POST" && path.startsWith("/api/");
    const handler = isCall && translator.handlerOf(path.slice("/api/".length));
    return handler ? answerCall(request, response, handler) : relay(request, response);
  }

  async function onUpgrade(request, socket, head) {
    socket.on("error", () => socket.destroy());
    const translator = await admit(request);
    if (pathOf(request) === "/api/remote.mux" && !isFromPage(request)) {
      return relayMux(dsh, translator, request, socket, head);
    }
    const upstream = net.connect(dsh.port, "127.0.0.1");
    const fields = Object.entries(request.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    upstream.write(`GET ${request.url} HTTP/1.1\r\n${fields.join("")}\r\n`);
    upstream.write(head);
    await pipeline(socket, upstream, socket);
  }

  async function forward(request, response, headers) {
    const upstream = dsh.request(request.method, request.url, headers);
    upstream.on("error", () => response.destroy());
    response.on("close", () => upstream.destroy());
    const [reply] = await once(request.pipe(upstream), "response");
    return reply;
  }

  async function relay(request, response) {
    const reply = await forward(request, response, request.headers);
    response.writeHead(reply.statusCode, reply.headers).flushHeaders();
    await pipeline(reply, response);
  }

  async function serveIndex(request, response, { fault }) {
    const plain = { ...request.headers, "accept-encoding": "identity" };
    const reply = await forward(request, response, plain);
    const body = await textOf(reply);
    if (reply.statusCode === 401 && dialect.hasLoginPage) {
      return response.writeHead(401, { "content-type": HTML }).end(LOGIN_PAGE);
    }
    if (reply.statusCode === 200) reply.headers["content-type"] = fault.indexType ?? HTML;
    delete reply.headers["content-length"];
    response.writeHead(reply.statusCode, reply.headers).end(withVersion(body));
  }

  /** The page stops and asks for a reload if this stream names another release than the index. */
  async function servePluginEvents(request, response) {
    if (dialect.lacksPluginEvents && !isFromPage(request)) {
      return response.writeHead(404).end("not found");
    }
    const reply = await forward(request, response, request.headers);
    response.writeHead(reply.statusCode, reply.headers).flushHeaders();
    for await (const line of readline.createInterface(reply)) {
      response.write(`${withVersion(line)}\n`);
    }
    response.end();
  }

  // A failure on either side drops the client's connection, as a failure of dsh itself would.
  return http
    .createServer((request, response) => {
      onRequest(request, response).catch(() => response.destroy());
    })
    .on("upgrade", (request, socket, head) => {
      onUpgrade(request, socket, head).catch(() => socket.destroy());
    });
}

async function answerCall(request, response, handler) {
  const { rpcId, payload } = JSON.parse(await textOf(request));
  const answer = (result) => {
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify({ type: "server-response", rpcId, result }));
  };
  try {
    answer({ ok: true, value: await handler(payload?.args) });
  } catch (error) {
    const { status, code, message, details } = error;
    if (error instanceof Refusal) return answer({ ok: false, error: { code, message, details } });
    const isFromDsh = error instanceof HttpRefusal;
    response.writeHead(isFromDsh ? status : 500, { "content-type": "text/plain" });
    response.end(isFromDsh ? message : error.stack);
  }
}
