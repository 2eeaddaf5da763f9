// The routes that a review needs, from a page at the gateway's own origin.
import { api } from "./api.js";

/** @param {string} route An op's. The result is props for `ChangedFiles`. */
export const diffLoaders = (route) => ({
  /** @param {string} path */
  loadDiff: (path) => api(`${route}/diff?${new URLSearchParams({ path })}`),
  loadChanges: () => api(`${route}/changes`),
});

/**
 * @param {string} route An op's.
 * @returns {import("./composer.js").Send}
 */
export const senderTo = (route) => (action, body, idempotencyKey) => {
  const request = action === "follow-up" ? { ...body, caller: "console" } : body;
  return api(`${route}/${action}`, request, { idempotencyKey });
};
