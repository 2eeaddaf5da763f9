// The cards of all that waits for a decision. A card stays until its person knows what came of theirs.
import { ApprovalCard } from "./approval.js";
import { isAsMeant } from "./decided.js";
import { dropDraft, hasDraft } from "./drafts.js";
import { say } from "./language.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "./preact.js";

const ASK_EVERY_MS = 1000;

/** @param {{onClick: () => void}} props */
function CloseButton({ onClick }) {
  const button = useRef(/** @type {HTMLElement | null} */ (null));
  // The button that had the focus has gone with the card's others.
  useLayoutEffect(() => {
    if (document.activeElement === document.body) button.current?.focus({ preventScroll: true });
  }, []);
  return html`<div class="buttons">
    <button ref=${button} onClick=${onClick}>${say("关闭", "Close")}</button>
  </div>`;
}

/**
 * A decision of this person's that is not known to have counted. It has no `meant` if somebody else
 * decided while they were still writing.
 * @typedef {{approval: Approval, meant?: Decision}} Attempt
 */

/**
 * @param {object} props
 * @param {Approval[]} props.pending
 * @param {(approval: Approval, decision: Decision) => Promise<unknown>} props.decide
 * @param {(approval: Approval) => Promise<Approval>} props.load Gives it as it is now.
 * @param {(opId: string) => string} [props.linkTo] Where an op is shown.
 */
export function Asks({ pending, decide, load, linkTo }) {
  const [attempts, setAttempts] = useState(/** @type {Map<string, Attempt>} */ (new Map()));

  /** @param {string} approvalId @param {Attempt | null} attempt */
  function note(approvalId, attempt) {
    setAttempts((last) => {
      const next = new Map(last);
      if (attempt) next.set(approvalId, attempt);
      else next.delete(approvalId);
      return next;
    });
  }

  /** @param {Approval} approval */
  function dismiss(approval) {
    dropDraft(approval);
    note(approval.approvalId, null);
  }

  /** @param {Approval} approval */
  async function explain(approval) {
    const now = await load(approval);
    const { meant } = attempts.get(approval.approvalId) ?? {};
    if (meant && isAsMeant(now, meant)) dismiss(now);
    else note(now.approvalId, { approval: now, meant });
  }

  /** @param {Approval} approval @param {Decision} meant */
  async function send(approval, meant) {
    note(approval.approvalId, { approval, meant });
    try {
      await decide(approval, meant);
      dismiss(approval);
    } catch (error) {
      /** @type {Approval | undefined} */
      const decided = /** @type {any} */ (error).reply?.approval;
      if (!decided) throw error;
      if (isAsMeant(decided, meant)) dismiss(approval);
      else note(approval.approvalId, { approval: decided, meant });
    }
  }

  const pendingIds = new Set(pending.map(({ approvalId }) => approvalId));
  const onShow = useRef(/** @type {Approval[]} */ ([]));
  const lingering = onShow.current.filter(
    (it) => !pendingIds.has(it.approvalId) && (attempts.has(it.approvalId) || hasDraft(it)),
  );
  onShow.current = [...pending, ...lingering];
  const unexplained = lingering.filter((it) => !attempts.get(it.approvalId)?.approval.outcome);
  useEffect(() => {
    if (!unexplained.length) return undefined;
    const ask = () => Promise.allSettled(unexplained.map(explain));
    const timer = setInterval(ask, ASK_EVERY_MS);
    return () => clearInterval(timer);
  }, [attempts, unexplained.length]);

  const cards = onShow.current
    .toSorted((one, other) => one.requestedAt.localeCompare(other.requestedAt))
    .map((listed) => {
      const { approvalId, opId } = listed;
      const attempt = attempts.get(approvalId);
      const approval = attempt?.approval.outcome ? attempt.approval : listed;
      const close = html`<${CloseButton} onClick=${() => dismiss(approval)} />`;
      return html`<${ApprovalCard}
        key=${approvalId}
        approval=${approval}
        meant=${attempt?.meant}
        decide=${(/** @type {Decision} */ meant) => send(approval, meant)}
        opLink=${opId ? linkTo?.(opId) : undefined}
        >${approval.outcome && close}<//
      >`;
    });
  return html`${cards}`;
}
