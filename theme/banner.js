// A line of the gateway's own at the top of dsh's page.
/* exported showBanner, say */

/**
 * @param {string} zh
 * @param {string} en
 */
function say(zh, en) {
  return navigator.language.startsWith("zh") ? zh : en;
}

/**
 * @param {string} name It replaces the banner of that name.
 * @param {string | null} text Null takes it away.
 * @param {string} [href] Without one, a tap closes it.
 */
function showBanner(name, text, href) {
  const id = `dsh-gateway-${name}`;
  document.getElementById(id)?.remove();
  if (text === null) return;
  const banner = Object.assign(document.createElement("a"), {
    id,
    textContent: text,
    role: "alert",
  });
  if (href) banner.href = href;
  else banner.onclick = () => banner.remove();
  banner.style.cssText = `position: fixed; z-index: 100000; inset: 8px 12px auto; width: fit-content;
    margin: auto; padding: 8px 14px; border-radius: 8px; background: #9a3412; color: #fff;
    box-shadow: 0 2px 10px #0005; font: 14px/20px system-ui, sans-serif;`;
  document.body.append(banner);
}
