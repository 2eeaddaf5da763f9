// A dsh plugin for the faults `ledger` and `subagent`. It alters usage before the guard or the log
// hears of it, since either would make up for the other.
export const inject = ["agents"];

export function apply(context, { fault }) {
  context.on("llm/stream", async function* ({ sessionId }, next) {
    const isSubagent = context.agents.get(sessionId)?.session.header.origin === "subagent";
    const isMiscounted = isSubagent === (fault === "subagent");
    for await (const chunk of next()) {
      if (chunk.type !== "usage" || !isMiscounted) yield chunk;
      else yield { ...chunk, usage: { ...chunk.usage, cacheReadTokens: 0 } };
    }
  });
}
