// In Hana's frame the console takes Hana's colours, by the same messages as dsh's page.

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

if (isFramed) {
  addEventListener("message", ({ source, origin, data }) => {
    const isFromShell = source === window.parent && origin === shellOrigin;
    if (isFromShell && data?.type === "dsh-gateway:theme") applyTheme(data.vars ?? {});
  });
  window.parent.postMessage({ type: "dsh-gateway:ready" }, shellOrigin);
}
