// The page that a notice links to: one approval.
import { Refusal, api } from "./api.js";
import { approvalCard } from "./approval.js";
import { empty, fill, h, languageButton, say } from "./dom.js";

const POLL_MS = 2000;
const main = h("main.single", { "aria-live": "polite" });
fill(document.body, h("header.top", {}, h("strong.brand", {}, "dsh-gateway"), languageButton()), main);

/** Whether the outcome on show is this page's own doing. */
let decidedHere = false;
/** @type {string | undefined} */
let shown;

/** @param {{approval: Parameters<typeof approvalCard>[0], hidden: boolean, mayAllow: boolean, paired: boolean}} view */
function show({ approval, hidden, mayAllow, paired }) {
  // Redrawing an unchanged question would wipe a half-typed answer.
  if (shown === (shown = `${approval.outcome} ${decidedHere}`)) return;
  const done = decidedHere ? say("dsh 已收到你的决定。", "dsh has your decision.") : say("这件事已经处理过了。", "This was already decided.");
  const needsPairing = hidden
    ? say("内容只在已配对的设备上显示。要配对，请在电脑上运行 dsh-gateway pair。", "Only a paired device is shown what this is. To pair, run dsh-gateway pair on the computer.")
    : say("只有已配对的设备才能允许或回答。要配对，请在电脑上运行 dsh-gateway pair。", "Only a paired device can allow or answer. To pair, run dsh-gateway pair on the computer.");
  const note = approval.outcome ? done : !mayAllow && !paired && needsPairing;
  fill(main, approvalCard(approval, decide, mayAllow, note && h("p.note", {}, note)), paired && h("a.button", { href: "/gateway/" }, say("打开控制台", "Open the console")));
}

/** @param {object} decision */
async function decide(decision) {
  try {
    const view = await api(location.pathname, decision);
    decidedHere = true;
    show(view);
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 409)) throw error;
    show(await api(`${location.pathname}/state`));
  }
}

async function refresh() {
  try {
    const view = await api(`${location.pathname}/state`);
    show(view);
    if (view.approval.outcome) return;
  } catch (error) {
    if (error instanceof Refusal && error.status < 500) return fill(main, empty(error.message));
  }
  setTimeout(refresh, POLL_MS);
}

refresh();
