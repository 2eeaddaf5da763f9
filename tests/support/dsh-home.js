// dsh's session logs, as the text that a fixture keeps of them.
import fs from "node:fs";
import zlib from "node:zlib";
import { RIG } from "./rig.js";

const LONGEST_KEPT_TEXT = 400;

/** dsh appends to a log one zstd frame at a time, and Node reads only one frame a call. */
function readLog(file) {
  const frames = [];
  for (let rest = fs.readFileSync(file); rest.length;) {
    const { buffer, engine } = zlib.zstdDecompressSync(rest, { info: true });
    frames.push(buffer);
    rest = rest.subarray(engine.bytesWritten);
  }
  return String(Buffer.concat(frames));
}

/** dsh logs its own prompts and tool descriptions, which are long and not ours to keep. */
function withoutPrompts(key, value) {
  if (key === "tools") return undefined;
  if (typeof value !== "string") return value;
  // One of them says where dsh is installed.
  return value.length > LONGEST_KEPT_TEXT || value.includes(RIG) ? "(left out)" : value;
}

export function logWithoutPrompts(file) {
  const lines = readLog(file).trimEnd().split("\n");
  const events = lines.map((line) => JSON.parse(line, withoutPrompts));
  return events.map((event) => `${JSON.stringify(event)}\n`).join("");
}

/** dsh wants a log's first line in a frame of its own. */
export function compressLog(text) {
  const headerEnd = text.indexOf("\n") + 1;
  const parts = [text.slice(0, headerEnd), text.slice(headerEnd)];
  const params = { [zlib.constants.ZSTD_c_checksumFlag]: 1 };
  return Buffer.concat(parts.map((part) => zlib.zstdCompressSync(part, { params })));
}
