// Wakes a chat in Hana 0.x, through its deferred results. Each id is delivered once.
import { Adapter } from "../lib/adapter.js";

const TASK_TYPE = "dsh-run";
const deliveryIntent = "trigger_parent_turn";

/**
 * An op that is resumed ends a second time.
 * @param {string} opId
 * @param {Chat} chat
 */
const taskIdOf = (opId, { resumedAt }) => (resumedAt ? `${opId}::resumed::${resumedAt}` : opId);

/** @implements {Waker} */
export class WakeUps {
  /**
   * Ops that this run of Hana knows of.
   * @type {Set<string>}
   */
  #registered = new Set();

  /** @param {PluginContext} ctx */
  constructor({ bus, pluginId }) {
    this.bus = bus;
    this.pluginId = pluginId;
  }

  /** @type {Waker["open"]} */
  async open(_, { sessionPath }) {
    return sessionPath ? { sessionPath } : undefined;
  }

  /**
   * The task registry is how Stop reaches us. It does not exist yet while plugins load.
   * @type {Waker["follow"]}
   */
  async follow({ opId, task }, chat) {
    const [taskId, sessionPath] = [taskIdOf(opId, chat), chat.sessionPath];
    if (this.#registered.has(taskId)) return "followed";
    const { bus, pluginId } = this;
    const meta = {
      type: TASK_TYPE,
      label: task.slice(0, 120),
      deliveryIntent,
      notifyAgentOnFailure: true,
    };
    await bus.request("deferred:register", { taskId, sessionPath, meta });
    /** @param {string} stopped */
    const abort = (stopped) => Adapter.current.delegations.stop(stopped.split("::")[0]);
    await bus.request("task:register-handler", { type: TASK_TYPE, abort });
    await bus.request("task:register", {
      taskId,
      type: TASK_TYPE,
      parentSessionPath: sessionPath,
      pluginId,
    });
    // Stop may have been pressed while the plugin or the gateway was away.
    const deferred = await bus.request("deferred:query", { taskId });
    if (deferred?.deliverySuppressed) return "stopped";
    this.#registered.add(taskId);
    return "followed";
  }

  /** @type {Waker["ask"]} */
  async ask({ opId, task }, { sessionPath }, notice) {
    const taskId = `${opId}::approval::${notice.approvalId}`;
    const meta = { type: "dsh-approval", label: task.slice(0, 120), deliveryIntent };
    await this.bus.request("deferred:register", { taskId, sessionPath, meta });
    await this.bus.request("deferred:resolve", { taskId, result: notice });
  }

  /** @type {Waker["end"]} */
  async end(opId, chat, ending) {
    const taskId = taskIdOf(opId, chat);
    if ("result" in ending) await this.bus.request("deferred:resolve", { taskId, ...ending });
    else await this.bus.request("deferred:fail", { taskId, error: { message: ending.failure } });
    await this.bus.request("task:remove", { taskId });
  }
}
