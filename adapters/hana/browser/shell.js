// The tab. Hana listens only to a frame at its own origin, so this one nests the gateway's page and
// relays for it.
import { Look, askHana, call, cannotOpen, isApp, openLink, sayReady } from "./hana.js";
import { say } from "./language.js";
import { html, render } from "./preact.js";
import { lockedReleaseNote, moveLabel } from "./release-note.js";
import { SelfCheckPanel } from "./self-check.js";
import { notesOn, trouble } from "./shell-notes.js";

const POLL_MS = 1000;
/** A page that has not said `ready` by then is an error page, or never loaded. */
const READY_PATIENCE_MS = 8000;
const DISMISSED_KEY = "dsh-gateway.dismissed";

sayReady();
const look = new Look((vars) => gateway.ready && tellGateway("theme", { vars }));
const above = document.body.appendChild(document.createElement("div"));
const frame = document.body.appendChild(
  Object.assign(document.createElement("iframe"), { title: "dsh", hidden: true }),
);

let gateway = { origin: "", ready: false, openedAt: 0 };
/** @type {any} */
let health = { state: "starting" };
let isChecking = false;
/** What came of the latest download or link. */
let relayNote = "";
let upgradeFailure = "";
/** @type {string[]} */
let dismissed = [];
try {
  dismissed = JSON.parse(localStorage.getItem(DISMISSED_KEY) ?? "[]");
} catch {
  // Without storage, a note comes back at the next visit.
}
/** @type {Record<string, boolean | null>} */
const tried = {
  "theme sheet": null,
  "nested frame": null,
  "its cookie and WebSocket": null,
  "external.open": null,
};
look.vars.then((vars) => (tried["theme sheet"] = Boolean(vars["--accent-hover"])));

/** @param {Error} failure */
const asError = ({ message }) => ({ error: message });

/**
 * @param {string} type
 * @param {object} fields
 */
const tellGateway = (type, fields) =>
  frame.contentWindow?.postMessage({ type: `dsh-gateway:${type}`, ...fields }, gateway.origin);

const tellLanguage = () => tellGateway("language", { language: document.documentElement.lang });

/** @param {string} url */
async function openOutside(url) {
  const isOpen = await openLink(url, "tab");
  if (/^https?:/.test(url)) tried["external.open"] = isOpen;
  if (!isOpen) relayNote = cannotOpen(url);
}

/** @type {Record<string, (message: any) => Promise<unknown>>} */
const HANDLERS = {
  async "dsh-gateway:ready"() {
    gateway.ready = tried["nested frame"] = true;
    tellLanguage();
    tellGateway("theme", { vars: await look.vars });
  },
  async "dsh-gateway:connection"({ standing }) {
    tried["its cookie and WebSocket"] = standing === "online";
  },
  async "dsh-gateway:copy"({ id, text }) {
    // An App's tab is refused the clipboard, and the page has already tried by itself.
    tellGateway("copied", { id, ok: !isApp && (await askHana("clipboard.writeText", { text })) });
  },
  async "dsh-gateway:open"({ url }) {
    await openOutside(String(url));
    draw();
  },
  async "dsh-gateway:session"({ sessionId }) {
    await call("/webui/session", { sessionId });
  },
  async "dsh-gateway:download"({ name, blob, error }) {
    const saved = error
      ? { error }
      : await call(`/webui/download?${new URLSearchParams({ name })}`, blob).catch(asError);
    relayNote = saved.path
      ? say("已保存到 ", "Saved to ") + saved.path
      : say("保存失败：", "Cannot save: ") + saved.error;
    draw();
  },
};

addEventListener("message", ({ source, origin, data }) => {
  const isFromGateway = source === frame.contentWindow && origin === gateway.origin;
  if (isFromGateway && Object.hasOwn(HANDLERS, data?.type))
    HANDLERS[data.type](data).catch(console.warn);
});

/** The gateway gets a ticket of its own making, and none of Hana's credentials. */
async function openGateway() {
  const wanted = { hanaOrigin: location.origin, ancestors: [...(location.ancestorOrigins ?? [])] };
  const { url } = await call("/webui/frame", wanted).catch(asError);
  if (!url) return;
  gateway = { origin: new URL(url).origin, ready: false, openedAt: Date.now() };
  frame.src = url;
}

/** @param {string} note */
function dismiss(note) {
  if (note === relayNote) relayNote = "";
  else dismissed.push(note);
  draw();
  // Only the word on Hana's key is news just once.
  if (health.keySource === "hana")
    localStorage.setItem(
      DISMISSED_KEY,
      JSON.stringify(notesOn({ keySource: "hana" }).filter((text) => dismissed.includes(text))),
    );
}

/** @param {string} release */
async function upgrade(release) {
  const { error } = await call("/webui/upgrade", { release }).catch(asError);
  upgradeFailure = error ?? "";
  draw();
}

function lockedReleaseBar() {
  if (!health.lockedRelease) return null;
  const note = lockedReleaseNote(health);
  if (dismissed.includes(note)) return null;
  const { offer } = health.lockedRelease;
  return html`<div class="bar" role="status">
    <span>${note} ${offer && upgradeFailure}</span>
    ${offer && html`<button onClick=${() => upgrade(offer)}>${moveLabel(offer)}</button>`}
    <button onClick=${() => dismiss(note)}>${say("知道了", "Dismiss")}</button>
  </div>`;
}

/** @param {boolean} isOpen */
function setChecking(isOpen) {
  isChecking = isOpen;
  draw();
}

/** @returns {SelfCheck[]} */
const pageChecks = () => [
  { name: "our routes answer", ok: !health.error, detail: health.error },
  {
    name: "the gateway runs dsh",
    ok: health.ok,
    detail: [health.dshVersion, health.detail].filter(Boolean).join(" "),
  },
  {
    name: "dsh has a key",
    ok: health.keySource === undefined ? null : health.keySource !== null,
    detail: health.keySource,
  },
  ...Object.entries(tried).map(([name, ok]) => ({ name, ok })),
  {
    name: "the tab is at loopback",
    ok: !trouble({ state: "ready" }),
    detail: [location.origin, ...(location.ancestorOrigins ?? [])].join(" in "),
  },
];

function draw() {
  const { title, hint } = trouble(health) ?? {};
  // A page that is open is hidden, not closed: it keeps its draft and reconnects by itself.
  frame.hidden = Boolean(title);
  const notes = [...notesOn(health), relayNote].filter((note) => note && !dismissed.includes(note));
  const cannotFrame =
    !title && (tried["nested frame"] === false || tried["its cookie and WebSocket"] === false);
  const openInBrowser = () =>
    call("/webui/link", {}).then(
      ({ url }) => openOutside(url),
      ({ message }) => (relayNote = message),
    );
  render(
    html` ${notes.map((note) => html`<div class="bar" role="status"><span>${note}</span><button onClick=${() => dismiss(note)}>${say("知道了", "Dismiss")}</button></div>`)}
    ${lockedReleaseBar()}
    ${cannotFrame && html`<div class="bar" role="status"><span>${say("dsh 的页面无法在这里连接。", "dsh's page cannot connect here.")}</span><button onClick=${openInBrowser}>${say("在浏览器中打开", "Open in a browser")}</button></div>`}
    ${
      title &&
      html`<section id="status" role="status">
        <h1>${title}</h1>
        <p>${hint}</p>
        <pre>${health.tabIsOff ? "" : (health.detail ?? health.error)}</pre>
      </section>`
    }
    ${isApp && html`<button id="check" onClick=${() => setChecking(!isChecking)}>${say("自检", "Self-check")}</button>`}
    ${isChecking && html`<${SelfCheckPanel} ofPage=${pageChecks()} onClose=${() => setChecking(false)} />`}`,
    above,
  );
}

async function refresh() {
  health = await call("/webui/health").catch(asError);
  const { lang } = document.documentElement;
  look.follow(health);
  if (gateway.ready && lang !== document.documentElement.lang) tellLanguage();
  if (!trouble(health)) {
    const hasMoved = URL.parse(gateway.origin)?.port !== String(health.port);
    const isStuck = !gateway.ready && Date.now() - gateway.openedAt > READY_PATIENCE_MS;
    if (isStuck && !hasMoved) tried["nested frame"] = false;
    if (hasMoved || isStuck || health.askedSession) await openGateway();
  }
  draw();
  setTimeout(refresh, POLL_MS);
}

refresh();
