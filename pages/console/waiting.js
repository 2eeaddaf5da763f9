// What waits for a decision, above every view, and a pointer to it while it is off screen.
import { loadApproval, sendDecision } from "./api.js";
import { Asks } from "./asks.js";
import { plural, say } from "./language.js";
import { reload } from "./live.js";
import { opLink } from "./ops.js";
import { html, useEffect, useRef, useState } from "./preact.js";

/** The bars lie over the top and the bottom of the screen, and a card's edge alone is easily missed. */
const IN_SIGHT = { rootMargin: "-120px 0px -80px" };

/**
 * @param {Approval} approval
 * @param {Decision} decision
 */
function decide({ approvalId }, decision) {
  const route = `approvals/${encodeURIComponent(approvalId)}`;
  return sendDecision(decision, route).finally(reload);
}

/** @param {{approvals: Approval[]}} props */
export function Waiting({ approvals }) {
  const section = useRef(/** @type {HTMLElement | null} */ (null));
  const [isInSight, setInSight] = useState(true);
  useEffect(() => {
    const sight = new IntersectionObserver(
      (entries) => setInSight(Boolean(entries.at(-1)?.isIntersecting)),
      IN_SIGHT,
    );
    if (section.current) sight.observe(section.current);
    return () => sight.disconnect();
  }, []);
  const count = approvals.length;
  const pointer = html`<button class="pointer" onClick=${() => scrollTo(0, 0)}>
    ${say(`有 ${count} 件事等你决定`, `${count} ${plural(count, "decision waits", "decisions wait")} for you`)}
  </button>`;
  return html`${count > 0 && !isInSight && pointer}
    <section
      class="stack asks"
      ref=${section}
      aria-label=${say("等待决定", "Waiting for a decision")}
      aria-live="polite"
    >
      <${Asks} pending=${approvals} decide=${decide} load=${loadApproval} linkTo=${opLink} />
    </section>`;
}
