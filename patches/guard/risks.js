// What the guard cannot prevent, and so reports.

/** The row of dsh's Computer Use, from 0.3. */
const COMPUTER_USE_ROW = "ui-cua";
const COMPUTER_USE_TOOL = /^(computer|cua)(_|$)/;

/**
 * @param {Context} context
 * @param {GuardReport} report
 * @param {"preset" | "tool"} kind
 * @param {string} name
 */
export function noteRisks(context, report, kind, name) {
  if (runsCodeInside(context, name)) report.codeInside ??= `the ${kind} \`${name}\``;
  report.computerUse ||= COMPUTER_USE_TOOL.test(name);
}

/** @param {Context} context */
export function hasComputerUse(context) {
  const rows = [...(context.get("loader")?.entries?.() ?? [])];
  return rows.some((row) => row.options?.id === COMPUTER_USE_ROW && !row.disabled);
}

/**
 * Later releases run the model's programs in the sandbox, with the service `ptcRuntime`.
 * @param {Context} context
 * @param {string} name of a preset or a tool
 */
function runsCodeInside(context, name) {
  if (["cordis", "cordis_define", "cordis_run"].includes(name)) return true;
  return ["code", "ptc", "run_code", "workflow"].includes(name) && !context.get("ptcRuntime");
}
