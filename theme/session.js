// `?session=<id>` opens that session. dsh has no routes, and reads the open session from storage as
// it boots.
/* exported openSession */

const OPEN_SESSION_KEY = "dsh.sessions.current";

/** @returns {string | undefined} */
function openSession() {
  return JSON.parse(localStorage.getItem(OPEN_SESSION_KEY) ?? "null")?.sessionId;
}

try {
  const address = new URL(location.href);
  const sessionId = address.searchParams.get("session");
  if (sessionId) {
    localStorage.setItem(OPEN_SESSION_KEY, JSON.stringify({ sessionId }));
    // A reload then stays in whichever session is open by that time.
    address.searchParams.delete("session");
    history.replaceState(history.state, "", address);
  }
} catch (error) {
  console.warn("dsh-gateway cannot open the session", error);
}
