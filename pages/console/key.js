// Asks for the API key while dsh has none, since no task can run without one.
import { api } from "./api.js";
import { Buttons, useAction } from "./controls.js";
import { say } from "./language.js";
import { typed } from "./layout.js";
import { html, useEffect, useState } from "./preact.js";

/** dsh tells nobody when a key is saved in its own page. */
const LOOK_EVERY_MS = 5000;

/**
 * @param {boolean} isReady Whether dsh can be asked.
 * @returns {[boolean, (status: KeyStatus) => void]} Whether it lacks a key, and a way to update that.
 */
export function useLacksKey(isReady) {
  const [lacksKey, setLacksKey] = useState(false);
  const take = (/** @type {KeyStatus} */ { source }) => setLacksKey(!source);
  useEffect(() => {
    if (!isReady) return undefined;
    const look = () => document.hidden || api("key").then(take, () => {});
    look();
    const timer = lacksKey ? setInterval(look, LOOK_EVERY_MS) : undefined;
    document.addEventListener("visibilitychange", look);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", look);
    };
  }, [isReady, lacksKey]);
  return [isReady && lacksKey, take];
}

/** @param {{onSaved: (status: KeyStatus) => void}} props */
export function KeyForm({ onSaved }) {
  const [key, setKey] = useState("");
  const action = useAction();
  /** @param {Event} event */
  function save(event) {
    event.preventDefault();
    action.run(async () => onSaved(await api("key", { key }, { method: "PUT" })));
  }
  const label = say("DeepSeek API Key", "DeepSeek API key");
  return html`<form class="card needs-key" onSubmit=${save}>
    <h3>${say("dsh 还没有 API Key", "dsh has no API key yet")}</h3>
    <p>
      ${say("DeepSeek 的模型需要它。可以在这里创建：", "DeepSeek's models need one. Make it at ")}
      <a class="link" href="https://platform.deepseek.com/api_keys" target="_blank" rel="noreferrer"
        >platform.deepseek.com</a
      >
    </p>
    <input
      type="password"
      required
      autocomplete="off"
      placeholder="sk-…"
      aria-label=${label}
      value=${key}
      onInput=${typed(setKey)}
    />
    <${Buttons} action=${action}><button class="primary">${say("保存", "Save")}</button><//>
  </form>`;
}
