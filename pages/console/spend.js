// What was spent: by day as a chart, and by model, project and caller.
import { api } from "./api.js";
import { empty, fill, h, say } from "./dom.js";
import { cost, count, percent, yuan } from "./format.js";
import { isFramed } from "./frame.js";
import { visible } from "./visible.js";

/** @typedef {Usage & {key: string}} Group */
/** @typedef {{total: Usage, groups: Group[], pricesChecked: string}} Report */

const DAY_MS = 86_400_000;
const BEIJING_OFFSET_MS = 8 * 3_600_000;
const SPANS_IN_DAYS = [7, 30, 90];

/**
 * Days are Beijing's, as on the bill.
 * @param {number} daysAgo
 */
function day(daysAgo) {
  const date = new Date(Date.now() + BEIJING_OFFSET_MS - daysAgo * DAY_MS);
  return date.toISOString().slice(0, 10);
}

/**
 * @param {Group[]} groups By day.
 * @param {number} daysAgo
 */
function spentOn(groups, daysAgo) {
  const key = day(daysAgo);
  return groups.find((group) => group.key === key) ?? { key, cost: 0, requests: 0 };
}

/**
 * @param {HTMLElement} element
 * @param {number} share From 0 to 1.
 */
function sized(element, share) {
  element.style.setProperty("--share", String(share || 0));
  return element;
}

/**
 * One stop for the keyboard: the arrow keys move between days.
 * @param {Group[]} groups
 * @param {number} span
 */
function chart(groups, span) {
  const last = span - 1;
  const days = Array.from({ length: span }, (_, index) => spentOn(groups, last - index));
  const highestCost = Math.max(...days.map((spent) => spent.cost ?? 0));
  const bars = days.map((spent, index) => {
    const bar = h("div.bar", { onpointerenter: () => choose(index) });
    return sized(bar, (spent.cost ?? 0) / highestCost);
  });
  const reading = h("small.reading", { "aria-live": "polite" });
  let chosen = last;

  /** @param {number} wanted */
  function choose(wanted) {
    chosen = Math.min(Math.max(wanted, 0), last);
    bars.forEach((bar, index) => bar.classList.toggle("chosen", index === chosen));
    const spent = days[chosen];
    const requests = `${spent.requests} ${say("次请求", "requests")}`;
    reading.textContent = `${spent.key} · ${cost(spent)} · ${requests}`;
  }

  /** @param {KeyboardEvent} event */
  function onkeydown({ key }) {
    if (key === "ArrowRight") choose(chosen + 1);
    if (key === "ArrowLeft") choose(chosen - 1);
  }

  choose(last);
  const label = say("每日费用，用左右方向键查看", "Cost by day; use the arrow keys");
  const attributes = {
    tabindex: 0,
    role: "group",
    "aria-label": label,
    onkeydown,
    "data-key": "chart",
  };
  const labelledDays = [days[0], days[Math.floor(span / 2)], days[last]];
  const ticks = labelledDays.map(({ key }) => h("small", {}, key.slice("YYYY-".length)));
  return h(
    "article.card",
    {},
    h("header", {}, h("h3", {}, say("每日费用", "By day")), reading),
    h("small.scale", {}, yuan(highestCost)),
    h("div.chart", attributes, bars),
    h("div.axis", {}, ticks),
  );
}

/**
 * @param {string} title
 * @param {Group[]} groups The costliest first.
 */
function breakdown(title, groups) {
  const rows = groups.map((group) => {
    const share = (group.cost ?? 0) / (groups[0].cost ?? 0);
    const requests = `${count(group.requests)} ${say("次请求", "requests")}`;
    const hitRate = `${say("命中率", "hit rate")} ${percent(group.cacheHitRate)}`;
    return h(
      "li",
      {},
      h("span.name", {}, visible(group.key)),
      h("span.figure", {}, cost(group)),
      sized(h("div.meter"), share),
      h("small", {}, `${requests} · ${hitRate}`),
    );
  });
  const list = rows.length ? h("ul.shares", {}, rows) : empty(say("没有用量", "No usage"));
  return h("article.card", {}, h("h3", {}, title), list);
}

/**
 * @param {Report} report By day.
 * @param {number} span
 */
function tiles({ total, groups }, span) {
  /**
   * @param {string} name
   * @param {string} value
   */
  const tile = (name, value) =>
    h("div.card.tile", {}, h("small", {}, name), h("strong", {}, value));
  return h(
    "div.tiles",
    {},
    tile(say("今天", "Today"), cost(spentOn(groups, 0))),
    tile(say(`近 ${span} 天`, `Last ${span} days`), cost(total)),
    tile(say("请求", "Requests"), count(total.requests)),
    tile(say("缓存命中率", "Cache hit rate"), percent(total.cacheHitRate)),
  );
}

/** @param {Report} report */
function footnote({ total, pricesChecked }) {
  const { unpricedRequests: unpriced, unmeteredRequests: unmetered } = total;
  const text = say(
    `日期按北京时间。价格核对于 ${pricesChecked}。` +
      `费用不含 ${unpriced} 次未定价的请求和 ${unmetered} 次 dsh 未报告用量的请求。`,
    `Days are in Beijing time. Prices were checked on ${pricesChecked}. The cost leaves out ` +
      `${unpriced} unpriced requests, and ${unmetered} for which dsh reported no usage.`,
  );
  return h("small", {}, text);
}

/**
 * @param {HTMLElement} root
 * @returns {import("./console.js").View}
 */
export function spendView(root) {
  let span = 30;

  /** @param {number} days */
  function spanButton(days) {
    const onclick = () => {
      span = days;
      refresh();
    };
    const attributes = {
      "aria-pressed": String(days === span),
      "data-key": `span${days}`,
      onclick,
    };
    return h("button", attributes, say(`${days} 天`, `${days} days`));
  }

  async function refresh() {
    const route = `usage?from=${day(span - 1)}`;
    const requests = ["day", "model", "project", "caller"].map((by) => api(`${route}&by=${by}`));
    const [days, models, projects, callers] = await Promise.all(requests);
    const spanButtons = h("div.segments", {}, SPANS_IN_DAYS.map(spanButton));
    const csvLink = `/gateway/v1/${route}&format=csv`;
    // Hana's sandbox forbids downloads.
    const csvButton = !isFramed && h("a.button", { href: csvLink, "data-key": "csv" }, "CSV");
    const breakdowns = [
      breakdown(say("按模型", "By model"), models.groups),
      breakdown(say("按项目", "By project"), projects.groups),
      breakdown(say("按来源", "By caller"), callers.groups),
    ];
    fill(
      root,
      h("div.toolbar", {}, spanButtons, csvButton),
      tiles(days, span),
      chart(days.groups, span),
      h("div.columns", {}, breakdowns),
      footnote(days),
    );
  }
  return { refresh };
}
