// The gateway's advice names flags and variables, which a Hana user has not. A record lists its
// advice by code, and by that it is replaced here.
import { inLanguage } from "./language.js";

/** @typedef {import("./language.js").Words} Words */
/** @typedef {{code: string, text: string}} Advice */

/** @type {Record<string, Words>} */
const ADVICE = {
  port_unusable: [
    "请在设置里把「网关端口」改为 auto，或换一个端口。",
    "In the settings, set “Gateway port” to auto, or to another port.",
  ],
  no_node: [
    "请安装 Node，并把它的路径填入设置里的「Node 路径」。",
    "Install one, and put its path in the setting “Node path”.",
  ],
  bad_node: [
    "请在设置里更正或清空「Node 路径」；如果本来就是空的，请安装较新的 Node 并填入它的路径。",
    "Correct or clear the setting “Node path”. If it is empty, install a newer Node and put its path there.",
  ],
  install_failed: [
    "请检查设置里的「dsh 版本」；如果是网络问题，请在「npm 镜像」里填入 npmmirror 等镜像的地址。",
    "Check the setting “dsh release”. If the network is at fault, put the URL of a mirror such as npmmirror in “npm registry”.",
  ],
  dsh_missing: [
    "请把设置里的「dsh 版本」设为 latest。",
    "Set “dsh release” to latest in the settings.",
  ],
  home_in_use: ["请退出那个进程，或停用 DSHana。", "Quit that process, or turn DSHana off."],
  home_too_new: [
    "请把设置里的「dsh 版本」设为该版本或 latest。",
    "Set “dsh release” to that, or to latest, in the settings.",
  ],
  no_key: [
    "请在 Hana 的供应商设置里添加 DeepSeek，或填写设置里的「DeepSeek API Key」。",
    "Add DeepSeek to Hana's providers, or fill in the setting “DeepSeek API Key”.",
  ],
  key_refused: [
    "请在设置里的「DeepSeek API Key」填入有效的 Key。",
    "Put a valid one in the setting “DeepSeek API Key”.",
  ],
};

/**
 * An op may have failed with an earlier key, so these speak of the one in use now.
 * @type {Record<string, Words>}
 */
const FOR_REFUSED_KEY_FROM = {
  setting: [
    "dsh 现在用的是设置里的「DeepSeek API Key」，可以在那里更正或清空。",
    "dsh now uses the setting “DeepSeek API Key”, which you can correct or clear.",
  ],
  hana: [
    "dsh 现在用的是 Hana 的 DeepSeek Key，可以在 Hana 的供应商设置里更换。",
    "dsh now uses Hana's DeepSeek key, which you can replace in Hana's providers.",
  ],
};

/**
 * @param {string} text
 * @param {Advice[] | undefined} advice What the record of the text lists.
 * @param {string} language
 * @param {string | null} [keySource]
 */
export function withOwnAdvice(text, advice, language, keySource) {
  let replaced = text;
  for (const { code, text: theirs } of advice ?? []) {
    if (!Object.hasOwn(ADVICE, code)) continue;
    const particular = code === "key_refused" ? FOR_REFUSED_KEY_FROM[keySource ?? ""] : undefined;
    replaced = replaced.replaceAll(theirs, inLanguage(language, particular ?? ADVICE[code]));
  }
  return replaced;
}
