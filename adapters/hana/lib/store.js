// The little that the plugin must remember across a restart of Hana.
import fs from "node:fs";

/**
 * @typedef {object} Delegation
 * @property {string} sessionPath The chat to wake.
 * @property {string[]} told Approvals that the chat already knows of.
 * @property {boolean} [stopped] The user pressed Stop.
 * @property {number} [wokenAt]
 *
 * @typedef {object} State
 * @property {Record<string, Delegation>} delegations By op id.
 * @property {string[]} importedInto Data folders that have DSHana's history.
 * @property {string} [openSession]
 */

export class Store {
  /** @type {State} */
  state = { delegations: {}, importedInto: [] };

  /**
   * @param {string} file
   * @param {HanaContext["log"]} log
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
      fs.writeFileSync(`${this.file}.new`, JSON.stringify(this.state), { flush: true });
      fs.renameSync(`${this.file}.new`, this.file);
    } catch (error) {
      this.log.warn(`cannot save ${this.file}: ${error}`);
    }
  }
}
