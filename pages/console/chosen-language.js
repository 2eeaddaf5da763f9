// The console's language: the address's, else the one last chosen, else the browser's. In Hana's
// frame, Hana does the choosing.
import { isFramed, onShellMessage } from "./frame.js";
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

/** @param {string} language Some words are fixed as the page loads, so it is loaded again. */
function choose(language) {
  remembered(language);
  location.replace(`?lang=${language}${location.hash}`);
}

onShellMessage("language", ({ language }) => {
  if (language === say("en", "zh")) choose(language);
});

export function LanguageButton() {
  if (isFramed) return null;
  const other = say("en", "zh");
  return html`<button class="quiet" lang=${other} onClick=${() => choose(other)}>
    ${say("English", "中文")}
  </button>`;
}
