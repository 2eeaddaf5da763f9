// The console: what waits for a decision comes first, and one view at a time below it.
import { LanguageButton } from "./chosen-language.js";
import "./frame.js";
import { useAddress } from "./address.js";
import { api } from "./api.js";
import { ApprovalCard } from "./approval.js";
import { Devices } from "./devices.js";
import { holdStill } from "./hold-still.js";
import { say } from "./language.js";
import { Empty } from "./layout.js";
import { reload, useLive } from "./live.js";
import { LockedRelease } from "./locked-release.js";
import { NewOp } from "./new-op.js";
import { OpView } from "./op.js";
import { OpList, opLink } from "./ops.js";
import { html, render } from "./preact.js";
import { Search } from "./search.js";
import { Spend } from "./spend.js";
import { State, StateBadge } from "./state.js";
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

/** @param {{approvals: Approval[]}} props */
function Asks({ approvals }) {
  const cards = approvals.map((approval) => {
    const { approvalId, opId } = approval;
    /** @param {object} decision */
    const decide = (decision) =>
      api(`approvals/${encodeURIComponent(approvalId)}`, decision).finally(reload);
    return html`<${ApprovalCard}
      key=${approvalId}
      approval=${approval}
      decide=${decide}
      opLink=${opId && opLink(opId)}
    />`;
  });
  return html`<section
    class="stack asks"
    aria-label=${say("等待决定", "Waiting for a decision")}
    aria-live="polite"
  >
    ${cards}
  </section>`;
}

/** @param {{standing: string}} props */
function Banner({ standing }) {
  if (standing === "offline") {
    return html`<p class="banner" role="alert">
      ${say("连不上网关，显示的内容可能已过时。正在重连…", "The gateway cannot be reached, so this may be out of date. Reconnecting…")}
    </p>`;
  }
  if (standing !== "logged-out") return null;
  return html`<p class="banner" role="alert">
    ${say("已退出登录。", "You are logged out. ")}<a class="link" href="/gateway/login"
      >${say("重新登录", "Log in")}</a
    >
  </p>`;
}

/** @param {{address: ReturnType<typeof useAddress>}} props */
function View({ address }) {
  if (address?.view === "ops" && address.detail)
    return html`<${OpView} key=${address.detail} opId=${address.detail} />`;
  const view = address && VIEWS.get(address.view);
  if (view) return html`<${view} query=${address.query} />`;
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
  const { standing, approvals } = useLive();
  document.title = approvals.length ? `(${approvals.length}) dsh-gateway` : "dsh-gateway";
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
      <a class="state" href="#state"><${StateBadge} /></a>
      <nav>${tabs}</nav>
      <${LanguageButton} />
      <a class="button" href="/webui">${say("打开 dsh", "Open dsh")}</a>
    </header>
    <${Banner} standing=${standing} />
    <main class=${standing === "offline" || standing === "logged-out" ? "stale" : ""}>
      <${Asks} approvals=${approvals} />
      <section class="stack"><${LockedRelease} /><${View} address=${address} /></section>
    </main>`;
}

render(html`<${Console} />`, document.body);
holdStill(/** @type {HTMLElement} */ (document.querySelector("main")));
