// The server's side of the two languages. It has no page to take one from, so it is told Hana's.

/** @typedef {[zh: string, en: string]} Words */

/**
 * @param {string} language
 * @param {Words} words
 */
export const inLanguage = (language, [zh, en]) => (language.startsWith("zh") ? zh : en);

/** @type {Words} */
export const STARTING = ["网关正在启动。", "The gateway is starting."];
