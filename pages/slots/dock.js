// Above the composer: the question at a budget, and the receipt of the rewind that made the session.
import { api } from "./api.js";
import { say } from "./language.js";
import { isAskedHere, useOverview } from "./overview.js";
import { html, useEffect, useState } from "./preact.js";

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
    .map(
      (approval) =>
        html`<${Question} key=${approval.approvalId} approval=${approval} overview=${overview} />`,
    );
  return (note || questions.length > 0) && html`<div class="dock">${note}${questions}</div>`;
}

/** @param {{approval: Approval, overview: import("./overview.js").Overview}} props */
function Question({ approval, overview }) {
  const [loaded, setLoaded] = useState(/** @type {{ApprovalCard?: unknown} | null} */ (null));
  useEffect(() => void import("./approval.js").then(setLoaded, () => setLoaded({})), []);
  if (!loaded) return null;
  if (!loaded.ApprovalCard) {
    return html`<a class="card ask" role="alert" href="/gateway/"
      >${say("任务在预算处等待。请到控制台决定。", "This op waits at a budget. Decide in the console.")}</a
    >`;
  }
  /** @param {object} decision */
  const decide = (decision) =>
    api(`approvals/${encodeURIComponent(approval.approvalId)}`, decision).finally(() =>
      overview.reload(),
    );
  // Any other op than that of the turn above it has to be named.
  const task = approval.opId === overview.latest?.opInTurn ? null : approval.task;
  return html`<div role="alert">
    <${loaded.ApprovalCard} approval=${{ ...approval, task, cwd: null }} decide=${decide} />
  </div>`;
}
