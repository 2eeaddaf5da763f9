// Building elements, and the two languages. Text only ever becomes text nodes.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @param {string} selector A tag and its classes, as `div.card.wide`.
 * @param {Record<string, any>} [attributes] Those named `on…` are listeners. `false` and
 *   `undefined` leave one out.
 * @param {...(Child | Child[])} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's children, and keeps the keyboard on the one with the same `data-key`.
 * @param {HTMLElement} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  const hasFocus = element.contains(document.activeElement);
  const focusedKey = hasFocus && document.activeElement?.getAttribute("data-key");
  const present = /** @type {(Node | string)[]} */ (children.flat().filter(Boolean));
  element.replaceChildren(...present);
  if (focusedKey) {
    const successor = element.querySelector(`[data-key="${CSS.escape(focusedKey)}"]`);
    if (successor instanceof HTMLElement) successor.focus();
  }
  return element;
}

const languageInAddress = new URLSearchParams(location.search).get("lang");
const wantedLanguage = languageInAddress ?? remembered() ?? navigator.language;
export const language = wantedLanguage.startsWith("zh") ? "zh" : "en";
document.documentElement.lang = language;

/**
 * A frame may be denied storage; the address then carries the choice.
 * @param {string} [choice]
 */
function remembered(choice) {
  try {
    if (choice) localStorage.setItem("dsh-gateway.lang", choice);
    return localStorage.getItem("dsh-gateway.lang");
  } catch {
    return null;
  }
}

/**
 * @param {string} zh
 * @param {string} en
 */
export const say = (zh, en) => (language === "zh" ? zh : en);

export function languageButton() {
  const other = language === "zh" ? "en" : "zh";
  const onclick = () => {
    remembered(other);
    location.search = `lang=${other}`;
  };
  return h("button.quiet", { onclick, lang: other }, say("English", "中文"));
}

/** @param {string} text */
export const empty = (text) => h("p.empty", {}, text);

/**
 * @param {string} tone `ok`, `busy`, `wait`, `bad` or `plain`.
 * @param {string} text
 */
export const badge = (tone, text) => h(`span.badge.${tone}`, {}, text);

/** @param {[string, Child][]} rows Those with no value are left out. */
export function facts(rows) {
  const known = rows.filter(([, value]) => value);
  const items = known.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]);
  return h("dl.facts", {}, items);
}

/** @param {string} sessionId */
export const sessionLink = (sessionId) => `/webui?${new URLSearchParams({ session: sessionId })}`;

/**
 * A button whose work is shown to be under way, and whose failure is shown beside it.
 * @param {string} selector
 * @param {string} label
 * @param {() => Promise<unknown>} work
 * @param {string} [key]
 */
export function actionButton(selector, label, work, key) {
  const onclick = async () => {
    const row = button.parentElement;
    if (row?.ariaBusy) return;
    row?.setAttribute("aria-busy", "true");
    row?.querySelector(".failure")?.remove();
    try {
      await work();
    } catch (error) {
      const { message } = /** @type {Error} */ (error);
      row?.prepend(h("span.failure", { role: "alert" }, message));
    }
    row?.removeAttribute("aria-busy");
  };
  const button = h(selector, { type: "button", onclick, "data-key": key }, label);
  return button;
}
