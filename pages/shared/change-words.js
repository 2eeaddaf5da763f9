// What the records of changes mean, in words.
import { say } from "./language.js";
import { visible } from "./visible.js";

/**
 * A name may hold a line break, which a page would show as a space.
 * @param {string} path
 */
export const visiblePath = (path) => visible(path.replaceAll("\n", "\\n").replaceAll("\t", "\\t"));

/** @param {Doubt} doubt */
export const describeDoubt = (doubt) =>
  ({
    "job-running": say(
      "它在两步之间变化，当时任务的后台作业正在运行",
      "It changed between steps, while a job of the op was running",
    ),
    "other-op": say(
      "当时另一个任务也可能写入这里",
      "Another op could write there at the same time",
    ),
    "ignored-modified": say(
      "git 忽略它，而其他程序也会写这类文件",
      "git ignores it, and other programs write such files too",
    ),
    ignored: say("git 忽略它", "git ignores it"),
    "users-work": say(
      "它会撤掉你还没有提交的改动",
      "It would take back work that you have not committed",
    ),
    "moved-in": say(
      "它可能是任务之前就存在的内容的唯一副本",
      "It may be the only copy of something that was there before the op",
    ),
    interleaved: say(
      "有人在两步之间改了相同的行",
      "Somebody else changed the same lines between two steps",
    ),
    unobserved: say("它变化时网关没有在观察", "It changed while the gateway was not watching"),
    "not-stored": say(
      "没有保存副本：它过大、无法读取，或是依赖目录",
      "No copy is stored: it is too large, unreadable or a dependency folder",
    ),
  })[doubt];

/** @param {Irreversible["kind"]} kind */
export const describeIrreversible = (kind) =>
  ({
    commit: say("git 操作", "In git"),
    "full-access": say("以完全访问权限运行的命令", "A command with full access"),
  })[kind];

/** @param {MoveKind} kind */
export const verbFor = (kind) =>
  ({ undo: say("撤销", "Undo"), apply: say("应用", "Apply"), rewind: say("回退", "Rewind") })[kind];

/** @typedef {"undo" | "apply" | "rewind"} MoveKind */

/**
 * @param {ChangedFile} file
 * @param {Changes["state"]} state
 */
export const isUndone = ({ undone, certain }, state) => undone || (certain && state === "undone");

/**
 * What can be done with one file.
 * @param {ChangedFile} file
 * @param {Changes["state"]} state
 * @returns {MoveKind | null}
 */
export function moveFor(file, state) {
  if (file.doubt === "not-stored" && !file.certain) return null;
  const isElsewhere = state === "in-worktree" || state === "in-branch";
  return isUndone(file, state) || isElsewhere ? "apply" : "undo";
}
