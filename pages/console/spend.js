// What was spent: by day as a chart, and by model, project and caller.
import { api } from "./api.js";
import { empty, fill, h, say } from "./dom.js";
import { cost, count, percent, visible, yuan } from "./format.js";
import { isFramed } from "./frame.js";

/** @typedef {Op["usage"] & {key: string, cacheHitRate: number | null, unpricedRequests: number}} Group */

const DAY_MS = 86_400_000;
const SPANS = [7, 30, 90];
const NOTHING = { cost: 0, requests: 0 };

/** Days are Beijing's, as on the bill. @param {number} ago */
const day = (ago) => new Date(Date.now() + 8 * 3_600_000 - ago * DAY_MS).toISOString().slice(0, 10);

/** @param {HTMLElement} element @param {number} share From 0 to 1. */
function sized(element, share) {
  element.style.setProperty("--share", String(share || 0));
  return element;
}

/** One stop for the keyboard: the arrow keys move between days. @param {Group[]} groups @param {number} span */
function chart(groups, span) {
  const days = Array.from({ length: span }, (_, at) => day(span - 1 - at)).map((key) => groups.find((it) => it.key === key) ?? { key, ...NOTHING });
  const most = Math.max(...days.map((it) => it.cost ?? 0));
  const reading = h("small.reading", { "aria-live": "polite" });
  let chosen = span - 1;
  /** @param {number} at */
  const choose = (at) => {
    chosen = Math.min(Math.max(at, 0), span - 1);
    bars.forEach((bar, index) => bar.classList.toggle("chosen", index === chosen));
    reading.textContent = `${days[chosen].key} · ${cost(days[chosen])} · ${days[chosen].requests} ${say("次请求", "requests")}`;
  };
  const bars = days.map((it, at) => sized(h("div.bar", { onpointerenter: () => choose(at) }), (it.cost ?? 0) / most));
  /** @param {KeyboardEvent} event */
  const onkeydown = ({ key }) => choose(chosen + Number(key === "ArrowRight") - Number(key === "ArrowLeft"));
  choose(chosen);
  return h(
    "article.card",
    {},
    h("header", {}, h("h3", {}, say("每日费用", "By day")), reading),
    h("small.scale", {}, yuan(most)),
    h("div.chart", { tabindex: 0, role: "group", "aria-label": say("每日费用，用左右方向键查看", "Cost by day; use the arrow keys"), onkeydown, "data-key": "chart" }, bars),
    h("div.axis", {}, [days[0], days[span >> 1], days[span - 1]].map(({ key }) => h("small", {}, key.slice(5)))),
  );
}

/** @param {string} title @param {Group[]} groups */
function breakdown(title, groups) {
  const rows = groups.map((group) =>
    h(
      "li",
      {},
      h("span.name", {}, visible(group.key)),
      h("span.figure", {}, cost(group)),
      sized(h("div.meter"), (group.cost ?? 0) / (groups[0].cost ?? 0)),
      h("small", {}, `${count(group.requests)} ${say("次请求", "requests")} · ${say("命中率", "hit rate")} ${percent(group.cacheHitRate)}`),
    ),
  );
  return h("article.card", {}, h("h3", {}, title), rows.length ? h("ul.shares", {}, rows) : empty(say("没有用量", "No usage")));
}

/** @param {HTMLElement} root @returns {import("./console.js").View} */
export function spendView(root) {
  let span = 30;
  const refresh = async () => {
    const from = `usage?from=${day(span - 1)}`;
    const [days, models, projects, callers] = await Promise.all(["day", "model", "project", "caller"].map((by) => api(`${from}&by=${by}`)));
    const { total, pricesChecked } = days;
    /** @param {string} name @param {string} value */
    const tile = (name, value) => h("div.card.tile", {}, h("small", {}, name), h("strong", {}, value));
    const choices = SPANS.map((it) => h("button", { "aria-pressed": String(it === span), "data-key": `span${it}`, onclick: () => ((span = it), refresh()) }, say(`${it} 天`, `${it} days`)));
    fill(
      root,
      // Hana's sandbox forbids downloads.
      h("div.toolbar", {}, h("div.segments", {}, choices), !isFramed && h("a.button", { href: `/gateway/v1/${from}&format=csv`, "data-key": "csv" }, "CSV")),
      h(
        "div.tiles",
        {},
        tile(say("今天", "Today"), cost(days.groups.find((/** @type {Group} */ it) => it.key === day(0)) ?? NOTHING)),
        tile(say(`近 ${span} 天`, `Last ${span} days`), cost(total)),
        tile(say("请求", "Requests"), count(total.requests)),
        tile(say("缓存命中率", "Cache hit rate"), percent(total.cacheHitRate)),
      ),
      chart(days.groups, span),
      h("div.columns", {}, breakdown(say("按模型", "By model"), models.groups), breakdown(say("按项目", "By project"), projects.groups), breakdown(say("按来源", "By caller"), callers.groups)),
      h(
        "small",
        {},
        say(
          `日期按北京时间。价格核对于 ${pricesChecked}。费用不含 ${total.unpricedRequests} 次未定价的请求和 ${total.unmeteredRequests} 次 dsh 未报告用量的请求。`,
          `Days are in Beijing time. Prices were checked on ${pricesChecked}. The cost leaves out ${total.unpricedRequests} unpriced requests, and ${total.unmeteredRequests} for which dsh reported no usage.`,
        ),
      ),
    );
  };
  return { refresh };
}
