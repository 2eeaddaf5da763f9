// Rewinds to just before an op, and offers its prompt again in the new session.
import { Buttons, SteadyButton, useAction } from "./controls.js";
import { plural, say } from "./language.js";
import { useOnce } from "./once.js";
import { html, useLayoutEffect, useRef, useState } from "./preact.js";
import { Preview, useMove } from "./preview.js";
import { ReceiptView } from "./receipt.js";
import { visible } from "./visible.js";

/**
 * What `POST ops` takes to go on in the new session.
 * @typedef {Partial<Rewound["selection"]> & {task: string, sessionId: string | null, permissionMode?: "read-only"}} FollowUp
 */

/** @param {Op} op */
export const canRewind = ({ status, sessionId }) => status !== "running" && Boolean(sessionId);

/** @param {{notes: string[]}} props */
const Notes = ({ notes }) => notes.map((note) => html`<p class="note">${visible(note)}</p>`);

/** @param {Rewound} preview */
function describeLoss({ undone }) {
  const later = undone.length - 1;
  const ops = later
    ? say(
        `这个任务和它之后的 ${later} 个任务`,
        `This op and the ${later} later ${plural(later, "one", "ones")}`,
      )
    : say("这个任务", "This op");
  return say(
    `${ops}会被撤销，对话在一个不记得这些的新会话里继续。原会话保留。`,
    `${ops} will be undone, and the conversation goes on in a new session that remembers none of it. The old session stays.`,
  );
}

/** @param {{move: ReturnType<typeof useMove<Rewound>>, onCancel?: () => void}} props */
export function RewindPreview({ move, onCancel }) {
  if (!move.latest) return null;
  const { receipt } = move.latest;
  const question = say("回退到这个任务之前？", "Rewind to before this op?");
  return html`<${Preview} move=${move} question=${question} isPointless=${false} onCancel=${onCancel}>
    <p>${describeLoss(receipt)}</p>
    <${Notes} notes=${receipt.notes} />
  <//>`;
}

/** @param {{rewound: Rewound}} props */
export const RewindReceipt = ({ rewound }) =>
  html`<div class="receipt" role="status">
    <${ReceiptView} receipt=${rewound} kind="rewind" />
    <${Notes} notes=${rewound.notes} />
  </div>`;

/**
 * @param {object} props
 * @param {(request: import("./preview.js").MoveRequest) => Promise<Rewound>} props.rewind
 * @param {(followUp: FollowUp, idempotencyKey: string) => Promise<unknown>} props.send
 * @param {(sessionId: string) => string} [props.linkTo] The address of a session in dsh's page.
 */
export function Rewind({ rewind, send, linkTo }) {
  const move = useMove((_, request) => rewind(request));
  if (!move.latest) {
    return html`<${Buttons} action=${move.action}>
      <button onClick=${() => move.preview("rewind")}>
        ${say("回退到这个任务之前…", "Rewind to before this…")}
      </button>
    <//>`;
  }
  const rewound = move.latest.receipt;
  if (move.isAsking)
    return html`<section class="card changes"><${RewindPreview} move=${move} /></section>`;
  return html`<section class="card changes">
    <h3>${say("已回退", "Rewound")}</h3>
    <${RewindReceipt} rewound=${rewound} />
    <${PromptAgain} rewound=${rewound} send=${send} linkTo=${linkTo} />
  </section>`;
}

/** @param {{rewound: Rewound} & Omit<Parameters<typeof Rewind>[0], "rewind">} props */
function PromptAgain({ rewound: { prompt, sessionId, selection, permissionMode }, send, linkTo }) {
  const [task, setTask] = useState(prompt);
  const once = useOnce(`prompt ${sessionId}`);
  const [wasSent, setSent] = useState(false);
  const action = useAction();
  const editor = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => editor.current?.scrollIntoView({ block: "center" }), []);
  if (wasSent)
    return html`<p class="note">${say("已发送到新会话。", "Sent to the new session.")}</p>`;
  const sendAgain = () =>
    action.run(async () => {
      // Full access is never asked for on a person's behalf.
      const mode = permissionMode === "read-only" ? permissionMode : undefined;
      const followUp = { ...selection, task, sessionId, permissionMode: mode };
      await once(followUp, (key) => send(followUp, key));
      setSent(true);
    });
  /** @param {{target: HTMLTextAreaElement}} event */
  const write = ({ target }) => setTask(target.value);
  return html`<label class="prompt">
      ${say("修改提示词，然后在新会话里发送", "Edit the prompt, and send it in the new session")}
      <textarea ref=${editor} rows="5" value=${task} onInput=${write}></textarea>
    </label>
    <${Buttons} action=${action}>
      ${linkTo && sessionId && html`<a class="button" href=${linkTo(sessionId)}>${say("在 dsh 中打开新会话", "Open the new session in dsh")}</a>`}
      <${SteadyButton} kind="primary" onClick=${sendAgain}>${say("发送", "Send")}<//>
    <//>`;
}
