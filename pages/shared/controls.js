// Small parts that the console and the Hana card share.
import { html, useEffect, useRef, useState } from "./preact.js";
import { visible } from "./visible.js";

/** Longer than it takes to notice a change and hold back a click that was already meant. */
const SETTLE_MS = 800;
const LOOK_EVERY_MS = 50;

/** @param {{tone: string, children: unknown}} props `ok`, `busy`, `wait`, `bad` or `plain`. */
export const Badge = ({ tone, children }) => html`<span class="badge ${tone}">${children}</span>`;

/** Runs one piece of work at a time, and keeps its failure to show. */
export function useAction() {
  const [state, setState] = useState({ isBusy: false, failure: "" });
  const isRunning = useRef(false);
  /** @param {() => Promise<unknown>} work */
  async function run(work) {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true, failure: "" });
    const failure = await work().then(
      () => "",
      (error) => error.message,
    );
    isRunning.current = false;
    setState({ isBusy: false, failure });
  }
  return { ...state, run };
}

/** @param {{action: ReturnType<typeof useAction>, children: unknown}} props */
export const Buttons = ({ action, children }) => html`
  ${action.failure && html`<p class="failure" role="alert">${visible(action.failure)}</p>`}
  <div class="buttons" aria-busy=${action.isBusy}>${children}</div>
`;

/** @param {HTMLElement | null} element */
function placeOf(element) {
  const { x, y } = element?.getBoundingClientRect() ?? { x: 0, y: 0 };
  let scrolled = 0;
  for (let box = element; box; box = box.parentElement) scrolled += box.scrollTop;
  const inLayout = [x, y + scrolled, document.documentElement.scrollHeight];
  return { onScreen: String([x, y].map(Math.round)), inLayout: String(inLayout.map(Math.round)) };
}

/**
 * Takes no click until it has been in sight, in one place and with one label, for a moment.
 * @param {{onClick: () => void, isOff?: boolean, kind?: string, children: unknown}} props
 */
export function SteadyButton({ onClick, isOff = false, kind, children }) {
  const button = useRef(/** @type {HTMLElement | null} */ (null));
  const last = useRef({ onScreen: "", inLayout: "", label: "", since: 0 });
  const [isSteady, setSteady] = useState(false);
  function look() {
    const { onScreen, inLayout } = placeOf(button.current);
    // The reader's own scrolling is no surprise, and neither is a change that moves nothing in sight.
    const hasMoved = onScreen !== last.current.onScreen && inLayout !== last.current.inLayout;
    const label = button.current?.textContent ?? "";
    const isNew = hasMoved || label !== last.current.label || document.hidden;
    const since = isNew ? performance.now() : last.current.since;
    last.current = { onScreen, inLayout, label, since };
    const hasSettled = performance.now() - last.current.since >= SETTLE_MS;
    setSteady(hasSettled);
    return hasSettled;
  }
  useEffect(() => {
    const timer = setInterval(look, LOOK_EVERY_MS);
    // A tab that wakes shows its buttons anew.
    const unsettle = () => void (last.current.since = performance.now());
    document.addEventListener("visibilitychange", unsettle);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", unsettle);
    };
  }, []);
  /** @param {MouseEvent} event The second half of a double click was meant for what took the first. */
  const click = ({ detail }) => detail < 2 && look() && !isOff && onClick();
  return html`<button
    type="button"
    ref=${button}
    class=${kind}
    aria-disabled=${isOff || !isSteady}
    onClick=${click}
  >
    ${children}
  </button>`;
}
