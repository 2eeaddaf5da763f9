// Hands a `mailto:` link to the user's mail program. Hana opens only http and https addresses.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { unless } from "../lib/client.js";

/** Some mail programs would attach any local file that a link names, so the rest is dropped. */
const FIELDS = /^(to|cc|bcc|subject|body)=/i;
/** An opener that has not failed by then is waiting for the mail program to close. */
const FAILS_WITHIN_MS = 2000;

/** @type {Partial<Record<NodeJS.Platform, string[]>>} */
const OPENERS = { win32: ["rundll32", "url.dll,FileProtocolHandler"], darwin: ["open"] };

/**
 * The link comes from a model's answer.
 * @param {string} link
 */
export function safeMailLink(link) {
  const url = URL.parse(link);
  if (url?.protocol !== "mailto:") throw new Error("that is not a mailto: link");
  const fields = url.search
    .slice(1)
    .split("&")
    .filter((field) => FIELDS.test(field));
  const kept = `mailto:${url.pathname}${fields.length ? "?" : ""}${fields.join("&")}`;
  // Windows puts the link into a command line, where a quote or a space could end it.
  return kept.replace(/[^\w%@.,:+=&?~-]/g, (sign) => `%${Buffer.from(sign).toString("hex")}`);
}

/**
 * @param {string} link
 * @returns {Promise<boolean>} Whether a program took it.
 */
export async function openMail(link) {
  const [program, ...args] = OPENERS[process.platform] ?? ["xdg-open"];
  const opener = spawn(program, [...args, safeMailLink(link)], { stdio: "ignore", detached: true });
  opener.unref();
  const succeeds = once(opener, "exit").then(
    ([code]) => code === 0,
    () => false,
  );
  return (await unless(AbortSignal.timeout(FAILS_WITHIN_MS), succeeds)) ?? true;
}
