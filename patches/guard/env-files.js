// Finds the `.env` files of projects.
import path from "node:path";
import { listingOf, statusOf } from "./paths.js";

const ENV_FILE = /^\.env(\.|$)/i;
const TEMPLATE = /\.(example|sample|template|dist)$/i;
/** As in `apps/web/.env`. */
const MAX_DEPTH = 2;
/** Of one project, the shallowest first. */
const MAX_FOLDERS = 100;
const NOT_THE_PROJECTS = /^(\.|node_modules$|target$|venv$|vendor$|dist$|build$)/;
/** A folder that changed this recently may change again and keep its time. */
const TICK_MS = 2000;

/** @param {string} name */
export const isEnvFile = (name) => ENV_FILE.test(name) && !TEMPLATE.test(name);

export class EnvFiles {
  /** @type {Map<string, {changedAt: number, files: string[], folders: string[]}>} */
  #listings = new Map();

  /** @param {string} project */
  in(project) {
    const files = [];
    const queue = [{ folder: project, depth: 0 }];
    for (const { folder, depth } of queue) {
      const listing = this.#list(folder);
      files.push(...listing.files);
      const deeper = depth < MAX_DEPTH ? listing.folders.slice(0, MAX_FOLDERS - queue.length) : [];
      queue.push(...deeper.map((inner) => ({ folder: inner, depth: depth + 1 })));
    }
    return files;
  }

  /** @param {string} folder */
  #list(folder) {
    const changedAt = statusOf(folder)?.ctimeMs ?? 0;
    const known = this.#listings.get(folder);
    if (known?.changedAt === changedAt) return known;
    const entries = listingOf(folder);
    /** @param {import("node:fs").Dirent} entry */
    const pathOf = ({ name }) => path.join(folder, name);
    const listing = {
      changedAt,
      files: entries.filter((it) => !it.isDirectory() && isEnvFile(it.name)).map(pathOf),
      folders: entries
        .filter((it) => it.isDirectory() && !NOT_THE_PROJECTS.test(it.name))
        .map(pathOf),
    };
    if (Date.now() - changedAt > TICK_MS) this.#listings.set(folder, listing);
    return listing;
  }
}
