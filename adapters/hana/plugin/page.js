// Builds a page with everything inline: under Hana's `file://` top page, the cookie for plugin
// assets is never sent.
import fs from "node:fs";
import path from "node:path";

const FOLDER = path.join(import.meta.dirname, "../../ui");

/** @param {string} file */
const read = (file) => fs.readFileSync(path.join(FOLDER, file), "utf8");

/** @param {string} file A module in a `data:` URL can import only by bare names. */
function inlineModule(file) {
  const source = read(file).replaceAll('from "./', 'from "');
  return `data:text/javascript;charset=utf-8;base64,${Buffer.from(source).toString("base64")}`;
}

/** @param {string} name Of its `.css` and `.js`. */
export function page(name) {
  const modules = fs.readdirSync(FOLDER).filter((file) => file.endsWith(".js"));
  const imports = Object.fromEntries(modules.map((file) => [file, inlineModule(file)]));
  const sheets = ["parts", "review", "base", name].map((sheet) => read(`${sheet}.css`));
  // The page's own address holds Hana's owner token, so it must never go out as a referrer.
  const html = `<!doctype html><html><meta charset="utf-8">
    <meta name="referrer" content="no-referrer">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <style>${sheets.join("")}</style>
    <script type="importmap">${JSON.stringify({ imports })}</script>
    <script type="module">import "${name}.js";</script><body></body></html>`;
  const headers = { "content-type": "text/html; charset=utf-8", "cache-control": "no-store" };
  return new Response(html, { headers });
}
