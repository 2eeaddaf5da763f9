// Search over prompts, answers and titles.
import { api } from "./api.js";
import { actionButton, empty, fill, h, say, sessionLink } from "./dom.js";
import { visible } from "./visible.js";

/** @typedef {{sessionId: string, title: string | null, snippet: string}} Hit */

const TYPING_PAUSE_MS = 200;

/** @param {string} term */
const escapeRegExp = (term) => term.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");

/**
 * Highlights the query's terms.
 * @param {string} text
 * @param {string} query
 */
function marked(text, query) {
  const terms = query.split(/\s+/).filter(Boolean).map(escapeRegExp);
  // Splitting at a group keeps what it matched, at the odd places.
  const parts = visible(text).split(new RegExp(`(${terms.join("|")})`, "i"));
  return parts.map((part, index) => (index % 2 ? h("mark", {}, part) : part));
}

/**
 * @param {Hit} hit
 * @param {string} query
 */
function hitRow({ sessionId, title, snippet }, query) {
  const heading = h("span.title", {}, marked(title ?? sessionId, query));
  const excerpt = h("small", {}, marked(snippet, query));
  return h("li", {}, h("a.hit", { href: sessionLink(sessionId) }, heading, excerpt));
}

/**
 * @param {HTMLElement} root
 * @returns {import("./console.js").View}
 */
export function searchView(root) {
  const label = say("搜索提问、回答和标题", "Search prompts, answers and titles");
  const attributes = { type: "search", maxlength: 500, placeholder: label, "aria-label": label };
  const input = /** @type {HTMLInputElement} */ (h("input.search", attributes));
  const hint = say(
    "任意中文片段或英文单词，多个词用空格分开。",
    "Any Chinese substring or English words; a session must have them all.",
  );
  const results = h("div.stack", { "aria-live": "polite" });

  /**
   * @param {number} page
   * @param {Hit[]} earlier
   */
  async function search(page, earlier) {
    const query = input.value.trim();
    if (!query) return fill(results, empty(hint));
    const parameters = new URLSearchParams({ q: query, page: String(page) });
    const { items, hasMore } = await api(`search?${parameters}`);
    // A slow answer must not replace that of a later query.
    if (query !== input.value.trim()) return;

    /** @type {Hit[]} */
    const hits = [...earlier, ...items];
    const rows = hits.map((hit) => hitRow(hit, query));
    const list = rows.length
      ? h("ul.card.list", {}, rows)
      : empty(say("没有找到会话。", "No session matches."));
    const showMore = () => search(page + 1, hits);
    const moreButton = actionButton("button", say("更多", "More"), showMore, "more");
    fill(results, list, hasMore && h("div.buttons.centred", {}, moreButton));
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
