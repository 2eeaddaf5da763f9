// Small servers for the faults that a real dsh cannot be made to produce, and for receiving
// notices.
import http from "node:http";
import net from "node:net";
import { WebSocketServer } from "ws";

/**
 * An upstream that speaks neither of dsh's wires. `seen` has every request but the gateway's own
 * probes, and `routes` can be added to.
 */
export async function fakeUpstream(scope) {
  const [seen, routes] = [[], {}];
  const isProbe = (request) =>
    !request.headers["x-test"] && /^\/($|api\/session[./]list$)/.test(request.url);
  const server = http.createServer({ maxHeaderSize: 1 << 20 }, async (request, response) => {
    if (!isProbe(request)) seen.push(request);
    const route = routes[request.url.split("?")[0]];
    if (route) return route(request, response);
    request.body = await request.toArray().then(Buffer.concat, () => "cut");
    if (request.url === "/")
      return response.setHeader("content-type", "text/html").end("<html><head></head></html>");
    response.end("ok");
  });
  const sockets = new WebSocketServer({ server, maxPayload: 0 });
  sockets.on("connection", (socket, request) => {
    seen.push(Object.assign(request, { ws: socket }));
    socket.on("error", () => {}).on("message", (data, binary) => socket.send(data, { binary }));
  });
  return Object.assign(await scope.listen(server), { seen, routes });
}

/**
 * A TCP relay to `port`. `cut()` drops its connections, and while `blocked` it takes no new ones.
 */
export async function relay(scope, port, onPair = () => {}) {
  const server = net.createServer((client) => {
    if (server.blocked) return client.destroy();
    const upstream = net.connect(port, "127.0.0.1");
    upstream.on("error", () => {}).on("close", () => client.end());
    client.on("close", () => upstream.destroy());
    client.pipe(upstream).pipe(client);
    onPair(client, upstream);
  });
  return scope.listen(server);
}

/** Records what is posted to it. `statuses` are used up first, then it answers 200 with `reply`. */
export async function receiver(scope) {
  const server = http.createServer(async (request, response) => {
    const text = String(Buffer.concat(await request.toArray()));
    const status = server.statuses.shift() ?? 200;
    server.posts.push({
      url: request.url,
      headers: request.headers,
      text,
      body: JSON.parse(text),
      status,
      at: Date.now(),
    });
    response
      .writeHead(status, { "content-type": "application/json", ...server.replyHeaders })
      .end(JSON.stringify(server.reply));
  });
  const notices = (type, sessionId) =>
    server.posts
      .map(({ body }) => body)
      .filter((notice) => notice.type === type && notice.data.sessionId === sessionId);
  return Object.assign(await scope.listen(server), { posts: [], statuses: [], reply: {}, notices });
}

/** A raw connection. `received` grows, and `ended` resolves with all of it. */
export function raw(scope, port, bytes) {
  const socket = Object.assign(net.connect(port, "127.0.0.1"), { received: "" });
  socket.on("data", (chunk) => (socket.received += chunk.toString("latin1"))).on("error", () => {});
  socket.ended = new Promise((resolve) => socket.on("close", () => resolve(socket.received)));
  scope.defer(() => socket.destroy());
  socket.write(bytes);
  return socket;
}

/**
 * A network that can drop in silence. What was connected then never works again, and as after a
 * real outage, is reset only when the client next sends something.
 */
export async function flakyNetwork(scope, port) {
  const pairs = [];
  let isDown = false;
  const strand = ([client, upstream]) => {
    client.unpipe(upstream);
    upstream.unpipe(client).removeAllListeners("close").destroy();
    client.on("data", () => isDown || client.resetAndDestroy()).resume();
  };
  const server = await relay(scope, port, (...pair) => (isDown ? strand(pair) : pairs.push(pair)));
  server.drop = () => ((isDown = true), pairs.splice(0).forEach(strand));
  server.restore = () => (isDown = false);
  return server;
}
