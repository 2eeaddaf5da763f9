// A wall clock that a test can set, for a gateway and all that it starts. The monotonic one runs on.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

export class SettableClock {
  #offsetSeconds = 0;

  constructor(scope) {
    this.file = path.join(scope.folder(), "offset");
    this.move(0);
    const [library] = fs.globSync("/usr/lib/*/faketime/libfaketimeMT.so.1");
    this.env = {
      LD_PRELOAD: library ?? assert.fail("libfaketime is not installed"),
      FAKETIME_TIMESTAMP_FILE: this.file,
      FAKETIME_NO_CACHE: "1",
      FAKETIME_DONT_FAKE_MONOTONIC: "1",
      FAKETIME_DISABLE_SHM: "1",
      NO_FAKE_STAT: "1",
    };
  }

  move(seconds) {
    this.#offsetSeconds += seconds;
    const sign = this.#offsetSeconds < 0 ? "" : "+";
    fs.writeFileSync(`${this.file}.new`, `${sign}${this.#offsetSeconds}\n`);
    fs.renameSync(`${this.file}.new`, this.file);
  }

  set(time) {
    this.move(Math.round((Date.parse(time) - Date.now()) / 1000) - this.#offsetSeconds);
  }
}
