// Real Chromium and Firefox, and the frames in which Hana shows a plugin.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { chromium, firefox } from "playwright-core";
import { NEWEST, OLDEST, PATIENCE_SECONDS, chosen, fixture, until } from "./rig.js";

export const THEMES = fixture("hana-themes.json").themes;
export const PAGE_SANDBOX = "allow-scripts allow-forms allow-popups allow-same-origin";

const which = (program) => execFileSync("which", [program], { encoding: "utf8" }).trim();
export const chromiumPath = () => process.env.CHROMIUM ?? which("chromium");

// Chromium draws its toolbar with web pages, which costs half a second in every new profile.
const TOOLBAR_PAGES = [
  "InitialWebUI",
  "PreloadTopChromeWebUI",
  "WebUIOmniboxPopup",
  "WebUIOmniboxAimPopup",
  "WebUIReloadButton",
];
// Our list replaces Playwright's, so it repeats what matters of that.
const CALLS_OUT = [
  "DialMediaRouteProvider",
  "MediaRouter",
  "NetworkTimeServiceQuerying",
  "OptimizationHints",
  "Translate",
  "AimEnabled",
];
const UPSETS_PLAYWRIGHT = ["DestroyProfileOnBrowserClose", "HttpsUpgrades", "PaintHolding"];

/** Every `*.test` name is this machine, and third-party cookies are blocked. */
export async function launchBrowser(scope, options) {
  const args = [
    "--host-resolver-rules=MAP *.test 127.0.0.1",
    "--test-third-party-cookie-phaseout",
    "--disable-quic",
    `--disable-features=${[...TOOLBAR_PAGES, ...CALLS_OUT, ...UPSETS_PLAYWRIGHT]}`,
  ];
  const browser = await chromium.launch({ executablePath: chromiumPath(), args, ...options });
  scope.defer(() => browser.close());
  return browser;
}

/** Playwright is held at 1.64: later ones send a command that Debian's Firefox lacks. */
export async function launchFirefox(scope) {
  const browser = await firefox.launch({
    channel: "moz-firefox",
    executablePath: which("firefox-esr"),
    firefoxUserPrefs: { "network.dns.localDomains": "gw.test" },
  });
  scope.defer(() => browser.close());
  return browser;
}

/** A browser for each wire. */
export const BROWSERS = [
  ...chosen([OLDEST], [NEWEST]).map((release) => ({
    release,
    engine: "Chromium",
    launch: launchBrowser,
  })),
  ...chosen([NEWEST]).map((release) => ({ release, engine: "Firefox", launch: launchFirefox })),
];

export const PHONE = { viewport: { width: 375, height: 740 }, hasTouch: true };

let pagesClosed = 0;

/** A page in a fresh profile. `errors` collects what it throws or logs as an error. */
export async function newPage(scope, browser, options) {
  const context = await browser.newContext({
    viewport: { width: 1200, height: 760 },
    locale: "en-US",
    ...options,
  });
  scope.defer(() => context.close());
  context.setDefaultTimeout(PATIENCE_SECONDS * 1000);
  await context.addInitScript(dismissWelcome);
  const page = Object.assign(await context.newPage(), { errors: [] });
  scope.defer(() => snapshot(page, `last-${++pagesClosed}`));
  page.on("pageerror", (error) => page.errors.push(String(error)));
  page.on(
    "console",
    (message) =>
      message.type() === "error" && page.errors.push(`${message.text()} ${message.location().url}`),
  );
  return page;
}

/** Saves a screenshot if SCREENSHOTS names a folder. Firefox's would break the page's own policy. */
export async function snapshot(page, name, options) {
  if (
    process.env.SCREENSHOTS &&
    !page.isClosed() &&
    page.context().browser()?.browserType() !== firefox
  )
    await page.screenshot({
      path: path.join(process.env.SCREENSHOTS, `${name}.png`),
      caret: "initial",
      ...options,
    });
}

/** Opens a `file://` page that frames `url` as Hana does, and returns that frame. */
export async function openUnderFile(scope, page, url, sandbox = PAGE_SANDBOX) {
  const top = path.join(scope.folder(), "hana.html");
  fs.writeFileSync(
    top,
    `<body style="margin:0"><iframe sandbox="${sandbox}" src="${url}" style="border:0;width:100vw;height:100vh;display:block"></iframe>`,
  );
  await page.goto(`file://${top}`);
  return page.mainFrame().childFrames()[0];
}

/**
 * The least that a shell must do: frame /webui, and post a theme when the page is ready. `heard`
 * has its messages.
 */
export async function openInShell(scope, page, gateway, theme, query = "") {
  const server = http.createServer((_, response) => {
    const source = `${gateway.url}/webui?pluginSurfaceSession=${gateway.surfaceSession()}&hanaOrigin=${origin}${query}`;
    response.setHeader("content-type", "text/html").end(`<body style="margin:0"><script>
      window.heard = [];
      window.postTheme = (vars) => frames[0].postMessage({ type: "dsh-gateway:theme", vars }, "${gateway.url}");
      onmessage = ({ data }) => {
        heard.push(data);
        if (data.type === "dsh-gateway:ready") postTheme(${JSON.stringify(THEMES[theme].vars)});
        if (data.type === "dsh-gateway:copy") frames[0].postMessage({ type: "dsh-gateway:copied", id: data.id, ok: true }, "*");
      };
      </script><iframe src="${source}" style="border:0;width:100vw;height:100vh;display:block"></iframe>`);
  });
  const origin = `http://localhost:${(await scope.listen(server)).port}`;
  const shell = await openUnderFile(scope, page, origin);
  return { shell, dsh: await until(() => shell.childFrames()[0]) };
}

export const COMPOSER = "textarea, [contenteditable]";
const composer = (frame) => frame.locator(COMPOSER).first();

export const enterDsh = (frame) => composer(frame).waitFor();

/** Runs in every frame, and clicks away dsh's notice for first visitors whenever it shows. */
function dismissWelcome() {
  const button = () =>
    [...document.querySelectorAll("[role=dialog] button")].find((candidate) =>
      /^(Continue|继续)$/.test(candidate.textContent),
    );
  setInterval(() => button()?.click(), 100);
}

export async function typePrompt(frame, text) {
  // Until its session has loaded, the composer is a menu of workspaces.
  await frame.locator("textarea:not([readonly]), [contenteditable=true]").first().click();
  await composer(frame).fill(text);
  await composer(frame).press("Enter");
}

/** 0.2.1 keeps Settings in a menu. */
export async function openSettings(frame) {
  const entry = frame.getByText(/^(Settings|More)$/).last();
  const isMenu = (await entry.textContent()) === "More";
  await entry.click();
  if (isMenu) await frame.getByText("Settings", { exact: true }).click();
}

export const background = (frame) =>
  frame.evaluate(() => getComputedStyle(document.body).backgroundColor);
export const rgb = (hex) =>
  `rgb(${hex
    .match(/\w\w/g)
    .map((byte) => parseInt(byte, 16))
    .join(", ")})`;
