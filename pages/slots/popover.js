// A button with a panel that opens under it.
import { html, useRef } from "./preact.js";

const GAP = 6;
const MARGIN = 12;
const WIDTH = 320;

/** @param {{kind: string, label: unknown, title: string, children: unknown}} props */
export function Popover({ kind, label, title, children }) {
  const button = useRef(/** @type {HTMLElement | null} */ (null));
  /** @param {{currentTarget: HTMLElement}} event */
  function position({ currentTarget: { style } }) {
    if (!button.current) return;
    const { left, bottom } = button.current.getBoundingClientRect();
    const width = Math.min(WIDTH, innerWidth - 2 * MARGIN);
    style.width = `${width}px`;
    style.left = `${Math.min(left, innerWidth - MARGIN - width)}px`;
    style.top = `${bottom + GAP}px`;
  }
  return html`<button class="chip ${kind}" ref=${button} popovertarget=${kind} title=${title}>
      ${label}
    </button>
    <div class="panel" id=${kind} popover="auto" role="group" aria-label=${title} onbeforetoggle=${position}>
      ${children}
    </div>`;
}
