// The console: what waits for a decision comes first, and one view at a time below it.
import { Refusal, api } from "./api.js";
import { approvalCard } from "./approval.js";
import { devicesView } from "./devices.js";
import { empty, fill, h, languageButton, say } from "./dom.js";
import "./frame.js";
import { opsView } from "./ops.js";
import { searchView } from "./search.js";
import { spendView } from "./spend.js";
import { stateBadge, stateView } from "./state.js";

/**
 * @typedef {object} View
 * @property {() => Promise<unknown>} [refresh] Called when it opens, and at every notice.
 * @property {boolean} [isLive] Also refreshed on a timer, for what sends no notice.
 * @property {(output: any) => void} [onOutput]
 */

/** @type {Record<string, {label: string, open: (root: HTMLElement, detail?: string) => View}>} */
const VIEWS = {
  ops: { label: say("任务", "Ops"), open: opsView },
  spend: { label: say("费用", "Spend"), open: spendView },
  search: { label: say("搜索", "Search"), open: searchView },
  devices: { label: say("设备", "Devices"), open: devicesView },
  state: { label: say("状态", "Status"), open: stateView },
};
const NOTICE_TYPES = ["approval.requested", "approval.resolved", "op.finished"];
const POLL_MS = 2500;

const state = h("a.state", { href: "#state" });
const tabs = Object.entries(VIEWS).map(([name, { label }]) => h("a", { href: `#${name}` }, label));
const asks = h("section.stack.asks", {
  "aria-label": say("等待决定", "Waiting for a decision"),
  "aria-live": "polite",
});
const outlet = h("div");
const header = h(
  "header.top",
  {},
  h("strong.brand", {}, "dsh-gateway"),
  state,
  h("nav", {}, tabs),
  languageButton(),
  h("a.button", { href: "/webui" }, say("打开 dsh", "Open dsh")),
);
fill(document.body, header, h("main", {}, asks, outlet));

/** @type {View} */
let view = {};
/**
 * Cards are kept, not redrawn, so that a half-typed answer stays.
 * @type {Map<string, HTMLElement>}
 */
const cards = new Map();

async function refreshAsks() {
  /** @type {{approvals: import("./approval.js").LocatedApproval[]}} */
  const { approvals } = await api("approvals");
  for (const [id, card] of cards) {
    if (approvals.some(({ approvalId }) => approvalId === id)) continue;
    cards.delete(id);
    dismiss(card);
  }
  for (const approval of approvals.filter(({ approvalId }) => !cards.has(approvalId))) {
    /** @param {object} decision */
    const decide = async (decision) => {
      await api(`approvals/${encodeURIComponent(approval.approvalId)}`, decision);
      await refresh(true);
    };
    const card = approvalCard(approval, decide, true);
    asks.append(card);
    cards.set(approval.approvalId, card);
  }
  document.title = approvals.length ? `(${approvals.length}) dsh-gateway` : "dsh-gateway";
}

/**
 * The cards below move up, so for a moment they take no tap that was meant for this one. It stays
 * that long itself, to show why an answer came too late.
 * @param {HTMLElement} card
 */
function dismiss(card) {
  card.classList.add("settled");
  card.inert = true;
  const lingerMs = card.querySelector(".failure") ? 4000 : 800;
  setTimeout(() => {
    card.remove();
    asks.inert = true;
    setTimeout(() => (asks.inert = false), 600);
  }, lingerMs);
}

/** @param {boolean} somethingHappened */
async function refresh(somethingHappened) {
  try {
    const [health] = await Promise.all([api("/webui/health"), refreshAsks()]);
    fill(state, stateBadge(health));
  } catch (error) {
    // The gateway's own page says how to log in again.
    if (error instanceof Refusal && error.status === 401) return location.reload();
    return fill(state, stateBadge({ state: "offline" }));
  }
  if (somethingHappened || view.isLive) await view.refresh?.().catch(() => {});
}

function openView() {
  const [wanted, detail] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(VIEWS, wanted) ? wanted : "ops";
  for (const tab of tabs) {
    tab.ariaCurrent = tab.getAttribute("href") === `#${name}` ? "page" : null;
  }
  // A root of its own, so that a late answer for the view before lands out of sight.
  const root = h("section.stack", { "aria-label": VIEWS[name].label });
  fill(outlet, root);
  view = VIEWS[name].open(root, detail && decodeURIComponent(detail));
  view.refresh?.().catch((error) => fill(root, empty(error.message)));
}

function listen() {
  const events = new EventSource("/gateway/v1/events");
  for (const type of NOTICE_TYPES) events.addEventListener(type, () => refresh(true));
  events.addEventListener("op.output", ({ data }) => view.onOutput?.(JSON.parse(data).data));
  // The browser reconnects by itself, except after an error page such as a front proxy's.
  events.onerror = () => {
    if (events.readyState === EventSource.CLOSED) setTimeout(listen, POLL_MS);
  };
}

addEventListener("hashchange", openView);
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) refresh(true);
});
setInterval(() => {
  if (!document.hidden) refresh(false);
}, POLL_MS);
openView();
listen();
refresh(false);
