// A project and a task whose changes have every mark that a client shows.
import { IDENTITY, person, writeFiles } from "./project.js";
import { bash, say, script, write } from "./rig.js";

/** A repository with two tracked files and two ignored ones. */
export function untidyProject(scope) {
  const HOME = writeFiles(scope.folder(), { ".gitconfig": IDENTITY });
  return person({ ...process.env, HOME }).repository(scope.folder("商店"), {
    ".gitignore": ".env\n*.log\n",
    ".env": "TOKEN=made-up\n",
    "cart.js": "round(total)\n",
    "debug.log": "old\n",
  });
}

/** It adds a file by name. Its command changes a tracked file, and deletes and changes ignored ones. */
export const UNTIDY_TASK = script(
  "Tidy up",
  write("notes.md", "<b>notes</b>"),
  bash("sed -i s/round/floor/ cart.js && rm .env && echo new >> debug.log"),
  say("Tidied."),
);
