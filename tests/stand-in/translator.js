// Applies a dialect, a fault and the other options to what one client sends and receives.
import fs from "node:fs";
import { FAULTS } from "./faults.js";
import { eventsThrough } from "./stored.js";

/** dsh has no such method, so it refuses in its own way whatever is renamed to this. */
export const NO_SUCH_METHOD = "removed/method";

export class Translator {
  /** `call(method, args)` reaches the real dsh with that client's login. */
  constructor(dialect, options, call) {
    Object.assign(this, { dialect, options, call, fault: FAULTS[options.fault] ?? {} });
  }

  lacks(method) {
    const { without = [], withoutWhile } = this.options;
    const isTakenAway = without.includes(method) && (!withoutWhile || fs.existsSync(withoutWhile));
    return isTakenAway || this.dialect.removed.includes(method);
  }

  get historyFails() {
    const { historyFailsWhile } = this.options;
    return Boolean(historyFailsWhile) && fs.existsSync(historyFailsWhile);
  }

  /** A function from `args` to the method's value; none for a method that passes unchanged. */
  handlerOf(method) {
    if (this.lacks(method)) return (args) => this.call(NO_SUCH_METHOD, args);
    const handler = this.fault.calls?.[method] ?? this.dialect.calls[method];
    return handler && ((args) => handler(args, this, method));
  }

  async rewrite(event, address) {
    const earlier = () => eventsThrough(this.call, address, event.seq - 1);
    const log = { address, call: this.call, earlier };
    for (const rule of this.dialect.logRules) await rule(event, log);
    this.fault.logRule?.(event, log);
  }

  /** Takes a session's summary or its log's header. A fork has a parent and no origin. */
  markSideFork(session) {
    const hasParent = session.parentSessionId ?? session.parentSession;
    if (this.options.sideForks && hasParent) session.origin ??= "side";
  }

  /** Returns a stream's item in its later shape. `opening` is the frame that opened the stream. */
  async item(item, opening) {
    this.fault.onItem?.(item);
    if (opening.endpoint === "session/control" && item.type === "projection") {
      const { type, sessionId, seq, key, value } = item;
      return { type, sessionId, seq, changes: [{ key, val: value }] };
    }
    if (opening.endpoint === "$events" && item.event === "api-session/added") {
      this.markSideFork(item.args[0]);
    }
    if (opening.endpoint === "session/follow") {
      const { address } = opening.payload.args.request;
      if (item.type === "event") await this.rewrite(item.event, address);
      if (item.type === "snapshot") {
        this.markSideFork(item.header);
        for (const { event } of item.records) await this.rewrite(event, address);
      }
    }
    return item;
  }
}
