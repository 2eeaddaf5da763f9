// Makes dsh's page fit a phone. From 0.2.2 dsh does that itself.
/* global PHONE_STYLE */

function needsPhoneLayout() {
  const version = window.__DSH_BOOT__?.release?.version;
  // Releases before 0.2 do not name themselves.
  return Boolean(window.__DSH_BOOT__) && (!version || /^0\.2\.[01](?!\d)/.test(version));
}

/**
 * Whether a tap in the drawer changes what the page behind it shows.
 * @param {Element} target
 */
function leadsAway(target) {
  const button = target.closest("button");
  if (!button) return Boolean(target.closest('[class*="_sessionRow"]'));
  if (
    button.matches(
      '[class*="_newSession"], [class*="_brand"], [class*="_panelRow"], [class*="_searchResultRow"]',
    )
  )
    return true;
  // A project's last button starts a session in it, and the other opens its menu.
  const ofProject = button.closest('[class*="_projectRow"]')?.querySelectorAll("button") ?? [];
  return button === [...ofProject].at(-1);
}

/** A tap beside the drawer, or on anything in it that leads away, closes it. */
function closeDrawerOnTap() {
  addEventListener(
    "click",
    (event) => {
      const drawer = document.querySelector(
        ':not([data-sidebar-collapsed]) > [class*="_sidebarCol"]',
      );
      if (!drawer || innerWidth > 600 || !(event.target instanceof Element)) return;
      const isBeside = event.target.closest('[class*="_centerCol"]');
      const isLeaving = drawer.contains(event.target) && leadsAway(event.target);
      if (isBeside) event.stopPropagation();
      const toggle = drawer.querySelector('button[class*="_toggle"]');
      if ((isBeside || isLeaving) && toggle instanceof HTMLElement)
        setTimeout(() => toggle.click());
    },
    true,
  );
}

addEventListener("DOMContentLoaded", () => {
  if (!needsPhoneLayout()) return;
  document.documentElement.append(
    Object.assign(document.createElement("style"), { textContent: PHONE_STYLE }),
  );
  closeDrawerOnTap();
});
