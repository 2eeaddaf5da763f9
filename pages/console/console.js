// The console: what waits for a decision comes first, and one view at a time below it.
import { LanguageButton } from "./chosen-language.js";
import "./frame.js";
import { useAddress } from "./address.js";
import { Devices } from "./devices.js";
import { holdStill } from "./hold-still.js";
import { KeyForm, useLacksKey } from "./key.js";
import { say } from "./language.js";
import { Empty } from "./layout.js";
import { useLive } from "./live.js";
import { LockedRelease } from "./locked-release.js";
import { NewOp } from "./new-op.js";
import { OpView } from "./op.js";
import { OpList } from "./ops.js";
import { html, render } from "./preact.js";
import { Search } from "./search.js";
import { Spend } from "./spend.js";
import { State, StateBadge } from "./state.js";
import { Waiting } from "./waiting.js";
import { Worktrees } from "./worktrees.js";

const TABS = {
  ops: say("任务", "Ops"),
  spend: say("费用", "Spend"),
  search: say("搜索", "Search"),
  devices: say("设备", "Devices"),
  state: say("状态", "Status"),
};
const VIEWS = new Map(
  Object.entries({
    "": OpList,
    ops: OpList,
    new: NewOp,
    worktrees: Worktrees,
    spend: Spend,
    search: Search,
    devices: Devices,
    state: State,
  }),
);

const OutOfDate = () =>
  html`<p class="banner" role="alert">
    ${say("连不上网关，显示的内容可能已过时。正在重连…", "The gateway cannot be reached, so this may be out of date. Reconnecting…")}
  </p>`;

/** It takes the place of everything else, so that nothing is left for the next person at the screen. */
const LoggedOut = () =>
  html`<header class="top"><strong class="brand">dsh-gateway</strong><${LanguageButton} /></header>
    <main>
      <p class="empty" role="alert">
        ${say("已退出登录。", "You are logged out. ")}
        <a class="link" href="/gateway/login">${say("重新登录", "Log in")}</a>
      </p>
    </main>`;

/** @param {{address: ReturnType<typeof useAddress>, lacksKey: boolean}} props */
function View({ address, lacksKey }) {
  if (address?.view === "ops" && address.detail)
    return html`<${OpView} key=${address.detail} opId=${address.detail} />`;
  const view = address && VIEWS.get(address.view);
  if (view) return html`<${view} query=${address.query} lacksKey=${lacksKey} />`;
  const why = say(
    "这个地址不完整，或控制台没有这一页。",
    "This address is not whole, or the console has no such page. ",
  );
  return html`<${Empty}
    >${why}<a class="link" href="#ops">${say("查看全部任务", "See all ops")}</a><//
  >`;
}

function Console() {
  const address = useAddress();
  const { standing, isBehind, health, approvals } = useLive();
  const [lacksKey, noteKey] = useLacksKey(Boolean(health?.ok));
  document.title = approvals.length ? `(${approvals.length}) dsh-gateway` : "dsh-gateway";
  if (standing === "logged-out") return html`<${LoggedOut} />`;
  const isStale = standing === "offline" || isBehind;
  const view = address?.view ?? "";
  const current = ["", "new", "worktrees"].includes(view) ? "ops" : view;
  const count = approvals.length > 0 && html`<span class="count">${approvals.length}</span>`;
  const tabs = Object.entries(TABS).map(
    ([name, label]) =>
      html` <a
        href="#${name}"
        aria-current=${name === current ? "page" : undefined}
        onClick=${() => scrollTo(0, 0)}
        >${label}${name === "ops" && count}</a
      >`,
  );
  return html` <header class="top">
      <strong class="brand">dsh-gateway</strong>
      <a class="state" href="#state"><${StateBadge} lacksKey=${lacksKey} /></a>
      <nav>${tabs}</nav>
      <${LanguageButton} />
      <a class="button" href="/webui">${say("打开 dsh", "Open dsh")}</a>
    </header>
    ${isStale && html`<${OutOfDate} />`}
    <main class=${isStale ? "stale" : ""}>
      <${Waiting} approvals=${approvals} />
      <section class="stack">
        ${lacksKey && html`<${KeyForm} onSaved=${noteKey} />`}
        <${LockedRelease} /><${View} address=${address} lacksKey=${lacksKey} />
      </section>
    </main>`;
}

render(html`<${Console} />`, document.body);
holdStill(/** @type {HTMLElement} */ (document.querySelector("main")));
