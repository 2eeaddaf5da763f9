// Choosing the gateway's port.
import { once } from "node:events";
import net from "node:net";

/** Browsers, and Node's own fetch, refuse these: the Fetch standard's "bad ports" from 1024 up. */
const BLOCKED = [
  1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667, 6668, 6669,
  6679, 6697, 10080,
];

/**
 * Ports below 1024 are the system's, and browsers refuse many of them.
 * @param {number} port
 */
export const isUsablePort = (port) =>
  Number.isInteger(port) && port >= 1024 && port <= 65535 && !BLOCKED.includes(port);

/**
 * The browser keeps dsh's drafts and layout for each port, so the former one is best.
 * @param {number} former
 * @returns {Promise<number>}
 */
export async function freePort(former) {
  const wanted = isUsablePort(former) ? former : 0;
  const probe = net.createServer();
  try {
    await once(probe.listen(wanted, "127.0.0.1"), "listening");
  } catch (error) {
    if (!wanted) throw error;
    return freePort(0);
  }
  const { port } = /** @type {net.AddressInfo} */ (probe.address());
  await once(probe.close(), "close");
  return isUsablePort(port) ? port : freePort(0);
}
