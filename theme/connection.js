// Makes dsh's page notice a dead network, say so, and catch up when it is back.
/* global openSession, shellOrigin, tellShell, showBanner, say */
/* exported gatewayNews, firstStanding */

/** Fires `change` when the ledger has changed or may have, and `standing` when the socket has. */
const gatewayNews = new EventTarget();
const announceChange = () => gatewayNews.dispatchEvent(new Event("change"));
/** What is loaded after this misses no change. */
const firstStanding = new Promise((resolve) => gatewayNews.addEventListener("standing", resolve));

/** @type {Set<WebSocket>} */
const dshSockets = new Set();

window.WebSocket = new Proxy(WebSocket, {
  construct(target, args, newTarget) {
    const socket = Reflect.construct(target, args, newTarget);
    const { host, pathname } = new URL(socket.url);
    if (host === location.host && pathname.startsWith("/api/")) {
      dshSockets.add(socket);
      socket.addEventListener("close", () => dshSockets.delete(socket));
    }
    return socket;
  },
});

/** dsh reconnects when a socket closes. A real close would wait for the other end to answer. */
function cutDshSockets() {
  for (const socket of [...dshSockets]) {
    socket.close();
    socket.dispatchEvent(new CloseEvent("close", { code: 1006 }));
  }
}

/** Leaves nothing for the next person at the screen. */
function clearPage() {
  document.body.replaceChildren();
  sessionStorage.clear();
}

async function watchConnection() {
  if (!window.__DSH_BOOT__) return;
  const address = "/gateway/assets/socket.js";
  /** @type {typeof import("../pages/shared/socket.js")} */
  const { stayConnected } = await import(address);
  let [wasLost, isCleared] = [false, false];
  stayConnected({
    interest: () => ({ sessionId: openSession(), wantsChanges: true }),
    onMessage: ({ type }) => type === "changed" && announceChange(),
    onStanding(standing) {
      gatewayNews.dispatchEvent(new Event("standing"));
      if (shellOrigin) tellShell("connection", { standing });
      if (standing === "online") {
        if (isCleared) location.reload();
        if (wasLost) {
          cutDshSockets();
          announceChange();
        }
        showBanner("connection", null);
      } else if (standing === "logged-out") {
        // A shell logs its frame in again by itself.
        isCleared = !shellOrigin;
        if (isCleared) clearPage();
        showBanner(
          "connection",
          say("已退出登录，点这里重新登录。", "You are logged out. Log in again."),
          "/gateway/login",
        );
      } else {
        showBanner("connection", say("连接已断开，正在重连…", "Disconnected. Reconnecting…"));
      }
      wasLost = standing !== "online";
    },
  });
}

// After the load, so that it takes nothing from dsh's own files.
addEventListener("load", () => watchConnection().catch(console.warn));
