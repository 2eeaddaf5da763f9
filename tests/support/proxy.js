// A stand-in for the proxies that people name in their environment.
import { once } from "node:events";
import net from "node:net";
import tls from "node:tls";

const TLS_HANDSHAKE = 0x16;

/** A client waits for each answer, so a chunk is a whole message. */
const next = async (socket) => (await once(socket, "data"))[0];

/** Those at the start of `bytes`, each after a byte that gives its length. */
function countedStrings(bytes, count) {
  if (!count) return [];
  const end = 1 + bytes[0];
  return [String(bytes.subarray(1, end)), ...countedStrings(bytes.subarray(end), count - 1)];
}

function connectHttp(request) {
  const [, host] = /^CONNECT (\S+):/.exec(request);
  const [, login] = /^proxy-authorization: Basic (\S+)/im.exec(request) ?? [];
  return { words: ["http", login && atob(login), host], reply: "HTTP/1.1 200 OK\r\n\r\n" };
}

function connectSocks4(request) {
  const [, name] = String(request.subarray(8)).split("\0");
  const words = ["socks4", name || request.subarray(4, 8).join(".")];
  return { words, reply: Buffer.of(0, 90, 0, 0, 0, 0, 0, 0) };
}

async function connectSocks5(greeting, client) {
  const hasPassword = greeting.subarray(2).includes(2);
  client.write(Buffer.of(5, hasPassword ? 2 : 0));
  const login = hasPassword && countedStrings((await next(client)).subarray(1), 2).join(":");
  if (hasPassword) client.write(Buffer.of(1, 0));
  const [host] = countedStrings((await next(client)).subarray(4), 1);
  return { words: ["socks5", login, host], reply: Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0) };
}

/**
 * Speaks HTTP's CONNECT, plain or over TLS, and SOCKS 4 and 5. Whatever host it is asked for, it
 * leads to `port` on loopback. `asked` has each request's protocol, login and host.
 */
export async function anyProxy(scope, port, identity) {
  const asked = [];
  async function serve(client, layer) {
    const first = await next(client.on("error", () => {}));
    if (first[0] === TLS_HANDSHAKE) {
      client.pause().unshift(first);
      return serve(new tls.TLSSocket(client, { isServer: true, ...identity }), "tls");
    }
    const connect = { 4: connectSocks4, 5: connectSocks5 }[first[0]] ?? connectHttp;
    const { words, reply } = await connect(first, client);
    asked.push([layer, ...words].filter(Boolean).join(" "));
    client.write(reply);
    const service = net.connect(port, "127.0.0.1").on("error", () => {});
    client.pipe(service).pipe(client);
  }
  return Object.assign(await scope.listen(net.createServer(serve)), { asked });
}
