/**
 * `dsh-gateway hana-plugin` writes `definitions.js` into the package, from `src/agent/tools.rs`.
 */
export const TOOLS: Record<
  string,
  { name: string; description: string; parameters: { properties: Record<string, object> } }
>;
