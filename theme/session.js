// `?session=<id>` opens that session, and `#find=<words>` goes to those words in it. dsh has no
// routes, and reads the open session from storage as it boots.
/* global say, showBanner */
/* exported openSession */

const OPEN_SESSION_KEY = "dsh.sessions.current";

/** @returns {string | undefined} */
function openSession() {
  return JSON.parse(localStorage.getItem(OPEN_SESSION_KEY) ?? "null")?.sessionId;
}

/**
 * dsh would show an empty new session in its place.
 * @param {string} sessionId
 */
async function explainIfMissing(sessionId) {
  const reply = await fetch(`/gateway/v1/sessions/${encodeURIComponent(sessionId)}`);
  const { state } = await reply.json();
  if (state === "archived") {
    showBanner(
      "session",
      say(
        "这个会话已归档，dsh 不再显示它。它的任务仍在控制台里。",
        "That session is archived, so dsh no longer shows it. The console still has its ops.",
      ),
    );
  } else if (state === "gone") {
    showBanner("session", say("dsh 里已没有这个会话。", "dsh no longer has that session."));
  }
}

/** @param {string} words */
async function goToWords(words) {
  const address = "/gateway/assets/show-match.js";
  /** @type {typeof import("../pages/slots/show-match.js")} */
  const { showMatch } = await import(address);
  showMatch(words);
}

try {
  const address = new URL(location.href);
  const sessionId = address.searchParams.get("session");
  const words = sessionId && new URLSearchParams(address.hash.slice(1)).get("find");
  if (words) address.hash = "";
  // A reload then stays in whichever session is open by that time.
  for (const name of ["session", "frameTicket"]) address.searchParams.delete(name);
  if (address.href !== location.href) history.replaceState(history.state, "", address);
  if (sessionId) {
    localStorage.setItem(OPEN_SESSION_KEY, JSON.stringify({ sessionId }));
    addEventListener("load", () => explainIfMissing(sessionId).catch(console.warn));
  }
  if (words) addEventListener("load", () => goToWords(words).catch(console.warn));
} catch (error) {
  console.warn("dsh-gateway cannot open the session", error);
}
