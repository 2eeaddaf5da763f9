// Brings a search hit into view in dsh's chat, which opens at its end and loads its past on request.

const MESSAGES =
  '[data-chat-flow-kind]:is([data-chat-flow-kind="user"], [data-chat-flow-kind="steering"], [data-chat-flow-kind="assistant-step"])';
const LOAD_EARLIER = '[class*="_older"] button';
const LOOK_EVERY_MS = 100;
/** dsh scrolls by itself for a moment after it has drawn a chat. */
const STEADY_LOOKS = 10;
const GIVE_UP_MS = 60_000;
const HIGHLIGHT = "dsh-gateway-match";
/** As in the gateway's search, a word of a script that has spaces is matched whole. */
const IN_WORD =
  /^(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}])[\p{L}\p{N}]$/u;

/** @param {Element} message */
function textNodesOf(message) {
  const walker = document.createTreeWalker(message, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(/** @type {Text} */ (walker.currentNode));
  return nodes;
}

/**
 * @param {Text[]} nodes
 * @param {number} index Of a character in their joined text.
 */
function locate(nodes, index) {
  let offset = index;
  const node = nodes.find(({ length }) => offset < length || void (offset -= length));
  return { node: /** @type {Text} */ (node), offset };
}

/**
 * @param {string | undefined} one
 * @param {string | undefined} next
 */
const areOneWord = (one, next) => IN_WORD.test(one ?? "") && IN_WORD.test(next ?? "");

/**
 * Markup may split the words, as it does in highlighted code.
 * @param {Element} message
 * @param {string} words
 */
function rangeIn(message, words) {
  const text = message.textContent ?? "";
  for (let at = text.indexOf(words); at >= 0; at = text.indexOf(words, at + 1)) {
    const nodes = textNodesOf(message);
    const [first, last] = [locate(nodes, at), locate(nodes, at + words.length - 1)];
    if (areOneWord(first.node.data[first.offset - 1], words[0])) continue;
    if (areOneWord(words.at(-1), last.node.data[last.offset + 1])) continue;
    const range = new Range();
    range.setStart(first.node, first.offset);
    range.setEnd(last.node, last.offset + 1);
    return range;
  }
  return null;
}

/** @param {string} words */
function newestRange(words) {
  for (const message of [...document.querySelectorAll(MESSAGES)].reverse()) {
    const range = rangeIn(message, words);
    if (range) return range;
  }
  return null;
}

/** @param {Range} range */
function show(range) {
  const element = /** @type {Element} */ (range.startContainer.parentElement);
  // dsh folds the middle of a turn away, and opens it for the browser's own Find by this event.
  element.closest("[hidden]")?.dispatchEvent(new Event("beforematch", { bubbles: true }));
  CSS.highlights?.set(HIGHLIGHT, new Highlight(range));
  const { top, bottom, height } = range.getBoundingClientRect();
  if (height > 0 && top > innerHeight * 0.15 && bottom < innerHeight * 0.7) return;
  element.scrollIntoView({ block: "center" });
  // One paragraph may be taller than the screen.
  const distance = range.getBoundingClientRect().top - innerHeight * 0.4;
  element.closest("[data-conversation-scroll]")?.scrollBy(0, distance);
}

/**
 * Shows the newest message that has these words. It stops as soon as the reader takes over.
 * @param {string} words
 */
export function showMatch(words) {
  const style = document.createElement("style");
  style.textContent = `::highlight(${HIGHLIGHT}) { background: Mark; color: MarkText }`;
  document.head.append(style);
  let looksLeft = STEADY_LOOKS;
  const timer = setInterval(() => {
    const range = newestRange(words);
    const earlier = document.querySelector(LOAD_EARLIER);
    if (range) show(range);
    else if (earlier instanceof HTMLElement) earlier.click();
    if (range && --looksLeft === 0) stop();
  }, LOOK_EVERY_MS);
  const stop = () => clearInterval(timer);
  setTimeout(stop, GIVE_UP_MS);
  for (const type of ["wheel", "pointerdown", "keydown"])
    addEventListener(type, stop, { capture: true, once: true, passive: true });
}
