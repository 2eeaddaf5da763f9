// Made from the gateway's OpenAPI document by `npm run records`. Do not edit.

/**
 * Stable, for programs to act on.
 */
type ErrorCode =
  | "bad_answer"
  | "bad_body"
  | "bad_cookie"
  | "bad_cwd"
  | "bad_framing"
  | "bad_hana_origin"
  | "bad_host"
  | "bad_method"
  | "bad_query"
  | "bad_request"
  | "bad_target"
  | "bad_upgrade"
  | "unknown_value"
  | "unpriced_model"
  | "upgrade_missing"
  | "bad_login_code"
  | "link_expired"
  | "link_used"
  | "unauthorized"
  | "bad_link"
  | "cross_site"
  | "dsh_process"
  | "foreign_origin"
  | "other_user"
  | "pairing_required"
  | "plugin_surface_session_expired"
  | "plugin_surface_session_invalid"
  | "plugin_surface_session_required"
  | "token_required"
  | "unlisted_host"
  | "not_found"
  | "unknown_approval"
  | "unknown_device"
  | "unknown_op"
  | "unknown_session"
  | "method_not_allowed"
  | "already_decided"
  | "conflict"
  | "no_key"
  | "no_snapshot"
  | "op_ended"
  | "project_busy"
  | "dsh_incompatible"
  | "no_public_address"
  | "preset_conflict"
  | "refused_by_dsh"
  | "session_archived"
  | "session_busy"
  | "session_locked"
  | "too_large"
  | "idempotency_key_reused"
  | "too_many_logins"
  | "unsupported_by_dsh"
  | "balance_failed"
  | "dsh_failed"
  | "dsh_unreachable"
  | "csv_failed"
  | "git_failed"
  | "dsh_not_ready"
  | "internal"
  | "ledger_unavailable"
  | "stopping"
  | "dsh_timeout"
  | "unconfirmed";
/**
 * What a piece of advice is about.
 */
type Hint =
  | "port_unusable"
  | "no_node"
  | "bad_node"
  | "install_failed"
  | "dsh_missing"
  | "home_in_use"
  | "home_too_new"
  | "no_key"
  | "key_refused";
type ApprovalKind = ("approval" | "question") | "budget";
/**
 * Why spending may not simply go on.
 */
type LimitKind = ("day" | "month") | "op" | "unpriced" | "unmetered";
/**
 * An amount in CNY.
 */
type Money = number;
/**
 * A moment, in Unix milliseconds inside and RFC 3339 (UTC) outside.
 */
type Time = string;
/**
 * How an approval or question ended, as dsh's log has it.
 */
type Outcome = "allowed-once" | "rejected" | "answered" | "cancelled" | "unavailable";
/**
 * The answers to an approval.
 */
type Verdict = ("allowed-once" | "rejected") | "allowed-for-op";
/**
 * Where dsh stands.
 */
type State =
  "installing" | "starting" | "ready" | "unobserved" | "unauthorized" | "unreachable" | "failed";
type CompatibilityState = "tested" | "rehearsed" | "pending" | "failed";
/**
 * A layer of the guard that keeps dsh's agent from approving itself.
 */
type Layer = "port" | "gate" | "secrets";
type Grade = "ok" | "warning" | "failed";
type FileStatus = "added" | "modified" | "deleted";
/**
 * Why undo leaves a file alone.
 */
type Doubt =
  | "job-running"
  | "other-op"
  | "ignored-modified"
  | "moved-in"
  | "interleaved"
  | "unobserved"
  | "ignored"
  | "users-work"
  | "not-stored";
type IrreversibleKind = "commit" | "full-access";
/**
 * Where an op's changes are.
 */
type Standing = ("in-project" | "in-worktree" | "undone") | "in-branch";
type OpStatus = "running" | "ok" | "error" | "interrupted";
/**
 * What an op waits for.
 */
type Obstacle = "op" | "person" | "dsh" | "time" | "model" | "budget";
/**
 * Why dsh repeats a request to the model.
 */
type RetryCause = ("rate-limit" | "server-error") | "unreachable" | "bad-reply";
/**
 * From the least permission to the most.
 */
type PermissionMode = "read-only" | "workspace-write" | "danger-full-access";
type StopReason =
  | "end_turn"
  | "max_tokens"
  | "aborted"
  | "timeout"
  | "budget"
  | "blocked"
  | "check_failed"
  | "error";
/**
 * What an op can leave running.
 */
type BackgroundKind = "job" | "workflow" | "schedule";
type FileAction = "delete" | "restore" | "merge";
/**
 * Whether dsh's page can open a session.
 */
type SessionPresence = "listed" | "archived" | "gone";
type NoticeType =
  "approval.requested" | "approval.resolved" | "op.finished" | "budget.reached" | "balance.low";

/**
 * The body of every refusal or failure.
 */
interface ErrorBody {
  error: ErrorCode;
  /**
   * What happened and what to do.
   */
  detail: string;
  /**
   * The advice in `detail`, for an app that gives its own in its place.
   */
  advice?: Advice[];
  /**
   * With `conflict`: the files that are in the way.
   */
  paths?: string[];
  /**
   * With `already_decided`: what was decided.
   */
  approval?: Approval | null;
}
interface Advice {
  code: Hint;
  /**
   * Exactly as it stands in the record's texts.
   */
  text: string;
}
/**
 * Something that waits for a decision: an approval, a question, or a typed op at a budget.
 */
interface Approval {
  approvalId: string;
  kind: ApprovalKind;
  opId: string | null;
  sessionId: string;
  /**
   * The start of its op's task, up to 200 characters.
   */
  task: string | null;
  project: string | null;
  cwd: string | null;
  toolName: string | null;
  /**
   * The call's real arguments; null if they are unknown.
   */
  args: {
    [k: string]: unknown;
  };
  /**
   * dsh's or the model's stated reason, which proves nothing.
   */
  reason: string | null;
  questions: Question[] | null;
  /**
   * What holds the op, if the kind is `budget`.
   */
  limits?: Limit[];
  requestedAt: Time;
  expiresAt: Time | null;
  /**
   * Null while pending.
   */
  outcome: Outcome | null;
  /**
   * Such as `hana/person`, `mcp/model`, a device, or `timeout`.
   */
  decidedBy: string | null;
  decidedAt: Time | null;
  /**
   * The decision that counted, with its answers or its reason. Null if that is unknown.
   */
  decision: Decision | null;
}
interface Question {
  id: string;
  question: string;
  header?: string | null;
  detail?: string | null;
  options: QuestionOption[];
  multiSelect: boolean;
}
interface QuestionOption {
  label: string;
  description?: string | null;
}
/**
 * A limit that has been reached.
 */
interface Limit {
  kind: LimitKind;
  /**
   * For `op`, `day` and `month`.
   */
  limit: Money | null;
  spent: Money | null;
  /**
   * For `unpriced` and `unmetered`.
   */
  model: string | null;
}
/**
 * `outcome` for an approval or a budget, `answers` for a question.
 */
interface Decision {
  outcome?: Verdict | null;
  answers?: Answer[] | null;
  /**
   * Why it is rejected, for the agent to read.
   */
  reason?: string | null;
}
interface Answer {
  /**
   * The question's id.
   */
  id: string;
  /**
   * Labels of the chosen options.
   */
  selected: string[];
  /**
   * Free text.
   */
  custom?: string | null;
}
interface Health {
  /**
   * dsh answers, is observed and takes tasks, and the ledger can be written.
   */
  ok: boolean;
  port: number;
  timestamp: Time;
  state: State;
  /**
   * dsh was started by somebody else, and outlives the gateway.
   */
  attached: boolean;
  wire: string | null;
  dshVersion: string | null;
  detail: string | null;
  /**
   * The advice in `detail` and `releaseSwitch`, for an app that gives its own in its place.
   */
  advice?: Advice[];
  /**
   * Present while stored sessions are being read into the ledger.
   */
  backfill: Backfill | null;
  /**
   * Why the ledger cannot be written, if it cannot.
   */
  ledgerError: string | null;
  /**
   * Sessions whose history dsh does not give, so that the ledger may lack some of it. They are retried.
   */
  unreadableSessions: number;
  /**
   * Entries of dsh's logs that were skipped as malformed.
   */
  flaggedEvents: number;
  /**
   * Progress or failure of a move to another dsh release.
   */
  releaseSwitch: string | null;
  releaseSwitchFailed: boolean;
  /**
   * Present while the locked release of dsh is in use, which has published sandbox escapes.
   */
  lockedRelease: LockedRelease | null;
  compatibility: Compatibility;
  guard: GuardStatus;
  /**
   * What this dsh has no call for. Each costs the feature that uses it.
   */
  missingCalls: string[];
  /**
   * Events of a type that this gateway does not know, since it started.
   */
  unknownEvents: number;
  /**
   * Frames from dsh that did not parse, since the gateway started.
   */
  unparsedFrames: number;
  /**
   * The latest of each task, since the gateway started.
   */
  crashes: Crash[];
  /**
   * A notifier, the tunnel or a certificate's renewal that is failing. They leave `ok` alone.
   */
  warnings: Check[];
}
interface Backfill {
  done: number;
  total: number;
}
interface LockedRelease {
  /**
   * `dsh-version` asks for it, so no other release is looked for.
   */
  pinned: boolean;
  /**
   * A newer release that is installed and rehearsed. `POST dsh/upgrade` moves to it.
   */
  offer: string | null;
  /**
   * The offer that was accepted, until it takes over.
   */
  movingTo: string | null;
}
/**
 * Whether the dsh in use is known to work with this gateway.
 */
interface Compatibility {
  state: CompatibilityState;
  detail: string;
}
interface GuardStatus {
  /**
   * Whether every layer is.
   */
  active: boolean;
  detail: string;
  layers: LayerStatus[];
}
interface LayerStatus {
  name: Layer;
  active: boolean;
  /**
   * What the layer does, or why it does not.
   */
  detail: string;
}
/**
 * A task of the gateway's that panicked, and was started again.
 */
interface Crash {
  task: string;
  detail: string;
  time: Time;
}
interface Check {
  name: string;
  grade: Grade;
  detail: string;
  remedy: string | null;
}
/**
 * One prompt and all that it sets off.
 */
interface Op {
  opId: string;
  sessionId: string | null;
  /**
   * In a list, cut to 500 characters.
   */
  task: string;
  cwd: string | null;
  /**
   * The root of its git repository, or else its folder.
   */
  project: string | null;
  /**
   * The copy of the project that it works in, until that is removed.
   */
  worktree: string | null;
  /**
   * Null until it ends, and for an op that was read-only or that the gateway did not see.
   */
  changes: Changes | null;
  /**
   * `web` for dsh's own UI.
   */
  caller: string;
  status: OpStatus;
  /**
   * Running, but still waiting for its session to be idle.
   */
  queued: boolean;
  queuedFor: Obstacle | null;
  /**
   * The op that it waits for, whether delegated or a person's.
   */
  queuedBehind: string | null;
  /**
   * When it starts or goes on, while it waits for a time or for the model.
   */
  waitsUntil: Time | null;
  /**
   * Set while dsh itself repeats a request that the model has failed.
   */
  retry: Retry | null;
  /**
   * The op that scheduled it.
   */
  parent: string | null;
  check: OpCheck | null;
  /**
   * What an op with `offPeak` would have cost more in the peak hours, in CNY.
   */
  saved: Money | null;
  /**
   * It ended well, and the latest turn that it has woken since has failed. Its last note says why.
   */
  failedLater: boolean;
  /**
   * Whether `resume` takes it.
   */
  canResume: boolean;
  /**
   * The mode that a follow-up gets. Null for an op with no session, which takes none.
   */
  followUpMode: PermissionMode | null;
  /**
   * Whether a follow-up runs in a worktree. One that has been removed is made again.
   */
  followUpInWorktree: boolean;
  /**
   * The latest 100 additions to its task, oldest first. In a list, each is cut to 500 characters.
   */
  steers: Steer[];
  stopReason: StopReason | null;
  error: string | null;
  /**
   * The advice in `error`, for an app that gives its own in its place.
   */
  advice?: Advice[];
  startedAt: Time;
  durationMs: number | null;
  /**
   * How much of its timeout a delegated op has used. Null once it has ended.
   */
  workedMs: number | null;
  model: string | null;
  /**
   * Whether the session had earlier ops.
   */
  continued: boolean;
  /**
   * Known for delegated ops only.
   */
  permissionMode: PermissionMode | null;
  /**
   * Seconds; null for an op that never times out.
   */
  timeout: number | null;
  summary: Summary | null;
  /**
   * The latest 100; the op's events have all of them.
   */
  toolCalls: ToolCall[];
  toolCallCount: number;
  /**
   * The latest 20 commands that failed or were not allowed.
   */
  failedCommands: ToolCall[];
  pendingApprovals: Approval[];
  /**
   * What nobody decided in time, each on one line.
   */
  expiredApprovals: string[];
  /**
   * Subagents included.
   */
  usage: Usage;
  /**
   * The part of `usage` that subagents made.
   */
  subagentUsage: Usage;
  costDetail: CostDetail;
  /**
   * The size of the session's context at the op's latest request.
   */
  contextTokens: number | null;
  /**
   * What it started that still runs. Cancelling the op ends these.
   */
  background: Background[];
  /**
   * What its caller should know, and did not ask for.
   */
  notes: string[];
}
interface Changes {
  /**
   * In an op, the first 1,000. Its `changes` route and its diff have all of them.
   */
  files: ChangedFile[];
  fileCount: number;
  /**
   * The first 1,000 that git ignores. Undo covers them, and no diff shows them.
   */
  ignored: ChangedFile[];
  ignoredCount: number;
  /**
   * The first 100 things that it did and that undo cannot take back.
   */
  irreversible: Irreversible[];
  /**
   * Whether these are all of the op's changes, and nobody else's.
   */
  complete: boolean;
  /**
   * Why not, if not.
   */
  detail: string | null;
  /**
   * `undone` once nothing that is certain is left to undo.
   */
  state: Standing;
}
interface ChangedFile {
  /**
   * From the project's root, or absolute if it is outside.
   */
  path: string;
  status: FileStatus;
  /**
   * Lines; null for a binary file, or one that is not stored.
   */
  added: number | null;
  deleted: number | null;
  /**
   * False if the change may be somebody else's. Undo then takes it only with `all`.
   */
  certain: boolean;
  /**
   * Why it, or a further change to it, is in doubt.
   */
  doubt: Doubt | null;
  /**
   * The command during which it changed. A save of yours in those seconds looks the same.
   */
  command: string | null;
  undone: boolean;
  /**
   * Of an added file: the deleted one that was moved here.
   */
  movedFrom?: string | null;
}
interface Irreversible {
  kind: IrreversibleKind;
  /**
   * The commit and what git logged for it, or the command.
   */
  brief: string;
}
interface Retry {
  cause: RetryCause;
  /**
   * The model's HTTP status, if it gave one.
   */
  status: number | null;
  /**
   * 1 for the first retry of a request.
   */
  attempt: number;
  /**
   * Null if dsh is set never to give up.
   */
  maxAttempts: number | null;
  /**
   * When the request is made again.
   */
  at: Time;
}
interface OpCheck {
  command: string;
  /**
   * False until it has run and passed.
   */
  passed: boolean;
  /**
   * How often it has run, since the op was sent or resumed.
   */
  rounds: number;
  /**
   * The end of what it printed the last time.
   */
  output: string;
  /**
   * Whether it is running now.
   */
  running: boolean;
  /**
   * The op was stopped while it ran.
   */
  unfinished: boolean;
  /**
   * The agent has been woken since, and may have changed what it checked.
   */
  outdated: boolean;
  /**
   * The op's changed files that look like tests or their settings, or that the command names.
   */
  changedTests: string[];
}
interface Steer {
  text: string;
  /**
   * Named as in `decidedBy`.
   */
  by: string;
  sentAt: Time;
}
interface Summary {
  text: string;
  /**
   * `final-message`, `head-tail` or `full`.
   */
  summaryOf: string;
  /**
   * The length of the whole output, in UTF-16 units.
   */
  fullLength: number;
}
interface ToolCall {
  name: string;
  /**
   * The command or path, on one line and cut to 160 characters.
   */
  brief: string;
  /**
   * Null until the call returns.
   */
  failed: boolean | null;
  /**
   * Of a command that ran to its end.
   */
  exitCode: number | null;
  /**
   * It asked for approval, and was not allowed.
   */
  notRun: boolean;
}
interface Usage {
  /**
   * Requests that reported usage.
   */
  requests: number;
  /**
   * Cache hits are left out.
   */
  inputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /**
   * Reasoning is included.
   */
  outputTokens: number;
  reasoningTokens: number;
  /**
   * CNY over the priced requests; null if there are requests and none is priced.
   */
  cost: Money | null;
  unpricedRequests: number;
  /**
   * Requests whose usage is unknown, such as a cut stream. They may have been billed.
   */
  unmeteredRequests: number;
  /**
   * Cache hits as a share of all input; null with no input.
   */
  cacheHitRate: number | null;
}
/**
 * An op's cost in CNY by kind of token.
 */
interface CostDetail {
  hit: Money;
  miss: Money;
  output: Money;
  /**
   * For the Search and Fetch APIs, which are priced by the request.
   */
  fees: Money;
  peakRequests: number;
  pricesChecked: string;
}
interface Background {
  kind: BackgroundKind;
  /**
   * dsh's name for it.
   */
  id: string;
  sessionId: string;
  /**
   * The command or title.
   */
  brief: string;
}
interface OpList {
  ops: Op[];
  /**
   * The `cursor` of the next page.
   */
  next: string | null;
}
/**
 * The op, with what was done to its files.
 */
interface MovedOp {
  opId: string;
  sessionId: string | null;
  /**
   * In a list, cut to 500 characters.
   */
  task: string;
  cwd: string | null;
  /**
   * The root of its git repository, or else its folder.
   */
  project: string | null;
  /**
   * The copy of the project that it works in, until that is removed.
   */
  worktree: string | null;
  /**
   * Null until it ends, and for an op that was read-only or that the gateway did not see.
   */
  changes: Changes | null;
  /**
   * `web` for dsh's own UI.
   */
  caller: string;
  status: OpStatus;
  /**
   * Running, but still waiting for its session to be idle.
   */
  queued: boolean;
  queuedFor: Obstacle | null;
  /**
   * The op that it waits for, whether delegated or a person's.
   */
  queuedBehind: string | null;
  /**
   * When it starts or goes on, while it waits for a time or for the model.
   */
  waitsUntil: Time | null;
  /**
   * Set while dsh itself repeats a request that the model has failed.
   */
  retry: Retry | null;
  /**
   * The op that scheduled it.
   */
  parent: string | null;
  check: OpCheck | null;
  /**
   * What an op with `offPeak` would have cost more in the peak hours, in CNY.
   */
  saved: Money | null;
  /**
   * It ended well, and the latest turn that it has woken since has failed. Its last note says why.
   */
  failedLater: boolean;
  /**
   * Whether `resume` takes it.
   */
  canResume: boolean;
  /**
   * The mode that a follow-up gets. Null for an op with no session, which takes none.
   */
  followUpMode: PermissionMode | null;
  /**
   * Whether a follow-up runs in a worktree. One that has been removed is made again.
   */
  followUpInWorktree: boolean;
  /**
   * The latest 100 additions to its task, oldest first. In a list, each is cut to 500 characters.
   */
  steers: Steer[];
  stopReason: StopReason | null;
  error: string | null;
  /**
   * The advice in `error`, for an app that gives its own in its place.
   */
  advice?: Advice[];
  startedAt: Time;
  durationMs: number | null;
  /**
   * How much of its timeout a delegated op has used. Null once it has ended.
   */
  workedMs: number | null;
  model: string | null;
  /**
   * Whether the session had earlier ops.
   */
  continued: boolean;
  /**
   * Known for delegated ops only.
   */
  permissionMode: PermissionMode | null;
  /**
   * Seconds; null for an op that never times out.
   */
  timeout: number | null;
  summary: Summary | null;
  /**
   * The latest 100; the op's events have all of them.
   */
  toolCalls: ToolCall[];
  toolCallCount: number;
  /**
   * The latest 20 commands that failed or were not allowed.
   */
  failedCommands: ToolCall[];
  pendingApprovals: Approval[];
  /**
   * What nobody decided in time, each on one line.
   */
  expiredApprovals: string[];
  /**
   * Subagents included.
   */
  usage: Usage;
  /**
   * The part of `usage` that subagents made.
   */
  subagentUsage: Usage;
  costDetail: CostDetail;
  /**
   * The size of the session's context at the op's latest request.
   */
  contextTokens: number | null;
  /**
   * What it started that still runs. Cancelling the op ends these.
   */
  background: Background[];
  /**
   * What its caller should know, and did not ask for.
   */
  notes: string[];
  /**
   * The files that it wrote or deleted.
   */
  moved: string[];
  /**
   * The same files, each with what was done to it.
   */
  actions: MovedFile[];
  /**
   * The empty folders that it made or removed, and those whose permissions it changed.
   */
  folders: string[];
  /**
   * The files that it left alone.
   */
  skipped: SkippedFile[];
  /**
   * What stays done. Empty for an apply.
   */
  irreversible: Irreversible[];
  /**
   * The refs under `refs/dsh/` that keep a worktree's commits, branches and stashes.
   */
  refs: string[];
  /**
   * The branch that it made.
   */
  branch: string | null;
  /**
   * Only after `resolve`.
   */
  resolution: Resolution | null;
  dryRun: boolean;
  planId: string;
}
interface MovedFile {
  path: string;
  action: FileAction;
  /**
   * The command during which it changed. A save of yours in those seconds looks the same.
   */
  command: string | null;
}
interface SkippedFile {
  path: string;
  reason: Doubt;
}
interface Resolution {
  /**
   * The files in which the project's changes and the worktree's conflict.
   */
  conflicts: string[];
  /**
   * The op that resolves them. Null if there are none, or after a dry run.
   */
  opId: string | null;
}
/**
 * What an undo, an apply or a rewind did, or after a dry run would do.
 */
interface Rewound {
  /**
   * The session to go on in. Null after a dry run.
   */
  sessionId: string | null;
  /**
   * The ops that were taken back, the latest first.
   */
  undone: string[];
  /**
   * The task of the op that it went back to, for editing and sending again.
   */
  prompt: string;
  /**
   * The new session's model. A delegated op uses it only if it asks for it.
   */
  selection: Selection | null;
  /**
   * The new session's. A delegated op has the mode that it asks for.
   */
  permissionMode: PermissionMode | null;
  /**
   * What it ends besides, and why the files may not be just as they were.
   */
  notes: string[];
  /**
   * The files that it wrote or deleted.
   */
  moved: string[];
  /**
   * The same files, each with what was done to it.
   */
  actions: MovedFile[];
  /**
   * The empty folders that it made or removed, and those whose permissions it changed.
   */
  folders: string[];
  /**
   * The files that it left alone.
   */
  skipped: SkippedFile[];
  /**
   * What stays done. Empty for an apply.
   */
  irreversible: Irreversible[];
  /**
   * The refs under `refs/dsh/` that keep a worktree's commits, branches and stashes.
   */
  refs: string[];
  /**
   * The branch that it made.
   */
  branch: string | null;
  /**
   * Only after `resolve`.
   */
  resolution: Resolution | null;
  dryRun: boolean;
  planId: string;
}
/**
 * The model that a session is to use.
 */
interface Selection {
  provider: string;
  model: string;
  reasoningEffort?: string | null;
}
interface AgentToolList {
  tools: AgentTool[];
}
/**
 * A tool for an agent, as MCP describes one.
 */
interface AgentTool {
  name: string;
  description: string;
  /**
   * A JSON Schema with no references or unions.
   */
  inputSchema: {
    [k: string]: unknown;
  };
  annotations: AgentToolAnnotations;
}
/**
 * What a call may do, for a client that decides whether to ask its person first.
 */
interface AgentToolAnnotations {
  readOnlyHint: boolean;
  destructiveHint: boolean;
  idempotentHint: boolean;
  openWorldHint: boolean;
}
/**
 * A list of ops as text for an agent, with the records that the text was made from.
 */
interface AgentOpList {
  text: string;
  ops: Op[];
}
/**
 * An op as text for an agent, with the record that the text was made from.
 */
interface AgentReport {
  text: string;
  op: Op;
}
/**
 * What an undo, an apply or a rewind did, as text for an agent.
 */
interface AgentReceipt {
  text: string;
  /**
   * After a rewind, the session to go on in.
   */
  sessionId: string | null;
}
interface WorktreeList {
  /**
   * The newest first.
   */
  worktrees: WorktreeInfo[];
}
/**
 * A copy of a project.
 */
interface WorktreeInfo {
  path: string;
  project: string;
  /**
   * Its first op's.
   */
  task: string;
  startedAt: Time;
  /**
   * Its latest op, which stands for all of them.
   */
  opId: string;
  /**
   * These two are of that op's `changes`.
   */
  state: Standing | null;
  fileCount: number;
  /**
   * In bytes, without the dependencies that it is lent.
   */
  size: number;
  /**
   * Whether an op is queued or at work there, or has left something running.
   */
  isInUse: boolean;
}
interface Pruned {
  /**
   * Their paths.
   */
  removed: string[];
  /**
   * The rest.
   */
  worktrees: WorktreeInfo[];
}
interface Balances {
  balances: Balance[];
  checkedAt: Time;
}
interface Balance {
  currency: string;
  total: number;
}
/**
 * The present day and month in Beijing, for all ops together.
 */
interface BudgetReport {
  day: BudgetUse;
  month: BudgetUse;
  /**
   * Each op's limit, unless it names its own.
   */
  maxCost: Money | null;
  /**
   * When the peak hours end, if they are on.
   */
  peakUntil: Time | null;
}
interface BudgetUse {
  limit: Money | null;
  usage: Usage;
}
interface ApprovalList {
  approvals: Approval[];
}
interface SearchResults {
  items: SearchHit[];
  hasMore: boolean;
}
interface SearchHit {
  sessionId: string;
  title: string | null;
  snippet: string;
  /**
   * The words that were found, as the message spells them. Null if only the title has them.
   */
  matched: string | null;
  project: string | null;
  /**
   * When something was last said in the session.
   */
  activeAt: Time | null;
}
/**
 * How much `forget` has removed the text of.
 */
interface Forgotten {
  /**
   * The session and its subagents.
   */
  sessions: number;
  ops: number;
}
interface SessionStanding {
  sessionId: string;
  state: SessionPresence;
}
interface SessionOverview {
  /**
   * Subagents included, and turns inherited from another session left out.
   */
  usage: Usage;
  budget: BudgetReport;
  /**
   * Oldest first. A fork has those of the sessions that it descends from too.
   */
  turns: TurnOverview[];
  /**
   * All that waits for a decision, in any session.
   */
  approvals: Approval[];
  /**
   * The op of the session's turn under way, which may be a subagent's.
   */
  opInTurn: string | null;
  /**
   * The ledger is behind dsh or cannot be written, so the real figures may be higher.
   */
  stale: boolean;
}
interface TurnOverview {
  /**
   * With `startedAt`, it names the turn in dsh's log.
   */
  number: number;
  startedAt: Time;
  /**
   * Its share of its op's usage: all from its start until the op's next turn.
   */
  usage: Usage;
  /**
   * It ran in a session that this one descends from, and is booked there.
   */
  inherited: boolean;
  /**
   * Null for a subagent's turn, and for one that belongs to no op.
   */
  op: OpOverview | null;
}
interface OpOverview {
  opId: string;
  /**
   * Which of the op's turns this is, from 1.
   */
  turn: number;
  /**
   * The op's turns so far, without those of its subagents.
   */
  turnCount: number;
  running: boolean;
  status: OpStatus;
  stopReason: StopReason | null;
  /**
   * Whether it waits for a decision.
   */
  waiting: boolean;
  /**
   * Whether the session is at rest, and a rewind to before it covers this session's later turns.
   */
  canRewind: boolean;
  /**
   * Whether it has not ended well, and is the last op of this session.
   */
  canResume: boolean;
  changes: ChangesOverview | null;
}
interface ChangesOverview {
  /**
   * The first three.
   */
  paths: string[];
  /**
   * Those that git ignores included.
   */
  fileCount: number;
  /**
   * Lines. Null if there are more files than an op lists.
   */
  added: number | null;
  deleted: number | null;
  /**
   * Whether there is a file that git does not ignore.
   */
  hasDiff: boolean;
  /**
   * Whether it did something that undo cannot take back.
   */
  hasIrreversible: boolean;
  complete: boolean;
  state: Standing;
}
interface ProjectList {
  /**
   * Those of the latest ops, the most recent first.
   */
  projects: string[];
}
interface UsageReport {
  total: Usage;
  groups: UsageGroup[];
  /**
   * The day on which the shipped prices were last checked.
   */
  pricesChecked: string;
  /**
   * The ledger is behind dsh or cannot be written, so the real figures may be higher.
   */
  stale: boolean;
}
interface UsageGroup {
  /**
   * The day, model, project, caller, session id or purpose.
   */
  key: string;
  /**
   * A session's title.
   */
  title?: string | null;
  /**
   * Requests that reported usage.
   */
  requests: number;
  /**
   * Cache hits are left out.
   */
  inputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /**
   * Reasoning is included.
   */
  outputTokens: number;
  reasoningTokens: number;
  /**
   * CNY over the priced requests; null if there are requests and none is priced.
   */
  cost: Money | null;
  unpricedRequests: number;
  /**
   * Requests whose usage is unknown, such as a cut stream. They may have been billed.
   */
  unmeteredRequests: number;
  /**
   * Cache hits as a share of all input; null with no input.
   */
  cacheHitRate: number | null;
}
interface ImportReport {
  imported: number;
  alreadyPresent: number;
  broken: BrokenRecord[];
}
interface BrokenRecord {
  /**
   * `line 3` of a JSON Lines file, or `entry 3` of an array.
   */
  place: string;
  why: string;
}
interface LoginLink {
  url: string;
  /**
   * The SHA-256 of the certificate that the device will be shown, unless a front proxy has its own.
   */
  fingerprint: string | null;
  /**
   * The SHA-256 of the gateway's own authority, which the device is asked to trust.
   */
  authorityFingerprint: string | null;
  expiresAt: Time;
}
interface KeyStatus {
  /**
   * Where dsh gets its DeepSeek API key, such as `env`, or who supplied it: `setting`, `hana`
   * or `dshana`. Null if it has none.
   */
  source: string | null;
  /**
   * SHA-256 of the key in base64url, to compare yours with; null if dsh does not tell it.
   */
  digest: string | null;
  /**
   * Present if dsh's settings name where the key is sent.
   */
  baseUrl?: string | null;
}
interface DeviceList {
  devices: Device[];
}
/**
 * A browser that has logged in.
 */
interface Device {
  deviceId: string;
  name: string;
  createdAt: Time;
  expiresAt: Time;
  /**
   * To the minute; null until its cookie is first used.
   */
  lastUsedAt: Time | null;
  /**
   * Whether it is the one asking.
   */
  current: boolean;
  /**
   * Whether it logged in at a loopback address, so that no other user's process may use it.
   */
  local: boolean;
}
interface AuditList {
  /**
   * The latest 200, newest first.
   */
  entries: AuditEntry[];
}
interface AuditEntry {
  time: Time;
  action: string;
  /**
   * Who did it, such as `hana/person`, `mcp/model` or a device.
   */
  actor: string;
  detail: string;
}
interface CheckList {
  checks: Check[];
}
interface Notice {
  /**
   * The same on every delivery.
   */
  id: string;
  type: NoticeType;
  timestamp: Time;
  /**
   * An `Approval`, an `Op`, a `BudgetWarning` or a `BalanceWarning`.
   */
  data: {
    [k: string]: unknown;
  };
  /**
   * In a delivery to a notifier: the approval's own page, or the op in the console.
   */
  link?: string | null;
}
/**
 * Most of a budget is spent.
 */
interface BudgetWarning {
  /**
   * `day` or `month`.
   */
  period: LimitKind;
  limit: Money;
  spent: Money;
}
interface BalanceWarning {
  /**
   * In CNY. It can be below zero.
   */
  balance: number;
  lowBalance: Money;
}
