// A plugin for real dsh that serves, under /sample/, the ordinary replies that a plugin may send.
import fs from "node:fs";
import zlib from "node:zlib";

export const inject = ["webServer"];

const HTML = { "content-type": "text/html; charset=utf-8" };
const GREETING_IN_GBK = Buffer.from("c4e3bac3", "hex");
const LONG_TEXT = "A line that is worth compressing. ".repeat(100);

/** The markup of a preview whose files are at `base`. */
export const preview = (base) => `<!doctype html><link rel="stylesheet" href="${base}style.css">
  <p>Preview</p><img src="${base}picture.svg?width=40"><img src="/sample/picture.svg?width=60">
  <script src="${base}script.js"></script>`;

const STYLE = `@import "/sample/imported.css";
  @font-face { font-family: Near; src: url(near.woff2) }
  @font-face { font-family: Rooted; src: url(/sample/rooted.woff2) }
  p { color: rgb(0, 128, 0); font-family: Near } body { font-family: Rooted }`;

const page = (text, headers, status = 200) => [status, { ...HTML, ...headers }, `<p>${text}</p>`];
const file = (type, body, headers) => [200, { "content-type": type, ...headers }, body];
const redirect = (status, location) => [status, { location }, ""];
const policy = (text) => ({ "content-security-policy": text });

function font() {
  const bytes = fs.readFileSync(process.env.SAMPLE_FONT);
  return file("font/woff2", bytes, { "access-control-allow-origin": "*" });
}

function picture({ query }) {
  const size = `width="${Number(query.get("width"))}" height="20"`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" ${size}><rect ${size} fill="teal"/></svg>`;
  return file("image/svg+xml", svg);
}

/** Two seconds of silence: 8-bit mono PCM at 8 kHz. */
function wave() {
  const bytes = Buffer.alloc(44 + 16_000, 128);
  bytes.write("RIFF....WAVEfmt ....................data");
  const fields = { 4: bytes.length - 8, 16: 16, 20: 0x10001, 24: 8000, 28: 8000, 32: 0x80001 };
  for (const [offset, value] of Object.entries({ ...fields, 40: 16_000 })) {
    bytes.writeUInt32LE(value, Number(offset));
  }
  return bytes;
}

function ranged(type, bytes, { range = "" }) {
  const headers = { "content-type": type, "accept-ranges": "bytes" };
  const [, first, last] = /^bytes=(\d+)-(\d*)$/.exec(range) ?? [];
  if (!first) return [200, headers, bytes];
  const end = Number(last || bytes.length - 1);
  const part = { "content-range": `bytes ${first}-${end}/${bytes.length}` };
  return [206, { ...headers, ...part }, bytes.subarray(Number(first), end + 1)];
}

function form(headers) {
  const fields = `<form method="post" action="posted"><input name="word" value="会议"></form>`;
  return page(`${fields}<script>document.forms[0].submit()</script>`, headers);
}

function revalidated({ headers }) {
  const validator = { etag: '"1"', "cache-control": "no-cache" };
  const isKnown = headers["if-none-match"]?.includes('"1"');
  if (isKnown) return [304, { ...validator, "x-kept": "yes" }, ""];
  return file("text/plain", LONG_TEXT, validator);
}

const showing = (code) =>
  page(`<script>${code}.then((text) => {
  document.querySelector("p").textContent = text;
  location.hash = "done";
})</script>`);

/** Each gives a status, headers and a body. */
const REPLIES = {
  preview: () => [200, HTML, preview("")],
  "self-sandboxed": () => [200, { ...HTML, ...policy("sandbox allow-scripts") }, preview("")],
  nesting: () => page(`Outer<iframe src="preview"></iframe>`),
  "style.css": () => file("text/css", STYLE),
  "imported.css": () => file("text/css", "p { font-size: 30px }"),
  "script.js": () => file("text/javascript", `document.body.append("Scripted")`),
  "near.woff2": font,
  "rooted.woff2": font,
  "picture.svg": picture,
  // As a plugin that wants dsh's login does.
  "private.svg": (request) => (request.headers.cookie ? picture(request) : [401, {}, ""]),

  plain: () => [200, HTML, "<html><head><title>Own</title></head><p>A plugin's page</p></html>"],
  "gbk-header": () => file("text/html; charset=gbk", GREETING_IN_GBK),
  "gbk-meta": () => {
    return file("text/html", Buffer.concat([Buffer.from(`<meta charset="gbk">`), GREETING_IN_GBK]));
  },
  gzipped: () => file("text/html", zlib.gzipSync(LONG_TEXT), { "content-encoding": "gzip" }),
  missing: () => page("No such report", {}, 404),
  broken: () => page("The plugin failed", {}, 500),

  absolute: ({ headers }) => redirect(302, `http://${headers.host}/sample/plain?from=absolute`),
  refresh: ({ headers }) => {
    return page("", { refresh: `0; url=http://${headers.host}/sample/plain#done` });
  },
  "deep/relative": () => redirect(301, "../rooted"),
  rooted: () => redirect(307, "/sample/plain?from=%E4%BC%9A"),

  "no-scripts": () => {
    return page(`Quiet<script>document.write("Loud")</script>`, policy("script-src 'none'"));
  },
  "own-ancestors": () => page("Framed", policy("frame-ancestors 'self'")),
  "same-origin": () => page("Framed", { "x-frame-options": "SAMEORIGIN" }),
  deny: () => page("Framed", { "x-frame-options": "DENY" }),

  form: () => form(),
  "private-form": () => form({ "referrer-policy": "no-referrer" }),
  posted: ({ body }) => redirect(303, `thanks?${body}#done`),
  thanks: ({ query }) => page(`Got ${query.get("word")}`),

  "sound.wav": ({ headers }) => ranged("audio/wav", wave(), headers),
  player: () =>
    showing(`new Promise((resolve) => {
    const audio = Object.assign(new Audio("sound.wav"), { currentTime: 1.5 });
    audio.onseeked = audio.onerror = () => resolve(audio.currentTime + " of " + audio.duration);
  })`),
  "long.txt": ({ headers }) => ranged("text/plain", Buffer.from(LONG_TEXT), headers),
  range: () =>
    showing(`fetch("long.txt", { headers: { range: "bytes=2-2001" } })
    .then(async (reply) => reply.status + " with " + (await reply.text()).length)`),
  revalidated,
  revalidating: () =>
    showing(`fetch("revalidated", { headers: { "if-none-match": '"1"' } })
    .then((reply) => reply.status + " " + reply.headers.get("x-kept"))`),
  download: () => {
    const name = `filename*=UTF-8''${encodeURIComponent("会议记录.csv")}`;
    return file("text/csv", LONG_TEXT, { "content-disposition": `attachment; ${name}` });
  },
};

async function handler(request, response) {
  const { pathname, searchParams: query } = new URL(request.url, "http://dsh");
  const body = String(Buffer.concat(await request.toArray()));
  const reply = REPLIES[pathname.slice("/sample/".length)] ?? REPLIES.missing;
  const [status, headers, content] = reply({ headers: request.headers, query, body });
  response.writeHead(status, headers).end(content);
}

export function apply(ctx) {
  ctx.effect(() => ctx.webServer.register({ kind: "prefix", path: "/sample", handler }));
}
