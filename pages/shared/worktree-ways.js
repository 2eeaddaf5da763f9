// What can be done with a worktree besides applying it: making a branch of it, and resolving it.
import { say } from "./language.js";
import { html, useState } from "./preact.js";

/** @param {{move: ReturnType<typeof import("./preview.js").useMove>}} props */
export function WorktreeWays({ move }) {
  const [branch, setBranch] = useState("");
  const previewBranch = () => branch.trim() && move.preview("apply", { branch: branch.trim() });
  /** @param {KeyboardEvent} event The sandbox of Hana's card forbids forms. */
  const onKeyDown = ({ key, isComposing }) => key === "Enter" && !isComposing && previewBranch();
  const name = say("新分支的名字", "Name of a new branch");
  return html`<div class="worktree-ways">
    <input
      type="text"
      autocapitalize="off"
      spellcheck=${false}
      aria-label=${name}
      placeholder=${name}
      value=${branch}
      onKeyDown=${onKeyDown}
      onInput=${(/** @type {any} */ event) => setBranch(event.target.value)}
    />
    <button type="button" aria-disabled=${!branch.trim()} onClick=${previewBranch}>${say("建成分支…", "Make a branch…")}</button>
    <button type="button" onClick=${() => move.preview("apply", { resolve: true })}>
      ${say("解决冲突…", "Resolve conflicts…")}
    </button>
  </div>`;
}
