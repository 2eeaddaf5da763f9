// Log rules (see log-shapes.js) by which subagents go by name. A session's children are
// `worker-1`, `worker-2` and so on, so that a name is unique among siblings and nowhere else.
import { addressOf, eventsThrough, lastSeq } from "./stored.js";

const ABOUT_A_CHILD = /^(?:started subagent|message delivered to agent) (\S+)/;

function nameIn(events, childId) {
  const catalog = events.filter(({ type }) => type === "subagent/catalog");
  const children = [...new Set(catalog.map(({ data }) => data.childId))];
  return children.includes(childId) ? `worker-${children.indexOf(childId) + 1}` : undefined;
}

/** The names from a root session's child down to the session at `address`. */
async function pathTo(call, address) {
  if (address.kind !== "subagent") return [];
  const parent = await addressOf(call, address.parentSessionId);
  const events = await eventsThrough(call, parent, await lastSeq(call, parent));
  return [...(await pathTo(call, parent)), nameIn(events, address.childSessionId)];
}

export async function inCatalog(event, log) {
  if (event.type !== "subagent/catalog") return;
  const name = nameIn([...(await log.earlier()), event], event.data.childId);
  Object.assign(event.data, { version: 3, name });
}

export async function inToolResult({ type, data }, log) {
  if (type !== "tool/result") return;
  const [block] = data.message.content;
  const childId = ABOUT_A_CHILD.exec(block?.text)?.[1];
  const name = childId && nameIn(await log.earlier(), childId);
  if (!name) return;
  const path = [...(await pathTo(log.call, log.address)), name];
  block.text = block.text.replace(childId, path.join("/"));
}

export async function inSendMessage({ type, data }, log) {
  if (type !== "tool/call" || data.name !== "send_message") return;
  const { agent_id: id, ...rest } = JSON.parse(data.arguments);
  data.arguments = JSON.stringify({ agent: nameIn(await log.earlier(), id) ?? id, ...rest });
}
