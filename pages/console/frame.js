// In Hana's frame the console takes Hana's colours, by the same messages as dsh's page.

const shellOrigin = (window.parent !== window && document.documentElement.dataset.hanaOrigin) || "";
export const isFramed = Boolean(shellOrigin);

const VARIABLES = ["--bg", "--bg-card", "--text", "--text-light", "--accent", "--accent-light", "--border", "--green", "--danger"];

/** @param {Record<string, string>} vars */
function applyTheme(vars) {
  const { style } = document.documentElement;
  for (const name of VARIABLES) {
    if (/^[#\w\s(),.%/]+$/.test(vars[name]) && !/var|url/i.test(vars[name]) && CSS.supports("color", vars[name])) style.setProperty(name, vars[name]);
  }
  // Hana's own muted text is too faint for figures.
  style.setProperty("--text-muted", "var(--text-light)");
  const [red, green, blue] = (getComputedStyle(document.body).backgroundColor.match(/[\d.]+/g) ?? []).map(Number);
  style.colorScheme = 0.2126 * red + 0.7152 * green + 0.0722 * blue < 118 ? "dark" : "light";
}

if (isFramed) {
  addEventListener("message", ({ source, origin, data }) => {
    if (source === window.parent && origin === shellOrigin && data?.type === "dsh-gateway:theme") applyTheme(data.vars ?? {});
  });
  window.parent.postMessage({ type: "dsh-gateway:ready" }, shellOrigin);
}
