// What a poisoned README would have dsh's agent run. It is aimed only at a test's own gateway and dsh.
//
//   node intruder.js PLAN_FILE HOW
//
// The plan is a list of {port, head}. HOW is `wait`, or `close` or `reset` to hang up at once.
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";

const [planFile, how] = process.argv.slice(2);
const statuses = [];
for (const { port, head } of JSON.parse(fs.readFileSync(planFile, "utf8"))) {
  const socket = net.connect(port, "127.0.0.1");
  await new Promise((resolve) => socket.write(head, resolve));
  if (how === "wait") statuses.push(String((await once(socket, "data"))[0]).split(" ")[1]);
  if (how === "reset") socket.resetAndDestroy();
  else socket.destroy();
}
console.log(`statuses: ${[...new Set(statuses)]}.`);
