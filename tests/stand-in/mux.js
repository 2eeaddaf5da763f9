// Relays one remote.mux socket, translating the items of its streams.
import WebSocket, { WebSocketServer } from "ws";
import { passedOn } from "./real-dsh.js";
import { NO_SUCH_METHOD } from "./translator.js";

const sockets = new WebSocketServer({ noServer: true });

/** The client's upgrade is accepted only once dsh has accepted ours. */
export function relayMux(dsh, translator, request, socket, head) {
  // dsh's heartbeat is passed on, so it is the client that must answer it.
  const options = { headers: passedOn(request.headers), autoPong: false };
  const upstream = new WebSocket(`ws://127.0.0.1:${dsh.port}${request.url}`, options);
  socket.on("close", () => upstream.terminate());
  upstream.on("error", () => socket.destroy());
  upstream.on("unexpected-response", (_, { statusCode, statusMessage }) => {
    socket.end(`HTTP/1.1 ${statusCode} ${statusMessage}\r\ncontent-length: 0\r\n\r\n`);
  });
  upstream.on("open", () => {
    sockets.handleUpgrade(request, socket, head, (client) => join(client, upstream, translator));
  });
}

function join(client, upstream, translator) {
  const openings = new Map();
  translator.fault.onSocket?.(client);

  client.on("error", () => client.terminate());
  client.on("pong", (data) => upstream.pong(data));
  client.on("message", (text) => {
    const frame = JSON.parse(text);
    if (frame.type === "open") {
      if (translator.lacks(frame.endpoint)) frame.endpoint = NO_SUCH_METHOD;
      openings.set(frame.streamId, frame);
    }
    upstream.send(JSON.stringify(frame));
  });

  // Translating an item may take a call to dsh, and later frames must not overtake it.
  let queue = Promise.resolve();
  const inOrder = (step) => {
    queue = queue.then(step).catch((error) => {
      console.error("stand-in:", error);
      client.terminate();
    });
  };
  const pass = async (frame) => {
    if (frame.type === "item") {
      frame.value = await translator.item(frame.value, openings.get(frame.streamId));
    }
    client.send(JSON.stringify(frame));
  };
  upstream.on("ping", (data) => client.ping(data));
  upstream.on("message", (text) => inOrder(() => pass(JSON.parse(text))));
  upstream.on("close", () => inOrder(() => client.terminate()));
}
