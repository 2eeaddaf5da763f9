// Where paths really lead, and what holds what.
import fs from "node:fs";
import path from "node:path";

const MAX_LINKS = 40;
const IGNORES_CASE = process.platform !== "linux";

/**
 * Both paths are normalised ones.
 * @param {string} folder
 * @param {string} file
 */
export function contains(folder, file) {
  const next = file[folder.length] ?? path.sep;
  if (next !== path.sep && !folder.endsWith(path.sep)) return false;
  return IGNORES_CASE
    ? file.toLowerCase().startsWith(folder.toLowerCase())
    : file.startsWith(folder);
}

/**
 * With links resolved as far as the path exists. A link that points at nothing yet counts too,
 * since a write would follow it.
 * @param {string} file
 * @returns {string}
 */
export function realPath(file, linksLeft = MAX_LINKS) {
  // Asking first spares an exception, which costs far more than the call.
  const found = statusOf(file, fs.lstatSync);
  try {
    if (found) return fs.realpathSync.native(file);
  } catch {
    // It is a link to nothing, or a loop.
  }
  if (path.dirname(file) === file) return file;
  const folder = realPath(path.dirname(file), linksLeft);
  const target = linksLeft > 0 && found?.isSymbolicLink() && attempt(() => fs.readlinkSync(file));
  if (target) return realPath(path.resolve(folder, target), linksLeft - 1);
  return path.join(folder, path.basename(file));
}

/**
 * Undefined for a file that is not there, or is out of our reach.
 * @param {string} file
 */
export const statusOf = (file, stat = fs.statSync) =>
  attempt(() => stat(file, { throwIfNoEntry: false }));

/** @param {string} file */
export const textOf = (file) =>
  (statusOf(file)?.isFile() && attempt(() => fs.readFileSync(file, "utf8"))) || "";

/** @param {string} folder */
export const listingOf = (folder) =>
  attempt(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];

/** @param {string} folder */
export const entriesOf = (folder) => listingOf(folder).map(({ name }) => path.join(folder, name));

/**
 * The outermost first, and neither end.
 * @param {string} top
 * @param {string} file
 */
export function foldersBetween(top, file) {
  if (!contains(top, file)) return [];
  const names = path.relative(top, file).split(path.sep).slice(0, -1);
  return names.map((_, index) => path.join(top, ...names.slice(0, index + 1)));
}

/**
 * For a call to the file system whose failure means no more than that there is nothing there.
 * @template T
 * @param {() => T} call
 */
export function attempt(call) {
  try {
    return call();
  } catch {
    return undefined;
  }
}
