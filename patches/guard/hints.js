// Tells the agent why something was refused, so that it can ask for approval or do without.
import os from "node:os";
import { statusOf } from "./paths.js";
import { toolCalls } from "./steps.js";

/** @import { Places } from "./places.js" */

const HOME = os.homedir();
const HOW_TO_ASK =
  'If the task needs it, run a command with sandbox_permissions "danger-full-access", and the user will be asked.';
/** What programs print when they find no key or login. */
const WANTS_CREDENTIALS =
  /gpg failed to sign|Couldn't (load public key|get agent socket|find key in agent)|No private key found|Permission denied \(publickey|Host key verification failed|could not read (Username|Password)|authentication agent|gh auth login|Unable to locate credentials/;
const COMPLAINT = /No such file|denied|not permitted|cannot|failed/i;
const ENV_FILE_REFUSED = /\.env[.\w-]*'?: (Permission denied|Operation not permitted)/;

/** @param {Rule} rule */
export function reasonFor({ about, access }) {
  if (about === "user") {
    return `it holds the user's credentials, and dsh-gateway hides it from the agent. ${HOW_TO_ASK}`;
  }
  if (about === "program") {
    return `programs from there run outside the sandbox, so dsh-gateway keeps the agent from changing it. ${HOW_TO_ASK}`;
  }
  return access === "hidden"
    ? "it holds credentials, and dsh-gateway hides it from the agent"
    : "it belongs to dsh itself, and dsh-gateway keeps the agent from changing it";
}

/**
 * To a command a hidden folder is simply empty, and it would not know why.
 * @param {any} call
 * @param {any} result
 * @param {Places | null} places
 */
export function hintFor(call, result, places) {
  const { tool, view } = toolCalls.get(call) ?? {};
  const isCommand = tool?.effect === "commands" || tool?.name === "job_output";
  if (!places?.hidesFromCommands || !view || view.hasFullAccess || !isCommand) return undefined;
  const output = result.content?.map((/** @type {any} */ part) => part.text ?? "").join("") ?? "";
  const complaints = output
    .split("\n")
    .filter((/** @type {string} */ line) => COMPLAINT.test(line));
  const text = [call.arguments?.command, ...complaints].join("\n");
  const named = places
    .usersHidden()
    .filter((file) => spellings(file).some((it) => text.includes(it)) && statusOf(file));
  if (named.length === 0 && !WANTS_CREDENTIALS.test(output) && !ENV_FILE_REFUSED.test(text)) {
    return undefined;
  }
  const what = named.join(", ") || "SSH and GPG keys, logins, and other projects' .env files";
  return `[dsh-gateway hides the user's credentials from sandboxed commands: ${what}. ${HOW_TO_ASK}]`;
}

/** @param {string} file */
function spellings(file) {
  const fromHome = file.slice(HOME.length);
  return file.startsWith(HOME) ? [file, `~${fromHome}`, `$HOME${fromHome}`] : [file];
}
