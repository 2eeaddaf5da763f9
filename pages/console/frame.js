// The console in Hana's frame. It talks to Hana's shell by the same messages as dsh's page.

const shellOrigin = (window.parent !== window && document.documentElement.dataset.hanaOrigin) || "";
export const isFramed = Boolean(shellOrigin);

const VARIABLES = [
  "--bg",
  "--bg-card",
  "--text",
  "--text-light",
  "--accent",
  "--accent-light",
  "--border",
  "--green",
  "--danger",
];

/** @param {string} value */
function isColour(value) {
  const isLiteral = /^[#\w\s(),.%/]+$/.test(value) && !/var|url/i.test(value);
  return isLiteral && CSS.supports("color", value);
}

function hasDarkBackground() {
  const channels = getComputedStyle(document.body).backgroundColor.match(/[\d.]+/g) ?? [];
  const [red, green, blue] = channels.map(Number);
  const luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  return luma < 118;
}

/** @param {Record<string, string>} vars */
function applyTheme(vars) {
  const { style } = document.documentElement;
  for (const name of VARIABLES) {
    if (isColour(vars[name])) style.setProperty(name, vars[name]);
  }
  // Hana's own muted text is too faint for figures.
  style.setProperty("--text-muted", "var(--text-light)");
  style.colorScheme = hasDarkBackground() ? "dark" : "light";
}

/**
 * @param {string} type
 * @param {object} [fields]
 */
function tellShell(type, fields) {
  window.parent.postMessage({ type: `dsh-gateway:${type}`, ...fields }, shellOrigin);
}

/**
 * Saves text in the reader's downloads. Hana's sandbox forbids that, so there the shell saves it.
 * @param {string} name
 * @param {string} text
 */
export function saveFile(name, text) {
  const blob = new Blob([text]);
  if (isFramed) {
    tellShell("download", { name, blob });
    return;
  }
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  // Safari reads the address some time after the click.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * @param {string} type
 * @param {(message: any) => void} handle
 */
export function onShellMessage(type, handle) {
  addEventListener("message", ({ source, origin, data }) => {
    const isFromShell = source === window.parent && origin === shellOrigin;
    if (isFromShell && data?.type === `dsh-gateway:${type}`) handle(data);
  });
}

const MIDDLE_BUTTON = 1;

/** @param {MouseEvent} event The sandbox lets no link reach a browser or a mail program. */
function relayLink(event) {
  const anchor = event.target instanceof Element && event.target.closest("a[href]");
  if (event.button > MIDDLE_BUTTON || !(anchor instanceof HTMLAnchorElement)) return;
  if (!/^(https?|mailto):$/.test(anchor.protocol) || anchor.origin === location.origin) return;
  event.preventDefault();
  tellShell("open", { url: anchor.href });
}

if (isFramed) {
  onShellMessage("theme", ({ vars }) => applyTheme(vars ?? {}));
  addEventListener("click", relayLink);
  addEventListener("auxclick", relayLink);
  tellShell("ready");
}
