// Shows what a move would do and asks, so that what was shown is what is done.
import { verbFor } from "./change-words.js";
import { Buttons, SteadyButton, useAction } from "./controls.js";
import { say } from "./language.js";
import { html, useLayoutEffect, useRef, useState } from "./preact.js";
import { ReceiptView } from "./receipt.js";

/** @typedef {import("./change-words.js").MoveKind} MoveKind */
/** @typedef {import("./receipt.js").Receipt} Receipt */
/** @typedef {{paths?: string[], all?: boolean, branch?: string, resolve?: boolean, dryRun?: boolean, planId?: string}} MoveRequest */

/**
 * Takes one move from its preview to its receipt.
 * @template {Receipt} R
 * @param {(kind: MoveKind, request: MoveRequest) => Promise<R>} send
 */
export function useMove(send) {
  const [latest, setLatest] = useState(
    /** @type {{kind: MoveKind, request: MoveRequest, receipt: R} | null} */ (null),
  );
  const action = useAction();
  /** @param {MoveKind} kind @param {MoveRequest} [request] */
  const preview = (kind, request = {}) =>
    action.run(async () => {
      const receipt = await send(kind, { ...request, dryRun: true });
      setLatest({ kind, request, receipt });
    });
  const confirm = () =>
    action.run(async () => {
      if (!latest) return;
      const { kind, request, receipt } = latest;
      try {
        setLatest({ ...latest, receipt: await send(kind, { ...request, planId: receipt.planId }) });
      } catch (failure) {
        // A preview that was refused no longer says what would happen.
        setLatest(null);
        throw failure;
      }
    });
  const close = () => action.run(async () => setLatest(null));
  return { latest, isAsking: Boolean(latest?.receipt.dryRun), action, preview, confirm, close };
}

/**
 * @param {object} props
 * @param {ReturnType<typeof useMove>} props.move
 * @param {string} props.question
 * @param {boolean} props.isPointless Whether going ahead would do nothing.
 * @param {() => void} [props.onCancel]
 * @param {unknown} [props.children] What to say before the files.
 */
export function Preview({ move, question, isPointless, onCancel = move.close, children }) {
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  // The button that opened it is gone, so the focus would be lost.
  useLayoutEffect(() => box.current?.focus(), []);
  if (!move.latest) return null;
  const { kind, request, receipt } = move.latest;
  const hasDoubts = receipt.skipped.some(({ reason }) => reason !== "not-stored");
  /** @param {Event} event The box follows the preview, which may be refused. */
  function toggleDoubts(event) {
    event.preventDefault();
    move.preview(kind, { ...request, all: !request.all });
  }
  /** @param {KeyboardEvent} event */
  const onKeyDown = ({ key }) => key === "Escape" && onCancel();
  const doubtsToo = html`<label>
    <input type="checkbox" checked=${Boolean(request.all)} onClick=${toggleDoubts} />
    ${say("连存疑的文件一起处理（其中可能有你自己的工作）", "Take the files in doubt too. They may hold your own work.")}
  </label>`;
  return html`<div class="receipt asking" role="group" aria-label=${question} tabindex="-1" ref=${box} onKeyDown=${onKeyDown}>
    <h3>${question}</h3>
    ${children}
    <${ReceiptView} receipt=${receipt} kind=${kind} />
    ${(hasDoubts || request.all) && doubtsToo}
    <${Buttons} action=${move.action}>
      <button onClick=${onCancel}>${say("取消", "Cancel")}</button>
      <${SteadyButton} key=${receipt.planId} kind="primary" isOff=${isPointless} onClick=${move.confirm}
        >${request.branch || request.resolve ? say("确定", "Go ahead") : verbFor(kind)}<//
      >
    <//>
  </div>`;
}
