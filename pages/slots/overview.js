// What the gateway knows of a session that is on screen. All of its parts share one request.
import { api } from "./api.js";
import { useLayoutEffect, useState } from "./preact.js";

/** Changes and scrolling within this time lead to one request. */
const PAUSE_MS = 500;
const RETRY_MS = 3000;
/** Turns on either side of those in sight, so that they are ready when they come into it. */
const MARGIN_TURNS = 15;
const DAY_MS = 86_400_000;
const BEIJING_OFFSET_MS = 8 * 3_600_000;

/**
 * A turn as dsh's page has it. Its start is unknown while that is beyond the loaded history.
 * @typedef {{number: number, startedAt?: number, endedAt: number}} Place
 */

/** @typedef {{from: number, to: number}} Span */

/** @param {Place} place */
const timeOf = ({ startedAt, endedAt }) => startedAt ?? endedAt;

/** @type {Map<string, Overview>} */
const overviews = new Map();

export class Overview extends EventTarget {
  /** @type {SessionOverview | null} */
  latest = null;
  /** @type {Map<number, Map<number, TurnOverview>>} By number and start, since forks and crashes repeat numbers. */
  #turns = new Map();
  /** @type {Map<Element, {place: Place, isInSight: boolean}>} */
  #rows = new Map();
  #sight = new IntersectionObserver((entries) => this.#noteSight(entries));
  /** @type {Span | null} The turns that are up to date, or null if nothing is. */
  #current = null;
  #isLoading = false;
  #users = 0;
  #closing = new AbortController();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #expiry;

  /**
   * Each call needs its `release`.
   * @param {string} sessionId
   * @param {EventTarget} news
   */
  static of(sessionId, news) {
    const overview = overviews.get(sessionId) ?? new Overview(sessionId, news);
    overviews.set(sessionId, overview);
    overview.#users++;
    return overview;
  }

  /**
   * @param {string} sessionId
   * @param {EventTarget} news
   */
  constructor(sessionId, news) {
    super();
    this.sessionId = sessionId;
    const { signal } = this.#closing;
    news.addEventListener("change", () => this.reload(), { signal });
    document.addEventListener("visibilitychange", () => this.#catchUp(), { signal });
    this.#catchUp();
  }

  release() {
    if (--this.#users) return;
    overviews.delete(this.sessionId);
    this.#closing.abort();
    this.#sight.disconnect();
    clearTimeout(this.#expiry);
  }

  reload() {
    this.#current = null;
    this.#catchUp();
  }

  /**
   * Keeps a turn up to date while its element is in sight.
   * @param {Element} element
   * @param {Place} place
   */
  follow(element, place) {
    this.#rows.set(element, { place, isInSight: false });
    this.#sight.observe(element);
    return () => {
      this.#rows.delete(element);
      this.#sight.unobserve(element);
    };
  }

  /** @param {Place} place */
  turnAt({ number, startedAt, endedAt }) {
    const byStart = this.#turns.get(number);
    const earlier = [...(byStart?.keys() ?? [])].filter((start) => start <= endedAt);
    return byStart?.get(startedAt ?? Math.max(...earlier));
  }

  /** @param {IntersectionObserverEntry[]} entries */
  #noteSight(entries) {
    for (const { target, isIntersecting } of entries) {
      const row = this.#rows.get(target);
      if (row) row.isInSight = isIntersecting;
    }
    this.#catchUp();
  }

  /** A hidden tab loads nothing until it is seen again. */
  #isBehind() {
    if (document.hidden || this.#closing.signal.aborted) return false;
    if (!this.#current) return true;
    const { from, to } = this.#current;
    return [...this.#rows.values()].some(
      ({ place, isInSight }) => isInSight && (timeOf(place) < from || timeOf(place) > to),
    );
  }

  async #catchUp() {
    if (this.#isLoading) return;
    this.#isLoading = true;
    while (this.#isBehind()) {
      const isWhole = await this.#load().catch(() => false);
      if (!isWhole) this.#current = null;
      await new Promise((resolve) => setTimeout(resolve, isWhole ? PAUSE_MS : RETRY_MS));
    }
    this.#isLoading = false;
  }

  /** @returns {Span | null} Null while no turn is in sight. */
  #spanInSight() {
    const rows = [...this.#rows.values()].sort((a, b) => timeOf(a.place) - timeOf(b.place));
    const first = rows.findIndex(({ isInSight }) => isInSight);
    if (first < 0) return null;
    const last = rows[rows.findLastIndex(({ isInSight }) => isInSight) + MARGIN_TURNS];
    return {
      from: timeOf(rows[Math.max(0, first - MARGIN_TURNS)].place),
      to: last ? timeOf(last.place) : Infinity,
    };
  }

  /** @returns {Promise<boolean>} False if the ledger is behind, of whose catching up nothing tells. */
  async #load() {
    const span = this.#spanInSight();
    const query = new URLSearchParams();
    for (const [name, time] of Object.entries(span ?? {}))
      if (time < Infinity) query.set(name, new Date(time).toISOString());
    // Set first, so that a change during the request leads to another.
    const current = (this.#current = span ?? { from: 0, to: Infinity });
    /** @type {SessionOverview} */
    const reply = await api(`sessions/${encodeURIComponent(this.sessionId)}/overview?${query}`);
    if (!span && reply.turns.length) current.from = Date.parse(reply.turns[0].startedAt);
    reply.turns.forEach((turn) => this.#keep(turn));
    this.latest = reply;
    this.dispatchEvent(new Event("change"));
    this.#expireAtMidnight();
    return !reply.stale;
  }

  /** @param {TurnOverview} turn One that has not changed keeps its object, so its row is not drawn again. */
  #keep(turn) {
    const byStart = this.#turns.get(turn.number) ?? new Map();
    const start = Date.parse(turn.startedAt);
    if (JSON.stringify(byStart.get(start)) !== JSON.stringify(turn)) byStart.set(start, turn);
    this.#turns.set(turn.number, byStart);
  }

  /** Today's spend starts again at Beijing's midnight, which changes nothing in the ledger. */
  #expireAtMidnight() {
    clearTimeout(this.#expiry);
    const untilMidnight = DAY_MS - ((Date.now() + BEIJING_OFFSET_MS) % DAY_MS);
    this.#expiry = setTimeout(() => this.reload(), untilMidnight + RETRY_MS);
  }
}

/**
 * @template T
 * @param {Overview} overview
 * @param {() => T} select The component is drawn again when this gives something else.
 */
export function useOverview(overview, select) {
  const [selected, setSelected] = useState(select);
  useLayoutEffect(() => {
    const update = () => setSelected(select());
    overview.addEventListener("change", update);
    return () => overview.removeEventListener("change", update);
  }, [overview]);
  return selected;
}

/**
 * A budget's question is put in the page of each subagent that it holds, too.
 * @param {Approval} approval
 * @param {Overview} overview
 */
export const isAskedHere = ({ kind, opId, sessionId }, overview) =>
  sessionId === overview.sessionId || (kind === "budget" && opId === overview.latest?.opInTurn);
