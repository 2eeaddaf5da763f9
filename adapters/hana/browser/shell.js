// The tab. Hana listens only to a frame at its own origin, so this one nests the gateway's page and
// relays for it.
import { askHana, byId, call, loadTheme, query, say, surfaceSession, tellHana } from "./hana.js";

tellHana({ type: "ready" });

const POLL_MS = 1000;
/** A page that has not said `ready` by then is an error page, or never loaded. */
const READY_PATIENCE_MS = 8000;

const frame = /** @type {HTMLIFrameElement} */ (byId("dsh"));
let gateway = { origin: "", ready: false, openedAt: 0 };
let theme = query.get("hana-theme");
let lacksKey = false;
let themeVars = loadTheme(theme);
/**
 * The last switch that the plugin had heard of. One from before this frame was built is already in
 * its address.
 * @type {string | null | undefined}
 */
let lastSwitch;

/**
 * @param {string} type
 * @param {object} fields
 */
const tellGateway = (type, fields) =>
  frame.contentWindow?.postMessage({ type: `dsh-gateway:${type}`, ...fields }, gateway.origin);

/** @param {string | null} next */
async function switchTheme(next) {
  theme = next;
  // Loads take turns, so that the last switch wins.
  themeVars = themeVars.then(() => loadTheme(next));
  const vars = await themeVars;
  if (gateway.ready) tellGateway("theme", { vars });
}

/** @param {string} text */
function showNote(text) {
  byId("note-text").textContent = text;
  byId("note").hidden = false;
}

/** @type {Record<string, (message: any) => Promise<unknown>>} */
const HANDLERS = {
  async "dsh-gateway:ready"() {
    gateway.ready = true;
    tellGateway("theme", { vars: await themeVars });
    const { source } = await call("/webui/key");
    if (source !== null) return;
    lacksKey = true;
    showNote(
      say(
        "dsh 还没有 DeepSeek API Key（它不使用 Hana 的供应商）。" +
          "请在下方 dsh 的「设置 → 模型」里填写，或填在 Hana 的插件设置里。",
        "dsh has no DeepSeek API key yet, and does not use Hana's providers. " +
          "Enter one below in dsh's Settings, under Models, or in this plugin's settings in Hana.",
      ),
    );
  },
  async "dsh-gateway:copy"({ id, text }) {
    const ok = await askHana("clipboard.writeText", { text });
    tellGateway("copied", { id, ok });
  },
  async "dsh-gateway:open"({ url }) {
    if (/^https?:/.test(url)) await askHana("external.open", { url });
  },
  async "dsh-gateway:session"({ sessionId }) {
    await call("/webui/session", JSON.stringify({ sessionId }));
  },
  async "dsh-gateway:download"({ name, blob, error }) {
    const route = `/webui/download?${new URLSearchParams({ name })}`;
    const saved = error ? { error } : await call(route, blob);
    if (saved.path) showNote(say("已保存到 ", "Saved to ") + saved.path);
    else showNote(say("保存失败：", "Cannot save: ") + saved.error);
  },
};

addEventListener("message", ({ source, origin, data }) => {
  const isFromGateway = source === frame.contentWindow && origin === gateway.origin;
  if (isFromGateway && Object.hasOwn(HANDLERS, data?.type)) HANDLERS[data.type](data);
  // Later releases of Hana say so themselves.
  if (source === parent && data?.type === "hana.theme.changed") switchTheme(data.payload?.theme);
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => switchTheme(theme));
byId("note-close").textContent = say("知道了", "Dismiss");
byId("note-close").onclick = () => (byId("note").hidden = true);

/**
 * Only these three go down. This page's own address also holds Hana's owner token.
 * @param {string} origin
 * @param {string} [session]
 */
function openGateway(origin, session) {
  gateway = { origin, ready: false, openedAt: Date.now() };
  const parameters = new URLSearchParams({
    pluginSurfaceSession: surfaceSession,
    hanaOrigin: location.origin,
    ...(session && { session }),
  });
  frame.src = `${origin}/webui?${parameters}`;
}

/**
 * @param {any} health
 * @returns {{title: string, hint: string} | null} Null if dsh's page can be shown.
 */
function trouble({ tabIsOff, state }) {
  if (tabIsOff) {
    return {
      title: say("标签页已关闭", "This tab is turned off"),
      hint: say(
        "插件设置里的网关端口是 0。工具仍然可用。",
        "The plugin's port is set to 0. The tools still work.",
      ),
    };
  }
  if (!["127.0.0.1", "localhost", "[::1]"].includes(location.hostname)) {
    return {
      title: say("只能在 Hana 所在的电脑上使用", "Only on Hana's own machine"),
      hint: say("其他设备请用 dsh-gateway pair。", "For another device, see dsh-gateway pair."),
    };
  }
  if (state === "ready" || state === "unobserved") return null;
  if (state === "installing") {
    return {
      title: say("正在安装 dsh…", "Installing dsh…"),
      hint: say("只有第一次需要。", "This happens only once."),
    };
  }
  const hint = say("就绪后本页会自动恢复。", "This tab recovers by itself.");
  if (state === "starting") return { title: say("正在启动 dsh…", "Starting dsh…"), hint };
  return { title: say("dsh 没有运行", "dsh is not running"), hint };
}

async function hideNoteOnceKeyIsSet() {
  const { source } = await call("/webui/key").catch(() => ({}));
  if (!source) return;
  lacksKey = false;
  byId("note").hidden = true;
}

async function refresh() {
  const health = await call("/webui/health").catch((error) => ({
    error: String(error),
    theme: lastSwitch,
  }));
  const hasSwitched = lastSwitch !== undefined && health.theme && health.theme !== lastSwitch;
  if (hasSwitched) switchTheme(health.theme);
  lastSwitch = health.theme;

  if (lacksKey) await hideNoteOnceKeyIsSet();

  const { title, hint } = trouble(health) ?? {};
  // A page that is open is hidden, not closed: it keeps its draft and reconnects by itself.
  frame.hidden = Boolean(title);
  byId("status").hidden = !title;
  byId("status-title").textContent = title ?? "";
  byId("status-hint").textContent = hint ?? "";
  byId("status-detail").textContent = health.tabIsOff ? "" : (health.detail ?? health.error ?? "");
  const origin = `http://127.0.0.1:${health.port}`;
  const stuck = !gateway.ready && Date.now() - gateway.openedAt > READY_PATIENCE_MS;
  if (!title && (origin !== gateway.origin || stuck)) openGateway(origin, health.openSession);
  setTimeout(refresh, POLL_MS);
}

refresh();
