// Above the composer: the question at a budget, and the receipt of the rewind that made the session.
import { loadApproval, sendDecision } from "./api.js";
import { say } from "./language.js";
import { isAskedHere, useOverview } from "./overview.js";
import { html, useEffect, useRef, useState } from "./preact.js";

/** @type {Map<string, (close: () => void) => unknown>} */
const notes = new Map();

/**
 * Shows something in a session until it is closed, or the session has a turn of its own.
 * @param {string} sessionId
 * @param {(close: () => void) => unknown} view
 */
export const leaveNote = (sessionId, view) => void notes.set(sessionId, view);

/** @param {import("./mount.js").PartProps} props */
export function Dock({ overview }) {
  const { sessionId } = overview;
  const latest = useOverview(overview, () => overview.latest);
  const [, redraw] = useState({});
  if (latest?.turns.some(({ inherited }) => !inherited)) notes.delete(sessionId);
  const note = notes.get(sessionId)?.(() => notes.delete(sessionId) && redraw({}));
  const questions = (latest?.approvals ?? [])
    .filter((approval) => approval.kind === "budget" && isAskedHere(approval, overview))
    // Any other op than that of the turn above it has to be named.
    .map((approval) => {
      const task = approval.opId === latest?.opInTurn ? null : approval.task;
      return { ...approval, task, cwd: null };
    });
  // A card may outlast its question, to say that a decision came too late.
  const wasAsked = useRef(false);
  wasAsked.current ||= questions.length > 0;
  const cards =
    wasAsked.current && html`<${Questions} pending=${questions} overview=${overview} />`;
  return (note || cards) && html`<div class="dock" aria-live="assertive">${note}${cards}</div>`;
}

/** @param {{pending: Approval[], overview: import("./overview.js").Overview}} props */
function Questions({ pending, overview }) {
  const [loaded, setLoaded] = useState(/** @type {{Asks?: unknown} | null} */ (null));
  useEffect(() => void import("./asks.js").then(setLoaded, () => setLoaded({})), []);
  if (!loaded) return null;
  if (!loaded.Asks) {
    const words = say(
      "任务在预算处等待。请到控制台决定。",
      "This op waits at a budget. Decide in the console.",
    );
    return pending.length > 0 && html`<a class="card ask" href="/gateway/">${words}</a>`;
  }
  /** @param {Approval} approval @param {Decision} decision */
  function decide({ approvalId }, decision) {
    const route = `approvals/${encodeURIComponent(approvalId)}`;
    return sendDecision(decision, route).finally(() => overview.reload());
  }
  return html`<${loaded.Asks} pending=${pending} decide=${decide} load=${loadApproval} />`;
}
