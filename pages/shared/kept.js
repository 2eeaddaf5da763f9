// What a person has typed or chosen, kept for as long as the tab lives.
import { useState } from "./preact.js";

const PREFIX = "dsh-gateway.kept.";
/** A frame may be denied storage, and storage may be full. */
const memory = new Map();

/**
 * @param {string} key
 * @returns {any} Undefined if nothing is kept.
 */
export function recall(key) {
  if (memory.has(key)) return memory.get(key);
  try {
    const stored = sessionStorage.getItem(PREFIX + key);
    return stored === null ? undefined : JSON.parse(stored);
  } catch {
    return undefined;
  }
}

/**
 * @param {string} key
 * @param {unknown} value Anything that JSON can hold. Undefined drops what was kept.
 */
export function keep(key, value) {
  memory.set(key, value);
  try {
    if (value === undefined) sessionStorage.removeItem(PREFIX + key);
    else sessionStorage.setItem(PREFIX + key, JSON.stringify(value));
  } catch {
    // It lasts until the page is left.
  }
}

/** Leaves nothing for whoever uses the tab next. */
export function forgetAll() {
  memory.clear();
  try {
    const ours = Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
    for (const key of ours) sessionStorage.removeItem(key);
  } catch {
    // Nothing was stored.
  }
}

/**
 * State that outlives Back and a reload. Its setter works after the component has gone, too.
 * @template T
 * @param {string} key
 * @param {T} initial
 * @returns {[T, (next: T | ((last: T) => T)) => void]}
 */
export function useKept(key, initial) {
  const [, redraw] = useState({});
  /** @returns {T} */
  const current = () => recall(key) ?? initial;
  /** @param {T | ((last: T) => T)} next */
  function set(next) {
    const value = next instanceof Function ? next(current()) : next;
    keep(key, JSON.stringify(value) === JSON.stringify(initial) ? undefined : value);
    redraw({});
  }
  return [current(), set];
}
