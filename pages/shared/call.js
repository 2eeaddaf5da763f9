// A tool call that waits for approval, in words. Every argument is shown whole.
import { say } from "./language.js";
import { describePermission } from "./names.js";
import { html } from "./preact.js";
import { visible } from "./visible.js";

const PERMISSION_ARGUMENT = "sandbox_permissions";
/** Arguments that are sentences, and not code. */
const PROSE_ARGUMENTS = ["description", "justification"];

/** @param {string} name One of another tool's is shown as it is. */
function describeArgument(name) {
  const names = new Map([
    ["command", say("命令", "Command")],
    ["description", say("自述用途", "Stated purpose")],
    ["justification", say("自述理由", "Stated reason")],
    ["workdir", say("运行目录", "Runs in")],
    ["run_in_background", say("在后台运行", "Runs in the background")],
    ["timeoutMs", say("时限（毫秒）", "Time limit, in milliseconds")],
    ["file_path", say("文件", "File")],
    ["content", say("内容", "Content")],
    ["old_string", say("原文", "Replaces")],
    ["new_string", say("改为", "With")],
    ["replace_all", say("替换每一处", "At every place")],
  ]);
  return names.get(name) ?? visible(name);
}

/**
 * Null for a mode that a later release adds, which is then shown among the arguments.
 * @param {unknown} mode
 */
export function describeReach(mode) {
  if (mode === "danger-full-access") {
    return say(
      "这次调用可以读取、修改或删除你的账户能碰到的任何东西，包括密钥。项目之外的改动无法撤销。",
      "This call can read, change or delete anything that your account can, keys included. What it changes outside the project cannot be undone.",
    );
  }
  if (mode !== "workspace-write") return null;
  return say(
    "这次调用可以修改项目里的文件，但仍在沙箱里运行。",
    "This call can change the project's files, and still runs in the sandbox.",
  );
}

/** @param {{name: string, value: unknown}} props */
function Argument({ name, value }) {
  const label = html`<small>${describeArgument(name)}</small>`;
  if (typeof value === "boolean") {
    const word = value ? say("是", "Yes") : say("否", "No");
    return html`<div class="argument prose">${label}<span>${word}</span></div>`;
  }
  const text = visible(typeof value === "string" ? value : JSON.stringify(value, null, 2));
  if (typeof value === "number" || PROSE_ARGUMENTS.includes(name))
    return html`<div class="argument prose">${label}<span>${text}</span></div>`;
  return html`<div class="argument">
    ${label}
    <pre>${text}</pre>
  </div>`;
}

/** @param {{approval: Approval}} props */
export function Arguments({ approval: { args, reason } }) {
  if (args === null) {
    const unknown = say("参数未知或未显示。", "The arguments are unknown or not shown.");
    return html`<p class="muted">${unknown}</p>`;
  }
  /** @type {Record<string, any>} */
  const named = typeof args === "object" ? args : { "": args };
  const mode = named[PERMISSION_ARGUMENT];
  const reach = describeReach(mode);
  const entries = Object.entries(named).filter(([name]) => !reach || name !== PERMISSION_ARGUMENT);
  if (reason && !("justification" in named)) entries.push(["justification", reason]);
  return html`<div class="arguments">
    ${
      reach &&
      html`<p class="reach ${mode === "danger-full-access" ? "whole" : ""}">
        <strong>${describePermission(mode)}</strong>${reach}
      </p>`
    }
    ${entries.map(([name, value]) => html`<${Argument} name=${name} value=${value} />`)}
  </div>`;
}
