// The last of what each running op has written, for its card.
import readline from "node:readline";
import { Readable } from "node:stream";

const TAIL_LENGTH = 600;

export class Tails {
  /** @type {Map<string, string>} */
  #byOp = new Map();

  /** @param {string} opId */
  of(opId) {
    return this.#byOp.get(opId);
  }

  /** @param {Response} events The gateway's event stream. */
  async follow({ body }) {
    this.#byOp.clear();
    const lines = readline.createInterface(Readable.fromWeb(/** @type {any} */ (body)));
    for await (const line of lines) {
      if (!line.startsWith("data: ")) continue;
      const { type, data } = JSON.parse(line.slice("data: ".length));
      if (type === "op.output") {
        const text = (this.of(data.opId) ?? "") + data.text;
        this.#byOp.set(data.opId, text.slice(-TAIL_LENGTH));
      }
      if (type === "op.finished") this.#byOp.delete(data.opId);
    }
  }
}
