// Says more to an op's agent: a steer while the op runs, and a follow-up once it has ended.
import {
  describePlace,
  dropComments,
  useComments,
  useShowComposer,
  withComments,
} from "./comments.js";
import { Buttons, SteadyButton, useAction } from "./controls.js";
import { useKept } from "./kept.js";
import { say, when } from "./language.js";
import { describeActor, describePermission } from "./names.js";
import { useOnce } from "./once.js";
import { html, useRef, useState } from "./preact.js";
import { visible } from "./visible.js";

/** @typedef {import("./comments.js").Comment} Comment */

/**
 * Posts to `ops/{opId}/{action}` with an `Idempotency-Key`, and has the op on show loaded again.
 * @typedef {(action: "steer" | "follow-up", body: {text: string}, idempotencyKey: string) => Promise<Op>} Send
 */

/** @param {{steers: Steer[]}} props */
function Steers({ steers }) {
  if (!steers.length) return null;
  const rows = steers.map(
    ({ text, by, sentAt }) =>
      html`<li>
        <p class="prose scrolls">${visible(text)}</p>
        <small>${when(sentAt)} · ${visible(describeActor(by))}</small>
      </li>`,
  );
  return html`<h3>${say("已发送的补充", "Steers sent")} (${steers.length})</h3>
    <ol class="steers">
      ${rows}
    </ol>`;
}

/** @param {{opId: string, comments: Comment[]}} props */
function UnsentComments({ opId, comments }) {
  if (!comments.length) return null;
  const rows = comments.map((comment) => {
    const place = describePlace(comment);
    return html`<li key=${place}>
      <div>
        <small>${place}</small>
        <code>${comment.quote.trim()}</code>
        <p class="prose">${visible(comment.text)}</p>
      </div>
      <${SteadyButton} kind="quiet" onClick=${() => dropComments(opId, [comment])}>${say("删除", "Delete")}<//>
    </li>`;
  });
  return html`<ul class="unsent" aria-label=${say("未发送的评论", "Comments not yet sent")}>
    ${rows}
  </ul>`;
}

/** @param {Op} op */
function describeEffect({ status, queued, followUpMode, followUpInWorktree }) {
  if (queued) return say("会加在任务后面", "It is added to the task");
  if (status === "running")
    return say("Agent 会在下一步读到", "The agent reads it at its next step");
  const place = followUpInWorktree
    ? say("同一会话和副本", "Same session and worktree")
    : say("同一会话", "Same session");
  return `${place} · ${describePermission(followUpMode ?? "")}`;
}

/**
 * It has no form, since the sandbox of Hana's card forbids them.
 * @param {object} props
 * @param {Op} props.op
 * @param {Send} props.send
 * @param {(followUp: Op) => void} [props.onFollowUp] Gets the op that a follow-up has made.
 */
export function Composer({ op, send, onFollowUp }) {
  const { opId } = op;
  const [draft, setDraft] = useKept(`draft ${opId}`, "");
  const comments = useComments(opId).filter(({ text }) => text.trim());
  const [hasFollowedUp, setFollowedUp] = useState(false);
  const once = useOnce(`composer ${opId}`);
  const action = useAction();
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  useShowComposer(() => {
    box.current?.scrollIntoView({ block: "center" });
    box.current?.focus({ preventScroll: true });
  });
  const isRunning = op.status === "running";
  if (!isRunning && !op.followUpMode) return null;

  const body = { text: withComments(draft, comments) };
  async function deliver() {
    // A steer whose reply was lost keeps its key when the op ends, so it starts no follow-up.
    const receiver = await once(body, (key) => send(isRunning ? "steer" : "follow-up", body, key));
    setDraft((now) => (now.startsWith(draft) ? now.slice(draft.length) : now));
    dropComments(opId, comments);
    setFollowedUp(receiver.opId !== opId);
    if (receiver.opId !== opId) onFollowUp?.(receiver);
  }
  const submit = () => void (body.text && action.run(deliver));
  /** @param {KeyboardEvent} event */
  function onKeyDown({ key, ctrlKey, metaKey, isComposing }) {
    if (key === "Enter" && (ctrlKey || metaKey) && !isComposing) submit();
  }
  /** @param {{target: HTMLTextAreaElement}} event */
  const write = ({ target }) => setDraft(target.value);
  const title = isRunning ? say("补充", "Steer") : say("追加任务", "Follow up");
  let hint = say("接下来做什么？", "What should it do next?");
  if (comments.length) hint = say("还有别的要说吗？（可不填）", "Anything else? (optional)");
  else if (isRunning) hint = say("给正在运行的任务补充一句", "Add to the running op");
  // A follow-up starts paid work, and its button arrives where the steer's was.
  const button = isRunning
    ? html`<button type="button" class="primary" aria-disabled=${!body.text} onClick=${submit}>${say("发送", "Send")}</button>`
    : html`<${SteadyButton} kind="primary" isOff=${!body.text} onClick=${submit}>${say("发送追加任务", "Send follow-up")}<//>`;
  return html`<section class="card composer">
    <${Steers} steers=${op.steers} />
    <h3>${title}</h3>
    <${UnsentComments} opId=${opId} comments=${comments} />
    <textarea
      ref=${box}
      rows="2"
      aria-label=${title}
      placeholder=${hint}
      value=${draft}
      onInput=${write}
      onKeyDown=${onKeyDown}
    ></textarea>
    ${hasFollowedUp && !body.text && html`<p class="note" role="status">${say("已作为新任务发送到同一会话。", "Sent to the same session, as a new op.")}</p>`}
    <${Buttons} action=${action}><small>${describeEffect(op)}</small>${button}<//>
  </section>`;
}
