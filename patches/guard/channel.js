// The one lasting connection on which the guard tells the gateway of each step, in lines of JSON.
// The gate refuses dsh's own processes, so it is the gateway that connects.
import { createInterface } from "node:readline";

/** @import { Socket } from "node:net" */

/** For what cannot be cancelled. Anything else waits out a gateway that is paused or slow. */
const ANSWER_TIMEOUT_MS = 60_000;
const ACCEPTANCE =
  "HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: dsh-gateway-steps\r\n\r\n";

export class Channel {
  /** @type {Map<number, {line: string, settle: (answer: unknown) => void}>} */
  #unanswered = new Map();
  /** @type {Socket | undefined} */
  #socket;
  #lastId = 0;
  #isReachable = false;
  #onAnswer;

  /** @param {(answer: StepVerdict) => void} onAnswer hears every answer, even one that is no longer awaited */
  constructor(onAnswer) {
    this.#onAnswer = onAnswer;
  }

  /** Until this is called no gateway can reach us, and nothing is held. */
  expectGateway() {
    this.#isReachable = true;
  }

  /** @param {Socket} socket */
  accept(socket) {
    this.#socket?.destroy();
    this.#socket = socket.setNoDelay(true).unref();
    socket.on("error", () => {}).on("end", () => socket.destroy());
    socket.write(ACCEPTANCE);
    const lines = createInterface({ input: socket }).on("error", () => {});
    lines.on("line", (line) => this.#receive(line));
    for (const { line } of this.#unanswered.values()) socket.write(line);
  }

  newId() {
    return ++this.#lastId;
  }

  /**
   * Gives null if the caller no longer wants an answer, or cannot say so and none comes in time.
   * @param {{id: number, type: string} & Record<string, unknown>} message
   * @param {AbortSignal} [cancelled]
   * @returns {Promise<any>}
   */
  async ask(message, cancelled) {
    if (!this.#isReachable) return {};
    if (cancelled?.aborted) return null;
    const { promise, resolve: settle } = Promise.withResolvers();
    const giveUp = () => settle(null);
    const timer = cancelled ? undefined : setTimeout(giveUp, ANSWER_TIMEOUT_MS).unref();
    cancelled?.addEventListener("abort", giveUp);
    const line = `${JSON.stringify(message, wellFormed)}\n`;
    this.#unanswered.set(message.id, { line, settle });
    this.#socket?.write(line);
    const answer = await promise;
    clearTimeout(timer);
    cancelled?.removeEventListener("abort", giveUp);
    this.#unanswered.delete(message.id);
    return answer;
  }

  /** @param {string} line */
  #receive(line) {
    try {
      const answer = JSON.parse(line);
      this.#onAnswer(answer);
      this.#unanswered.get(answer.id)?.settle(answer);
    } catch {
      // Only a connection that was cut leaves half a line, and its message is sent again.
    }
  }
}

/**
 * The model can write half of a surrogate pair, which the gateway could not read.
 * @param {string} _
 * @param {unknown} value
 */
const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
