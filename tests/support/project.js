// A git repository on disk, and the git of the person who owns it.
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

export const IDENTITY = "[user]\n\tname = Tester\n\temail = tester@example.test\n";

/** Writes files, given by their paths from `folder`. One that begins with `#!` is executable. */
export function writeFiles(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    const file = path.join(folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
  return folder;
}

/** A person whose home folder is `env.HOME`. */
export function person(env) {
  const options = (cwd) => ({ cwd, env, encoding: "utf8", stdio: "pipe" });
  const run = (cwd, command) => execFileSync("bash", ["-ec", command], options(cwd));
  return {
    run,
    attempt: (cwd, command) => spawnSync("bash", ["-c", command], options(cwd)),
    repository(folder, files = { "a.txt": "a\n" }) {
      run(writeFiles(folder, files), "git init -q -b main; git add -A; git commit -qm first");
      return folder;
    },
  };
}
