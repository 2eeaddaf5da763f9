// A small tab at the edge of dsh's page that leads to the gateway's console.
/* global say */

addEventListener("DOMContentLoaded", () => {
  if (!window.__DSH_BOOT__) return;
  const tab = Object.assign(document.createElement("a"), {
    href: "/gateway/",
    textContent: say("控制台", "Console"),
    title: "dsh-gateway",
  });
  tab.style.cssText = `position: fixed; z-index: 10; top: 30%; right: 0;
    padding: 10px 3px; writing-mode: vertical-rl;
    border: 1px solid var(--dsw-alias-border-l2, #8884);
    border-right: 0; border-radius: 8px 0 0 8px;
    background: var(--dsw-alias-bg-layer-2, Canvas);
    color: var(--dsw-alias-label-secondary, GrayText);
    font: 11px/16px system-ui, sans-serif; letter-spacing: 1px; text-decoration: none;`;
  document.body.append(tab);
  // Once it has started, dsh keeps `lang` at its own setting.
  const root = document.documentElement;
  const relabel = () => (tab.textContent = root.lang.startsWith("zh") ? "控制台" : "Console");
  new MutationObserver(relabel).observe(root, { attributeFilter: ["lang"] });
});
