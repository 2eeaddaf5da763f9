// Reads what the real dsh has stored, untranslated and without loading any session.

/** More than any log has of events or messages. */
const ALL = 2 ** 31 - 1;

/** The last seq of a log, if `error` is 0.2.1's refusal of a page past it. */
export function lastSeqIn(error) {
  const found = /past cursor (-?\d+)/.exec(error.message);
  return found ? Number(found[1]) : undefined;
}

export async function lastSeq(call, address) {
  try {
    await call("session/page", { request: { address, throughSeq: ALL } });
  } catch (error) {
    if (lastSeqIn(error) === undefined) throw error;
    return lastSeqIn(error);
  }
}

export async function eventsThrough(call, address, throughSeq) {
  const request = { address, throughSeq, maxMessages: ALL };
  const { records } = await call("session/page", { request });
  return records.map(({ event }) => event);
}

export async function summaryOf(call, id) {
  const { items } = await call("session/list", { _request: {} });
  return items.find(({ sessionId }) => sessionId === id);
}

export async function addressOf(call, sessionId) {
  const { origin, parentSessionId } = await summaryOf(call, sessionId);
  if (origin !== "subagent") return { kind: "session", sessionId };
  return { kind: "subagent", parentSessionId, childSessionId: sessionId, mode: "unknown" };
}
