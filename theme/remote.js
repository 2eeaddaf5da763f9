// What dsh's page needs when it is not opened at localhost.
/* global afterModule */

// `randomUUID` exists only in a secure context, and every call that dsh makes uses it.
crypto.randomUUID ??= () => {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  // The version and variant bits of a random UUID (RFC 9562, section 5.4).
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  const head = /** @type {const} */ (`${hex.slice(0, 8)}-${hex.slice(8, 12)}`);
  return `${head}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
};

// Before 0.2, the first release to name itself in the page, settings are saved only if the host
// name is loopback.
afterModule("dsh-client-connection", (context) => {
  if (!window.__DSH_BOOT__?.release) context.get("connection", false).isLoopback = true;
});
