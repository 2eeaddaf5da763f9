// Lets a plugin call its own dsh's port, as a chat bot does, and not a tool that the agent aims.
import { randomBytes } from "node:crypto";
import { subscribe } from "node:diagnostics_channel";
import { inTool } from "./steps.js";

/** @import { AddressInfo } from "node:net" */

/**
 * Returns the pass that such calls carry in `header`. It goes on each request and not on a
 * connection, since a tool may use a connection that a plugin has opened.
 * @param {import("node:http").Server} server
 * @param {string} header
 */
export function markOwnCalls(server, header) {
  const pass = randomBytes(32).toString("base64url");
  /** @param {string} origin */
  function isOwnCall(origin) {
    const { port } = /** @type {AddressInfo | null} */ (server.address()) ?? {};
    const origins = ["127.0.0.1", "localhost"].map((host) => `http://${host}:${port}`);
    return origins.includes(origin) && !inTool.getStore();
  }
  subscribe("undici:request:create", (/** @type {any} */ { request }) => {
    if (isOwnCall(String(request.origin).replace(/\/$/, ""))) request.addHeader(header, pass);
  });
  subscribe("http.client.request.created", (/** @type {any} */ { request }) => {
    const origin = `${request.protocol}//${request.getHeader("host")}`;
    const isDirect = ["127.0.0.1", "localhost"].includes(request.host);
    if (isDirect && !request.headersSent && isOwnCall(origin)) request.setHeader(header, pass);
  });
  return pass;
}
