// The tool with which Hana's agent finds earlier sessions.
import { Adapter } from "../lib/adapter.js";
import { TOOLS } from "../lib/definitions.js";
import { toolResult } from "../lib/wording.js";

export const { name, description, parameters } = TOOLS.dsh_search;
export const sessionPermission = { readOnly: true };

/** @typedef {{sessionId: string, title: string | null, snippet: string}} Hit */

/**
 * @param {{query?: string, page?: number}} input
 * @returns {Promise<ToolResult>}
 */
export async function execute({ query = "", page }) {
  const route = `search?${new URLSearchParams({ q: query, page: String(page || 1) })}`;
  /** @type {{items: Hit[], hasMore: boolean}} */
  const { items, hasMore } = await Adapter.current.client.call(route);
  const details = { query, count: items.length, hasMore };
  if (!items.length) return toolResult("No session matches.", details);

  const heading = `${items.length} ${items.length === 1 ? "session" : "sessions"}${hasMore ? ", and there are more" : ""}`;
  const hits = items.map((hit) => `- ${hit.sessionId} ${hit.title ?? ""}\n  ${hit.snippet}`);
  const lines = [heading, ...hits, "Resume one by giving its sessionId to dsh_run."];
  return toolResult(lines.join("\n"), details);
}
