type Log = Record<"info" | "warn", (message: string) => void>;
type Machine = import("./machine/machine.js").Machine;
type MachineCalls = { [Name in keyof Machine]: Machine[Name] };

interface Places {
  packageDir: string;
  /** Holds the gateway's data folder and dsh's home. */
  dataDir: string;
  hanaHome: string;
  /** The plugin's, for those that the App has never saved. */
  inheritedSettings?: Record<string, unknown>;
  log: Log;
}

interface Credentials {
  apiKey?: string;
  baseUrl?: string;
  /** Only `no_credentials` says that there is no key. */
  error?: string;
}

/** Whom to wake: a chat's file for the plugin, and a task for the App. */
interface Chat {
  sessionPath?: string;
  taskId?: string;
  /** When this chat resumed the op, if it did. */
  resumedAt?: number;
}

type Ending = { result: Record<string, any> } | { failure: string };

interface Delegation extends Chat {
  /** Approvals that the chat already knows of. */
  told: string[];
  /** Hana's id for each approval that it was asked to put to its agent. */
  asked?: Record<string, string>;
  /** The user stopped it in Hana. */
  stopped?: boolean;
  ending?: Ending;
  wokenAt?: number;
}

/** Each call may be repeated, and has its effect once. */
interface Waker {
  /** Only during a tool call. Nothing if that chat cannot be woken. */
  open(label: string, context: ToolContext): Promise<Chat | undefined>;
  /** `lost` if Hana can no longer be woken for it. */
  follow(op: Op, delegation: Delegation): Promise<"followed" | "stopped" | "lost">;
  ask(op: Op, delegation: Delegation, notice: { approvalId: string }): Promise<void>;
  end(opId: string, delegation: Delegation, ending: Ending): Promise<void>;
}

interface SettingMistake {
  key: string;
  value: string;
}

interface SelfCheck {
  name: string;
  /** Null until it has been tried. */
  ok: boolean | null;
  detail?: string;
}

/** All in which the plugin and the App differ. */
interface Host {
  machine: MachineCalls;
  store: import("./lib/store.js").Store;
  waker: Waker;
  savedSettings(): Promise<Record<string, unknown>>;
  deepSeekCredentials(): Promise<Credentials | null>;
  card(opId: string): object;
  /** For a Hana that does not tell its frames of a switch. */
  theme?(saved: string | undefined): string | undefined;
  checks?(): Promise<SelfCheck[]>;
}

interface ToolContext {
  sessionPath?: string;
  callToken?: string;
  /** The user pressed Stop. */
  signal?: AbortSignal;
  /** It is time to return. */
  deadline?: AbortSignal;
}

interface ToolResult {
  content: { type: "text"; text: string }[];
  details: object;
}

type RouteHandler = (c: { req: { raw: Request } }) => Response | Promise<Response>;
type Router = Record<"get" | "post", (path: string, handler: RouteHandler) => void>;
type Bus = { request(type: string, payload: object): Promise<any> };

/** The parts of Hana 0.x's contract that the plugin uses. */
interface PluginContext {
  pluginId: string;
  pluginDir: string;
  dataDir: string;
  config: { getAll(): Record<string, any> };
  bus: Bus & { subscribe(listener: (event: any) => void): () => void };
  log: Log;
}

type Registration = (() => void) & { ready?: Promise<void> };
type Calls<Name extends string> = Record<Name, (...args: any[]) => Promise<any>>;

/** The parts of Hana 1.x's contract that the App uses. */
interface AppContext {
  dataDir: string;
  logger: Log;
  config: Calls<"getAll">;
  bus: Bus;
  tools: { register(tool: object): Registration };
  routes: { register(describe: (app: Router) => void): Registration };
  tasks: Calls<"create" | "get" | "complete" | "fail" | "requestApproval" | "respondApproval">;
  runtime: Calls<"start" | "get" | "list" | "stop" | "fetch">;
}
