// Keeps dsh's own panels for deciding from taking a click or a key that was meant for what was there before.
/* global openSession, showBanner */

const DECISION_PANELS = "[data-approval-key], [data-question-key], [data-plan-review-key]";
/** `slots.css` runs it on each panel that arrives. */
const SETTLING = "dsh-gateway-settle";

/** @param {Element} panel */
const isSettling = (panel) =>
  panel.getAnimations().some((it) => it instanceof CSSAnimation && it.animationName === SETTLING);

/** @param {Event} event */
function holdBackIfEarly(event) {
  const panel = event.target instanceof Element && event.target.closest(DECISION_PANELS);
  if (!panel || !isSettling(panel)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** @param {AnimationEvent} event */
async function followApproval({ animationName, target }) {
  if (animationName !== SETTLING || !(target instanceof HTMLElement)) return;
  if (!target.matches("[data-approval-key]")) return;
  const address = "/gateway/assets/dsh-approval.js";
  /** @type {typeof import("../pages/slots/dsh-approval.js")} */
  const { followPanel } = await import(address);
  await followPanel(target, openSession(), (text) => showBanner("decision", text));
}

addEventListener("click", holdBackIfEarly, true);
addEventListener(
  "keydown",
  (event) => ["Enter", "Escape"].includes(event.key) && holdBackIfEarly(event),
  true,
);
addEventListener("animationstart", (event) => followApproval(event).catch(console.warn), true);
