// A small Markdown renderer. It only ever makes text nodes and a few fixed elements: no HTML, link or image gets through.

/** @param {string} tag @param {...(Node | string)} children */
export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Spans are bounded, so that a line of unclosed marks cannot take quadratic time. */
const SPAN = /`([^`]{1,500})`|\*\*([^*]{1,500})\*\*|\*(\S[^*]{0,500})\*|!?\[([^\][]{0,300})\]\(([^()\s]{1,500})\)/g;

/** @param {string} text @returns {DocumentFragment} */
function inline(text) {
  const parts = new DocumentFragment();
  let at = 0;
  for (const { 0: whole, 1: code, 2: strong, 3: emphasis, 4: label, 5: url, index } of text.matchAll(SPAN)) {
    const marked = code ? element("code", code) : strong ? element("strong", strong) : emphasis && element("em", emphasis);
    parts.append(text.slice(at, index), marked || `${label} (${url})`);
    at = index + whole.length;
  }
  parts.append(text.slice(at));
  return parts;
}

/** @param {string} markdown @returns {DocumentFragment} */
export function render(markdown) {
  const blocks = new DocumentFragment();
  /** The block that the next line may continue. @type {HTMLElement | null} */
  let open = null;
  /** @param {string} tag */
  const within = (tag) => (open?.localName === tag ? open : (open = blocks.appendChild(element(tag))));
  let fenced = false;
  for (const line of markdown.split(/\r?\n/)) {
    const [, mark = "", rest = ""] = /^ {0,12}(#{1,6} |[-*+] |\d{1,9}[.)] |> ?|\|)(.*)/.exec(line) ?? [];
    if (/^ {0,12}```/.test(line)) [fenced, open] = [!fenced, null];
    else if (fenced) within("pre").append(`${line}\n`);
    else if (!line.trim()) open = null;
    else if (mark.startsWith("#")) open = (blocks.append(element("h4", inline(rest))), null);
    else if (mark.startsWith(">")) within("blockquote").append(inline(rest), " ");
    else if (mark === "|") {
      const row = element("tr");
      for (const cell of rest.trimEnd().replace(/\|$/, "").split("|")) row.append(element("td", inline(cell.trim())));
      if (/[^-:| ]/.test(rest)) within("table").append(row);
    } else if (mark) {
      const item = within(/\d/.test(mark) ? "ol" : "ul").appendChild(element("li", inline(rest)));
      if (/\d/.test(mark)) item.setAttribute("value", String(parseInt(mark)));
    } else {
      const paragraph = within("p");
      paragraph.append(paragraph.hasChildNodes() ? "\n" : "", inline(line));
    }
  }
  return blocks;
}
