import { Plugin } from "../lib/plugin.js";
import { toolResult } from "../lib/wording.js";

export const name = "dsh_search";
export const description = "Find earlier dsh sessions by their prompts, answers and titles.";
export const sessionPermission = { readOnly: true };
export const parameters = {
  type: "object",
  required: ["query"],
  properties: { query: { type: "string", description: "1 to 500 characters: any Chinese substring, or English words." } },
};

/** @param {{query?: string}} input @returns {Promise<ToolResult>} */
export async function execute({ query = "" }) {
  /** @type {{items: {sessionId: string, title: string | null, snippet: string}[], hasMore: boolean}} */
  const { items, hasMore } = await Plugin.current.client.call(`search?${new URLSearchParams({ q: query })}`);
  const hits = items.map(({ sessionId, title, snippet }) => `- ${sessionId} ${title ?? ""}\n  ${snippet}`);
  const text = [`${items.length} sessions${hasMore ? ", and there are more" : ""}`, ...hits, "Resume one by giving its sessionId to dsh_run."];
  return toolResult(items.length ? text.join("\n") : "No session matches.", { query, count: items.length, hasMore });
}
