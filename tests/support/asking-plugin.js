// A plugin for real dsh that calls the model by itself, in the ways that dsh's optional bundles do.
// Auto-review checks a tool call and names no session. A translator is called from the page.

export const inject = ["llm", "tools", "webServer"];

export function apply(ctx) {
  async function ask(text, { provider, model }) {
    const content = [{ type: "text", text }];
    const messages = [{ id: crypto.randomUUID(), role: "user", content, source: { kind: "user" } }];
    return Array.fromAsync(ctx.llm.stream({ provider, model, messages }));
  }
  const route = { provider: "deepseek-official", model: "deepseek-v4-pro" };

  ctx.on("tools/pre-execute", async (call, next) => {
    if (call.name === "glob") await ask("Review this call", route);
    return next();
  });

  const handler = async (_, response) =>
    response.end(JSON.stringify(await ask("Translate", route)));
  ctx.effect(() => ctx.webServer.register({ kind: "prefix", path: "/translate", handler }));
}
