// Wakes the chat that delegated an op, for each approval and for the ending.
//
// Hana delivers each deferred id once and ignores repeats. So nothing here needs to know whether a
// wake-up went out before a crash: it is simply sent again.
import { Refusal } from "./client.js";
import { readSettings } from "./settings.js";
import { approvalNotice, endingNotice, failureText } from "./wording.js";

/** @typedef {import("./store.js").Delegation} Delegation */

const TASK_TYPE = "dsh-run";
const POLL_MS = 400;
/** Hana saves a wake-up a second late, so it is remembered for a while in case Hana crashes. */
const REMEMBER_MS = 5000;

export class Delegations {
  /**
   * Ops that a tool call is waiting on, and will report itself.
   * @type {Set<string>}
   */
  awaited = new Set();
  /**
   * Ops that this run of Hana knows of.
   * @type {Set<string>}
   */
  #registered = new Set();

  /**
   * @param {HanaContext} ctx
   * @param {import("./client.js").Client} client
   * @param {import("./store.js").Store} store
   * @param {AbortSignal} signal
   */
  constructor(ctx, client, store, signal) {
    this.ctx = ctx;
    this.client = client;
    this.store = store;
    client.repeat(() => this.#attendAll(), POLL_MS, signal);
  }

  /**
   * @param {Op} op
   * @param {string} sessionPath
   */
  async add(op, sessionPath) {
    const delegation = { sessionPath, told: [] };
    this.store.update((state) => (state.delegations[op.opId] = delegation));
    // If Hana cannot take it now, the next round tries again.
    if (!this.awaited.has(op.opId)) await this.#register(op, delegation).catch(() => {});
  }

  /**
   * A tool call has reported the op as it stands, so only what comes later wakes the chat.
   * @param {Op} op
   */
  reported({ opId, status, pendingApprovals }) {
    if (status !== "running") return this.#forget(opId);
    const approvalIds = pendingApprovals.map((approval) => approval.approvalId);
    this.store.update((state) => state.delegations[opId]?.told.push(...approvalIds));
  }

  /**
   * Saved, since the gateway may be away just now.
   * @param {string} opId
   */
  stop(opId) {
    this.store.update((state) => Object.assign(state.delegations[opId] ?? {}, { stopped: true }));
  }

  /** @param {string} opId */
  #forget(opId) {
    this.#registered.delete(opId);
    this.store.update((state) => delete state.delegations[opId]);
  }

  async #attendAll() {
    const delegations = Object.entries(this.store.state.delegations);
    const unattended = delegations.filter(([opId]) => !this.awaited.has(opId));
    await Promise.allSettled(
      unattended.map(([opId, delegation]) => this.#attend(opId, delegation)),
    );
  }

  /**
   * @param {string} opId
   * @param {Delegation} delegation
   */
  async #attend(opId, delegation) {
    const { bus } = this.ctx;
    /** @type {Op} */
    let op;
    try {
      op = await (delegation.stopped ? this.client.cancel(opId) : this.client.op(opId));
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      const message = `The gateway now in use has no record of ${opId}.`;
      await bus.request("deferred:fail", { taskId: opId, error: { message } });
      return this.#forget(opId);
    }
    if (delegation.stopped) return this.#forget(opId);
    await this.#register(op, delegation);

    for (const approval of op.pendingApprovals) {
      if (delegation.told.includes(approval.approvalId)) continue;
      const taskId = `${opId}::approval::${approval.approvalId}`;
      const meta = {
        type: "dsh-approval",
        label: op.task.slice(0, 120),
        deliveryIntent: "trigger_parent_turn",
      };
      await bus.request("deferred:register", { taskId, sessionPath: delegation.sessionPath, meta });
      await bus.request("deferred:resolve", { taskId, result: approvalNotice(op, approval) });
    }
    if (op.status === "running") return;
    await this.#wakeForEnding(op);
    delegation.wokenAt ??= Date.now();
    if (Date.now() - delegation.wokenAt > REMEMBER_MS) this.#forget(opId);
  }

  /** @param {Op} op */
  async #wakeForEnding(op) {
    const { bus } = this.ctx;
    const taskId = op.opId;
    if (op.status === "ok") {
      const { wakesWithFullOutput } = readSettings(this.ctx);
      const fullOutput = wakesWithFullOutput ? await this.client.output(taskId) : undefined;
      await bus.request("deferred:resolve", { taskId, result: endingNotice(op, fullOutput) });
    } else {
      await bus.request("deferred:fail", { taskId, error: { message: failureText(op) } });
    }
    await bus.request("task:remove", { taskId });
  }

  /**
   * The task registry is how Stop reaches us. It does not exist yet while plugins load.
   * @param {Op} op
   * @param {Delegation} delegation
   */
  async #register({ opId: taskId, task }, { sessionPath }) {
    if (this.#registered.has(taskId)) return;
    const { bus, pluginId } = this.ctx;
    const meta = {
      type: TASK_TYPE,
      label: task.slice(0, 120),
      deliveryIntent: "trigger_parent_turn",
      notifyAgentOnFailure: true,
    };
    await bus.request("deferred:register", { taskId, sessionPath, meta });
    /** @param {string} opId */
    const abort = (opId) => this.stop(opId);
    await bus.request("task:register-handler", { type: TASK_TYPE, abort });
    await bus.request("task:register", {
      taskId,
      type: TASK_TYPE,
      parentSessionPath: sessionPath,
      pluginId,
    });
    this.#registered.add(taskId);
    // Stop may have been pressed while the plugin or the gateway was away.
    const deferred = await bus.request("deferred:query", { taskId });
    if (deferred?.deliverySuppressed) this.stop(taskId);
  }
}
