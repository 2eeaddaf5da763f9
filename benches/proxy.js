// The cost of the proxy, with its credential check, beside one nginx worker.
// The proxy under test has the first core to itself; the load and the upstream share the second.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import WebSocket from "ws";
import { Gateway } from "../tests/support/gateway.js";
import { NEWEST, freePort, sleep, until } from "../tests/support/rig.js";
import { startNginx } from "../tests/support/tls.js";
import { fakeUpstream } from "../tests/support/wire.js";
import { median, quantile, residentMb, within } from "./support.js";

const pin = (pid, core) => execFileSync("taskset", ["-apc", String(core), String(pid)]);
const cpuTicks = (pid) =>
  fs
    .readFileSync(`/proc/${pid}/stat`, "utf8")
    .split(" ")
    .slice(13, 15)
    .reduce((sum, ticks) => sum + Number(ticks), 0);

function load({ port, pid }, token, seconds, ...more) {
  const before = cpuTicks(pid);
  const args = [
    "-c",
    "1",
    "wrk",
    ...more,
    "-t1",
    "-c32",
    `-d${seconds}s`,
    "--latency",
    "-H",
    `Authorization: Bearer ${token}`,
    `http://127.0.0.1:${port}/api/x`,
  ];
  const report = execFileSync("taskset", args, { encoding: "utf8" });
  if (/Non-2xx|Socket errors/.test(report)) throw new Error(report);
  const [, p99, unit] = /99%\s+([\d.]+)(\w+)/.exec(report);
  const rate = Number(/Requests\/sec:\s+([\d.]+)/.exec(report)[1]);
  return {
    rate,
    p99: p99 * { us: 0.001, ms: 1, s: 1000 }[unit],
    cpu: ((cpuTicks(pid) - before) * 1e4) / (rate * seconds),
  };
}

await within(async (scope) => {
  const [upstreamPort, nginxPort] = [await freePort(), await freePort()];
  const lasting = "keepalive_requests 100000000;";
  const upstream = await startNginx(
    scope,
    upstreamPort,
    `${lasting} server { listen 127.0.0.1:${upstreamPort}; return 200 ok; }`,
  );
  const front = `${lasting} upstream u { server 127.0.0.1:${upstreamPort}; keepalive 64; ${lasting} }
    server { listen 127.0.0.1:${nginxPort}; location / { proxy_pass http://u; proxy_http_version 1.1; proxy_set_header Connection ""; } }`;
  const nginx = { port: nginxPort, pid: (await startNginx(scope, nginxPort, front)).pid };
  // Launched and not attached, so that the guard is on. This dsh only names the upstream, and waits.
  const dsh = path.join(scope.folder(), "dsh");
  fs.writeFileSync(
    dsh,
    `#!/bin/sh\n[ "$1" = --version ] && exec echo ${NEWEST.version}\necho "dsh web: http://127.0.0.1:${upstreamPort}/"\nexec sleep 3600\n`,
    { mode: 0o755 },
  );
  const gateway = await new Gateway(scope, { args: ["--dsh", dsh] }).start();
  await until(
    async () => (await gateway.request("/api/x", { headers: gateway.bearer })).status === 200,
    () => gateway.process.err,
  );
  const ours = { port: gateway.port, pid: gateway.process.pid };
  pin(upstream.pid, 1);
  for (const proxy of [nginx, ours]) {
    pin(proxy.pid, 0);
    load(proxy, gateway.token, 1);
  }
  const runs = Array.from({ length: 5 }, () =>
    [ours, nginx].map((proxy) => load(proxy, gateway.token, 4)),
  );
  for (const [field, name, unit] of [
    ["rate", "requests a second", ""],
    ["p99", "p99 latency", " ms"],
    ["cpu", "CPU a request", " µs"],
  ]) {
    const [a, b] = [0, 1].map((at) =>
      Number(median(runs.map((run) => run[at][field])).toPrecision(3)),
    );
    console.log(
      `${name}: ${median(runs.map((run) => run[0][field] / run[1][field])).toFixed(2)} of nginx (${a}${unit} against ${b}${unit})`,
    );
  }
  const unguarded = await Gateway.attached(scope, `http://127.0.0.1:${upstreamPort}`);
  pin(unguarded.process.pid, 0);
  const [guarded, plain] = [gateway, unguarded].map(
    ({ port, process, token }) =>
      load({ port, pid: process.pid }, token, 2, "-H", "Connection: close").cpu,
  );
  console.log(
    `CPU a new connection: ${(guarded / plain).toFixed(1)} times that without the guard (${guarded.toFixed(0)} µs against ${plain.toFixed(0)} µs)`,
  );
});

await within(async (scope) => {
  const upstream = await fakeUpstream(scope);
  const gateway = await Gateway.attached(scope, upstream.url);
  const open = async (url) => {
    const socket = new WebSocket(`${url}/socket`, { headers: gateway.bearer });
    scope.defer(() => socket.terminate());
    return once(socket, "open").then(() => socket);
  };
  await sleep(1000);
  const memory = (name, target) => {
    const mb = residentMb(gateway.process.pid);
    console.log(
      `${name}: ${mb.toFixed(1)} MB resident, ${(mb / target).toFixed(2)} of the ${target} MB target`,
    );
  };
  memory("idle", 20);

  const sockets = [await open(gateway.url), await open(upstream.url)];
  const times = [[], []];
  const frame = "x".repeat(360);
  for (let n = 0; n < 40_000; n++) {
    const began = performance.now();
    sockets[n % 2].send(frame);
    await once(sockets[n % 2], "message");
    times[n % 2].push(performance.now() - began);
  }
  const [relayed, direct] = times.map((samples) => quantile(samples, 0.99));
  console.log(
    `an echoed frame, relayed twice: p99 ${relayed.toFixed(3)} ms against ${direct.toFixed(3)} ms direct, ${(relayed / direct).toFixed(1)} times`,
  );

  for (let n = 0; n < 1000; n++) await open(gateway.url);
  await sleep(2000);
  memory("1,000 idle sockets", 40);

  const row = Buffer.from(
    JSON.stringify(Array.from({ length: 30_000 }, () => crypto.randomUUID())),
  );
  upstream.routes["/api/large"] = async (_, response) => {
    response.setHeader("content-type", "application/json");
    for (let sent = 0; sent < 80e6; sent += row.length)
      if (!response.write(row)) await once(response, "drain");
    response.end();
  };
  const before = residentMb(gateway.process.pid);
  const [response] = await once(
    http.get(`${gateway.url}/api/large`, {
      headers: { ...gateway.bearer, "accept-encoding": "br" },
    }),
    "response",
  );
  let most = before;
  await once(
    response.on("data", () => (most = Math.max(most, residentMb(gateway.process.pid)))),
    "end",
  );
  console.log(`an 80 MB reply, compressed: ${(most - before).toFixed(1)} MB more resident`);
});
