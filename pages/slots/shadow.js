// Shadow roots, which keep the gateway's styles and dsh's apart, and let dsh's tokens through.
import { api } from "./api.js";
import { render } from "./preact.js";

const sheet = api("/gateway/assets/slots.css").then((css) => new CSSStyleSheet().replace(css));

/** @type {Map<ShadowRoot, () => unknown>} */
const views = new Map();

// dsh keeps `lang` at its own setting, and `say` reads it.
new MutationObserver(() => views.forEach((view, root) => render(view(), root))).observe(
  document.documentElement,
  { attributeFilter: ["lang"] },
);

/**
 * @param {HTMLElement} element
 * @param {() => unknown} view It replaces what the element showed.
 * @returns {Promise<() => void>} Erases it, unless it has been replaced.
 */
export async function drawIn(element, view) {
  const styles = [await sheet];
  const root = element.shadowRoot ?? element.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = styles;
  render(null, root);
  views.set(root, view);
  render(view(), root);
  return () => {
    if (views.get(root) !== view) return;
    views.delete(root);
    render(null, root);
  };
}
