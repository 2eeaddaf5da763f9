// Starts a task, in a recent project or any other folder.
import { api } from "./api.js";
import { Buttons, useAction } from "./controls.js";
import { useKept } from "./kept.js";
import { say } from "./language.js";
import { Select, typed } from "./layout.js";
import { useApi } from "./live.js";
import { describePermission, projectOptions } from "./names.js";
import { useOnce } from "./once.js";
import { opLink } from "./ops.js";
import { html, useRef } from "./preact.js";
import { visible } from "./visible.js";

const BLANK = {
  task: "",
  project: /** @type {string | null} */ (null),
  folder: "",
  way: "workspace-write",
  check: "",
  start: "now",
  time: "",
};

/** @param {typeof BLANK} form */
function requestOf({ task, project, folder, way, check, start, time }) {
  return {
    task,
    cwd: project || folder.trim(),
    caller: "console",
    check: check || undefined,
    offPeak: start === "off-peak",
    at: start === "at" ? new Date(time).toISOString() : undefined,
    ...(way === "worktree" ? { worktree: true } : { permissionMode: way }),
  };
}

export function NewOp() {
  /** @type {string[] | undefined} */
  const recent = useApi("projects").data?.projects;
  // Their order changes as ops start, and the choice must not.
  const projects = useRef(recent);
  projects.current ??= recent;
  const [form, setForm] = useKept("new task", BLANK);
  const once = useOnce("new task");
  const action = useAction();
  const project = form.project ?? projects.current?.[0] ?? "";
  // A draft keeps the project that was on show when it was written.
  const shown = { project: projects.current ? project : form.project };
  /** @param {string} name @returns {(value: string) => void} */
  const set = (name) => (value) => setForm((last) => ({ ...last, ...shown, [name]: value }));
  /** @param {Event} event */
  function start(event) {
    event.preventDefault();
    setForm((last) => ({ ...last, project }));
    action.run(async () => {
      const request = requestOf({ ...form, project });
      const { opId } = await once(request, (idempotencyKey) =>
        api("ops", request, { idempotencyKey }),
      );
      setForm(BLANK);
      location.replace(opLink(opId));
    });
  }
  const known = new Set([...(projects.current ?? []), project].filter(Boolean));
  const folders = [...projectOptions([...known]), ["", say("其他目录…", "Another folder…")]];
  const ways = [
    ["workspace-write", describePermission("workspace-write")],
    ["worktree", say("在副本里修改", "Works in a copy")],
    ["read-only", describePermission("read-only")],
  ];
  const starts = [
    ["now", say("立即开始", "Start now")],
    ["off-peak", say("避开高峰，半价", "Off-peak, at half price")],
    ["at", say("定时开始…", "At a time…")],
  ];
  const [checkHint, taskHint, folderHint] = [
    say("必须通过的检查命令（可不填）", "A check that must pass (optional)"),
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
    <${Select}
      label=${say("项目", "Project")}
      value=${project}
      options=${folders}
      onChange=${set("project")}
    />
    ${project && html`<small>${visible(project)}</small>`}
    ${!project && html`<label class="field">${folderHint}<input type="text" required autocapitalize="off" spellcheck=${false} placeholder="~/shop" value=${form.folder} onInput=${typed(set("folder"))} /></label>`}
    <div class="filters roomy">
      <${Select}
        label=${say("权限", "Permission")}
        value=${form.way}
        options=${ways}
        onChange=${set("way")}
      />
      <${Select}
        label=${say("何时开始", "When")}
        value=${form.start}
        options=${starts}
        onChange=${set("start")}
      />
      ${form.start === "at" && html`<input type="datetime-local" required aria-label=${say("开始时间", "Start time")} defaultValue=${form.time} onInput=${typed(set("time"))} />`}
    </div>
    <label class="field">
      ${checkHint}
      <input type="text" autocapitalize="off" spellcheck=${false} placeholder="npm test" value=${form.check} onInput=${typed(set("check"))} />
    </label>
    <${Buttons} action=${action}><button class="primary">${say("开始", "Start")}</button><//>
  </form>`;
}
