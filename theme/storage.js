// Gives dsh storage in memory where the browser gives it none.
//
// A browser that blocks third-party cookies also denies a frame its storage, and dsh then fails to
// boot.

/** @returns {Storage} */
function storageInMemory() {
  /** @type {Map<string, string>} */
  const items = new Map();
  return {
    get length() {
      return items.size;
    },
    key: (index) => [...items.keys()][index] ?? null,
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => void items.set(key, String(value)),
    removeItem: (key) => void items.delete(key),
    clear: () => items.clear(),
  };
}

for (const name of /** @type {const} */ (["localStorage", "sessionStorage"])) {
  try {
    window[name].key(0);
  } catch {
    Object.defineProperty(window, name, { configurable: true, value: storageInMemory() });
  }
}
