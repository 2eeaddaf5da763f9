// Gives dsh the colours that Hana's shell posts down, while dsh's own preference is `system`.
/* global TOKEN_MAP, afterModule, onShellMessage, shellOrigin */

const DARK_QUERY = /prefers-color-scheme:\s*dark/;
/** Where black and white text have the same contrast. */
const DARK_BELOW_LUMINANCE = 0.179;
/** Links have the accent's colour, which in some themes is the text's. */
const LINK_RULE =
  'html body a:is([href^="http"],[href^="mailto:"]){text-decoration:underline!important}';

/**
 * @param {unknown} value
 * @returns {value is string}
 */
function isColour(value) {
  const literal =
    /^(#[\da-f]{3,8}|(rgba?|hsla?|hwb|(ok)?l(ab|ch)|color)\([\w\s.,%/+-]{1,100}\)|[a-z]{3,20})$/i;
  const keyword = /^(inherit|initial|unset|revert|currentcolor)$/i;
  if (typeof value !== "string") return false;
  return literal.test(value) && !keyword.test(value) && CSS.supports("color", value);
}

/** @param {string} colour */
function isDark(colour) {
  const canvas = new OffscreenCanvas(1, 1);
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.fillStyle = colour;
  context.fillRect(0, 0, 1, 1);
  const pixel = context.getImageData(0, 0, 1, 1).data;
  const [red, green, blue] = Array.from(pixel, (byte) => (byte / 255) ** 2.2);
  const luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  return luminance < DARK_BELOW_LUMINANCE;
}

/**
 * A token whose variable is missing or not a colour keeps dsh's own value.
 * @param {Record<string, unknown>} vars
 */
function tokenRules(vars) {
  const tokens = { ...TOKEN_MAP.tokens, ...TOKEN_MAP.newerTokens };
  const declarations = Object.entries(tokens).map(([token, source]) => {
    const variable = /^var\((.+)\)$/.exec(source)?.[1];
    const value = variable ? String(vars[variable]).trim() : source;
    return isColour(value) ? `${token}:${value}!important;` : "";
  });
  // dsh writes its tokens inline on the body.
  return `html body{${declarations.join("")}} ${LINK_RULE}`;
}

/**
 * dsh picks light or dark for `system` with a media query, so that is answered from Hana's
 * background.
 * @returns {(dark: boolean) => void}
 */
function takeOverDarkQuery() {
  const real = window.matchMedia.bind(window);
  const query = real("(prefers-color-scheme: dark)");
  let matches = query.matches;
  Object.defineProperty(query, "matches", { get: () => matches });
  window.matchMedia = (text) => (DARK_QUERY.test(text) ? query : real(text));
  return (dark) => {
    if (dark === matches) return;
    matches = dark;
    query.dispatchEvent(new MediaQueryListEvent("change", { matches, media: query.media }));
  };
}

function followShellTheme() {
  const sheet = new CSSStyleSheet({ disabled: false });
  document.adoptedStyleSheets.push(sheet);
  const setDark = takeOverDarkQuery();
  /** @param {string | undefined} preference */
  const obey = (preference) => {
    sheet.disabled = (preference ?? "system") !== "system";
  };

  onShellMessage("theme", ({ vars }) => {
    const background = String(vars?.["--bg"]).trim();
    if (!isColour(background)) return;
    sheet.replaceSync(tokenRules(vars));
    setDark(isDark(background));
  });
  // Until dsh has loaded its settings, the saved preference is only in the script at the start of
  // the body.
  addEventListener("DOMContentLoaded", () => {
    const savedPreference = /preference = "(\w+)"/.exec(document.body.innerHTML)?.[1];
    obey(savedPreference);
  });
  afterModule("dsh-client-ui-theme", (context) => {
    context.on("theme/change", ({ preference }) => obey(preference));
  });
}

if (shellOrigin) followShellTheme();
