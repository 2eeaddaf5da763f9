// Search over prompts, answers and titles.
import { setQuery, usePlace } from "./address.js";
import { api } from "./api.js";
import { dotted, sessionLink } from "./format.js";
import { keep, recall } from "./kept.js";
import { say, when } from "./language.js";
import { Empty, Loading, SearchBox } from "./layout.js";
import { useLoaded } from "./live.js";
import { projectName } from "./names.js";
import { html } from "./preact.js";
import { visible } from "./visible.js";

/** @typedef {{hits: SearchHit[], pages: number, hasMore: boolean}} Found */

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
  return parts.map((part, index) => (index % 2 ? html`<mark>${part}</mark>` : part));
}

/**
 * Hits keep their order while they are being read, so only further pages are loaded.
 * @param {string} q
 * @param {Found} found
 */
async function search(q, found = { hits: [], pages: 0, hasMore: Boolean(q) }) {
  while (found.hasMore && found.pages < (recall(`pages ${q}`) ?? 1)) {
    const pages = found.pages + 1;
    const { items, hasMore } = await api(
      `search?${new URLSearchParams({ q, page: String(pages) })}`,
    );
    found = { hits: [...found.hits, ...items], pages, hasMore };
  }
  return found;
}

/** @param {{hit: SearchHit, query: string}} props */
function Hit({ hit: { sessionId, title, snippet, matched, project, activeAt }, query }) {
  const place = matched ? `#${new URLSearchParams({ find: matched })}` : "";
  const about = dotted(project && projectName(project), activeAt && when(activeAt));
  return html`<li>
    <a class="hit" href=${sessionLink(sessionId) + place}>
      <span class="title">${marked(title ?? say("未命名的会话", "Untitled session"), query)}</span>
      <span class="snippet">${marked(snippet, query)}</span>
      <small title=${project && visible(project)}>${visible(about)}</small>
    </a>
  </li>`;
}

/** @param {{query: URLSearchParams}} props */
export function Search({ query }) {
  const q = query.get("q")?.trim() ?? "";
  const { data, error, refresh } = useLoaded(q, (/** @type {Found | undefined} */ found) =>
    search(q, found),
  );
  usePlace(`search ${q}`, Boolean(data));
  function showMore() {
    keep(`pages ${q}`, (data?.pages ?? 0) + 1);
    refresh();
  }
  const rows = data?.hits.map((hit) => html`<${Hit} key=${hit.sessionId} hit=${hit} query=${q} />`);
  const none = q
    ? say("没有找到会话。", "No session matches.")
    : say(
        "任意中文片段或英文单词，多个词用空格分开。",
        "Any Chinese substring or English words; a session must have them all.",
      );
  return html` <${SearchBox}
      label=${say("搜索提问、回答和标题", "Search prompts, answers and titles")}
      value=${q}
      onPause=${(/** @type {string} */ text) => setQuery({ q: text })}
    />
    ${
      !rows
        ? html`<${Loading} error=${error} />`
        : rows.length
          ? html`<ul class="card list">
              ${rows}
            </ul>`
          : html`<${Empty}>${none}<//>`
    }
    ${data?.hasMore && html`<div class="buttons centred"><button onClick=${showMore}>${say("更多", "More")}</button></div>`}`;
}
