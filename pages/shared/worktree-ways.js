// What can be done with a worktree besides applying it: making a branch of it, and resolving it.
import { say } from "./language.js";
import { html, useState } from "./preact.js";

/** @param {{move: ReturnType<typeof import("./preview.js").useMove>}} props */
export function WorktreeWays({ move }) {
  const [branch, setBranch] = useState("");
  /** @param {Event} event */
  function previewBranch(event) {
    event.preventDefault();
    move.preview("apply", { branch: branch.trim() });
  }
  const name = say("新分支的名字", "Name of a new branch");
  return html`<form class="worktree-ways" onSubmit=${previewBranch}>
    <input
      type="text"
      required
      autocapitalize="off"
      spellcheck=${false}
      aria-label=${name}
      placeholder=${name}
      value=${branch}
      onInput=${(/** @type {any} */ event) => setBranch(event.target.value)}
    />
    <button>${say("建成分支…", "Make a branch…")}</button>
    <button type="button" onClick=${() => move.preview("apply", { resolve: true })}>
      ${say("解决冲突…", "Resolve conflicts…")}
    </button>
  </form>`;
}
