// Makes dsh's page fit a phone. From 0.2.2 dsh does that itself.
/* global PHONE_STYLE */

function needsPhoneLayout() {
  const version = window.__DSH_BOOT__?.release?.version;
  // Releases before 0.2 do not name themselves.
  return Boolean(window.__DSH_BOOT__) && (!version || /^0\.2\.[01](?!\d)/.test(version));
}

/** A tap beside the drawer, or on a session in it, closes it. */
function closeDrawerOnTap() {
  addEventListener(
    "click",
    (event) => {
      const drawer = document.querySelector(
        ':not([data-sidebar-collapsed]) > [class*="_sidebarCol"]',
      );
      if (!drawer || innerWidth > 600 || !(event.target instanceof Element)) return;
      const isBeside = event.target.closest('[class*="_centerCol"]');
      const isOnSession =
        event.target.closest('[class*="_sessionRow"]') && !event.target.closest("button");
      if (isBeside) event.stopPropagation();
      const toggle = drawer.querySelector('button[class*="_toggle"]');
      if ((isBeside || isOnSession) && toggle instanceof HTMLElement)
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
