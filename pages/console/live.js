// What the gateway's socket has told the console, and hooks that keep a view in step with it.
import { NoReply, api } from "./api.js";
import { forgetAll } from "./kept.js";
import { say } from "./language.js";
import { useEffect, useRef, useState } from "./preact.js";
import { stayConnected } from "./socket.js";

const RETRY_MS = 2000;

const live = {
  /** @type {import("./socket.js").Standing} */
  standing: "connecting",
  /** @type {any} */
  health: null,
  /** @type {Approval[]} */
  approvals: [],
  /** The last load got no reply, whatever the socket says. */
  isBehind: false,
  /** Goes up whenever what is on screen may be out of date. */
  revision: 0,
  /** The reply that the watched op is writing. */
  draft: { text: "", isWhole: true },
};
const changes = new EventTarget();
/** @type {string | undefined} */
let watchedOp;
let isOutdated = false;

/** @param {Partial<typeof live>} change */
function update(change) {
  Object.assign(live, change);
  changes.dispatchEvent(new Event("change"));
}

/** A hidden tab loads nothing until it is seen again. */
export function reload() {
  isOutdated = document.hidden;
  if (!isOutdated) update({ revision: live.revision + 1 });
}
document.addEventListener("visibilitychange", () => isOutdated && reload());

const socket = stayConnected({
  interest: () => ({ isConsole: true, opId: watchedOp, language: say("zh", "en") }),
  onStanding(standing) {
    update({ standing });
    // A new socket starts the draft afresh.
    if (standing === "online") update({ draft: { text: "", isWhole: true } });
    if (standing === "logged-out") {
      update({ health: null, approvals: [], draft: { text: "", isWhole: true } });
      forgetAll();
    }
  },
  onMessage({ type, health, approvals, opId, keep, text, isWhole }) {
    if (type === "changed") reload();
    if (type === "approvals") update({ approvals });
    if (type === "health") update({ health });
    if (type === "draft" && opId === watchedOp)
      update({ draft: { text: (keep ? live.draft.text : "") + text, isWhole } });
  },
});

export function useLive() {
  const [, redraw] = useState({});
  useEffect(() => {
    const onChange = () => redraw({});
    changes.addEventListener("change", onChange);
    onChange();
    return () => changes.removeEventListener("change", onChange);
  }, []);
  return live;
}

/** @param {string | undefined} opId */
export function useDraft(opId) {
  useEffect(() => {
    watchedOp = opId;
    update({ draft: { text: "", isWhole: true } });
    socket.tell();
    return () => void (watchedOp = undefined);
  }, [opId]);
  return useLive().draft;
}

/** @type {ReturnType<typeof setTimeout> | undefined} */
let retry;

/** @param {boolean} didArrive Nothing may change again, so a load that is lost is tried again by the clock. */
function noteReply(didArrive) {
  if (live.isBehind === didArrive) update({ isBehind: !didArrive });
  if (didArrive) return;
  clearTimeout(retry);
  retry = setTimeout(reload, RETRY_MS);
}

/**
 * Loads again after each change, one load at a time. What it has stays on show if a load fails.
 * @template T
 * @param {string} key A new key drops what was loaded for the old one.
 * @param {(previous: T | undefined) => Promise<T>} load
 * @returns {{data?: T, error?: Error, refresh: () => void}}
 */
export function useLoaded(key, load) {
  const [loaded, setLoaded] = useState(/** @type {{key?: string, data?: T, error?: Error}} */ ({}));
  const latest = useRef({ key, load, loaded, isLoading: false, isWanted: false }).current;
  Object.assign(latest, { key, load });
  async function refresh() {
    latest.isWanted = true;
    if (latest.isLoading) return;
    latest.isLoading = true;
    while (latest.isWanted) {
      latest.isWanted = false;
      const asked = latest.key;
      const previous = latest.loaded.key === asked ? latest.loaded.data : undefined;
      const outcome = await latest.load(previous).then(
        (data) => ({ data }),
        (error) => ({ data: previous, error }),
      );
      setLoaded((latest.loaded = { key: asked, ...outcome }));
      noteReply(!("error" in outcome && outcome.error instanceof NoReply));
    }
    latest.isLoading = false;
  }
  useEffect(() => void refresh(), [key, useLive().revision]);
  return { ...(loaded.key === key ? loaded : {}), refresh };
}

/**
 * @param {string} route
 * @returns {{data?: any, error?: Error}}
 */
export const useApi = (route) => useLoaded(route, () => api(route));

/** The time, for what counts up. */
export function useNow() {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}
