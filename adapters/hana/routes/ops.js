// The card, and what it reads and does. The paths are DSHana's, which cards in old chats still use.
import { Refusal } from "../lib/client.js";
import { page } from "../lib/page.js";
import { Plugin } from "../lib/plugin.js";
import { TAIL_LENGTH } from "../lib/tails.js";

/** @param {HanaApp} app */
export default function (app) {
  app.get("/card/op", () => page("card", ["markdown", "op-status", "question", "visible"]));
  app.get("/ops/status", route(status));
  app.get("/ops/output", route(output));
  app.post("/ops/decide", route(decide));
}

/**
 * @param {(query: URLSearchParams, request: Request) => Promise<object>} handle
 * @returns {RouteHandler}
 */
function route(handle) {
  return async ({ req }) => {
    try {
      const query = new URL(req.raw.url).searchParams;
      return Response.json({ ok: true, ...(await handle(query, req.raw)) });
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      const status = error instanceof Refusal ? error.status : 503;
      return Response.json({ ok: false, error: message }, { status });
    }
  };
}

/**
 * DSHana 0.10.3 and later kept no history. Their cards name the session, and their op ids hold the
 * time.
 * @param {URLSearchParams} query
 */
async function find(query) {
  const { client } = Plugin.current;
  const opId = query.get("opId");
  const sessionId = query.get("sessionId");
  if (!opId) throw new Refusal(400, "opId is missing");
  try {
    return await client.op(opId);
  } catch (error) {
    if (!sessionId) throw error;
    const timeInId = parseInt(opId.split("_")[1], 36);
    /** @param {Op} op */
    const distance = (op) => Math.abs(Date.parse(op.startedAt) - timeInId);
    const candidates = await client.ops({ sessionId, limit: 500 });
    const near = candidates.filter((op) => distance(op) < 5 * 60_000);
    if (!near.length) throw error;
    return near.sort((a, b) => distance(a) - distance(b))[0];
  }
}

/** @param {URLSearchParams} query */
async function status(query) {
  const { client, tails, launcher } = Plugin.current;
  const op = await find(query);
  const text = await client.output(op.opId);
  const outputPreview = launcher.redact(tails.of(op.opId) ?? text.slice(-TAIL_LENGTH));
  const timeoutMs = op.timeout && op.timeout * 1000;
  return { op: { ...op, timeoutMs, outputPreview, outputLength: text.length } };
}

/** @param {URLSearchParams} query */
async function output(query) {
  const { opId } = await find(query);
  const text = await Plugin.current.client.output(opId);
  return { opId, output: text, outputLength: text.length };
}

/**
 * @param {URLSearchParams} _
 * @param {Request} request
 */
async function decide(_, request) {
  const { approvalId, ...decision } = await request.json();
  const { outcome } = await Plugin.current.client.approval(approvalId, decision);
  return { outcome };
}
