// Stands in for `cloudflared tunnel --url URL`: prints what that prints, and relays on loopback.
import fs from "node:fs";
import net from "node:net";

const [stateFile, ...args] = process.argv.slice(2);
const target = new URL(args[args.indexOf("--url") + 1]);
const host = `tunnel-${process.pid}.trycloudflare.com`;

const server = net.createServer((client) => {
  const gateway = net.connect(target.port, target.hostname).on("error", () => {});
  client
    .on("error", () => {})
    .pipe(gateway)
    .pipe(client);
});
server.listen(0, "127.0.0.1", () => {
  fs.writeFileSync(
    stateFile,
    JSON.stringify({ pid: process.pid, host, port: server.address().port }),
  );
  console.error("INF Subject to the terms (https://www.cloudflare.com/website-terms/).");
  console.error(`INF |  https://${host}  |`);
  console.error("ERR a request came from https://visitor.trycloudflare.com");
});
