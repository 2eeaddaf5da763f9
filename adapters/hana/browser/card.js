// An op's card in the chat. All that it shows comes from the gateway, so it is still right after
// any restart.
import { Asks } from "./asks.js";
import {
  Controls,
  FailedCommands,
  Footer,
  Output,
  Pager,
  clockLine,
  problemLine,
} from "./card-parts.js";
import { CardRoutes } from "./card-routes.js";
import { ChangedFiles, hasChangesToShow } from "./changes.js";
import { Composer } from "./composer.js";
import { Look, call, cannotOpen, openLink, sayReady, sendEvent } from "./hana.js";
import { say } from "./language.js";
import { describeStatus } from "./op-status.js";
import { Outcome } from "./outcome.js";
import { html, render, useEffect } from "./preact.js";
import { Rewind, canRewind } from "./rewind.js";
import { visible } from "./visible.js";

/** @typedef {import("./card-parts.js").CardOp} CardOp */
/** @typedef {{op: CardOp, page: number, pageCount: number}} Shown */

const POLL_MS = 1000;
/** An op that has ended can still be undone elsewhere, and an unknown one may yet be read in. */
const SLOW_POLL_MS = 10_000;
const LOOK_POLL_MS = 4000;
const MIDDLE_BUTTON = 1;

sayReady();
const look = new Look();
/** @type {Shown | undefined} It stays through a failure to load it again. */
let shown;
/** @type {(Error & {reply?: {error: string}}) | undefined} */
let failure;
/** @type {number | undefined} Unset while the card follows its latest op. */
let chosenPage;
let unopenedLink = "";
let refreshCount = 0;
let timer = 0;
const draw = () => render(html`<${Card} />`, document.body);

const isUnknown = () => ["unknown_op", "bad_request"].includes(failure?.reply?.error ?? "");

function describeTrouble() {
  if (isUnknown()) return say("没有这个任务的记录。", "There is no record of this task.");
  return visible(failure?.message ?? "");
}

/** @param {Shown} props */
function OpPage({ op, page, pageCount }) {
  const routes = new CardRoutes(page, refresh);
  const { phase, label } = describeStatus(op);
  const pending = op.pendingApprovals.map((approval) => ({ ...approval, task: null, cwd: null }));
  const newestAsk = pending.at(-1)?.approvalId;
  useEffect(() => {
    if (newestAsk) document.getElementById("scroll")?.scrollTo(0, 0);
  }, [newestAsk]);
  /** @param {Approval} approval @param {Decision} decision */
  const decide = ({ approvalId }, decision) => routes.send("decide", { approvalId, ...decision });
  /** @param {Approval} approval */
  const load = async ({ approvalId }) => (await routes.read("approval", { approvalId })).approval;
  /** @param {string} name @param {object} body @param {string} [key] */
  const send = (name, body, key) => routes.send(name, body, key);
  /** @param {object} request */
  const rewind = (request) => send("rewind", request);
  /** @param {object} followUp @param {string} key */
  const sendAgain = (followUp, key) => send("send-again", followUp, key).then(() => turnTo());
  const changes = html`<${ChangedFiles}
    opId=${op.opId}
    changes=${op.changes}
    loadDiff=${async (/** @type {string} */ path) => (await routes.read("diff", { path })).patch}
    loadChanges=${async () => (await routes.read("changes")).changes}
    move=${send}
  />`;
  return html`<article id="card" data-state=${failure ? "unknown" : phase}>
    <${Pager} ...${{ page, pageCount, turnTo }} />
    <header>
      <span id="badge">${failure ? "dsh" : label}</span>
      <span id="task" title=${op.task.slice(0, 2000)}>${visible(op.task.slice(0, 200))}</span>
      <time id="clock">${clockLine(op)}</time>
    </header>
    <div id="scroll" tabindex="0">
      <div id="asks"><${Asks} pending=${pending} decide=${decide} load=${load} /></div>
      <p id="problem" role="alert">${describeTrouble() || problemLine(op)}</p>
      <${Outcome} op=${op} />
      <${FailedCommands} op=${op} />
      <${Output} op=${op} routes=${routes} />
      ${hasChangesToShow(op) && changes}
      <${Composer} op=${op} send=${send} onFollowUp=${() => turnTo()} />
      ${canRewind(op) && html`<${Rewind} rewind=${rewind} send=${sendAgain} />`}
    </div>
    ${unopenedLink && html`<p class="note" role="status">${cannotOpen(unopenedLink)}</p>`}
    <${Controls} op=${op} routes=${routes} />
    <${Footer} op=${op} />
  </article>`;
}

const Card = () =>
  shown
    ? html`<${OpPage} key=${shown.op.opId} ...${shown} />`
    : html`<article id="card"><p id="problem" role="alert">${describeTrouble()}</p></article>`;

/** @param {number} [page] */
function turnTo(page) {
  chosenPage = page === (shown?.pageCount ?? 0) - 1 ? undefined : page;
  return refresh();
}

/** Of several that overlap, only the last one counts, and it sets the time of the next. */
async function refresh() {
  const count = ++refreshCount;
  clearTimeout(timer);
  const reply = await new CardRoutes(chosenPage).read("status").catch((error) => ({ error }));
  if (count !== refreshCount) return;
  failure = reply.error;
  if (reply.op) shown = { ...reply, page: chosenPage ?? reply.pageCount - 1 };
  else if (isUnknown()) shown = undefined;
  const isSettled = isUnknown() || (shown && shown.op.status !== "running");
  timer = window.setTimeout(refreshIfInSight, isSettled ? SLOW_POLL_MS : POLL_MS);
  draw();
}

const refreshIfInSight = () => (!document.hidden || !shown) && refresh();

async function followLook() {
  const { lang } = document.documentElement;
  await call("/look").then((reply) => look.follow(reply), console.warn);
  // An op's errors and notes come in Hana's language too.
  if (shown && lang !== document.documentElement.lang) await refresh();
}

/** @param {MouseEvent} event */
async function relayLink(event) {
  const anchor = event.target instanceof Element && event.target.closest("a[href]");
  if (event.button > MIDDLE_BUTTON || !(anchor instanceof HTMLAnchorElement)) return;
  event.preventDefault();
  unopenedLink = (await openLink(anchor.href, "card")) ? "" : anchor.href;
  draw();
}

addEventListener("click", relayLink);
addEventListener("auxclick", relayLink);
await followLook();
setInterval(() => document.hidden || followLook(), LOOK_POLL_MS);
document.addEventListener("visibilitychange", refreshIfInSight);
refresh();
new ResizeObserver(() =>
  sendEvent("ui.resize", {
    width: 400,
    height: Math.ceil(document.body.getBoundingClientRect().height),
  }),
).observe(document.body);
