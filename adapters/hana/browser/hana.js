// A frame's side of Hana: messages, the plugin's routes, the theme and the language.

const PROTOCOL = { protocol: "hana.plugin.ui", version: 1 };
const VARIABLES = `
  --bg --bg-card --sidebar-bg --text --text-light --text-muted --accent --accent-hover
  --accent-light --user-bg --border --green --danger --overlay-strong --overlay-medium
  --drop-overlay-bg`
  .trim()
  .split(/\s+/);

export const query = new URLSearchParams(location.search);
const routes = /^\/api\/plugins\/[^/]+/.exec(location.pathname)?.[0];
export let surfaceSession = query.get("pluginSurfaceSession") ?? "";

document.documentElement.lang = navigator.language.startsWith("zh") ? "zh" : "en";
/**
 * @param {string} zh
 * @param {string} en
 */
export const say = (zh, en) => (document.documentElement.lang === "zh" ? zh : en);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Hana's page is a `file://` one, which has no origin to address.
 * @param {object} message
 */
export const tellHana = (message) => parent.postMessage(message, "*");

/**
 * @param {string} type
 * @param {object} payload
 */
export const sendEvent = (type, payload) => tellHana({ ...PROTOCOL, kind: "event", type, payload });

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
 * Calls one of the plugin's routes.
 * @param {string} route
 * @param {BodyInit} [body]
 * @returns {Promise<any>}
 */
export async function call(route, body) {
  const send = () => {
    const headers = { "x-hana-plugin-surface-session": surfaceSession };
    return fetch(`${routes}${route}`, { method: body ? "POST" : "GET", body, headers });
  };
  let response = await send();
  if (response.status === 403 && (await renewSurfaceSession())) response = await send();
  return { status: response.status, ...(await response.json()) };
}

/**
 * A surface session lasts twelve hours, and Hana renews it only by rebuilding the frame. The owner
 * token goes to Hana alone.
 */
async function renewSurfaceSession() {
  const headers = {
    authorization: `Bearer ${query.get("token")}`,
    "content-type": "application/json",
  };
  const body = JSON.stringify({ routeUrl: location.pathname });
  const response = await fetch("/api/plugins/iframe-ticket", { method: "POST", headers, body });
  if (response.ok) surfaceSession = (await response.json()).surfaceSession.token;
  return response.ok;
}

/**
 * Puts a theme's sheet on this page.
 * @param {string | null} theme
 * @returns {Promise<Record<string, string>>} Its variables.
 */
export async function loadTheme(theme) {
  const url = new URL(query.get("hana-css") ?? "/api/plugins/theme.css", location.href);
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
