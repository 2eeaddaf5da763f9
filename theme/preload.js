// dsh 0.1.0 fetches its forty modules in two waves, and the link is idle before each. This asks for
// them all at once.

function preloadModules() {
  const { entries = [], batches } = window.__DSH_BOOT__ ?? {};
  // Later releases join their modules in batches, and preload those themselves.
  if (batches || document.querySelector("link[rel=preload]")) return;
  const loaded = new Set([...document.scripts].map((script) => script.getAttribute("src")));
  const waiting = entries.filter(({ url }) => url && !loaded.has(url));
  const firstWave = waiting.filter(({ immediately }) => immediately);
  const secondWave = waiting.filter(({ immediately }) => !immediately);
  for (const { url } of [...firstWave, ...secondWave]) {
    const link = document.createElement("link");
    document.head.append(Object.assign(link, { rel: "preload", as: "script", href: url }));
  }
}

// The page has been parsed by then, and dsh's own script has not yet run.
document.addEventListener("readystatechange", preloadModules, { once: true });
