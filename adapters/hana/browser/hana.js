// A frame's side of Hana: messages, our routes, the theme and the language.
import { NoReply, Refusal } from "./api.js";
import { say } from "./language.js";

const PROTOCOL = { protocol: "hana.plugin.ui", version: 1 };
const VARIABLES = `
  --bg --bg-card --sidebar-bg --text --text-light --text-muted --accent --accent-hover
  --accent-light --user-bg --border --green --danger --overlay-strong --overlay-medium
  --drop-overlay-bg`
  .trim()
  .split(/\s+/);

const READ_TIMEOUT_MS = 15_000;
/** An undo of a large op may take this long. */
const WRITE_TIMEOUT_MS = 120_000;

export const query = new URLSearchParams(location.search);
const [appBase] = /^\/api\/apps\/[^/]+/.exec(location.pathname) ?? [];
export const isApp = Boolean(appBase);
const routes = isApp ? `${appBase}/routes` : /^\/api\/plugins\/[^/]+/.exec(location.pathname)?.[0];
const SESSION_HEADER = isApp ? "x-hana-app-surface-session" : "x-hana-plugin-surface-session";
let surfaceSession = query.get(isApp ? "appSurfaceSession" : "pluginSurfaceSession") ?? "";

/**
 * Hana's page is a `file://` one, which has no origin to address.
 * @param {object} message
 */
const tellHana = (message) => parent.postMessage(message, "*");

/**
 * @param {string} type
 * @param {object} payload
 */
export const sendEvent = (type, payload) => tellHana({ ...PROTOCOL, kind: "event", type, payload });

export function sayReady() {
  if (isApp) sendEvent("hana.ready", {});
  else tellHana({ type: "ready" });
}

/**
 * @param {string} type
 * @param {object} payload
 * @returns {Promise<boolean>} Whether Hana did it.
 */
export function askHana(type, payload) {
  const id = crypto.randomUUID();
  // A request that Hana does not understand gets no reply.
  const signal = AbortSignal.timeout(2500);
  tellHana({ ...PROTOCOL, kind: "request", id, type, payload });
  return new Promise((resolve) => {
    signal.addEventListener("abort", () => resolve(false));
    /** @param {MessageEvent} event */
    const onMessage = ({ source, data }) => {
      if (source === parent && data?.id === id) resolve(data.kind === "response");
    };
    addEventListener("message", onMessage, { signal });
  });
}

/**
 * Has Hana show our tab.
 * @returns {boolean} False in an App, for which no such message is known.
 */
export function showTab() {
  const tab = `plugin:${routes?.split("/").at(-1)}`;
  if (!isApp) tellHana({ type: "navigate-tab", payload: { tab } });
  return !isApp;
}

/**
 * Opens a link in the user's browser or mail program, which a frame's sandbox forbids.
 * @param {string} url
 * @param {"tab" | "card"} place Hana 0.x refuses a card what it grants the tab.
 * @returns {Promise<boolean>} Whether it was opened.
 */
export async function openLink(url, place) {
  if (/^mailto:/i.test(url)) {
    const reply = await call("/webui/mail", { url }).catch(() => null);
    return Boolean(reply?.opened);
  }
  if (!/^https?:/i.test(url)) return false;
  if (isApp || place === "tab") return askHana("external.open", { url });
  return askHana("resource.open", { resource: { kind: "url", url } });
}

/** @param {string} url */
export const cannotOpen = (url) => say("无法打开这个链接：", "This link cannot be opened: ") + url;

/**
 * @param {number} status
 * @param {any} reply Ours has `ok`. Any other is Hana's, which then has not asked us.
 */
function refusalOf(status, reply) {
  if (reply?.ok === false && reply.error !== "turned_off") return new Refusal(status, reply);
  if (status === 403) {
    const detail = say("请关闭后重新打开。", "Close this and open it again.");
    return new Refusal(status, { error: "session_expired", detail });
  }
  const detail = say(
    "dsh 的扩展没有在 Hana 里运行。启用后这里会自动恢复。",
    "dsh's extension is not running in Hana. This recovers once it is turned on.",
  );
  return new Refusal(status, { error: "turned_off", detail });
}

/**
 * Calls one of our routes, and fails as `api` does.
 * @param {string} route
 * @param {object} [body] A `Blob` is sent as it is, and anything else as JSON.
 * @param {number} [timeoutMs]
 * @returns {Promise<any>}
 */
export async function call(route, body, timeoutMs = body ? WRITE_TIMEOUT_MS : READ_TIMEOUT_MS) {
  const method = body ? "POST" : "GET";
  const signal = AbortSignal.timeout(timeoutMs);
  const send = () =>
    fetch(`${routes}${route}`, {
      method,
      body: body instanceof Blob ? body : JSON.stringify(body),
      headers: { [SESSION_HEADER]: surfaceSession },
      signal,
    });
  let response, reply;
  try {
    response = await send();
    const hasExpired = response.status === 403 && !isApp;
    if (hasExpired && (await renewSurfaceSession(signal))) response = await send();
    reply = await (response.ok ? response.json() : response.json().catch(() => null));
  } catch {
    throw new NoReply(method);
  }
  if (!response.ok) throw refusalOf(response.status, reply);
  return reply;
}

/**
 * A surface session lasts twelve hours, and Hana renews it only by rebuilding the frame. The owner
 * token goes to Hana alone.
 * @param {AbortSignal} signal
 */
async function renewSurfaceSession(signal) {
  const headers = {
    authorization: `Bearer ${query.get("token")}`,
    "content-type": "application/json",
  };
  const body = JSON.stringify({ routeUrl: location.pathname });
  const response = await fetch("/api/plugins/iframe-ticket", {
    method: "POST",
    headers,
    body,
    signal,
  });
  if (response.ok) surfaceSession = (await response.json()).surfaceSession.token;
  return response.ok;
}

/**
 * Puts a theme's sheet on this page.
 * @param {string | null} theme
 * @returns {Promise<Record<string, string>>} Its variables.
 */
async function loadTheme(theme) {
  const url = new URL(
    query.get("hana-css") ?? `/api/${isApp ? "apps" : "plugins"}/theme.css`,
    location.href,
  );
  const ofSystem = matchMedia("(prefers-color-scheme: dark)").matches ? "midnight" : "warm-paper";
  url.searchParams.set("theme", !theme || theme === "auto" ? ofSystem : theme);
  const earlierSheets = document.querySelectorAll("link.theme");
  const sheet = Object.assign(document.createElement("link"), {
    rel: "stylesheet",
    href: url.href,
    className: "theme",
  });
  await new Promise((resolve) => {
    sheet.onload = resolve;
    sheet.onerror = resolve;
    document.head.append(sheet);
  });
  for (const earlier of earlierSheets) earlier.remove();
  const style = getComputedStyle(document.documentElement);
  return Object.fromEntries(VARIABLES.map((name) => [name, style.getPropertyValue(name).trim()]));
}

/** Keeps this page in Hana's theme and language. */
export class Look {
  #theme = query.get("hana-theme");
  /** @type {string | null | undefined} The last that the server side told of. */
  #told;
  vars = loadTheme(this.#theme);

  /** @param {(vars: Record<string, string>) => void} [onSwitch] */
  constructor(onSwitch) {
    this.onSwitch = onSwitch;
    document.documentElement.lang = navigator.language.startsWith("zh") ? "zh" : "en";
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
      this.#switchTo(this.#theme),
    );
    addEventListener("message", ({ source, data }) => {
      if (source === parent && data?.type === "hana.theme.changed")
        this.#switchTo(data.payload?.theme);
    });
  }

  /** @param {{locale?: string, theme?: string}} look Hana 0.x tells only the server side. */
  follow({ locale, theme }) {
    if (locale) document.documentElement.lang = locale.startsWith("zh") ? "zh" : "en";
    // At first the address is the better witness, but it never says `auto`.
    const isNews = this.#told === undefined ? theme === "auto" : theme !== this.#told;
    if (theme && isNews) this.#switchTo(theme);
    this.#told = theme ?? this.#told ?? null;
  }

  /** @param {string | null} theme */
  async #switchTo(theme) {
    this.#theme = theme;
    // Loads take turns, so that the last switch wins.
    this.vars = this.vars.then(() => loadTheme(theme));
    const vars = await this.vars;
    this.onSwitch?.(vars);
  }
}
