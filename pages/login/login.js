// The login page's script. It spends the code of a link, and then opens dsh.

const NEXT_LIFE_MS = 15 * 60_000;
const REPLY_TIMEOUT_MS = 15_000;
let code = "";

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @param {...string} ids */
function show(...ids) {
  for (const part of document.querySelectorAll("main > [id]"))
    part.toggleAttribute("hidden", !ids.includes(part.id));
}

/** @param {string} key @param {string | null} [value] */
function stored(key, value) {
  try {
    const kept = localStorage.getItem(`dsh-gateway.${key}`);
    if (value === null) localStorage.removeItem(`dsh-gateway.${key}`);
    else if (value) localStorage.setItem(`dsh-gateway.${key}`, value);
    return kept;
  } catch {
    return null;
  }
}

/** Where a notice or a link was leading before the login got in the way. */
function destination() {
  const { path, at } = JSON.parse(stored("next", null) ?? "{}");
  const next = Date.now() - at < NEXT_LIFE_MS ? URL.parse(path, location.origin) : null;
  return next?.origin === location.origin ? next.href : "/webui";
}

function goOn() {
  const next = new URL(destination(), location.origin);
  location.replace(next);
  // A change of the fragment alone loads nothing.
  if (next.hash && next.pathname === location.pathname) location.reload();
}

/** @param {string} path @param {RequestInit} [options] */
const request = (path, options) =>
  fetch(path, { ...options, signal: AbortSignal.timeout(REPLY_TIMEOUT_MS) });

/** A certificate that was only clicked through gets no service worker, and on iOS no socket. */
async function isTrusted() {
  const socket = new WebSocket(`wss://${location.host}/gateway/v1/socket`);
  const opens = new Promise((resolve, reject) =>
    Object.assign(socket, { onopen: resolve, onerror: reject }),
  );
  const registers = navigator.serviceWorker
    ?.register("/gateway/login/probe.js")
    .then((worker) => worker.unregister());
  const outcomes = await Promise.allSettled([opens, registers]);
  socket.close();
  return outcomes.every(({ status }) => status === "fulfilled");
}

/**
 * Offers the gateway's own authority to a device that does not trust it yet, or that asks. The first
 * request here is also the new cookie's first use, which closes the link.
 */
async function enter() {
  const { fingerprint } = await (await request("/gateway/login/authority.json")).json();
  const isAsked = location.search === "?certificate";
  if (!fingerprint || (!isAsked && (await isTrusted()))) return goOn();
  byId("authority").textContent = fingerprint;
  show("trust");
}

const isLoggedIn = async () => (await request("/webui/health")).ok;

/** @param {string} text A link or its code, perhaps with the words of a message around it. */
const codeIn = (text) => /^(?:.*?login\/?#|[^#]*#)?\s*([\w-]{0,100})/s.exec(text)?.[1] ?? "";

/** A link preview or a proxy's log never sees the fragment, and only this POST spends it. */
async function logIn() {
  show("working");
  try {
    const body = JSON.stringify({ code });
    const response = await request("/gateway/login", { method: "POST", body });
    const error = response.ok ? "" : (await response.json()).error;
    history.replaceState(null, "", location.pathname);
    // Opening the same link twice is harmless in the browser that used it.
    if (response.ok || (await isLoggedIn())) return await enter();
    show(byId(error) ? error : "bad_login_code", "paste");
  } catch {
    show("unreachable");
  }
}

async function begin() {
  if (location.pathname !== "/gateway/login") {
    stored(
      "next",
      JSON.stringify({ path: location.pathname + location.search + location.hash, at: Date.now() }),
    );
    return show("welcome", "paste");
  }
  code = codeIn(location.hash);
  if (code) return logIn();
  // As from a home screen.
  if (await isLoggedIn().catch(() => false)) return enter().catch(goOn);
  show("welcome", "paste");
}

byId("retry").onclick = logIn;
byId("continue").onclick = goOn;
byId("paste").onsubmit = (event) => {
  event.preventDefault();
  code = codeIn(byId("link").value);
  logIn();
};
// A new link pasted over a spent one changes only the fragment.
addEventListener("hashchange", () => location.pathname === "/gateway/login" && begin());
begin();
