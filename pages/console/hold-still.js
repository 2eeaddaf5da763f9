// Keeps the control under the pointer where it is while the page changes around it.

/** @param {HTMLElement} page Its margins make room where there is nowhere to scroll. */
export function holdStill(page) {
  /** @type {{control: Element, top: number} | null} */
  let held = null;
  let [above, below] = [0, 0];
  const setRoom = () =>
    Object.assign(page.style, { marginTop: `${above}px`, marginBottom: `${below}px` });
  const shift = () =>
    held?.control.isConnected ? held.control.getBoundingClientRect().top - held.top : 0;

  /** @param {Element | null} control */
  function hold(control) {
    if (!control && (above || below)) {
      [above, below] = [0, 0];
      setRoom();
    }
    held = control && { control, top: control.getBoundingClientRect().top };
  }

  addEventListener("pointermove", ({ target, pointerType }) => {
    const isControl = pointerType !== "touch" && target instanceof Element && page.contains(target);
    hold(isControl ? target.closest(".ask, a, button, input, select, textarea, label") : null);
  });
  /** @param {Element} control */
  function isOnScreen(control) {
    const { top, bottom } = control.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  }
  addEventListener("scroll", () => held && hold(isOnScreen(held.control) ? held.control : null));
  // Whoever types is looking at what they type in.
  addEventListener("beforeinput", ({ target }) => {
    if (!(target instanceof Node && held?.control.contains(target))) hold(null);
  });
  addEventListener("hashchange", () => hold(null));

  new MutationObserver(() => {
    if (Math.abs(shift()) < 1) return;
    scrollBy(0, shift());
    const left = shift();
    if (Math.abs(left) < 1) return;
    if (left < 0) above -= left;
    else below += left + Math.max(0, innerHeight - page.getBoundingClientRect().bottom);
    setRoom();
    scrollBy(0, shift());
  }).observe(page, { childList: true, subtree: true, characterData: true });
}
