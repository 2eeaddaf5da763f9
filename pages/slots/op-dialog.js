// The dialog that the row under a turn opens: an op's files, its diff, or one move from preview to
// receipt. It is loaded only then.
import { api } from "./api.js";
import { verbFor } from "./change-words.js";
import { ChangedFiles, MovePreview } from "./changes.js";
import { useComments } from "./comments.js";
import { Composer } from "./composer.js";
import { Buttons } from "./controls.js";
import { leaveNote } from "./dock.js";
import { Icon } from "./icons.js";
import { plural, say } from "./language.js";
import { diffLoaders, senderTo } from "./op-routes.js";
import { html, useLayoutEffect, useRef, useState } from "./preact.js";
import { useMove } from "./preview.js";
import { ReceiptView } from "./receipt.js";
import { RewindPreview, RewindReceipt } from "./rewind.js";
import { drawIn } from "./shadow.js";
import { visible } from "./visible.js";
import { WorktreeWays } from "./worktree-ways.js";

/** @typedef {keyof typeof VIEWS} ViewName */
/** @typedef {Pick<import("./mount.js").PartProps, "page" | "overview"> & {opId: string, view: ViewName}} Request */

/**
 * @typedef {object} ViewProps
 * @property {Op} op
 * @property {ViewName} view
 * @property {import("./mount.js").Page} page
 * @property {(kind: string, request: object) => Promise<any>} send
 * @property {string} route
 * @property {() => void} close
 */

const VIEWS = { files: Review, diff: Review, undo: Move, apply: Move, rewind: Rewind };

/**
 * It hangs from the body, so that it outlasts its row.
 * @param {Request} request
 */
export async function openDialog(request) {
  // A double click asks twice.
  if (document.querySelector("[data-dsh-gateway=dialog]")) return;
  const element = document.body.appendChild(document.createElement("div"));
  element.dataset.dshGateway = "dialog";
  // dsh's shortcuts would act on the page behind it.
  element.addEventListener("keydown", (event) => event.stopPropagation());
  const erase = await drawIn(element, () => html`<${Dialog} ...${request} onClose=${onClose} />`);
  function onClose() {
    erase();
    element.remove();
  }
}

/**
 * @template T
 * @param {() => Promise<T>} load
 * @returns {[{value?: T, error?: Error}, () => Promise<void>]}
 */
function useFetched(load) {
  const [fetched, setFetched] = useState(/** @type {{value?: T, error?: Error}} */ ({}));
  const refresh = () =>
    load().then(
      (value) => setFetched({ value }),
      (error) => setFetched((last) => ({ ...last, error })),
    );
  useLayoutEffect(() => void refresh(), []);
  return [fetched, refresh];
}

/** @param {{error?: Error}} props */
const Pending = ({ error }) =>
  error
    ? html`<p class="failure" role="alert">${visible(error.message)}</p>`
    : html`<p class="muted">${say("正在加载…", "Loading…")}</p>`;

/** @param {Request & {onClose: () => void}} props */
function Dialog({ page, overview, opId, view, onClose }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const route = `ops/${encodeURIComponent(opId)}`;
  const [{ value: op, error }, refresh] = useFetched(() => api(route));
  const close = () => dialog.current?.close();
  /** @param {string} kind @param {{dryRun?: boolean}} request */
  const send = (kind, request) =>
    api(`${route}/${kind}`, request).finally(() => {
      if (request.dryRun) return undefined;
      overview.reload();
      return refresh();
    });
  return html`<dialog data-view=${view} ref=${dialog} aria-labelledby="task" onclose=${onClose} closedby="any">
    <header>
      <h2 id="task">${visible(op?.task.slice(0, 200) ?? "")}</h2>
      <${CloseButton} onClick=${close} />
    </header>
    <div class="content changes">
      ${op ? html`<${VIEWS[view]} ...${{ op, view, page, route, send, close }} />` : html`<${Pending} error=${error} />`}
    </div>
  </dialog>`;
}

/** @param {{onClick: () => void}} props */
const CloseButton = ({ onClick }) =>
  html`<button class="chip close" aria-label=${say("关闭", "Close")} onClick=${onClick}>
    <${Icon} name="close" />
  </button>`;

/** @param {ViewProps} props */
function Review({ op, view, route, send, close }) {
  const hasComments = useComments(op.opId).length > 0;
  if (!op.changes) return null;
  // dsh's own composer is just behind the dialog, so this one shows only for comments.
  return html`<${ChangedFiles}
      opId=${op.opId}
      changes=${op.changes}
      startsOpen=${view === "diff"}
      ...${diffLoaders(route)}
      move=${send}
    />
    ${hasComments && html`<${Composer} op=${op} send=${senderTo(route)} onFollowUp=${close} />`}`;
}

/** @param {{move: ReturnType<typeof useMove>}} props Before a preview has come, or after a refusal. */
function NoPreview({ move: { action } }) {
  return html`<${Pending} error=${action.failure ? new Error(action.failure) : undefined} />`;
}

/** @param {ViewProps & {view: "undo" | "apply"}} props */
function Move({ op, view, send, close }) {
  const move = useMove(send);
  useLayoutEffect(() => void move.preview(view), []);
  if (!move.latest) {
    const hasWaysOut = move.action.failure && op.changes?.state === "in-worktree";
    return html`<${NoPreview} move=${move} />${hasWaysOut && html`<${WorktreeWays} move=${move} />`}`;
  }
  if (move.isAsking)
    return html`<${MovePreview} move=${move} state=${op.changes?.state} onCancel=${close} />`;
  const { kind, receipt } = move.latest;
  const reverse = kind === "undo" ? "apply" : "undo";
  const [heading, back] =
    kind === "undo"
      ? [say("已撤销", "Undone"), say("重新应用…", "Apply again…")]
      : [say("已应用", "Applied"), `${verbFor("undo")}…`];
  const hasMovedFiles = !receipt.branch && !receipt.resolution;
  return html`<div class="receipt" role="status">
      ${hasMovedFiles && html`<h3>${heading}</h3>`}
      <${ReceiptView} receipt=${receipt} kind=${kind} />
    </div>
    <${Buttons} action=${move.action}>
      ${hasMovedFiles && html`<button onClick=${() => move.preview(reverse)}>${back}</button>`}
      <button class="primary" onClick=${close}>${say("完成", "Done")}</button>
    <//>`;
}

/** @param {ViewProps} props */
function Rewind({ page, send, close }) {
  const move = useMove(async (kind, request) => {
    /** @type {Rewound} */
    const rewound = await send(kind, request);
    if (rewound.sessionId) {
      leaveNote(
        rewound.sessionId,
        (onClose) => html`<${RewoundNote} rewound=${rewound} onClose=${onClose} />`,
      );
      close();
      await page.goToSession(rewound.sessionId, rewound.prompt);
    }
    return rewound;
  });
  useLayoutEffect(() => void move.preview("rewind"), []);
  if (!move.latest) return html`<${NoPreview} move=${move} />`;
  return html`<${RewindPreview} move=${move} onCancel=${close} />`;
}

/** @param {{rewound: Rewound, onClose: () => void}} props */
function RewoundNote({ rewound, onClose }) {
  const { moved, skipped, irreversible, notes } = rewound;
  const count = moved.length;
  const summary = count
    ? say(
        `已回退到新会话，还原了 ${count} 个文件`,
        `Rewound to a new session, with ${count} ${plural(count, "file", "files")} taken back`,
      )
    : say("已回退到新会话", "Rewound to a new session");
  const hasCaveats = skipped.length + irreversible.length + notes.length > 0;
  return html`<div class="rewound changes">
    <details open=${hasCaveats}>
      <summary><${Icon} name="rewind" />${summary}</summary>
      <${RewindReceipt} rewound=${rewound} />
    </details>
    <${CloseButton} onClick=${onClose} />
  </div>`;
}
