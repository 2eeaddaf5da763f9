// Saves what dsh's page offers for download, which the frame's sandbox forbids it to do.
import fs from "node:fs/promises";
import os from "node:os";
import path from "node:path";

export class Downloads {
  /** @type {Set<string>} */
  #begun = new Set();

  /**
   * Makes an empty file, and never replaces one.
   * @param {string} name
   */
  async begin(name) {
    const folder = path.join(os.homedir(), "Downloads");
    await fs.mkdir(folder, { recursive: true });
    const safeName = name.replace(/[\p{C}\\/:*?"<>|]|^[. ]+/gu, "_").slice(-80);
    const { name: stem, ext } = path.parse(safeName || "download");
    for (let copy = 0; ; copy++) {
      const suffix = copy ? ` (${copy})` : "";
      const file = path.join(folder, `${stem}${suffix}${ext}`);
      try {
        await fs.writeFile(file, "", { flag: "wx" });
        this.#begun.add(file);
        return file;
      } catch (error) {
        if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EEXIST") throw error;
      }
    }
  }

  /**
   * @param {string} file
   * @param {string} base64
   */
  async append(file, base64) {
    if (!this.#begun.has(file)) throw new Error(`${file} is not a download`);
    await fs.appendFile(file, base64, "base64");
  }
}
