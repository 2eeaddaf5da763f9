// Wakes the chat that delegated an op, for each approval and for the ending.
//
// Hana takes each wake-up once and ignores repeats. So nothing here needs to know whether one went
// out before a crash: it is simply sent again.
import { Refusal, repeat } from "./client.js";
import { approvalNotice, endingNotice, ids } from "./wording.js";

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
   * @param {import("./adapter.js").Adapter} adapter
   * @param {AbortSignal} signal
   */
  constructor(adapter, signal) {
    this.adapter = adapter;
    this.store = adapter.host.store;
    this.waker = adapter.host.waker;
    repeat(() => this.#attendAll(), POLL_MS, signal);
  }

  /**
   * @param {Op} op
   * @param {Chat} chat
   * @param {Approval[]} [told] Those that the chat already knows of.
   */
  async add(op, chat, told = []) {
    const delegation = { ...chat, told: told.map(({ approvalId }) => approvalId) };
    this.store.update((state) => (state.delegations[op.opId] = delegation));
    // If Hana cannot take it now, the next round tries again.
    if (!this.awaited.has(op.opId)) await this.waker.follow(op, delegation).catch(() => {});
  }

  /**
   * Saved, since the gateway may be away just now.
   * @param {string} opId
   */
  stop(opId) {
    this.store.update(
      (state) =>
        (state.delegations[opId] = { ...state.delegations[opId], told: [], stopped: true }),
    );
  }

  /** @param {string} opId */
  forget(opId) {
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
    const { client } = this.adapter;
    /** @type {Op} */
    let op;
    try {
      op = await (delegation.stopped ? client.act(opId, "cancel") : client.op(opId));
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      const failure = `The gateway now in use has no record of ${opId}.`;
      if (!delegation.stopped) await this.waker.end(opId, delegation, { failure });
      return this.forget(opId);
    }
    if (delegation.stopped) return this.forget(opId);

    const standing = await this.waker.follow(op, delegation);
    if (standing === "stopped") return this.stop(opId);
    if (standing === "lost") return this.forget(opId);
    const untold = op.pendingApprovals.filter(
      ({ approvalId }) => !delegation.told.includes(approvalId),
    );
    for (const approval of untold)
      await this.waker.ask(op, delegation, approvalNotice(op, approval));
    if (op.status === "running") return;

    // Kept, since a repeat must be the very same.
    const ending = delegation.ending ?? (await this.#endingOf(op));
    if (!delegation.ending) this.store.update(() => (delegation.ending = ending));
    await this.waker.end(opId, delegation, ending);
    delegation.wokenAt ??= Date.now();
    const wasResumed = this.store.state.delegations[opId] !== delegation;
    if (Date.now() - delegation.wokenAt > REMEMBER_MS && !wasResumed) this.forget(opId);
  }

  /**
   * @param {Op} op
   * @returns {Promise<Ending>}
   */
  async #endingOf(op) {
    const report = await this.adapter.client.report(op.opId, "none").catch((error) => {
      // Asking again would never help, and the chat must still be woken.
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      return {
        op,
        text: `${ids(op)}\nIt has ended (${op.status}), with no report: ${error.message}`,
      };
    });
    if (op.status !== "ok") return { failure: report.text };
    const { wakesWithFullOutput } = await this.adapter.settings();
    const fullOutput = wakesWithFullOutput ? await this.adapter.client.output(op.opId) : undefined;
    return { result: endingNotice(report, fullOutput) };
  }
}
