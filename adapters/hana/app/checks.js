// What the App assumes of Hana, and how each assumption has fared since it was loaded.

const ASSUMPTIONS = /** @type {const} */ ([
  "tools.register",
  "routes.register",
  "config.getAll",
  "dataDir is writable",
  "runtime.start",
  "runtime.fetch",
  "provider:credentials",
  "a tool call has a callToken",
  "tasks.create",
  "tasks.get",
  "tasks.requestApproval",
  "tasks.respondApproval",
  "tasks.complete or fail",
  "a task survives a restart",
]);

/** @typedef {(typeof ASSUMPTIONS)[number]} Assumption */

export class Checks {
  /** @type {Map<Assumption, SelfCheck>} */
  #latest = new Map(ASSUMPTIONS.map((name) => [name, { name, ok: null }]));

  /**
   * @param {Assumption} name
   * @param {boolean} ok
   * @param {string} [detail]
   */
  note(name, ok, detail) {
    this.#latest.set(name, { name, ok, detail });
  }

  /**
   * @template T
   * @param {Assumption} name
   * @param {() => T | Promise<T>} work
   */
  async attempt(name, work) {
    try {
      const result = await work();
      this.note(name, true);
      return result;
    } catch (error) {
      const { code, message } = /** @type {NodeJS.ErrnoException} */ (error);
      this.note(name, false, [code, message].filter(Boolean).join(": "));
      throw error;
    }
  }

  all() {
    return [...this.#latest.values()];
  }
}
