// What was spent in a span of days: by day as a chart, and by purpose, project, model and caller.
import { setQuery } from "./address.js";
import { api } from "./api.js";
import { BudgetMeters } from "./budgets.js";
import { useAction } from "./controls.js";
import { Cost, describeCost, describeGaps, describeRequests, requestCount, yuan } from "./cost.js";
import { DayInput } from "./day-input.js";
import { count, percent } from "./format.js";
import { saveFile } from "./frame.js";
import { say } from "./language.js";
import { Empty, Loading } from "./layout.js";
import { useApi } from "./live.js";
import { describeCaller, projectName } from "./names.js";
import { html, useEffect, useState } from "./preact.js";
import { visible } from "./visible.js";

/** @typedef {Usage & {key: string}} Group */
/** @typedef {{total: Usage, groups: Group[], pricesChecked: string, stale: boolean}} Report */
/** @typedef {{from: string, to: string}} Span */

const DAY_MS = 86_400_000;
const BEIJING_OFFSET_MS = 8 * 3_600_000;
const MOST_BARS = 370;
/** Excel needs it to read Chinese, and decoding the reply drops it. */
const BYTE_ORDER_MARK = "\ufeff";
const NOTHING = { cost: 0, requests: 0, unpricedRequests: 0, unmeteredRequests: 0 };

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

/** @param {{span: Span, by: string}} props */
function CsvButton({ span, by }) {
  const action = useAction();
  const name = `dsh-spend-by-${by}-${span.from}-${span.to}.csv`;
  const load = () => api(`${routeFor(span, by)}&format=csv`);
  const save = () => action.run(async () => saveFile(name, BYTE_ORDER_MARK + (await load())));
  return html`<span>
    ${action.failure && html`<span class="failure" role="alert">${visible(action.failure)}</span>`}
    <button class="quiet link" onClick=${save}>CSV</button>
  </span>`;
}

/** @param {{groups: Group[], span: Span}} props One stop for the keyboard: the arrow keys move between days. */
function Chart({ groups, span }) {
  const length = Math.min((Date.parse(span.to) - Date.parse(span.from)) / DAY_MS + 1, MOST_BARS);
  const keys = Array.from({ length }, (_, index) =>
    dayAt(Date.parse(span.to) - (length - 1 - index) * DAY_MS),
  );
  const days = keys.map((key) => groups.find((group) => group.key === key) ?? { key, ...NOTHING });
  const [pointedAt, point] = useState(days.findLastIndex(requestCount));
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
      <${CsvButton} span=${span} by="day" />
    </header>
    <small aria-live="polite"
      >${spent.key} · ${describeCost(spent)} · ${describeRequests(spent)}</small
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

/** @param {string} key */
function describePurpose(key) {
  /** @type {Record<string, string>} */
  const names = {
    turn: say("对话", "Turns"),
    title: say("会话标题", "Session titles"),
    compaction: say("上下文压缩", "Compaction"),
    search: say("网页搜索", "Web searches"),
    fetch: say("网页抓取", "Fetched pages"),
    review: say("自动审查", "Auto-review"),
    other: say("其他", "Other"),
  };
  return names[key] ?? key;
}

/** @param {{title: string, span: Span, by: string, nameOf?: (key: string) => string}} props */
function Breakdown({ title, span, by, nameOf = String }) {
  /** @type {Group[]} */
  const groups = useApi(routeFor(span, by)).data?.groups ?? [];
  const rows = groups.map(
    (group) =>
      html` <li key=${group.key}>
        <span class="title">${visible(nameOf(group.key))}</span><span class="figure"><${Cost} usage=${group} /></span>
        <div
          class="meter"
          style=${{ "--share": String((group.cost ?? 0) / (groups[0].cost ?? 0) || 0) }}
        ></div>
        <small>
          ${describeRequests(group)}
          ${group.cacheHitRate !== null && ` · ${say("缓存命中率", "cache hit rate")} ${percent(group.cacheHitRate)}`}
        </small>
        ${by === "project" && html`<small class="title" title=${visible(group.key)}>${visible(group.key)}</small>`}
      </li>`,
  );
  return html`<article class="card">
    <header>
      <h3>${title}</h3>
      <${CsvButton} span=${span} by=${by} />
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

/** @param {{name: string, value: unknown, hint?: string}} props */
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

function Budgets() {
  /** @type {BudgetReport | undefined} */
  const budget = useApi("budget").data;
  if (!budget) return null;
  const { day, month, maxCost } = budget;
  const isUnset = [day.limit, month.limit, maxCost].every((limit) => limit === null);
  const none = say(
    "没有设置预算。可在 config.toml 里设置 daily-budget、monthly-budget 或 max-cost。",
    "No budget is set. Set daily-budget, monthly-budget or max-cost in config.toml.",
  );
  return html`<article class="card">
    <h3>${say("预算", "Budgets")}</h3>
    <${BudgetMeters} budget=${budget} />
    ${isUnset && html`<small>${none}</small>`}
  </article>`;
}

/** @param {Report} report */
function footnote({ total, pricesChecked }) {
  const terms = say(
    `日期按北京时间。价格核对于 ${pricesChecked}。`,
    `Days are in Beijing time. Prices were checked on ${pricesChecked}. `,
  );
  return terms + describeGaps(total);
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
    html`<${DayInput}
      label=${label}
      day=${span[end]}
      onDay=${(/** @type {string} */ day) => setQuery({ ...span, [end]: day })}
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
      <${Tile} name=${say("费用", "Cost")} value=${html`<${Cost} usage=${report.total} />`} />
      <${Tile} name=${say("请求", "Requests")} value=${count(requestCount(report.total))} />
      <${Tile}
        name=${say("缓存命中率", "Cache hit rate")}
        value=${percent(report.total.cacheHitRate)}
      />
      <${BalanceTile} />
    </div>
    ${Date.parse(span.from) < Date.parse(span.to) && html`<${Chart} groups=${report.groups} span=${span} />`}
    <${Budgets} />
    <div class="columns">
      <${Breakdown} title=${say("按用途", "By purpose")} span=${span} by="purpose" nameOf=${describePurpose} />
      <${Breakdown} title=${say("按项目", "By project")} span=${span} by="project" nameOf=${projectName} />
      <${Breakdown} title=${say("按模型", "By model")} span=${span} by="model" />
      <${Breakdown} title=${say("按来源", "By caller")} span=${span} by="caller" nameOf=${describeCaller} />
    </div>
    <small>${footnote(report)}</small>`;
}
