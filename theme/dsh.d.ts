/** The parts of dsh's page that the injected script relies on. */

interface DshContext {
  get(service: string, activeOnly?: boolean): any;
  slots: DshSlots;
  on(event: string, listener: (payload: any) => void): void;
}

type DshRequire = (name: "react") => DshReact;

interface DshReact {
  Fragment: unknown;
  createElement(type: unknown, props: object | null, ...children: unknown[]): unknown;
  useEffect(effect: () => () => void, inputs: unknown[]): void;
  useRef(initial: null): { current: HTMLElement };
}

interface DshSlotProps {
  sessionId: string;
  inputActions: { setDraft(text: string): void };
  /** In the slot under a turn. */
  turn?: { turn: number; start?: { time: number }; end: { time: number } };
}

type DshComponent = (props: DshSlotProps) => unknown;

interface DshEntry {
  component: DshComponent;
  options: { priority?: number };
  registrant?: string;
  children?: unknown;
  select?: unknown;
  inject?: unknown;
  store?: unknown;
  locale?: unknown;
}

/** `register` and `subscribe` return what undoes them. */
interface DshSlots {
  /** Calls `register` once the slot is declared, which may be never. */
  inject(name: string, register: () => (() => void) | void): void;
  register(options: object, component: DshComponent): () => void;
  subscribe(name: string, onChange: () => void): () => void;
  entries(name: string): DshEntry[];
  spec(name: string): { kind: string };
}

interface DshRegistration {
  id: string;
  factory(require: DshRequire): { apply: (context: DshContext, ...rest: unknown[]) => unknown };
}

interface DshLoader {
  load(registration: DshRegistration): void;
}

interface Window {
  __DSH_BOOT__?: {
    release?: { version: string };
    entries?: { url?: string; immediately?: boolean }[];
    batches?: unknown;
  };
}

/** `tokens.json`, which the gateway puts before these files. */
declare const TOKEN_MAP: { tokens: Record<string, string>; newerTokens: Record<string, string> };

/** `phone.css` and `slots.css`, likewise. */
declare const PHONE_STYLE: string;
declare const SLOT_STYLE: string;
