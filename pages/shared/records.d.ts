/** The parts of the gateway's records that the pages and the Hana adapters use. */

interface Question {
  id: string;
  question: string;
  detail?: string;
  options: { label: string; description?: string }[];
  multiSelect: boolean;
}

interface Approval {
  approvalId: string;
  kind: "approval" | "question";
  opId: string | null;
  sessionId: string;
  task: string | null;
  cwd: string | null;
  toolName: string | null;
  args: unknown;
  reason: string | null;
  questions: Question[] | null;
  expiresAt: string | null;
  outcome: string | null;
}

interface Usage {
  requests: number;
  unpricedRequests: number;
  unmeteredRequests: number;
  inputTokens: number;
  cacheReadTokens: number;
  outputTokens: number;
  reasoningTokens: number;
  cacheHitRate: number | null;
  cost: number | null;
}

interface Op {
  opId: string;
  sessionId: string | null;
  task: string;
  cwd: string | null;
  caller: string;
  status: "running" | "ok" | "error" | "interrupted";
  queued: boolean;
  stopReason: string | null;
  error: string | null;
  startedAt: string;
  durationMs: number | null;
  workedMs: number | null;
  timeout: number | null;
  model: string | null;
  permissionMode: string | null;
  summary: { text: string; summaryOf: string; fullLength: number } | null;
  toolCalls: ToolCall[];
  toolCallCount: number;
  pendingApprovals: Approval[];
  usage: Usage;
  project: string | null;
  worktree: string | null;
  changes: Changes | null;
  queuedFor: "op" | "person" | "dsh" | null;
  queuedBehind: string | null;
  background: { kind: string; brief: string }[];
  notes: string[];
  failedCommands: ToolCall[];
  expiredApprovals: string[];
}

interface ToolCall {
  name: string;
  brief: string;
  failed: boolean | null;
  exitCode: number | null;
  notRun: boolean;
}

interface Changes {
  files: {
    path: string;
    status: "added" | "modified" | "deleted";
    added: number | null;
    deleted: number | null;
  }[];
  fileCount: number;
  detail: string | null;
  state: "in-project" | "in-worktree" | "undone";
}

interface Answer {
  id: string;
  selected: string[];
  custom: string;
}

interface LockedRelease {
  pinned: boolean;
  offer: string | null;
  movingTo: string | null;
}
