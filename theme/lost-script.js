// dsh's page stays broken if one of its scripts is lost on the way, as when the gateway restarts or
// the network drops during the load. This loads it again when dsh is back.

const LOST_SCRIPT_POLL_MS = 1000;

async function isDshBack() {
  const reply = await fetch("/webui/health");
  return (await reply.json()).state === "ready";
}

async function reloadWhenDshIsBack() {
  // A page that has come up may hold a draft.
  if (document.querySelector("textarea, [contenteditable]")) return;
  if (await isDshBack().catch(() => false)) location.reload();
  else setTimeout(reloadWhenDshIsBack, LOST_SCRIPT_POLL_MS);
}

/** @param {Event} event */
function noticeLostScript({ target }) {
  if (!(target instanceof HTMLScriptElement)) return;
  removeEventListener("error", noticeLostScript, true);
  const [load] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  // Only once, since a script may also fail for good.
  if (load?.type !== "reload") setTimeout(reloadWhenDshIsBack, LOST_SCRIPT_POLL_MS);
}

addEventListener("error", noticeLostScript, true);
