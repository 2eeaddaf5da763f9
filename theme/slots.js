// Puts the gateway's parts in the slots of dsh's page. Each slot gets an empty element, which
// `pages/slots/` fills once it has loaded, so that nothing there can delay or break dsh.
/* global SLOT_STYLE, afterModule, firstStanding, gatewayNews */

const TURN_SLOT = "conversation.chat.turnTail";
const HEADER_SLOT = "conversation.session.header.actions";
const DOCK_SLOT = "conversation.input.dock";

const ENTRY_ID = "dsh-gateway";
/** After dsh's own entries. */
const ENTRY_ORDER = 1000;
/** dsh hears of a session that the gateway has made within milliseconds. */
const LISTED_WITHIN_MS = 3000;

/** @param {string} sessionId In storage, it outlasts a load of the page. */
const draftKey = (sessionId) => `dsh-gateway.draft.${sessionId}`;

/**
 * @param {DshContext} context
 * @param {string} sessionId
 * @param {string} [draft] For the composer.
 */
async function goToSession(context, sessionId, draft) {
  if (draft) sessionStorage.setItem(draftKey(sessionId), draft);
  try {
    const sessions = context.get("sessions");
    const deadline = Date.now() + LISTED_WITHIN_MS;
    while (!sessions.list.getSnapshot().byId[sessionId]) {
      if (Date.now() > deadline) throw new Error("dsh does not list it");
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
    const workspace = context.get("uiWorkspace");
    if (workspace) workspace.openSession(sessionId);
    else sessions.open(sessionId);
  } catch (error) {
    console.warn("dsh-gateway loads the page again to open a session", error);
    location.assign(`/webui?${new URLSearchParams({ session: sessionId })}`);
  }
}

/** @param {DshSlotProps} props */
function fillComposer({ sessionId, inputActions }) {
  const draft = sessionStorage.getItem(draftKey(sessionId));
  if (draft === null) return;
  inputActions.setDraft(draft);
  sessionStorage.removeItem(draftKey(sessionId));
}

/**
 * @param {DshContext} context
 * @param {DshReact} react
 * @param {import("../pages/slots/mount.js").PartName} part
 * @returns {DshComponent}
 */
function outlet(context, { createElement, useEffect, useRef }, part) {
  /** @type {import("../pages/slots/mount.js").Page} */
  const page = { news: gatewayNews, goToSession: goToSession.bind(null, context) };
  /** @param {DshSlotProps} props @param {HTMLElement} element */
  async function fill(props, element) {
    const address = "/gateway/assets/mount.js";
    /** @type {typeof import("../pages/slots/mount.js")} */
    const { mount } = await import(address);
    if (part !== "turn") fillComposer(props);
    await firstStanding;
    const { sessionId, turn } = props;
    const place = turn && {
      number: turn.turn,
      startedAt: turn.start?.time,
      endedAt: turn.end.time,
    };
    return mount(part, element, { page, sessionId, place });
  }
  return (props) => {
    const element = useRef(null);
    useEffect(() => {
      const filled = fill(props, element.current).catch(console.warn);
      return () => void filled.then((unmount) => unmount?.());
    }, [props.sessionId, props.turn?.turn, props.turn?.start?.time]);
    return createElement("div", { ref: element, "data-dsh-gateway": part });
  };
}

/**
 * Before 0.2 the slot under a turn is a chain, which shows only the first entry that wants the turn.
 * So each entry gets a twin just ahead of it that shows both, and ours alone takes the other turns.
 * @param {DshSlots} slots
 * @param {DshReact} react
 * @param {DshComponent} Row
 */
function joinChain(slots, { createElement, Fragment }, Row) {
  const common = { name: TURN_SLOT, registrant: ENTRY_ID };
  /** @type {Map<DshEntry, () => void>} */
  const twins = new Map();
  /** @param {DshEntry} entry */
  function addTwin({ component, options, select, inject, store, locale }) {
    const priority = (options.priority ?? 0) - 0.5;
    return slots.register({ ...common, priority, select, inject, store, locale }, (props) =>
      createElement(Fragment, null, createElement(component, props), createElement(Row, props)),
    );
  }
  function pairUp() {
    // An entry that declares slots of its own can be registered only once.
    const others = slots
      .entries(TURN_SLOT)
      .filter((it) => it.registrant !== ENTRY_ID && !it.children);
    for (const [entry, remove] of twins)
      if (!others.includes(entry) && twins.delete(entry)) remove();
    for (const entry of others) if (!twins.has(entry)) twins.set(entry, addTwin(entry));
  }
  const removeOwn = slots.register({ ...common, priority: ENTRY_ORDER, select: () => true }, Row);
  const unsubscribe = slots.subscribe(TURN_SLOT, guarded(pairUp));
  pairUp();
  return () => [unsubscribe, removeOwn, ...twins.values()].forEach((remove) => remove());
}

/** @param {() => (() => void) | void} work dsh calls it, and must not see it fail. */
const guarded = (work) => () => {
  try {
    return work();
  } catch (error) {
    return console.warn("dsh-gateway cannot use a slot", error);
  }
};

afterModule("dsh-client-ui-conversation", (context, load) => {
  const { slots } = context;
  const react = load("react");
  const parts = /** @type {const} */ ([
    [TURN_SLOT, "turn"],
    [HEADER_SLOT, "header"],
    [DOCK_SLOT, "dock"],
  ]);
  for (const [name, part] of parts) {
    const component = outlet(context, react, part);
    const register = () =>
      name === TURN_SLOT && slots.spec(name).kind === "chain"
        ? joinChain(slots, react, component)
        : slots.register({ name, id: ENTRY_ID, order: ENTRY_ORDER }, component);
    slots.inject(name, guarded(register));
  }
  document.head.append(Object.assign(document.createElement("style"), { textContent: SLOT_STYLE }));
});
