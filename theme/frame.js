// Talks to Hana's shell, which does for the page what the frame's sandbox forbids.
/* global openSession */
/* exported onShellMessage */

/**
 * Empty unless this page is in Hana's frame. The gateway takes it from the frame's session, never
 * from the address.
 */
const shellOrigin = (window.parent !== window && document.currentScript?.dataset.hanaOrigin) || "";

/**
 * @param {string} type
 * @param {object} [fields]
 */
function tellShell(type, fields) {
  window.parent.postMessage({ type: `dsh-gateway:${type}`, ...fields }, shellOrigin);
}

/**
 * @param {string} type
 * @param {(message: any) => void} handle
 */
function onShellMessage(type, handle) {
  addEventListener("message", ({ source, origin, data }) => {
    const isFromShell = source === window.parent && origin === shellOrigin;
    if (isFromShell && data?.type === `dsh-gateway:${type}`) handle(data);
  });
}

/** The clipboard API is present but denied here, and dsh falls back only when it is absent. */
function relayCopying() {
  /** @type {Map<string, (copied: boolean) => void>} */
  const waiting = new Map();
  onShellMessage("copied", ({ id, ok }) => waiting.get(id)?.(ok === true));
  /** @param {string} text */
  const writeText = async (text) => {
    const id = crypto.randomUUID();
    tellShell("copy", { id, text: String(text) });
    if (copyInPage(text)) return;
    const copied = await new Promise((resolve) => {
      waiting.set(id, resolve);
      setTimeout(resolve, 3000, false);
    });
    waiting.delete(id);
    if (!copied) throw new DOMException("Hana did not copy the text", "NotAllowedError");
  };
  if (navigator.clipboard) navigator.clipboard.writeText = writeText;
}

/**
 * @param {string} text
 * @returns {boolean}
 */
function copyInPage(text) {
  /** @param {ClipboardEvent} event */
  const supply = (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", supply, true);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", supply, true);
  return copied;
}

/**
 * @param {string | URL | undefined} target
 * @returns {boolean} Whether it is a mail address or another site's, which the shell has been asked to open.
 */
function openOutside(target) {
  const url = URL.parse(target ?? "", location.href);
  const outside =
    url !== null && /^(https?|mailto):$/.test(url.protocol) && url.origin !== location.origin;
  if (outside) tellShell("open", { url: url.href });
  return outside;
}

/** @param {string} url */
async function fetchBlob(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.blob();
}

/**
 * @param {HTMLAnchorElement} anchor
 * @returns {boolean} Whether the shell takes over.
 */
function relayClick(anchor) {
  if (openOutside(anchor.href)) return true;
  if (!anchor.hasAttribute("download")) return false;
  const name = anchor.download;
  fetchBlob(anchor.href).then(
    (blob) => tellShell("download", { name, blob }),
    (error) => tellShell("download", { name, error: String(error) }),
  );
  return true;
}

/**
 * Sign-in opens a blank tab during the click, and gives it an address once dsh has one.
 * @returns {Window} As much of a tab as that takes.
 */
function tabOutside() {
  const location = { assign: openOutside, replace: openOutside };
  Object.defineProperty(location, "href", { set: openOutside });
  const tab = { closed: false, close() {}, focus() {} };
  Object.defineProperty(tab, "location", { get: () => location, set: openOutside });
  return /** @type {Window} */ (tab);
}

const MIDDLE_BUTTON = 1;

function relayLinks() {
  /** @param {MouseEvent} event */
  const onClick = (event) => {
    if (event.button > MIDDLE_BUTTON) return;
    const anchor = event.target instanceof Element && event.target.closest("a[href]");
    if (event.defaultPrevented || !(anchor instanceof HTMLAnchorElement)) return;
    if (relayClick(anchor)) event.preventDefault();
  };
  addEventListener("click", onClick);
  addEventListener("auxclick", onClick);
  // Session export clicks an anchor that is not in the document, which no listener hears.
  const { click } = HTMLAnchorElement.prototype;
  HTMLAnchorElement.prototype.click = function () {
    if (this.isConnected || !relayClick(this)) click.call(this);
  };
  const { open } = window;
  window.open = (target, ...rest) => {
    if (target === "about:blank") return tabOutside();
    return openOutside(target) ? null : open(target, ...rest);
  };
}

/**
 * Storage is per port, and the gateway's port may differ next time, so the shell remembers the open
 * session.
 */
function reportOpenSession() {
  /** @type {string | undefined} */
  let reported;
  setInterval(() => {
    const sessionId = openSession();
    if (sessionId === reported) return;
    reported = sessionId;
    tellShell("session", { sessionId });
  }, 500);
}

if (shellOrigin) {
  relayCopying();
  relayLinks();
  reportOpenSession();
  // The shell answers with a message, which arrives after the rest of this script has run.
  tellShell("ready");
}
