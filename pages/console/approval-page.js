// The page that a notice links to: one approval.
import { LanguageButton } from "./chosen-language.js";
import { NoReply, Refusal, abortRequests, api, sendDecision } from "./api.js";
import { ApprovalCard } from "./approval.js";
import { say } from "./language.js";
import { html, render, useEffect, useState } from "./preact.js";

const POLL_MS = 2000;
const POLL_TIMEOUT_MS = 6000;

/**
 * @typedef {object} ApprovalView What this visitor may see and do.
 * @property {Approval} approval
 * @property {boolean} hidden Whether the details are withheld.
 * @property {boolean} mayAllow
 * @property {boolean} paired
 */

/** The login page comes back here, even if a camera opens it in another tab. */
function returnHereAfterPairing() {
  try {
    localStorage.setItem(
      "dsh-gateway.next",
      JSON.stringify({ path: location.pathname, at: Date.now() }),
    );
  } catch {
    // This page finds out about the pairing by itself too.
  }
}

/** @param {{view: ApprovalView}} props */
function Note({ view: { approval, hidden, mayAllow, paired } }) {
  if (approval.outcome || mayAllow || paired) return null;
  returnHereAfterPairing();
  const limit = hidden
    ? say("内容只在已配对的设备上显示。", "Only a paired device is shown what this is. ")
    : say("只有已配对的设备才能允许或回答。", "Only a paired device can allow or answer. ");
  return html`<p class="note">
    ${limit}<a class="link" href="/gateway/login">${say("配对这台设备", "Pair this device")}</a>
  </p>`;
}

function Page() {
  const [view, setView] = useState(/** @type {ApprovalView | null} */ (null));
  const [error, setError] = useState(/** @type {Error | null} */ (null));
  const [meant, setMeant] = useState(/** @type {Decision | undefined} */ (undefined));
  /** @param {ApprovalView} latest A late answer must not bring the buttons back. */
  const show = (latest) => setView((last) => (last?.approval.outcome ? last : latest));
  async function refresh() {
    try {
      show(await api(`${location.pathname}/state`, undefined, { timeoutMs: POLL_TIMEOUT_MS }));
      setError(null);
    } catch (failure) {
      // This page has no socket, so its polls are how it learns that the network has dropped.
      if (failure instanceof NoReply) abortRequests();
      setError(/** @type {Error} */ (failure));
    }
  }
  const isOver =
    Boolean(view?.approval.outcome) || (error instanceof Refusal && error.status < 500);
  useEffect(() => {
    if (isOver) return undefined;
    refresh();
    const timer = setInterval(refresh, POLL_MS);
    return () => clearInterval(timer);
  }, [isOver]);

  /** @param {Decision} decision */
  async function decide(decision) {
    setMeant(decision);
    try {
      show(await sendDecision(decision, location.pathname));
    } catch (failure) {
      if (!(failure instanceof Refusal && failure.status === 409)) throw failure;
      await refresh();
    }
  }

  const opId = view?.paired && view.approval.opId;
  return html` <header class="top">
      <strong class="brand">dsh-gateway</strong><${LanguageButton} />
    </header>
    <main class="single" aria-live="polite">
      ${view && html`<${ApprovalCard} ...${view} decide=${decide} meant=${meant} opLink=${opId ? `/gateway/#ops/${encodeURIComponent(opId)}` : undefined}><${Note} view=${view} /><//>`}
      ${error && html`<p class="empty">${error.message}</p>`}
      ${view?.paired && html`<a class="button" href="/gateway/">${say("打开控制台", "Open the console")}</a>`}
    </main>`;
}

render(html`<${Page} />`, document.body);
