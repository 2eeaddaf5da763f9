// What a card reads and does. The paths are DSHana's, which cards in old chats still use.
import { Adapter } from "../lib/adapter.js";
import { Refusal } from "../lib/client.js";

const PREVIEW_LENGTH = 600;
const ACTIONS = /** @type {const} */ ([
  "cancel",
  "resume",
  "undo",
  "apply",
  "rewind",
  "steer",
  "follow-up",
]);
const MAY_START_AN_OP = ["resume", "follow-up"];

/** @param {Router} app */
export default function (app) {
  app.get("/ops/status", route(status));
  app.get("/ops/output", route(output));
  app.get("/ops/diff", route(diff));
  app.get("/ops/changes", route(changes));
  app.get("/ops/approval", route(approval));
  app.post("/ops/decide", route(decide));
  app.post("/ops/session", route(showSession));
  app.post("/ops/send-again", route(sendAgain));
  for (const action of ACTIONS) {
    app.post(
      `/ops/${action}`,
      route((query, request) => act(action, query, request)),
    );
  }
}

/**
 * Its replies have `ok`, which tells them from Hana's own.
 * @param {(query: URLSearchParams, request: Request) => Promise<object>} handle
 * @returns {RouteHandler}
 */
export function route(handle) {
  return async ({ req }) => {
    try {
      const query = new URL(req.raw.url).searchParams;
      return Response.json({ ok: true, ...(await handle(query, req.raw)) });
    } catch (error) {
      const unavailable = { error: "unavailable", detail: /** @type {Error} */ (error).message };
      const { status, reply } = error instanceof Refusal ? error : new Refusal(503, unavailable);
      return Response.json({ ...reply, ok: false }, { status });
    }
  };
}

/**
 * A card's own op, and then those that were started on it, which have no other card.
 * @param {URLSearchParams} query
 */
function pagesOf(query) {
  const opId = query.get("opId");
  if (!opId) throw new Refusal(400, { error: "bad_request", detail: "opId is missing" });
  const { startedOnCards = {} } = Adapter.current.host.store.state;
  return [opId, ...(Object.hasOwn(startedOnCards, opId) ? startedOnCards[opId] : [])];
}

/**
 * @param {URLSearchParams} query
 * @param {Op} op
 */
function addPage(query, { opId }) {
  const [own, ...later] = pagesOf(query);
  if (opId === own || later.includes(opId)) return;
  Adapter.current.host.store.update((state) => {
    state.startedOnCards = { ...state.startedOnCards, [own]: [...later, opId] };
  });
}

/**
 * DSHana 0.10.3 and later kept no history. Their cards name the session, and their op ids hold the
 * time.
 * @param {URLSearchParams} query Without a `page`, the latest op is meant.
 */
async function find(query) {
  const { client } = Adapter.current;
  const pages = pagesOf(query);
  const opId = pages.at(Number(query.get("page") ?? -1)) ?? pages[0];
  const sessionId = query.get("sessionId");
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
  const pageCount = pagesOf(query).length;
  const op = await find(query);
  const text = await client.output(op.opId);
  const outputPreview = (await host.machine.tail(op.opId)) || text.slice(-PREVIEW_LENGTH);
  return { op: { ...op, outputPreview, outputLength: text.length }, pageCount };
}

/** @param {URLSearchParams} query */
async function output(query) {
  const { opId } = await find(query);
  const text = await Adapter.current.client.output(opId);
  return { opId, output: text, outputLength: text.length };
}

/**
 * Hana may drop a header that it does not know, so the key comes in the query.
 * @param {URLSearchParams} query
 */
const idempotencyKeyIn = (query) => query.get("idempotencyKey") ?? undefined;

/**
 * @param {(typeof ACTIONS)[number]} action
 * @param {URLSearchParams} query
 * @param {Request} request
 */
async function act(action, query, request) {
  const { client } = Adapter.current;
  const { opId } = await find(query);
  const json = await request.json();
  const result = await client.act(opId, action, "hana/person", json, idempotencyKeyIn(query));
  if (MAY_START_AN_OP.includes(action) && result.opId !== opId) addPage(query, result);
  return { result };
}

/**
 * The tab opens this session next, or now if it is open.
 * @param {URLSearchParams} query
 */
async function showSession(query) {
  const { sessionId } = await find(query);
  Adapter.current.askedSession = sessionId ?? undefined;
  return {};
}

/** @param {URLSearchParams} query */
async function approval(query) {
  return { approval: await Adapter.current.client.approval(query.get("approvalId") ?? "") };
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
  return { patch: await Adapter.current.client.diff(opId, query.get("path") ?? undefined) };
}

/** @param {URLSearchParams} query */
async function changes(query) {
  const { opId } = await find(query);
  return { changes: await Adapter.current.client.changes(opId) };
}

/**
 * Sends the edited prompt after a rewind. A card can narrow the op's permission, and never widen it.
 * @param {URLSearchParams} query
 * @param {Request} request
 */
async function sendAgain(query, request) {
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
  const idempotencyKey = idempotencyKeyIn(query);
  const result = await adapter.client.call("ops", { json, actor: "hana/person", idempotencyKey });
  addPage(query, result);
  return { result };
}
