// Tells the gateway of each paid request once it has ended. A journal holds what to believe of each
// should dsh or the gateway be killed first.
import { randomUUID } from "node:crypto";
import fs from "node:fs";

/** After this many lines, the journal is written anew without what the gateway has. */
const MAX_LINES = 500;

export class Meter {
  /**
   * The latest line on each request that the gateway does not have yet.
   * @type {Map<string, string>}
   */
  #unconfirmed = new Map();
  #linesAdded = 0;
  #channel;
  #journal;

  /** @param {Guard} guard */
  constructor({ channel, settings }) {
    this.#channel = channel;
    this.#journal = settings.journal;
  }

  /**
   * A request that dsh has set out to make, and that has cost nothing so far.
   * @param {Payer & {purpose: string, provider: string, model: string, isPricedByRequest?: boolean}} about
   */
  begin(about) {
    const now = Date.now();
    const times = { begunAt: now, sentAt: now, endedAt: now };
    const charge = { ...about, ...times, chargeId: randomUUID(), completion: "free" };
    let hasEnded = false;
    return {
      hold: () => this.#note(charge),
      send: () => {
        charge.sentAt = charge.endedAt = Date.now();
        this.#note({ ...charge, completion: "cut" });
      },
      /** Only the first call counts. @param {Completion} completion @param {unknown} [usage] */
      end: (completion, usage) => {
        if (hasEnded) return;
        hasEnded = true;
        void this.#tell({ ...charge, endedAt: Date.now(), completion, usage });
      },
    };
  }

  /** @param {{chargeId: string} & Record<string, unknown>} charge */
  async #tell(charge) {
    this.#note(charge);
    const message = { type: "charge", id: this.#channel.newId(), ...charge };
    while (!(await this.#channel.ask(message)));
    this.#unconfirmed.delete(charge.chargeId);
  }

  /** @param {{chargeId: string} & Record<string, unknown>} charge */
  #note(charge) {
    // The first line break ends half a line that a full disk has left.
    const line = `\n${JSON.stringify(charge)}`;
    this.#unconfirmed.set(charge.chargeId, line);
    try {
      fs.appendFileSync(this.#journal, line, { mode: 0o600 });
      if (++this.#linesAdded >= MAX_LINES) this.#compact();
    } catch {
      // The channel still carries it, and a full disk must not fail the request.
    }
  }

  #compact() {
    const draft = `${this.#journal}.new`;
    fs.writeFileSync(draft, [...this.#unconfirmed.values()].join(""), { mode: 0o600 });
    fs.renameSync(draft, this.#journal);
    this.#linesAdded = 0;
  }
}
