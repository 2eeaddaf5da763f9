// Draws one of the gateway's parts in an element of dsh's page.
import { Dock } from "./dock.js";
import { Overview } from "./overview.js";
import { html } from "./preact.js";
import { SessionHeader } from "./session-header.js";
import { drawIn } from "./shadow.js";
import { TurnRow } from "./turn-row.js";

/**
 * What the parts need of the page around them.
 * @typedef {object} Page
 * @property {EventTarget} news Fires `change` when what is on show may be out of date.
 * @property {(sessionId: string, draft?: string) => Promise<void>} goToSession
 */

/** @typedef {keyof typeof PARTS} PartName */
/** @typedef {{page: Page, overview: Overview, element: HTMLElement}} PartProps */

const PARTS = { turn: TurnRow, header: SessionHeader, dock: Dock };

/**
 * @param {PartName} name
 * @param {HTMLElement} element
 * @param {{page: Page, sessionId: string, place?: import("./overview.js").Place}} where
 * @returns {Promise<() => void>} Takes it away again.
 */
export async function mount(name, element, { page, sessionId, place }) {
  const overview = Overview.of(sessionId, page.news);
  const erase = await drawIn(
    element,
    () => html`<${PARTS[name]} ...${{ page, overview, element, place }} />`,
  );
  return () => {
    erase();
    overview.release();
  };
}
