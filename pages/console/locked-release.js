// Tells a user who is on the locked release of dsh, and offers the move to a better one.
import { api } from "./api.js";
import { Buttons, SteadyButton, useAction } from "./controls.js";
import { say } from "./language.js";
import { useLive } from "./live.js";
import { html } from "./preact.js";
import { lockedReleaseNote, moveLabel } from "./release-note.js";
import { visible } from "./visible.js";

export function LockedRelease() {
  const { health } = useLive();
  const action = useAction();
  if (!health?.lockedRelease) return null;
  const { offer } = health.lockedRelease;
  const move = () => action.run(() => api("dsh/upgrade", { release: offer }));
  return html`<section class="card locked-release" aria-label=${say("dsh 版本", "dsh release")}>
    <p>${visible(lockedReleaseNote(health))}</p>
    ${health.releaseSwitchFailed && html`<pre>${visible(health.releaseSwitch)}</pre>`}
    ${
      offer &&
      html`<${Buttons} action=${action}>
        <${SteadyButton} kind="primary" onClick=${move}>${moveLabel(offer)}<//>
      <//>`
    }
  </section>`;
}
