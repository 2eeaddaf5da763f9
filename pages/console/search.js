// Search over prompts, answers and titles.
import { api } from "./api.js";
import { actionButton, empty, fill, h, say, sessionLink } from "./dom.js";
import { visible } from "./format.js";

/** @typedef {{sessionId: string, title: string | null, snippet: string}} Hit */

const TYPING_PAUSE_MS = 200;

/** @param {string} text @param {string} query */
function marked(text, query) {
  const terms = query.split(/\s+/).filter(Boolean).map((term) => term.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  return visible(text).split(new RegExp(`(${terms.join("|")})`, "i")).map((part, at) => (at % 2 ? h("mark", {}, part) : part));
}

/** @param {HTMLElement} root @returns {import("./console.js").View} */
export function searchView(root) {
  const label = say("搜索提问、回答和标题", "Search prompts, answers and titles");
  const input = /** @type {HTMLInputElement} */ (h("input.search", { type: "search", maxlength: 500, placeholder: label, "aria-label": label }));
  const results = h("div.stack", { "aria-live": "polite" });

  /** @param {number} page @param {Hit[]} earlier */
  async function search(page, earlier) {
    const q = input.value.trim();
    if (!q) return fill(results, empty(say("任意中文片段或英文单词，多个词用空格分开。", "Any Chinese substring or English words; a session must have them all.")));
    const { items, hasMore } = await api(`search?${new URLSearchParams({ q, page: String(page) })}`);
    // A slow answer must not replace that of a later query.
    if (q !== input.value.trim()) return;
    /** @type {Hit[]} */
    const hits = [...earlier, ...items];
    const rows = hits.map(({ sessionId, title, snippet }) =>
      h("li", {}, h("a.hit", { href: sessionLink(sessionId) }, h("span.title", {}, marked(title ?? sessionId, q)), h("small", {}, marked(snippet, q)))),
    );
    fill(
      results,
      rows.length ? h("ul.card.list", {}, rows) : empty(say("没有找到会话。", "No session matches.")),
      hasMore && h("div.buttons.centred", {}, actionButton("button", say("更多", "More"), () => search(page + 1, hits), "more")),
    );
  }

  const start = () => search(1, []).catch((error) => fill(results, empty(error.message)));
  /** @type {ReturnType<typeof setTimeout>} */
  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(start, TYPING_PAUSE_MS);
  });
  fill(root, input, results);
  start();
  return {};
}
