// The methods that later releases add or change, made out of 0.2.1's. Each takes the call's `args`
// and the client's `Translator`, and returns the value or throws a `Refusal`.
import { RETRY_TEXT } from "./log-shapes.js";
import { Refusal } from "./real-dsh.js";
import { lastSeq, lastSeqIn, summaryOf } from "./stored.js";

function expectArguments(args, method, names) {
  const given = Object.keys(args ?? {});
  const wrong = [
    ...names.filter((name) => !given.includes(name)).map((name) => `missing "${name}"`),
    ...given.filter((name) => !names.includes(name)).map((name) => `unexpected "${name}"`),
  ];
  if (wrong.length === 0) return;
  const why = `args fields do not match the descriptor: ${wrong.join("; ")}`;
  const message = `typert gateway: ${method}: ${why}`;
  throw new Refusal("gateway/arguments-invalid", message, { endpoint: method });
}

export async function history(args, translator, method) {
  expectArguments(args, method, ["request"]);
  if (translator.historyFails) throw new Refusal("gateway/internal", "the log cannot be read");
  const { address, throughSeq } = args.request ?? {};
  const cursor = throughSeq ?? (await lastSeq(translator.call, address));
  const request = { ...args.request, throughSeq: cursor };
  const page = await translator.call("session/page", { request }).catch((error) => {
    const end = lastSeqIn(error);
    if (end === undefined) throw error;
    throw new Refusal("gateway/bad-request", `session history cut ${cursor} exceeds ${end}`);
  });
  for (const { event } of page.records) await translator.rewrite(event, address);
  return { cursor, ...page };
}

/** 0.2.1 has no retry, so it is sent a prompt that the log then shows as one. */
export function promptOrRetry(args, { call }) {
  if (args?.request?.content?.length === 0) {
    args.request.content = [{ type: "text", text: RETRY_TEXT }];
  }
  return call("session/prompt", args);
}

export async function interruptByUser(args, { call }, method) {
  expectArguments(args, method, ["childSessionId"]);
  const { childSessionId } = args;
  if (!childSessionId) throw new Refusal("gateway/bad-request", "childSessionId is empty");
  const child = await summaryOf(call, childSessionId);
  if (child?.origin === "subagent" && child.running) {
    const { parentSessionId } = child;
    const address = { childSessionId, parentSessionId, mode: "continuable" };
    await call("subagents/interruptByParent", address);
  }
  return { accepted: true };
}

export async function describeCredentials(args, { call }) {
  const credentials = await call("credentials/describe", args);
  for (const credential of Object.values(credentials)) {
    if (credential.configured) credential.masked = "sk-****";
  }
  return credentials;
}

export function modelCatalog(args, { call }, method) {
  expectArguments(args, method, []);
  return call("session/modelCatalog", args);
}

export async function listSessions(args, translator) {
  const list = await translator.call("session/list", args);
  for (const summary of list.items) translator.markSideFork(summary);
  return list;
}
