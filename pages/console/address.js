// The console's address, `#view/detail?query`, and the reader's place at each.
import { keep, recall } from "./kept.js";
import { useEffect, useLayoutEffect, useRef, useState } from "./preact.js";

function read() {
  const [, view = "", encoded, query] =
    /^#?([^/?]*)(?:\/([^?]*))?\??(.*)$/.exec(location.hash) ?? [];
  try {
    return {
      view,
      detail: encoded && decodeURIComponent(encoded),
      query: new URLSearchParams(query),
    };
  } catch {
    return null;
  }
}

/** Null if it cannot be read. */
export function useAddress() {
  const [address, setAddress] = useState(read);
  useEffect(() => {
    const follow = () => setAddress(read());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return address;
}

/**
 * Changes the query without adding to the history.
 * @param {Record<string, string>} changes
 */
export function setQuery(changes) {
  const { view, query } = read() ?? {};
  const entries = Object.entries({ ...Object.fromEntries(query ?? []), ...changes });
  const search = String(new URLSearchParams(entries.filter(([, value]) => value)));
  history.replaceState(null, "", `#${view || "ops"}${search && "?"}${search}`);
  dispatchEvent(new Event("hashchange"));
}

/** A name for this entry of the history, which Back and a reload return to and a link does not. */
export function historyEntry() {
  if (!history.state) history.replaceState(String(Math.random()), "");
  return history.state;
}

/**
 * Scrolls back to where the reader was in a view, once that is as long as it was.
 * @param {string} key
 * @param {boolean} isLoaded
 */
export function usePlace(key, isLoaded) {
  const first = useRef(key).current;
  const wasRestored = useRef(false);
  useLayoutEffect(() => {
    if (!isLoaded) return undefined;
    if (!wasRestored.current && key === first) scrollTo(0, recall(`scroll ${key}`) ?? 0);
    wasRestored.current = true;
    const hash = location.hash;
    const save = () => location.hash === hash && keep(`scroll ${key}`, scrollY);
    addEventListener("scroll", save);
    return () => removeEventListener("scroll", save);
  }, [key, isLoaded]);
}

history.scrollRestoration = "manual";
