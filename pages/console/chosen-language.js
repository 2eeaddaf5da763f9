// The console's language: the address's, else the one last chosen, else the browser's.
import { say } from "./language.js";
import { html } from "./preact.js";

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

const wanted =
  new URLSearchParams(location.search).get("lang") ?? remembered() ?? navigator.language;
document.documentElement.lang = wanted.startsWith("zh") ? "zh" : "en";

export function LanguageButton() {
  const other = say("en", "zh");
  function choose() {
    remembered(other);
    location.search = `lang=${other}`;
  }
  return html`<button class="quiet" lang=${other} onClick=${choose}>
    ${say("English", "中文")}
  </button>`;
}
