// The tool with which Hana's agent finds earlier sessions.
import { Adapter } from "../lib/adapter.js";
import { toolResult } from "../lib/wording.js";

export const name = "dsh_search";
export const description = "Find earlier dsh sessions by their prompts, answers and titles.";
export const sessionPermission = { readOnly: true };
export const parameters = {
  type: "object",
  required: ["query"],
  properties: {
    query: {
      type: "string",
      description: "1 to 500 characters: any Chinese substring, or English words.",
    },
  },
};

/** @typedef {{sessionId: string, title: string | null, snippet: string}} Hit */

/**
 * @param {{query?: string}} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ query = "" }) {
  const route = `search?${new URLSearchParams({ q: query })}`;
  /** @type {{items: Hit[], hasMore: boolean}} */
  const { items, hasMore } = await Adapter.current.client.call(route);
  const details = { query, count: items.length, hasMore };
  if (!items.length) return toolResult("No session matches.", details);

  const heading = `${items.length} sessions${hasMore ? ", and there are more" : ""}`;
  const hits = items.map((hit) => `- ${hit.sessionId} ${hit.title ?? ""}\n  ${hit.snippet}`);
  const lines = [heading, ...hits, "Resume one by giving its sessionId to dsh_run."];
  return toolResult(lines.join("\n"), details);
}
