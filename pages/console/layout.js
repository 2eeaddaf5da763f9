// Small pieces of the console's views.
import { html, useEffect, useState } from "./preact.js";
import { visible } from "./visible.js";

const TYPING_PAUSE_MS = 250;

/** @param {{children: unknown}} props */
export const Empty = ({ children }) => html`<p class="empty">${children}</p>`;

/** @param {{error?: Error}} props What is shown until there is something to show. */
export const Loading = ({ error }) => html`<${Empty}>${error ? visible(error.message) : "…"}<//>`;

/** @param {{rows: [string, unknown][]}} props Those with no value are left out. */
export function Facts({ rows }) {
  const known = rows.filter(([, value]) => value);
  return html`<dl class="facts">
    ${known.map(
      ([name, value]) =>
        html`<dt>${name}</dt>
          <dd>${value}</dd>`,
    )}
  </dl>`;
}

/** @param {{label: string, value: string, onPause: (text: string) => void}} props */
export function SearchBox({ label, value, onPause }) {
  const [text, setText] = useState(value);
  useEffect(() => void (text.trim() !== value && setText(value)), [value]);
  useEffect(() => {
    const timer = setTimeout(() => text.trim() !== value && onPause(text.trim()), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return html`<input
    type="search"
    maxlength="500"
    placeholder=${label}
    aria-label=${label}
    value=${text}
    onInput=${typed(setText)}
  />`;
}

/** @param {{label: string, value: string, options: string[][], onChange: (value: string) => void}} props */
export const Select = ({ label, value, options, onChange }) =>
  html` <select aria-label=${label} value=${value} onChange=${typed(onChange)}>
    ${options.map(([option, text]) => html`<option key=${option} value=${option}>${visible(text)}</option>`)}
  </select>`;

/**
 * A listener that passes on its input's value.
 * @param {(value: string) => void} take
 * @returns {(event: {target: HTMLInputElement}) => void}
 */
export const typed =
  (take) =>
  ({ target }) =>
    take(target.value);
