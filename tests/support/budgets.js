// Budgets that ordinary scripts stay within, and a step that does not.
import { bash } from "./rig.js";

export const BUDGETS = "daily-budget = 500\nmax-cost = 0.05\n";

/** A reply that costs more than `max-cost`, and needs another after it. */
export const DEAR = { ...bash("true"), counts: { hit: 0, miss: 100_000, output: 1 } };
