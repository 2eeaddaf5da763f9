// A plugin for real dsh that calls its own dsh's port: by itself, as a chat bot does, and in a tool.
import fs from "node:fs";
import http from "node:http";

export const inject = ["webServer", "tools"];

export function apply(ctx) {
  const url = () => `http://127.0.0.1:${ctx.webServer.server.address().port}/calling`;
  const handler = (request, response) => response.end(JSON.stringify(request.headers));
  ctx.effect(() => ctx.webServer.register({ kind: "prefix", path: "/calling", handler }));

  async function statuses() {
    const fetched = await fetch(url());
    const headers = await fetched.text();
    const got = await new Promise((resolve) => http.get(url(), (reply) => resolve(reply.resume())));
    return `${fetched.status} ${got.statusCode} ${/x-dsh-gateway/.test(headers)}`;
  }

  // Its connections stay open, for a tool's call to use again.
  const poll = async () => fs.writeFileSync(process.env.CALLING_LOG, await statuses());
  const timer = setInterval(() => poll().catch(() => {}), 200).unref();
  ctx.effect(() => () => clearInterval(timer));

  ctx.on("tools/execute", async (call, next) => {
    if (call.name !== "glob") return next();
    fs.writeFileSync(`${process.env.CALLING_LOG}.tool`, await statuses());
    return next();
  });
}
