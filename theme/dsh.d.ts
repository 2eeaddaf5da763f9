/** The parts of dsh's page that the injected script relies on. */

interface DshContext {
  get(service: string, activeOnly: boolean): any;
  on(event: string, listener: (payload: any) => void): void;
}

interface DshRegistration {
  id: string;
  factory(require: unknown): { apply: (context: DshContext, ...rest: unknown[]) => unknown };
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

/** `phone.css`, likewise. */
declare const PHONE_STYLE: string;
