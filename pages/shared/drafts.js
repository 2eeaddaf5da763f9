// What a person has ticked or typed on the card of an approval, until it is sent.
import { keep, recall, useKept } from "./kept.js";

/** @typedef {{reason: string, answers: Answer[]}} Draft */

/** @type {Draft} */
const BLANK = { reason: "", answers: [] };

/** @param {Approval} approval */
const keyOf = ({ approvalId }) => `decision ${approvalId}`;

/** @param {Approval} approval */
export const useDraft = (approval) => useKept(keyOf(approval), BLANK);

/** @param {Approval} approval */
export const hasDraft = (approval) => recall(keyOf(approval)) !== undefined;

/** @param {Approval} approval */
export const dropDraft = (approval) => keep(keyOf(approval), undefined);

/**
 * The words of a draft that are in no decision.
 * @param {Approval} approval
 */
export function unsentWords(approval) {
  /** @type {Draft} */
  const { reason, answers } = recall(keyOf(approval)) ?? BLANK;
  const { decision } = approval;
  const sent = [decision?.reason, ...(decision?.answers ?? []).map(({ custom }) => custom)];
  const typed = [reason, ...answers.map(({ custom }) => custom ?? "")].map((it) => it.trim());
  return typed.filter((words) => words && !sent.some((it) => it?.includes(words))).join("\n");
}
