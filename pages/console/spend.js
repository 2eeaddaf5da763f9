// What was spent in a span of days: by day as a chart, and by project, model and caller.
import { setQuery } from "./address.js";
import { api } from "./api.js";
import { cost, count, percent, yuan } from "./format.js";
import { isFramed } from "./frame.js";
import { plural, say } from "./language.js";
import { Empty, Loading, typed } from "./layout.js";
import { useApi } from "./live.js";
import { html, useEffect, useState } from "./preact.js";
import { visible } from "./visible.js";

/** @typedef {Usage & {key: string}} Group */
/** @typedef {{total: Usage, groups: Group[], pricesChecked: string, stale: boolean}} Report */
/** @typedef {{from: string, to: string}} Span */

const DAY_MS = 86_400_000;
const BEIJING_OFFSET_MS = 8 * 3_600_000;
const MOST_BARS = 370;

/** @param {number} ms */
const dayAt = (ms) => new Date(ms).toISOString().slice(0, 10);

/** Days are Beijing's, as on the bill. */
function namedSpans() {
  const today = dayAt(Date.now() + BEIJING_OFFSET_MS);
  const firstOf = (/** @type {string} */ day) => `${day.slice(0, 8)}01`;
  const endOfLastMonth = dayAt(Date.parse(firstOf(today)) - DAY_MS);
  const endOfMonth = dayAt(
    Date.parse(firstOf(dayAt(Date.parse(firstOf(today)) + 31 * DAY_MS))) - DAY_MS,
  );
  return [
    { name: "today", label: say("今天", "Today"), from: today, to: today },
    { name: "", label: say("本月", "This month"), from: firstOf(today), to: endOfMonth },
    {
      name: "last",
      label: say("上月", "Last month"),
      from: firstOf(endOfLastMonth),
      to: endOfLastMonth,
    },
  ];
}

/**
 * @param {Span} span
 * @param {string} by
 */
const routeFor = ({ from, to }, by) => `usage?${new URLSearchParams({ from, to, by })}`;

/** @param {{route: string}} props Hana's sandbox forbids downloads. */
const CsvLink = ({ route }) =>
  !isFramed && html`<a class="link" href="/gateway/v1/${route}&format=csv">CSV</a>`;

/** @param {{groups: Group[], span: Span}} props One stop for the keyboard: the arrow keys move between days. */
function Chart({ groups, span }) {
  const length = Math.min((Date.parse(span.to) - Date.parse(span.from)) / DAY_MS + 1, MOST_BARS);
  const keys = Array.from({ length }, (_, index) =>
    dayAt(Date.parse(span.to) - (length - 1 - index) * DAY_MS),
  );
  const days = keys.map(
    (key) => groups.find((group) => group.key === key) ?? { key, cost: 0, requests: 0 },
  );
  const [pointedAt, point] = useState(days.findLastIndex(({ requests }) => requests));
  const chosen = Math.min(Math.max(pointedAt, 0), length - 1);
  const highest = Math.max(...days.map((day) => day.cost ?? 0));
  /** @param {KeyboardEvent} event */
  const onKeyDown = ({ key }) =>
    point(chosen + Number(key === "ArrowRight") - Number(key === "ArrowLeft"));
  const bars = days.map(
    (day, index) =>
      html` <div
        class="bar ${index === chosen ? "chosen" : ""}"
        style=${{ "--share": String((day.cost ?? 0) / highest || 0) }}
        onpointerenter=${() => point(index)}
      ></div>`,
  );
  const spent = days[chosen];
  return html`<article class="card">
    <header>
      <h3>${say("每日费用", "By day")}</h3>
      <${CsvLink} route=${routeFor(span, "day")} />
    </header>
    <small aria-live="polite"
      >${spent.key} · ${cost(spent)} · ${spent.requests} ${say("次请求", plural(spent.requests, "request", "requests"))}</small
    >
    <small class="scale">${yuan(highest)}</small>
    <div
      class="chart"
      tabindex="0"
      role="group"
      aria-label=${say("每日费用，用左右方向键查看", "Cost by day; use the arrow keys")}
      onKeyDown=${onKeyDown}
    >
      ${bars}
    </div>
    <div class="axis"><small>${keys[0]}</small><small>${keys.at(-1)}</small></div>
  </article>`;
}

/** @param {{title: string, route: string}} props */
function Breakdown({ title, route }) {
  /** @type {Group[]} */
  const groups = useApi(route).data?.groups ?? [];
  const rows = groups.map(
    (group) =>
      html` <li key=${group.key}>
        <span class="name">${visible(group.key)}</span><span class="figure">${cost(group)}</span>
        <div
          class="meter"
          style=${{ "--share": String((group.cost ?? 0) / (groups[0].cost ?? 0) || 0) }}
        ></div>
        <small>
          ${count(group.requests)} ${say("次请求", plural(group.requests, "request", "requests"))} · ${say("命中率", "hit rate")}${" "}
          ${percent(group.cacheHitRate)}
        </small>
      </li>`,
  );
  return html`<article class="card">
    <header>
      <h3>${title}</h3>
      <${CsvLink} route=${route} />
    </header>
    ${
      rows.length
        ? html`<ul class="shares">
            ${rows}
          </ul>`
        : html`<${Empty}>${say("没有用量", "No usage")}<//>`
    }
  </article>`;
}

/** @param {{name: string, value: string, hint?: string}} props */
const Tile = ({ name, value, hint }) =>
  html`<div class="card tile" title=${hint}><small>${name}</small><strong>${value}</strong></div>`;

/** The provider is asked once a minute, not at each change. */
function BalanceTile() {
  const [shown, show] = useState({ value: "…", hint: "" });
  useEffect(() => {
    /** @param {{currency: string, total: number}} balance */
    const money = ({ currency, total }) =>
      currency === "CNY" ? yuan(total) : `${total.toFixed(2)} ${currency}`;
    const load = () =>
      api("balance").then(
        ({ balances }) => show({ value: balances.map(money).join(" + ") || "–", hint: "" }),
        ({ message }) => show({ value: say("未知", "Unknown"), hint: message }),
      );
    load();
    const timer = setInterval(() => document.hidden || load(), 60_000);
    return () => clearInterval(timer);
  }, []);
  return html`<${Tile} name=${say("余额", "Balance")} ...${shown} />`;
}

/** @param {Report} report */
function footnote({ total: { unpricedRequests, unmeteredRequests }, pricesChecked }) {
  return say(
    `日期按北京时间。价格核对于 ${pricesChecked}。费用不含 ${unpricedRequests} 次未定价的请求和 ${unmeteredRequests} 次 dsh 未报告用量的请求。`,
    `Days are in Beijing time. Prices were checked on ${pricesChecked}. The cost leaves out ${unpricedRequests} unpriced ${plural(unpricedRequests, "request", "requests")}, and ${unmeteredRequests} for which dsh reported no usage.`,
  );
}

/** @param {{query: URLSearchParams}} props */
export function Spend({ query }) {
  const spans = namedSpans();
  const named = spans.find(({ name }) => name === query.get("span")) ?? spans[1];
  const span = { from: query.get("from") ?? named.from, to: query.get("to") ?? named.to };
  /** @type {{data?: Report, error?: Error}} */
  const { data: report, error } = useApi(routeFor(span, "day"));
  const buttons = spans.map(
    ({ name, label, from, to }) =>
      html` <button
        aria-pressed=${from === span.from && to === span.to}
        onClick=${() => setQuery({ span: name, from: "", to: "" })}
      >
        ${label}
      </button>`,
  );
  /** @param {"from" | "to"} end @param {string} label */
  const dayInput = (end, label) =>
    html`<input
      type="date"
      aria-label=${label}
      value=${span[end]}
      onChange=${typed((day) => setQuery({ ...span, [end]: day }))}
    />`;
  const toolbar = html`<div class="toolbar">
    <div class="segments">${buttons}</div>
    <div class="segments">
      ${dayInput("from", say("从", "From"))}${dayInput("to", say("到", "To"))}
    </div>
  </div>`;
  if (!report) return html`${toolbar}<${Loading} error=${error} />`;
  return html`${toolbar}
    ${report.stale && html`<p class="note">${say("账本落后于 dsh 或无法写入，实际费用可能更高。", "The ledger is behind dsh or cannot be written, so the real figures may be higher.")}</p>`}
    <div class="tiles">
      <${Tile} name=${say("费用", "Cost")} value=${cost(report.total)} />
      <${Tile} name=${say("请求", "Requests")} value=${count(report.total.requests)} />
      <${Tile}
        name=${say("缓存命中率", "Cache hit rate")}
        value=${percent(report.total.cacheHitRate)}
      />
      <${BalanceTile} />
    </div>
    ${Date.parse(span.from) < Date.parse(span.to) && html`<${Chart} groups=${report.groups} span=${span} />`}
    <div class="columns">
      <${Breakdown} title=${say("按项目", "By project")} route=${routeFor(span, "project")} />
      <${Breakdown} title=${say("按模型", "By model")} route=${routeFor(span, "model")} />
      <${Breakdown} title=${say("按来源", "By caller")} route=${routeFor(span, "caller")} />
    </div>
    <small>${footnote(report)}</small>`;
}
