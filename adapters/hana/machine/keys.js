// The keys that we supply to dsh: the setting's, which comes before dsh's own, and a borrowed one,
// which comes after it. They are kept in a file that the gateway's guard reads, and never saved in
// dsh. So taking one back needs no running gateway, and cannot touch a key that the user saved.
import { createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

/** @typedef {{source: string | null, baseUrl?: string}} KeyStatus */

/** A key in dsh's `.credentials.yaml`, which dsh writes in block style or in flow style. */
const SAVED_KEY = /(?<=^|[\s{,])DEEPSEEK_API_KEY: *["']?([^\s"',}]+)["']?/;
/** With an entry in the key's place, the file is well formed in either style. */
const IN_PLACE_OF_KEY = "HANA_KEY: taken-back";
/** Shorter text is more likely a word than a key. */
const SHORTEST_SECRET = 8;

/** @param {string} file */
const textOf = (file) => (fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "");

/**
 * A reader sees the old text or the new, and never a part.
 * @param {string} file
 * @param {string} text
 */
function writePrivately(file, text) {
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  fs.writeFileSync(`${file}.new`, text, { mode: 0o600, flush: true });
  fs.renameSync(`${file}.new`, file);
}

/** @param {string | undefined} baseUrl */
const isDeepSeek = (baseUrl) =>
  URL.parse(baseUrl?.trim() ?? "")?.origin === "https://api.deepseek.com";

/**
 * A variable that names this very machine gives the key to nobody new.
 * @param {string | undefined} configured In dsh's settings, which win over its variable.
 */
function goesToDeepSeek(configured) {
  if (configured) return isDeepSeek(configured);
  const named = process.env.DEEPSEEK_BASE_URL;
  return !named || isDeepSeek(named) || URL.parse(named)?.hostname === "127.0.0.1";
}

export class Keys {
  #dataDir;
  #file;
  /** @type {{setting?: string, dshana?: string, mayLend?: boolean}} */
  #wanted = {};
  /** @type {string | undefined} Hana's, as it last told us. */
  #offered;
  /** @type {string | undefined} */
  #lent;

  /** @param {string} dataDir Holds our own gateway's data folder and dsh's home. */
  constructor(dataDir) {
    this.#dataDir = dataDir;
    this.#file = path.join(dataDir, "gateway/supplied-keys.json");
    // Ops that waited through a restart may start before Hana answers.
    this.#lent = this.#offered = lentKeyIn(this.#file);
  }

  /** @param {import("./settings.js").Settings} settings */
  follow({ apiKey, usesHanaKey, launch }) {
    takeBackSavedLoan(this.#dataDir);
    // A gateway that the user runs has the key that the user gave it.
    this.#wanted = launch.attachTo
      ? {}
      : { setting: apiKey, dshana: keyOfDshana(this.#dataDir), mayLend: usesHanaKey };
    this.#save();
  }

  /**
   * Lends Hana's key if dsh has no other.
   * @param {Credentials | null} credentials Hana's, for its provider `deepseek`.
   * @param {() => Promise<KeyStatus>} askDsh
   * @returns {Promise<string | null>} Where dsh's key is from.
   */
  async offer(credentials, askDsh) {
    const isKnown = !credentials?.error || credentials.error === "no_credentials";
    // A key that Hana sends to a relay is not DeepSeek's.
    if (isKnown)
      this.#offered = isDeepSeek(credentials?.baseUrl) ? credentials?.apiKey?.trim() : undefined;
    if (this.#lent) this.#lend(this.#offered);
    const { source, baseUrl } = await askDsh();
    const hasOther = source !== null && source !== "hana";
    this.#lend(!hasOther && goesToDeepSeek(baseUrl) ? this.#offered : undefined);
    if (hasOther) return source;
    return this.#lent ? "hana" : null;
  }

  /** @param {string} text A provider's error can quote the key. */
  redact(text) {
    let redacted = text;
    for (const key of [this.#wanted.setting, this.#wanted.dshana, this.#offered]) {
      if (key && key.length >= SHORTEST_SECRET) redacted = redacted.replaceAll(key, "[API key]");
    }
    return redacted;
  }

  /** @param {string | undefined} key */
  #lend(key) {
    this.#lent = key;
    this.#save();
  }

  #save() {
    const { setting, dshana, mayLend } = this.#wanted;
    if (!mayLend) this.#lent = undefined;
    /** @type {(source: string, value?: string) => object | undefined} */
    const from = (source, value) => (value ? { source, value } : undefined);
    const text = JSON.stringify({
      override: from("setting", setting),
      fallback: from("dshana", dshana) ?? from("hana", this.#lent),
    });
    if (text !== (textOf(this.#file) || "{}")) writePrivately(this.#file, text);
  }
}

/**
 * @param {string} file
 * @returns {string | undefined}
 */
function lentKeyIn(file) {
  try {
    const { fallback } = JSON.parse(textOf(file));
    return fallback?.source === "hana" ? fallback.value : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Earlier packages lent a key by saving it in dsh, and noted its digest. dsh's API cannot remove
 * it while the environment has a key too, so this runs before dsh starts, and edits dsh's file.
 * @param {string} dataDir
 */
function takeBackSavedLoan(dataDir) {
  const digestFile = path.join(dataDir, "gateway/lent-key");
  if (!fs.existsSync(digestFile)) return;
  const credentialsFile = path.join(dataDir, "dsh-home/.credentials.yaml");
  const credentials = textOf(credentialsFile);
  const key = SAVED_KEY.exec(credentials)?.[1];
  const digest = key && createHash("sha256").update(key).digest("base64url");
  if (digest && textOf(digestFile).split(" ").includes(digest))
    writePrivately(credentialsFile, credentials.replace(SAVED_KEY, IN_PLACE_OF_KEY));
  fs.rmSync(digestFile);
}

/**
 * DSHana used the key of the user's own dsh when it had none, and its users may never have entered
 * another.
 * @param {string} dataDir
 */
function keyOfDshana(dataDir) {
  const usedDshana = ["dsh-pkg", "ops.jsonl", "ops.json"].some((name) =>
    fs.existsSync(path.join(dataDir, name)),
  );
  if (!usedDshana) return undefined;
  return SAVED_KEY.exec(textOf(path.join(os.homedir(), ".dsh/.credentials.yaml")))?.[1];
}
