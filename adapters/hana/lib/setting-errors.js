// Errors that come from a setting, which name it as Hana's form does.
import { inLanguage } from "./language.js";

/** @typedef {import("./language.js").Words} Words */

/** @type {Record<string, Words>} */
const TITLES = {
  model: ["模型", "Model"],
  agentPreset: ["预设", "Preset"],
  reasoningEffort: ["推理强度", "Reasoning effort"],
  defaultCwd: ["默认目录", "Default folder"],
  defaultTimeoutMs: ["任务超时", "Task timeout"],
  approvalTimeoutMs: ["审批超时", "Approval timeout"],
  webPort: ["网关端口", "Gateway port"],
  nodePath: ["Node 路径", "Node path"],
  npmRegistry: ["npm 镜像", "npm registry"],
  dshVersion: ["dsh 版本", "dsh release"],
};

/** @type {Words} */
const MILLISECONDS = ["请填毫秒数，或留空。", "Give a number of milliseconds, or clear it."];

/** @type {Record<string, Words>} */
const REMEDIES = {
  defaultTimeoutMs: MILLISECONDS,
  approvalTimeoutMs: MILLISECONDS,
  webPort: [
    "请填 auto，或 1024 到 65535 之间、浏览器不会拒绝的端口。",
    "Give auto, or a port from 1024 to 65535 that browsers do not refuse.",
  ],
  nodePath: ["没有这个文件。请更正，或留空。", "There is no such file. Correct it, or clear it."],
  npmRegistry: [
    "请填以 https:// 开头的完整地址，或留空。",
    "Give a whole address that starts with https://, or clear it.",
  ],
  dshVersion: [
    "请填 latest，或完整的版本号，例如 0.2.1-rc.2。",
    "Give latest, or a whole version such as 0.2.1-rc.2.",
  ],
};

/** The setting that stands in for each field that a task leaves out. */
const SETTING_OF_FIELD = {
  model: "model",
  agentPreset: "agentPreset",
  reasoningEffort: "reasoningEffort",
  cwd: "defaultCwd",
  timeout: "defaultTimeoutMs",
  approvalTimeout: "approvalTimeoutMs",
};

/**
 * @param {SettingMistake} mistake
 * @param {string} language
 */
export function describeMistake({ key, value }, language) {
  const title = inLanguage(language, TITLES[key]);
  const fact = inLanguage(language, [
    `设置里的「${title}」不能是 ${value}，所以没有生效。`,
    `The setting “${title}” cannot be ${value}, so it has not taken effect. `,
  ]);
  return fact + inLanguage(language, REMEDIES[key]);
}

/**
 * Adds to the gateway's refusal of a task the setting that caused it, if one did.
 * @param {string} refusal It quotes the value that is wrong, or for a number its field.
 * @param {Record<string, unknown>} defaults The task's fields that came from settings.
 * @param {string} language
 */
export function blameSetting(refusal, defaults, language) {
  const [, key] =
    Object.entries(SETTING_OF_FIELD).find(([field]) => {
      const value = defaults[field];
      const quoted = typeof value === "number" ? field : value;
      return quoted !== undefined && refusal.includes(`\`${quoted}\``);
    }) ?? [];
  if (!key) return refusal;
  const title = inLanguage(language, TITLES[key]);
  const blame = inLanguage(language, [
    `这个值来自设置里的「${title}」，请用户更正或清空它。`,
    `That comes from the setting “${title}”, which the user can correct or clear.`,
  ]);
  return `${refusal}\n${blame}`;
}
