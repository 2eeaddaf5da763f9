// Builds a page with everything inline: under Hana's `file://` top page, the cookie for plugin
// assets is never sent.
import fs from "node:fs";
import path from "node:path";
import { Plugin } from "./plugin.js";

/**
 * @param {string} name Its `.html`, `.css` and `.js` are in `browser/`.
 * @param {string[]} modules What its script imports besides `hana.js`. They import nothing
 *   themselves.
 */
export function page(name, modules) {
  /** @param {string} file */
  function read(file) {
    return fs.readFileSync(path.join(Plugin.current.ctx.pluginDir, "browser", file), "utf8");
  }

  const imports = ["hana", ...modules].map((module) => {
    const source = encodeURIComponent(read(`${module}.js`));
    return [`./${module}.js`, `data:text/javascript;charset=utf-8,${source}`];
  });
  // The page's own address holds Hana's owner token, so it must never go out as a referrer.
  const html = `<!doctype html><html><meta charset="utf-8">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>${read("base.css")}${read(`${name}.css`)}</style>
<script type="importmap">${JSON.stringify({ imports: Object.fromEntries(imports) })}</script>
<body>${read(`${name}.html`)}<script type="module">${read(`${name}.js`)}</script></body></html>`;
  const headers = { "content-type": "text/html; charset=utf-8", "cache-control": "no-store" };
  return new Response(html, { headers });
}
