// Starts a task, in a recent project or any other folder.
import { api } from "./api.js";
import { Buttons, useAction } from "./controls.js";
import { say } from "./language.js";
import { Select, typed } from "./layout.js";
import { useApi } from "./live.js";
import { opLink } from "./ops.js";
import { html, useRef, useState } from "./preact.js";

export function NewOp() {
  /** @type {string[] | undefined} */
  const recent = useApi("projects").data?.projects;
  // Their order changes as ops start, and the choice must not.
  const projects = useRef(recent);
  projects.current ??= recent;
  const [form, setForm] = useState({
    task: "",
    project: /** @type {string | null} */ (null),
    folder: "",
    way: "workspace-write",
  });
  const action = useAction();
  /** @param {string} name @returns {(value: string) => void} */
  const set = (name) => (value) => setForm((last) => ({ ...last, [name]: value }));
  const project = form.project ?? projects.current?.[0] ?? "";
  /** @param {Event} event */
  function start(event) {
    event.preventDefault();
    const way = form.way === "worktree" ? { worktree: true } : { permissionMode: form.way };
    action.run(async () => {
      const { opId } = await api("ops", {
        task: form.task,
        cwd: project || form.folder,
        caller: "console",
        ...way,
      });
      location.replace(opLink(opId));
    });
  }
  const folders = [
    ...(projects.current ?? []).map((path) => [path, path]),
    ["", say("其他目录…", "Another folder…")],
  ];
  const ways = [
    ["workspace-write", say("可以修改项目", "May change the project")],
    ["worktree", say("在副本里修改", "Works in a copy")],
    ["read-only", say("只读", "Read-only")],
  ];
  const [taskHint, folderHint] = [
    say("要 dsh 做什么？", "What should dsh do?"),
    say("网关所在电脑上的完整路径", "A full path on the gateway's machine"),
  ];
  return html`<form class="card" onSubmit=${start}>
    <h3>${say("新任务", "New task")}</h3>
    <textarea
      required
      rows="6"
      placeholder=${taskHint}
      aria-label=${taskHint}
      value=${form.task}
      onInput=${typed(set("task"))}
    ></textarea>
    <div class="filters">
      <${Select}
        label=${say("项目", "Project")}
        value=${project}
        options=${folders}
        onChange=${set("project")}
      />
      <${Select}
        label=${say("权限", "Permission")}
        value=${form.way}
        options=${ways}
        onChange=${set("way")}
      />
    </div>
    ${!project && html`<input type="text" required placeholder=${folderHint} aria-label=${folderHint} value=${form.folder} onInput=${typed(set("folder"))} />`}
    <${Buttons} action=${action}><button class="primary">${say("开始", "Start")}</button><//>
  </form>`;
}
