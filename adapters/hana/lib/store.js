// The little that must be remembered across a restart of Hana.
import fs from "node:fs";

/**
 * @typedef {object} State
 * @property {Record<string, Delegation>} delegations By op id.
 * @property {string[]} importedInto Data folders that have DSHana's history.
 * @property {string} [openSession]
 * @property {Record<string, string[]>} [startedOnCards] Op ids, by that of the card's own op.
 */

export class Store {
  /** @type {State} */
  state = { delegations: {}, importedInto: [] };

  /**
   * @param {string} file
   * @param {Log} log
   */
  constructor(file, log) {
    this.file = file;
    this.log = log;
    try {
      if (fs.existsSync(file)) Object.assign(this.state, JSON.parse(fs.readFileSync(file, "utf8")));
    } catch (error) {
      log.warn(`${file} cannot be read, so earlier tasks will wake nobody: ${error}`);
    }
  }

  /**
   * A change that cannot be saved still holds until Hana restarts.
   * @param {(state: State) => unknown} change
   */
  update(change) {
    change(this.state);
    try {
      // Node's permission model, under which an App runs, forbids flushing.
      fs.writeFileSync(`${this.file}.new`, JSON.stringify(this.state), {
        flush: !process.permission,
      });
      fs.renameSync(`${this.file}.new`, this.file);
    } catch (error) {
      this.log.warn(`cannot save ${this.file}: ${error}`);
    }
  }
}
