// Makes untrusted text safe to judge by eye.
//
// The files in this folder are served beside the console's scripts and packed beside the Hana
// card's, so both import them as `./name.js`.

const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;

/** @param {string} character */
function spelledOut(character) {
  const hex = character.charCodeAt(0).toString(16);
  return `\\u${hex.padStart(4, "0")}`;
}

/**
 * Spells out control and direction characters, so that what is read is what is there.
 * @param {string} text
 */
export function visible(text) {
  return text.replaceAll("\r\n", "\n").replace(INVISIBLE, spelledOut);
}
