// Wakes a chat in Hana 1.x, through its durable tasks.
import { Adapter } from "../lib/adapter.js";

/** A result may have about 64 KiB, and a character takes up to six bytes in JSON. */
const MAX_OUTPUT = 8000;
const MAX_EVIDENCE = 2400;
const MAX_LABEL = 2000;

/**
 * @param {string} text
 * @param {number} most
 */
const cut = (text, most) =>
  text.length > most ? `${text.slice(0, most)}\n[cut; dsh_ops with the opId has all of it]` : text;

/**
 * A request is shown whole or not at all, since its end may be what matters.
 * @param {Record<string, any>} notice
 */
function labelFor(notice) {
  const whole = JSON.stringify(notice);
  if (whole.length <= MAX_LABEL) return whole;
  const { opId, approvalId, kind } = notice;
  return JSON.stringify({
    opId,
    approvalId,
    kind,
    next: "It is too long to show. Read it with dsh_ops and this opId before you call dsh_approve.",
  });
}

/** @implements {Waker} */
export class Tasks {
  /**
   * Tasks that were seen alive since the App was loaded.
   * @type {Set<string | undefined>}
   */
  #seenAlive = new Set();

  /**
   * @param {AppContext["tasks"]} tasks
   * @param {import("../lib/store.js").Store} store
   * @param {import("./checks.js").Checks} checks
   */
  constructor(tasks, store, checks) {
    this.tasks = tasks;
    this.store = store;
    this.checks = checks;
  }

  /** @type {Waker["open"]} */
  async open(label, { callToken }) {
    this.checks.note("a tool call has a callToken", Boolean(callToken));
    if (!callToken) return undefined;
    const create = () =>
      this.tasks.create({ callToken, label, scope: "session", delivery: "next-step" });
    const task = await this.checks.attempt("tasks.create", create).catch(() => undefined);
    this.#seenAlive.add(task?.taskId);
    return task && { taskId: task.taskId };
  }

  /** @type {Waker["follow"]} */
  async follow(op, delegation) {
    const { taskId } = delegation;
    const status = (await this.checks.attempt("tasks.get", () => this.tasks.get(taskId)))?.status;
    if (status === "canceled") return "stopped";
    if (delegation.ending && ["completed", "failed"].includes(status)) return "followed";
    const isAlive = status && !["aborted", "completed", "failed"].includes(status);
    // One that a restart ended was not stopped by the user.
    if (!this.#seenAlive.has(taskId))
      this.checks.note("a task survives a restart", Boolean(isAlive), status);
    else if (status === "aborted") return "stopped";
    if (!isAlive) return "lost";
    this.#seenAlive.add(taskId);
    await this.#withdrawSettled(op, delegation);
    return "followed";
  }

  /**
   * Only the gateway decides. Hana's approval is a way to wake its agent, and is closed afterwards.
   * @type {Waker["ask"]}
   */
  async ask(_, delegation, notice) {
    // The details may not be shown, so the label has it all.
    const request = {
      taskId: delegation.taskId,
      label: labelFor(notice),
      timeoutMs: 0,
    };
    const { approvalId } = await this.checks.attempt("tasks.requestApproval", () =>
      this.tasks.requestApproval(request),
    );
    this.store.update(() => {
      delegation.told.push(notice.approvalId);
      delegation.asked = { ...delegation.asked, [notice.approvalId]: approvalId };
    });
  }

  /** @type {Waker["end"]} */
  async end(_, { taskId, wokenAt }, ending) {
    if (wokenAt) return;
    await this.checks.attempt("tasks.complete or fail", () => {
      if ("failure" in ending) return this.tasks.fail(taskId, cut(ending.failure, MAX_OUTPUT));
      const { output = "", evidence = "" } = ending.result;
      return this.tasks.complete(taskId, {
        ...ending.result,
        output: cut(output, MAX_OUTPUT),
        evidence: cut(evidence, MAX_EVIDENCE),
      });
    });
  }

  /**
   * @param {Op} op
   * @param {Delegation} delegation
   */
  async #withdrawSettled({ pendingApprovals }, { asked = {} }) {
    for (const [ours, approvalId] of Object.entries(asked)) {
      if (pendingApprovals.some((pending) => pending.approvalId === ours)) continue;
      const decided = await Adapter.current.client.approval(ours);
      const outcome = ["allowed-once", "answered"].includes(decided.outcome ?? "")
        ? "allowed-once"
        : "rejected";
      await this.checks
        .attempt("tasks.respondApproval", () => this.tasks.respondApproval({ approvalId, outcome }))
        .catch(() => {});
      this.store.update(() => delete asked[ours]);
    }
  }
}
