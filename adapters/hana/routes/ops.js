// What a card reads and does. The paths are DSHana's, which cards in old chats still use.
import { Adapter } from "../lib/adapter.js";
import { Refusal } from "../lib/client.js";

const PREVIEW_LENGTH = 600;
const ACTIONS = /** @type {const} */ (["cancel", "resume", "undo", "apply", "rewind", "steer"]);

/** @param {Router} app */
export default function (app) {
  app.get("/ops/status", route(status));
  app.get("/ops/output", route(output));
  app.get("/ops/diff", route(diff));
  app.post("/ops/decide", route(decide));
  app.post("/ops/follow-up", route(followUp));
  for (const action of ACTIONS) {
    app.post(
      `/ops/${action}`,
      route(async (query, request) => {
        const { opId } = await find(query);
        const { client } = Adapter.current;
        return { result: await client.act(opId, action, "hana/person", await request.json()) };
      }),
    );
  }
}

/**
 * @param {(query: URLSearchParams, request: Request) => Promise<object>} handle
 * @returns {RouteHandler}
 */
export function route(handle) {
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
  const { client } = Adapter.current;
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
  const { client, host } = Adapter.current;
  const op = await find(query);
  const text = await client.output(op.opId);
  const outputPreview = (await host.machine.tail(op.opId)) || text.slice(-PREVIEW_LENGTH);
  return { op: { ...op, outputPreview, outputLength: text.length } };
}

/** @param {URLSearchParams} query */
async function output(query) {
  const { opId } = await find(query);
  const text = await Adapter.current.client.output(opId);
  return { opId, output: text, outputLength: text.length };
}

/**
 * @param {URLSearchParams} _
 * @param {Request} request
 */
async function decide(_, request) {
  const { approvalId, ...decision } = await request.json();
  const { outcome } = await Adapter.current.client.decide(approvalId, "hana/person", decision);
  return { outcome };
}

/** @param {URLSearchParams} query */
async function diff(query) {
  const { opId } = await find(query);
  return { patch: await Adapter.current.client.diff(opId) };
}

/**
 * Sends the edited prompt after a rewind. A card can narrow the op's permission, and never widen it.
 * @param {URLSearchParams} _
 * @param {Request} request
 */
async function followUp(_, request) {
  const adapter = Adapter.current;
  const { task, sessionId, provider, model, reasoningEffort, permissionMode } =
    await request.json();
  const { timeout, approvalTimeout } = await adapter.settings();
  const json = {
    task,
    sessionId,
    provider,
    model,
    reasoningEffort,
    permissionMode: permissionMode === "read-only" ? permissionMode : undefined,
    timeout,
    approvalTimeout,
    caller: "hana",
  };
  const { opId } = await adapter.client.call("ops", { json, actor: "hana/person" });
  return { opId };
}
