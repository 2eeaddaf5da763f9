// Rules that give a logged event its later shape.
//
// A rule takes `(event, log)` and changes the event in place. It never adds or drops one, and
// looks only at what is stored, so an event reads the same live, in history and after a restart.
// `log` is `{address, call, earlier}`; `earlier()` fetches the untranslated events before it.

export const RETRY_TEXT = "[retry]";

/** The status with which a test's model stands for DeepSeek's content filter. */
export const REFUSAL_STATUS = 451;

const MOVE_MARK = "[move] ";
const MARKED_SOURCES = {
  "[im] ": { kind: "im", form: "relay" },
  "[subagent-user-message] ": { kind: "subagent-user-message", form: "notice" },
};

/** A prompt is logged twice: as it enters the inbox, and as the model is given it. */
function promptsIn({ type, data }) {
  const messages = { "agent/inbox/spliced": data?.inserted, "user/message": [data] }[type] ?? [];
  return messages.filter(({ source }) => source.kind === "user");
}

function replace(event, type, data) {
  Object.assign(event, { type, data });
  delete event.surfaceOp;
}

export async function retry(event, log) {
  const retries = promptsIn(event).filter(({ content }) => content[0]?.text === RETRY_TEXT);
  for (const message of retries) {
    message.content = [];
    message.source = { kind: "retry", rpcId: message.source.rpcId };
  }
  if (event.type !== "user/message" || retries.length === 0) return;
  const { turn, step } = (await log.earlier()).findLast(({ type }) => type === "step/start").data;
  replace(event, "agent/retry", { turn, step, inputId: event.data.id, source: event.data.source });
}

/** A search is not a model request. Its seq goes to an event that means nothing to a client. */
export function searchWithoutModel(event, { address }) {
  if (event.type !== "web/deepseek-search-llm-request") return;
  const sessionId = address.sessionId ?? address.childSessionId;
  const receipt = { sessionId, sessionFormatVersion: 4, throughSeq: event.seq - 1 };
  replace(event, "session-log-deepseek/delivery-accepted", receipt);
}

/** In a subagent's log, the one prompt that no client sent is its first task. */
export function firstTask(event, { address }) {
  if (address.kind !== "subagent") return;
  const senderSessionId = address.parentSessionId;
  for (const message of promptsIn(event).filter(({ source }) => !source.rpcId)) {
    message.source = { kind: "agent-message", form: "relay", senderSessionId };
  }
}

/** A prompt that starts with a mark loses the mark and gets its source. */
export function markedSource(event) {
  for (const message of promptsIn(event)) {
    const [first] = message.content;
    const mark = Object.keys(MARKED_SOURCES).find((start) => first?.text?.startsWith(start));
    if (!mark) continue;
    first.text = first.text.slice(mark.length);
    message.source = MARKED_SOURCES[mark];
  }
}

export function contentRefused({ type, data }) {
  if (type !== "turn/end" || data.reason.error?.status !== REFUSAL_STATUS) return;
  data.reason.error = { message: "Content Exists Risk", code: "CONTENT_REFUSED" };
}

/**
 * Renaming a session to `[move] FOLDER` logs a move there. Its tools stay where they were. dsh cuts
 * a title at 80 characters, so the folder's path must be short.
 */
export function folderMove(event) {
  if (event.type !== "session/title" || !event.data.title.startsWith(MOVE_MARK)) return;
  replace(event, "workspace-root/change", { cwd: event.data.title.slice(MOVE_MARK.length) });
}
