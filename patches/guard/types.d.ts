/** The parts of dsh that the guard touches. They are not a public API, so they stay loose. */
type Context = any;
type Agent = any;

/** From the gateway, in the variable DSH_GATEWAY_GUARD. None of it is secret. */
interface GuardSettings {
  /** SHA-256, in base64url, of the secret that the gateway sends. */
  secretDigest: string;
  guardsPort: boolean;
  guardsSecrets: boolean;
  dataFolder: string;
  dshHomes: string[];
  hanaHome: string;
}

/** Which hooks this dsh turned out to have. */
interface GuardReport {
  fileTools: boolean;
  searches: boolean;
  /** Why commands can read the secrets, or null if they cannot. */
  commandsExposed: string | null;
  environment: boolean;
  /** A preset or tool that has run the model's code inside dsh. */
  codeInside: string | null;
}

type Access = "hidden" | "read" | "open";

/** What the agent may do under a path. The deepest rule that applies decides. */
interface Rule {
  path: string;
  access: Access;
  /** A folder whose hidden files are replaced by renaming, which would undo a mount over one. */
  isVeiled?: boolean;
}

interface Verdict {
  refusal?: string | null;
  /** The permission mode to give the session first. */
  mode?: string | null;
  env?: Record<string, string>;
}
