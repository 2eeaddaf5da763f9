// What the tab says: in place of dsh's page, or in a line above it.
import { say } from "./language.js";

/**
 * @param {any} health
 * @returns {{title: string, hint: string} | null} Null if dsh's page can be shown.
 */
export function trouble({ tabIsOff, state }) {
  if (tabIsOff) {
    return {
      title: say("标签页已关闭", "This tab is turned off"),
      hint: say(
        "设置里的「网关端口」是 off。工具仍然可用。",
        "The setting “Gateway port” is off. The tools still work.",
      ),
    };
  }
  if (!["127.0.0.1", "localhost", "[::1]"].includes(location.hostname)) {
    return {
      title: say("只能在 Hana 所在的电脑上使用", "Only on Hana's own machine"),
      hint: say("其他设备请用 dsh-gateway pair。", "For another device, see dsh-gateway pair."),
    };
  }
  if (state === "ready" || state === "unobserved") return null;
  if (state === "installing") {
    return {
      title: say("正在安装 dsh…", "Installing dsh…"),
      hint: say("只有第一次需要。", "This happens only once."),
    };
  }
  const hint = say("就绪后本页会自动恢复。", "This tab recovers by itself.");
  if (state === "starting") return { title: say("正在启动 dsh…", "Starting dsh…"), hint };
  return { title: say("dsh 没有运行", "dsh is not running"), hint };
}

/**
 * @param {any} health
 * @returns {string[]} Each stays until it is dismissed or no longer true.
 */
export function notesOn({
  mistakes = [],
  keySource,
  releaseSwitch,
  releaseSwitchFailed,
  releaseInSettings,
  compatibility,
  dshVersion,
}) {
  const blame = say(
    ` 设置里的「dsh 版本」是 ${releaseInSettings}。`,
    ` The setting “dsh release” is ${releaseInSettings}.`,
  );
  const notes = [
    ...mistakes,
    releaseSwitchFailed &&
      say(
        `更换 dsh 版本失败，仍在使用 ${dshVersion}：`,
        `The change of release failed, so this is still dsh ${dshVersion}: `,
      ) +
        releaseSwitch +
        (releaseInSettings ? blame : ""),
    compatibility?.state === "failed" &&
      say(
        "这个 dsh 没有通过演练，可在设置里的「dsh 版本」换一个：",
        "This dsh failed its rehearsal. Choose another in the setting “dsh release”: ",
      ) + compatibility.detail,
    keySource === "hana" &&
      say(
        "dsh 正在使用你在 Hana 里填写的 DeepSeek Key。可在设置里关闭。",
        "dsh is using the DeepSeek key that you gave Hana. A setting turns that off.",
      ),
    keySource === null &&
      say(
        "dsh 还没有 DeepSeek API Key。请在 Hana 的供应商设置里添加 DeepSeek，或在下方 dsh 的「设置 → 模型」里填写。",
        "dsh has no DeepSeek API key yet. Add DeepSeek to Hana's providers, or enter a key below in dsh's Settings, under Models.",
      ),
  ];
  return notes.filter(Boolean);
}
