// Markdown as nodes. They are built from the parser's tokens, so no text is ever read as HTML.
// The parser is large, so nothing in dsh's own page imports this file.
import { MarkdownIt, cjkFriendly } from "./markdown-it.js";
import { html, useLayoutEffect, useRef } from "./preact.js";
import { visible } from "./visible.js";

/** @typedef {import("./markdown-it.js").Token} Token */

// By CommonMark's own rules, `**注意：**这里` is not bold.
const parser = new MarkdownIt({ html: false, linkify: true }).use(cjkFriendly);

const OPENABLE = /^(https?:\/\/|mailto:)/i;
/** An answer's headings are below those of the page that shows it. */
const HEADINGS = new Map(Object.entries({ h1: "h4", h2: "h4", h3: "h5", h4: "h6", h5: "h6" }));

/**
 * @param {string} tag
 * @param {...(Node | string)} children
 */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/**
 * Any other address, such as a file's path, is shown as text after the label.
 * @param {string} address
 * @param {Element} parent
 * @returns {Element} What takes the label.
 */
function appendLink(address, parent) {
  const readable = visible(parser.normalizeLinkText(address));
  if (!OPENABLE.test(address) || parent.closest("a")) {
    const label = element("span");
    parent.append(label, address && ` (${readable})`);
    return label;
  }
  const attributes = { href: address, title: address, target: "_blank", rel: "noreferrer" };
  return parent.appendChild(Object.assign(element("a"), attributes));
}

/**
 * @param {Token} token
 * @param {Element} parent
 * @returns {Element} What takes the tokens up to the matching close.
 */
function open(token, parent) {
  // The paragraphs of a tight list are hidden.
  if (token.hidden) return parent;
  if (token.type === "link_open") return appendLink(String(token.attrGet("href")), parent);
  const made = element(HEADINGS.get(token.tag) ?? token.tag);
  const start = token.attrGet("start");
  if (start !== null) made.setAttribute("start", String(start));
  // A `style` attribute is against the console's policy, and this property is not.
  const alignment = /^text-align:(\w+)$/.exec(String(token.attrGet("style")));
  if (alignment) made.style.textAlign = alignment[1];
  return parent.appendChild(made);
}

/** @param {Element} parent */
const isStartOfItem = (parent) => !parent.firstChild && parent.matches("li, li > p:first-child");

/** @param {string} text */
const withCheckbox = (text) => text.replace(/^\[ \] /, "☐ ").replace(/^\[x\] /i, "☑ ");

/**
 * @param {Token} token
 * @param {Element} parent
 */
function appendLeaf(token, parent) {
  // An entity can spell a character that the source does not hold.
  const text = visible(token.content);
  switch (token.type) {
    case "inline":
      return appendAll(token.children ?? [], parent);
    case "image": {
      // Loading it would tell its host that the answer was read, and whatever its address holds.
      const address = String(token.attrGet("src"));
      return appendLink(address, parent).append(text || (OPENABLE.test(address) ? address : ""));
    }
    case "code_inline":
      return parent.append(element("code", text));
    case "code_block":
    case "fence":
      return parent.append(element("pre", text));
    case "softbreak":
    case "hardbreak":
      return parent.append(element("br"));
    case "hr":
      return parent.append(element("hr"));
    default:
      return parent.append(isStartOfItem(parent) ? withCheckbox(text) : text);
  }
}

/**
 * @param {Token[]} tokens
 * @param {Element} root
 */
function appendAll(tokens, root) {
  const parents = [root];
  for (const token of tokens) {
    const parent = parents.at(-1) ?? root;
    if (token.nesting > 0) parents.push(open(token, parent));
    else if (token.nesting < 0) parents.pop();
    else appendLeaf(token, parent);
  }
}

/** @param {{text: string}} props */
export function Markdown({ text }) {
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    if (!box.current) return;
    box.current.replaceChildren();
    appendAll(parser.parse(visible(text), {}), box.current);
  }, [text]);
  return html`<div class="markdown" ref=${box}></div>`;
}
