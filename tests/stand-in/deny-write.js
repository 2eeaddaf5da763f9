// A dsh plugin for the fault `tool`: `write` never runs, and every other tool does.
export const inject = ["tools"];

export function apply(context) {
  context.tools.guard(({ name }) => (name === "write" ? "this tool is out of order" : undefined));
}
