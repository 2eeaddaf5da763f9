// A small Markdown renderer. It only ever makes text nodes and a few fixed elements: no HTML, link
// or image gets through.

/**
 * @param {string} tag
 * @param {...(Node | string)} children
 */
export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Spans are bounded, so that a line of unclosed marks cannot take quadratic time. */
const SPAN_KINDS = [
  /`(?<code>[^`]{1,500})`/,
  /\*\*(?<strong>[^*]{1,500})\*\*/,
  /\*(?<emphasis>\S[^*]{0,500})\*/,
  /!?\[(?<label>[^\][]{0,300})\]\((?<url>[^()\s]{1,500})\)/,
];
const SPAN = new RegExp(SPAN_KINDS.map((kind) => kind.source).join("|"), "g");
/** The mark of a heading, a list item, a quotation or a table row, and the rest of its line. */
const MARKED_LINE = /^ {0,12}(#{1,6} |[-*+] |\d{1,9}[.)] |> ?|\|)(.*)/;
const FENCE = /^ {0,12}```/;

/** @param {Record<string, string>} groups Those of a match of `SPAN`. */
function span({ code, strong, emphasis, label, url }) {
  if (code) return element("code", code);
  if (strong) return element("strong", strong);
  if (emphasis) return element("em", emphasis);
  return `${label} (${url})`;
}

/**
 * @param {string} text
 * @returns {DocumentFragment}
 */
function inline(text) {
  const parts = new DocumentFragment();
  let position = 0;
  for (const match of text.matchAll(SPAN)) {
    parts.append(text.slice(position, match.index), span(match.groups ?? {}));
    position = match.index + match[0].length;
  }
  parts.append(text.slice(position));
  return parts;
}

/** @param {string} text A row without its first `|`. */
function tableRow(text) {
  const row = element("tr");
  const cells = text.trimEnd().replace(/\|$/, "").split("|");
  for (const cell of cells) row.append(element("td", inline(cell.trim())));
  return row;
}

/**
 * @param {string} markdown
 * @returns {DocumentFragment}
 */
export function render(markdown) {
  const blocks = new DocumentFragment();
  /**
   * The block that the next line may continue.
   * @type {HTMLElement | null}
   */
  let open = null;
  /** @param {string} tag */
  function within(tag) {
    if (open?.localName !== tag) open = blocks.appendChild(element(tag));
    return open;
  }

  let isFenced = false;
  for (const line of markdown.split(/\r?\n/)) {
    const [, mark = "", rest = ""] = MARKED_LINE.exec(line) ?? [];
    if (FENCE.test(line)) {
      isFenced = !isFenced;
      open = null;
    } else if (isFenced) {
      within("pre").append(`${line}\n`);
    } else if (!line.trim()) {
      open = null;
    } else if (mark.startsWith("#")) {
      blocks.append(element("h4", inline(rest)));
      open = null;
    } else if (mark.startsWith(">")) {
      within("blockquote").append(inline(rest), " ");
    } else if (mark === "|") {
      const isRule = /^[-:| ]*$/.test(rest);
      if (!isRule) within("table").append(tableRow(rest));
    } else if (mark) {
      const isNumbered = /\d/.test(mark);
      const item = element("li", inline(rest));
      if (isNumbered) item.setAttribute("value", String(parseInt(mark)));
      within(isNumbered ? "ol" : "ul").append(item);
    } else {
      const paragraph = within("p");
      paragraph.append(paragraph.hasChildNodes() ? "\n" : "", inline(line));
    }
  }
  return blocks;
}
