// One op: its task, its answer as it is written, what it changed, and what can be done about it.
import { historyEntry, usePlace } from "./address.js";
import { Refusal, api } from "./api.js";
import { ChangedFiles, hasChangesToShow } from "./changes.js";
import { Composer } from "./composer.js";
import { Badge, Buttons, SteadyButton, useAction } from "./controls.js";
import { describeCost, describeGaps, describeRequests, describeTokens, yuan } from "./cost.js";
import { dotted, sessionLink } from "./format.js";
import { recall } from "./kept.js";
import { say, when } from "./language.js";
import { Empty, Facts, Loading } from "./layout.js";
import { reload, useApi, useDraft, useNow } from "./live.js";
import { Markdown } from "./markdown.js";
import { describeCaller, describePermission, projectName } from "./names.js";
import { OpDecisions } from "./op-decisions.js";
import { diffLoaders, senderTo } from "./op-routes.js";
import { describeError, describeFailure, describeTool, describeWait } from "./op-status.js";
import { StatusBadge, opLink, timeTaken } from "./ops.js";
import { Outcome } from "./outcome.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "./preact.js";
import { Rewind, canRewind } from "./rewind.js";
import { visible } from "./visible.js";

/** @typedef {{op: Op, route: string}} Props */

const RECHECK_RETRY_MS = 5000;

/** @param {{opId: string}} props */
export function OpView({ opId }) {
  const route = `ops/${encodeURIComponent(opId)}`;
  /** @type {{data?: Op, error?: Error}} */
  const { data: op, error } = useApi(route);
  const draft = useDraft(op?.opId);
  usePlace(useRef(`op ${historyEntry()}`).current, Boolean(op));
  // A retry that succeeds changes nothing in the ledger until its reply is whole.
  useEffect(() => {
    const timer = op?.retry ? setTimeout(reload, RECHECK_RETRY_MS) : undefined;
    return () => clearTimeout(timer);
  }, [op]);
  const back = html`<a class="back" href="#ops?${recall("list") ?? ""}"
    >${say("← 全部任务", "← All ops")}</a
  >`;
  if (error instanceof Refusal && error.status === 404) {
    return html`${back}<${Empty}
        >${say("没有这个任务。链接可能不完整，或属于另一个网关。", "There is no such op. The link may be cut short, or another gateway's.")}<//
      >`;
  }
  if (!op) return html`${back}<${Loading} error=${error} />`;
  const isRunning = op.status === "running";
  /** @param {string} kind @param {object} request */
  const move = (kind, request) => api(`${route}/${kind}`, request).finally(reload);
  const rewind = (/** @type {object} */ request) => move("rewind", request);
  /** @type {import("./composer.js").Send} */
  const send = (...message) => senderTo(route)(...message).finally(reload);
  const changes = html`<${ChangedFiles}
    key="changes of ${op.opId}"
    opId=${op.opId}
    changes=${op.changes}
    startsOpen
    ...${diffLoaders(route)}
    move=${move}
  />`;
  return html`${back}
    <${Task} op=${op} route=${route} />
    ${isRunning && html`<${LiveOutput} route=${route} draft=${draft} />`}
    ${!isRunning && op.summary?.text && html`<${Answer} op=${op} route=${route} />`}
    <${Composer} key=${op.opId} op=${op} send=${send} onFollowUp=${showOp} />
    ${hasChangesToShow(op) && changes}
    ${canRewind(op) && html`<${Rewind} rewind=${rewind} send=${sendAgain} linkTo=${sessionLink} />`}
    <${OpDecisions} route=${route} />
    ${op.toolCalls.length > 0 && html`<${ToolCalls} op=${op} />`}`;
}

/** @param {Op} op */
const showOp = ({ opId }) => location.assign(opLink(opId));

/** @param {import("./rewind.js").FollowUp} followUp @param {string} idempotencyKey */
const sendAgain = (followUp, idempotencyKey) =>
  api("ops", { ...followUp, caller: "console" }, { idempotencyKey }).then(showOp);

/** @param {{path: string}} props */
const Project = ({ path }) =>
  html`${visible(projectName(path))}<small class="remark">${visible(path)}</small>`;

/** @param {Props} props */
function Task({ op, route }) {
  const { usage, queuedBehind } = op;
  const action = useAction();
  const wait = describeWait(op);
  const lines = (/** @type {string[]} */ items) =>
    items.length > 0 && items.map((item) => html`<div>${visible(item)}</div>`);
  const cancel = () => action.run(() => api(`${route}/cancel`, {}).finally(reload));
  const resume = () => action.run(() => api(`${route}/resume`, {}).finally(reload).then(showOp));
  const cancelLabel =
    op.status === "running"
      ? say("取消任务", "Cancel op")
      : op.background.length > 0 && say("结束后台任务", "End what still runs");
  return html`<article class="card">
    <header>
      <h3>${say("任务", "Task")}</h3>
      <${StatusBadge} op=${op} />
    </header>
    <${Outcome} op=${op} />
    <p class="prose scrolls" tabindex="0">${visible(op.task)}</p>
    ${op.error && op.stopReason !== "check_failed" && html`<p class="failure">${visible(describeError(op))}</p>`}
    ${wait && html`<p class="note" role="status">${wait} ${queuedBehind && html`<a class="link" href=${opLink(queuedBehind)}>${say("查看那个任务", "See that op")}</a>`}</p>`}
    ${op.notes.map((note) => html`<p class="note">${visible(note)}</p>`)}
    <${Facts}
      rows=${[
        [say("开始", "Started"), dotted(when(op.startedAt), timeTaken(op, useNow()))],
        [say("项目", "Project"), op.project && html`<${Project} path=${op.project} />`],
        [
          op.worktree ? say("副本", "Worktree") : say("目录", "Folder"),
          op.cwd !== op.project && visible(op.cwd ?? ""),
        ],
        [say("来源", "Sent from"), visible(describeCaller(op.caller))],
        [say("权限", "Permission"), op.permissionMode && describePermission(op.permissionMode)],
        [say("模型", "Model"), visible(op.model ?? "")],
        [say("用量", "Usage"), dotted(describeRequests(usage), describeTokens(usage))],
        [
          say("费用", "Cost"),
          html`${describeCost(usage)}<small class="remark">${describeGaps(usage)}</small>`,
        ],
        [say("仍在运行", "Still running"), lines(op.background.map(({ brief }) => brief))],
        [say("避开高峰省下", "Saved off-peak"), op.saved !== null && yuan(op.saved)],
        [
          say("定时发起自", "Scheduled by"),
          op.parent &&
            html`<a class="link" href=${opLink(op.parent)}>${say("之前的一个任务", "An earlier op")}</a>`,
        ],
        [say("编号", "ID"), op.opId],
      ]}
    />
    <${Buttons} action=${action}>
      ${cancelLabel && html`<${SteadyButton} key=${cancelLabel} kind="danger" onClick=${cancel}>${cancelLabel}<//>`}
      ${op.canResume && html`<${SteadyButton} key="resume" kind="primary" onClick=${resume}>${say("继续", "Resume")}<//>`}
      ${op.sessionId && html`<${SessionLink} sessionId=${op.sessionId} />`}
    <//>
  </article>`;
}

/** @param {{sessionId: string}} props */
function SessionLink({ sessionId }) {
  const state = useApi(`sessions/${encodeURIComponent(sessionId)}`).data?.state;
  if (state === "archived")
    return html`<small
      >${say("会话已归档，dsh 不再显示它。", "Its session is archived, so dsh no longer shows it.")}</small
    >`;
  if (state === "gone")
    return html`<small>${say("dsh 里已没有这个会话。", "dsh no longer has its session.")}</small>`;
  return html`<a class="button" href=${sessionLink(sessionId)}
    >${say("在 dsh 中打开", "Open in dsh")}</a
  >`;
}

/** @param {{route: string, draft: {text: string, isWhole: boolean}}} props */
function LiveOutput({ route, draft }) {
  const finished = useApi(`${route}/output`).data ?? "";
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  const isAtEnd = useRef(true);
  useLayoutEffect(
    () => void (isAtEnd.current && box.current?.scrollTo(0, box.current.scrollHeight)),
  );
  /** @param {{target: HTMLElement}} event */
  const onScroll = ({ target }) =>
    (isAtEnd.current = target.scrollHeight - target.scrollTop - target.clientHeight < 20);
  const gap = say(
    "［这条回复的开头暂时看不到，写完后会补全］",
    "[The start of this reply is missing until it is finished]",
  );
  const isEmpty = !finished && !draft.text && draft.isWhole;
  return html`<article class="card" hidden=${isEmpty}>
    <h3>${say("实时输出", "Live output")}</h3>
    <div class="live" tabindex="0" ref=${box} onScroll=${onScroll}>
      <${Markdown} text=${finished} />
      ${!draft.isWhole && html`<p class="muted">${gap}</p>`}
      <${GrowingText} text=${finished.endsWith(draft.text) ? "" : visible(draft.text)} />
    </div>
  </article>`;
}

/** @param {{text: string}} props It appends where it can, so that a selection stays. */
function GrowingText({ text }) {
  const paragraph = useRef(/** @type {HTMLElement | null} */ (null));
  const node = useRef(new Text()).current;
  useLayoutEffect(() => paragraph.current?.append(node), []);
  useLayoutEffect(() => {
    if (text.startsWith(node.data)) node.appendData(text.slice(node.length));
    else node.data = text;
  }, [text]);
  return html`<p class="prose" ref=${paragraph}></p>`;
}

/** @param {Props} props */
function Answer({ op: { summary }, route }) {
  const [whole, setWhole] = useState("");
  const action = useAction();
  const text = whole || (summary?.text ?? "");
  const showWhole = () => action.run(async () => setWhole(await api(`${route}/output`)));
  return html`<article class="card">
    <h3>${say("回答", "Answer")}</h3>
    <${Markdown} text=${text} />
    ${summary && summary.fullLength > text.length && html`<${Buttons} action=${action}><button onClick=${showWhole}>${say("完整输出", "Full output")}</button><//>`}
  </article>`;
}

/** @param {{op: Op}} props */
function ToolCalls({ op: { toolCalls, toolCallCount } }) {
  const rows = toolCalls.map(
    (call, index) =>
      html` <li key=${toolCallCount - toolCalls.length + index}>
        <strong>${visible(describeTool(call.name))}</strong
        ><code class=${call.notRun ? "unrun" : ""}>${visible(call.brief)}</code>
        ${call.failed && html`<${Badge} tone="bad">${describeFailure(call)}<//>`}
      </li>`,
  );
  return html`<article class="card">
    <h3>${say("工具调用", "Tool calls")} (${toolCallCount})</h3>
    <ol class="calls">
      ${rows}
    </ol>
  </article>`;
}
