// A socket to the gateway that knows when it is dead. A network that drops in silence closes
// nothing, and a page cannot see pings, so the gateway sends a beat every two seconds.
import { abortRequests } from "./api.js";

const SILENCE_MS = 6000;
const CONNECT_MS = 3000;
const RETRY_MS = 1000;
const LOOK_EVERY_MS = 500;
/** A screen that nobody has touched for this long is not being watched. */
const UNATTENDED_MS = 3 * 60_000;

/** @typedef {"connecting" | "online" | "offline" | "logged-out"} Standing */

/**
 * @param {object} handlers
 * @param {(standing: Standing) => void} handlers.onStanding Called at each change.
 * @param {(message: any) => void} [handlers.onMessage]
 * @param {() => object} handlers.interest What the page wants and shows. It is sent when it changes.
 */
export function stayConnected({ onStanding, onMessage, interest }) {
  /** @type {Standing} */
  let standing = "connecting";
  /** @type {WebSocket | null} */
  let socket = null;
  let deadline = 0;
  let told = "";
  let touchedAt = Date.now();

  /** @param {Standing} next */
  function become(next) {
    if (next !== standing) onStanding((standing = next));
  }

  function open() {
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/gateway/v1/socket`);
    [deadline, told] = [Date.now() + CONNECT_MS, ""];
    socket.onclose = drop;
    socket.onmessage = ({ data }) => {
      deadline = Date.now() + SILENCE_MS;
      // A request from before or during the outage may be on a connection that is dead.
      if (standing === "offline") abortRequests();
      become("online");
      onMessage?.(JSON.parse(data));
      tell();
    };
  }

  function drop() {
    if (socket) Object.assign(socket, { onclose: null, onmessage: null }).close();
    [socket, deadline] = [null, Date.now() + RETRY_MS];
    if (standing !== "logged-out") become("offline");
    // A socket that is refused does not say why.
    const asked = fetch("/webui/health", { signal: AbortSignal.timeout(CONNECT_MS) });
    asked.then(
      ({ status }) => status === 401 && standing !== "online" && become("logged-out"),
      () => standing !== "online" && abortRequests(),
    );
  }

  function tell() {
    const wanted = JSON.stringify({
      ...interest(),
      isWatched: !document.hidden && Date.now() - touchedAt < UNATTENDED_MS,
    });
    if (socket?.readyState === WebSocket.OPEN && wanted !== told) socket.send((told = wanted));
  }

  function look() {
    if (Date.now() < deadline) tell();
    else if (socket) drop();
    else open();
  }

  for (const type of ["pointermove", "pointerdown", "keydown", "wheel"]) {
    addEventListener(type, () => (touchedAt = Date.now()), { capture: true, passive: true });
  }
  setInterval(look, LOOK_EVERY_MS);
  document.addEventListener("visibilitychange", look);
  open();
  return { tell };
}
