/** The parts of dsh that the guard touches. They are not a public API, so they stay loose. */
type Context = any;
type Agent = any;

type Turns = import("./turns.js").Turns;

/** From the gateway, in the variable DSH_GATEWAY_GUARD. None of it is secret. */
interface GuardSettings {
  /** SHA-256, in base64url, of the secret that the gateway sends. */
  secretDigest: string;
  guardsPort: boolean;
  guardsSecrets: boolean;
  dataFolder: string;
  /** The file in which each paid request is noted. */
  journal: string;
  dshHomes: string[];
  hanaHome: string;
  /** The user's stores of credentials, and the paths in them that are shown all the same. */
  hidden: string[];
  shown: string[];
  /** Programs that run outside the sandbox, besides those on dsh's PATH. */
  programs: string[];
  /** The gateway's PATH as it was started, and what is left of that without projects' folders. */
  launchPath: string;
  trustedPath: string;
}

/** Which hooks this dsh turned out to have. */
interface GuardReport {
  /** Whether a trial call of a file tool was refused. Null until it has been tried. */
  fileTools: boolean | null;
  searches: boolean;
  /** Why commands can read the secrets, or null if they cannot. */
  commandsExposed: string | null;
  environment: boolean;
  /** Whether commands in a copy see it at its project's path. */
  showsCopies: boolean;
  /** A preset or tool that has run the model's code inside dsh. */
  codeInside: string | null;
  computerUse: boolean;
  /** The hooks that have been seen to fire. */
  fired: Hook[];
}

type Hook =
  | "request"
  | "model"
  | "tool"
  | "toolRun"
  | "toolEnd"
  | "approval"
  | "files"
  | "sandbox"
  | "spawn"
  | "search";

/** `open` is left to dsh's own rules. `write` is writable although it is outside the workspace. */
type Access = "hidden" | "read" | "open" | "write";

/** What the agent may do under a path. The deepest rule that applies decides. */
interface Rule {
  path: string;
  access: Access;
  /** Full access lifts the rules about the user's files and programs, and not those about ours. */
  about: "gateway" | "user" | "program";
  /** A folder whose hidden files are replaced by renaming, which would undo a mount over one. */
  isVeiled?: boolean;
  /** What to show in its place. */
  substitute?: string;
}

/** Where a session works, as the gateway's latest verdict has it. */
interface View {
  workspace: string;
  project: string;
  /** The project's folder in the gateway's data. */
  cacheFolder?: string;
  hasCaches?: boolean;
  hasFullAccess?: boolean;
  /** Not a session, but whoever opens a file in that folder. */
  isOnlyLooking?: boolean;
  /** For its commands. */
  env?: Record<string, string>;
  copy?: Copy;
  /** Whose it is, if it is kept under another id. */
  sessionId?: string;
}

/** A worktree. The gateway gives the first four in its manifest. */
interface Copy {
  project: string;
  /** The project's folders that it borrows, by paths from the root. */
  dependencies: string[];
  /** The link to the project through which it borrows them. */
  lent: string;
  /** The links through which its repositories read the project's objects. */
  objects: string[];
  root: string;
  /** The folder that has those links, and what commands have changed in its dependencies. */
  parts: string;
  /** Whether commands see it at the project's path. */
  isShown: boolean;
  hasOverlays: boolean;
}

interface StepVerdict {
  refusal?: string | null;
  /** There is none yet, so the guard asks again. */
  isHeld?: boolean;
  /** Each request of the turn is to be put to the gateway once more, as it is about to leave. */
  asksBeforePaying?: boolean;
  /** For the agent to read. */
  notice?: string | null;
  /** A command to run, whose outcome goes to the gateway when the step is put to it again. */
  setup?: string;
  /** The permission mode to give the session first. */
  mode?: string | null;
  env?: Record<string, string>;
  project?: string;
  cacheFolder?: string;
  hasCaches?: boolean;
  /** Every project that the gateway knows, whenever that has changed. */
  projects?: string[];
}

/** Whose a paid request is, as far as that is known. */
interface Payer {
  sessionId?: string;
  isSubagent?: boolean;
  cwd?: string;
  turn?: number;
  promptId?: string;
}

/** `cut` may have been billed. `free` was never sent, or the provider did not take it. */
type Completion = "whole" | "cut" | "free";

/** What dsh asks its service `subprocess` to start. */
interface Spawn {
  argv: string[];
  cwd: string;
  env?: Record<string, string | undefined>;
}

/** What is known of a command line that dsh has wrapped in its sandbox. */
interface Confinement {
  view: View;
  sessionId?: string;
  isWritable: boolean;
  /** The folder for the caches of package managers, if the command can write one. */
  caches?: string;
  /** Whether the user's own Cargo home shows those caches in place of its own. */
  mountsCargo?: boolean;
  /** The same for the user's store of pnpm. */
  mountsPnpm?: boolean;
  netrc?: string;
  /** To be called when the command has ended. */
  release?(): void;
}

/** What the parts of the guard share. */
interface Guard {
  settings: GuardSettings;
  report: GuardReport;
  channel: import("./channel.js").Channel;
  /** Null if the layer `secrets` is off. */
  places: import("./places.js").Places | null;
  copies: import("./copies.js").Copies;
  /** By session. */
  views: Map<string, View>;
  /** By command line, from its wrapping until its start. */
  confinements: Map<string, Confinement>;
  /** Why a tool call may not touch the paths that it names, if so. */
  objectionTo?(call: object): string | undefined;
  /** Settles once it is known what the sandbox can do here. */
  sandboxProbed?: Promise<unknown>;
  saw(hook: Hook): void;
}
