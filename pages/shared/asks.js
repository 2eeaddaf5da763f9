// The cards of all that waits for a decision. A card stays until its person knows what came of theirs.
import { ApprovalCard } from "./approval.js";
import { isAsMeant } from "./decided.js";
import { say } from "./language.js";
import { html, useEffect, useState } from "./preact.js";

const ASK_AGAIN_MS = 2000;

/**
 * A decision of this person's that is not known to have counted.
 * @typedef {{approval: Approval, meant: Decision}} Attempt
 */

/**
 * @param {object} props
 * @param {Approval[]} props.pending
 * @param {(approval: Approval, decision: Decision) => Promise<unknown>} props.decide
 * @param {(opId: string) => string} [props.linkTo] Where an op is shown.
 */
export function Asks({ pending, decide, linkTo }) {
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

  /** @param {Attempt} attempt */
  async function send({ approval, meant }) {
    note(approval.approvalId, { approval, meant });
    try {
      await decide(approval, meant);
      note(approval.approvalId, null);
    } catch (error) {
      /** @type {Approval | undefined} */
      const decided = /** @type {any} */ (error).reply?.approval;
      if (!decided) throw error;
      note(approval.approvalId, isAsMeant(decided, meant) ? null : { approval: decided, meant });
    }
  }

  const pendingIds = new Set(pending.map(({ approvalId }) => approvalId));
  const noLongerPending = [...attempts.values()].filter(
    ({ approval }) => !pendingIds.has(approval.approvalId),
  );
  const unexplained = noLongerPending.filter(({ approval }) => !approval.outcome);
  // They are decided, so sending again changes nothing, and the refusal says how.
  useEffect(() => {
    if (!unexplained.length) return undefined;
    const askAgain = () => Promise.allSettled(unexplained.map(send));
    const timer = setTimeout(askAgain, ASK_AGAIN_MS);
    return () => clearTimeout(timer);
  }, [attempts, unexplained.length]);

  const cards = [...pending, ...noLongerPending.map(({ approval }) => approval)]
    .sort((one, other) => one.requestedAt.localeCompare(other.requestedAt))
    .map((listed) => {
      const { approvalId, opId } = listed;
      const attempt = attempts.get(approvalId);
      const approval = attempt?.approval.outcome ? attempt.approval : listed;
      const close = html`<div class="buttons">
        <button onClick=${() => note(approvalId, null)}>${say("关闭", "Close")}</button>
      </div>`;
      return html`<${ApprovalCard}
        key=${approvalId}
        approval=${approval}
        meant=${attempt?.meant}
        decide=${(/** @type {Decision} */ meant) => send({ approval, meant })}
        opLink=${opId ? linkTo?.(opId) : undefined}
        >${approval.outcome && close}<//
      >`;
    });
  return html`${cards}`;
}
