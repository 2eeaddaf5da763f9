/** The parts of Hana's plugin contract, and of the gateway's records, that the plugin uses. */

interface HanaContext {
  pluginId: string;
  pluginDir: string;
  dataDir: string;
  config: { getAll(): Record<string, any> };
  bus: {
    request(type: string, payload: object): Promise<any>;
    subscribe(listener: (event: any) => void): () => void;
  };
  log: Record<"info" | "warn", (message: string) => void>;
}

interface ToolContext {
  sessionPath?: string;
  signal?: AbortSignal;
}

interface ToolResult {
  content: { type: "text"; text: string }[];
  details: object;
}

type RouteHandler = (c: { req: { raw: Request } }) => Response | Promise<Response>;
type HanaApp = Record<"get" | "post", (path: string, handler: RouteHandler) => void>;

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
  timeout: number | null;
  model: string | null;
  permissionMode: string | null;
  summary: { text: string; summaryOf: string; fullLength: number } | null;
  toolCalls: { name: string; brief: string }[];
  toolCallCount: number;
  pendingApprovals: Approval[];
  usage: Usage;
}
