// Undo, apply and rewind with no git, on a disk that ignores case and whose open files are locked.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { writeFiles } from "../support/project.js";
import { Scope, say, script, write } from "../support/rig.js";
import { launch } from "./dsh-package.js";
import { holdOpen, onWindows, program, pwsh } from "./windows.js";

const read = (file) => ({ tool: "read", args: { file_path: file } });
const rewrite = (file, text) => [read(file), write(file, text)];
/** By way of a third name, since Wine's rename does nothing if only the case differs. */
const rename = (from, to) => pwsh(`ren ${from} between; ren between ${to}`);

/** Each file's text, and `null` for each folder, by paths as the disk spells them. */
function contents(folder) {
  const entry = (name) => {
    const file = path.join(folder, name);
    return [name, fs.statSync(file).isFile() ? fs.readFileSync(file, "utf8") : null];
  };
  return Object.fromEntries(fs.readdirSync(folder, { recursive: true }).map(entry));
}

describe("undo", () => {
  const scope = new Scope();
  let gateway;

  before(async () => (gateway = await launch(scope)));
  after(async () => {
    await gateway.cli(["stop"]);
    await scope.close();
  });

  const move = ({ opId }, action, request = {}) => gateway.api(`ops/${opId}/${action}`, request);
  const listed = ({ changes }) =>
    changes.files.map(({ status, path, doubt }) => [status, path, doubt ?? []].flat().join(" "));

  /** Runs an op in a new project that has these files. */
  async function work(files, ...steps) {
    const folder = writeFiles(scope.folder("撤销"), files);
    const original = contents(folder);
    const op = await gateway.run({
      cwd: onWindows(folder),
      task: script("Work", ...steps, say("完成")),
      permissionMode: "danger-full-access",
    });
    assert.equal(op.status, "ok", JSON.stringify(op));
    return { folder, op, original, changed: contents(folder) };
  }

  async function goesBackAndForth({ folder, op, original, changed }) {
    await move(op, "undo");
    assert.deepEqual(contents(folder), original);
    await move(op, "apply");
    assert.deepEqual(contents(folder), changed);
  }

  test("file tools' writes are undone and applied, and a worktree lands", async () => {
    const steps = [...rewrite("旧.txt", "two\r\n"), write("新\\二.txt")];
    const done = await work({ "旧.txt": "one\r\n" }, ...steps);
    assert.deepEqual(listed(done.op), ["added 新/二.txt", "modified 旧.txt"]);
    await goesBackAndForth(done);

    const task = script("Work", write("新\\三.txt"));
    const copy = await gateway.run({ cwd: onWindows(done.folder), task, worktree: true });
    assert.equal(copy.status, "ok", JSON.stringify(copy));
    const { moved, worktree } = await move(copy, "apply");
    assert.deepEqual([moved, worktree], [["新/三.txt"], null]);
    assert.deepEqual(contents(done.folder), { ...done.changed, "新/三.txt": "x" });
  });

  test("a rename that changes only case is undone, of a file and of a folder", async () => {
    const files = { "Readme.md": "说明", "Src/a.txt": "a" };
    const done = await work(files, rename("Readme.md", "README.md"), rename("Src", "src"));
    assert.deepEqual(done.changed, { "README.md": "说明", src: null, "src/a.txt": "a" });
    assert.deepEqual(listed(done.op), [
      "added README.md",
      "deleted Readme.md",
      "deleted Src/a.txt",
      "added src/a.txt",
    ]);
    await goesBackAndForth(done);
  });

  test("a write to a file under another case is undone", async () => {
    const done = await work({ "Docs/Readme.md": "old" }, ...rewrite("docs\\README.MD", "new"));
    assert.deepEqual(Object.values(done.changed), [null, "new"]);
    await goesBackAndForth(done);
  });

  test("a read-only file comes and goes", async () => {
    const done = await work({ "a.txt": "a" }, pwsh("echo b> b.txt; attrib +r b.txt"));
    assert.equal(fs.statSync(path.join(done.folder, "b.txt")).mode & 0o200, 0);
    await goesBackAndForth(done);
  });

  for (const [how, held, sharing] of [
    ["files that others may only read", ["乙.txt", "甲.txt"], "r"],
    ["a file that others may not even read", ["乙.txt"], "-"],
    ["a folder that a terminal is in", ["新"], "rw"],
  ]) {
    test(`an undo changes nothing and names ${how}, and works once they are closed`, async (t) => {
      const steps = [...rewrite("甲.txt", "new"), ...rewrite("乙.txt", "new"), write("新/丙.txt")];
      const done = await work({ "甲.txt": "old", "乙.txt": "old" }, ...steps);
      const hold = (name) => holdOpen(Scope.of(t), path.join(done.folder, name), sharing);
      const closers = await Promise.all(held.map(hold));
      const { status, json } = await gateway.call(`ops/${done.op.opId}/undo`, {});
      assert.deepEqual([status, json.paths], [409, held], json.detail);
      assert.match(json.detail, /nothing was changed.*another program/);
      assert.deepEqual(contents(done.folder), done.changed);

      for (const close of closers) await close();
      await goesBackAndForth(done);
    });
  }

  test("an editor that shares its file is not in the way", async (t) => {
    const done = await work({ "甲.txt": "old" }, ...rewrite("甲.txt", "new"));
    await holdOpen(Scope.of(t), path.join(done.folder, "甲.txt"), "rwd");
    await move(done.op, "undo");
    assert.equal(contents(done.folder)["甲.txt"], "old");
  });

  test("a running program that the op made holds up neither undo nor apply", async (t) => {
    // To Wine, a file that `copy` makes is as old as its source.
    const source = `fs.readFileSync(process.argv[1])`;
    const copy = pwsh(
      `node -e "fs.writeFileSync(process.argv[2], ${source})" ${onWindows(program("hold"))} z.exe`,
    );
    const { folder, op, original, changed } = await work(
      { "a.txt": "old" },
      ...rewrite("a.txt", "new"),
      copy,
    );
    const end = await holdOpen(Scope.of(t), scope.folder(), "rwd", path.join(folder, "z.exe"));
    assert.deepEqual(listed(op), ["modified a.txt", "added z.exe"]);
    await move(op, "undo");
    // Windows renames a running program, but does not delete it.
    const [spare, ...rest] = fs.readdirSync(folder);
    assert.match(spare, /^\.dsh-gateway-/);
    assert.deepEqual(rest, ["a.txt"]);
    await move(op, "apply");
    await end();
    await goesBackAndForth({ folder, op, original, changed });
  });

  test("a rewind that meets an open file leaves all as it is, and can be repeated", async (t) => {
    const { folder, op: first, changed } = await work({}, write("Notes.txt", "one"));
    const { sessionId } = first;
    const steps = [...rewrite("Notes.txt", "two"), rename("Notes.txt", "NOTES.txt")];
    const task = script("改名", ...steps);
    const second = await gateway.run({ sessionId, task, permissionMode: "danger-full-access" });

    const close = await holdOpen(Scope.of(t), path.join(folder, "NOTES.txt"), "r");
    const refused = await gateway.cli(["rewind", second.opId, "--yes", "--lang", "zh"]);
    assert.notEqual(refused.code, 0);
    assert.match(refused.err, /没有做任何改动.*其他程序.*NOTES\.txt/);
    assert.deepEqual(contents(folder), { "NOTES.txt": "two" });

    await close();
    const rewound = await move(second, "rewind");
    assert.deepEqual([rewound.prompt, contents(folder)], [task, changed]);
    const next = await gateway.run({ cwd: onWindows(folder), session: "continue", task: "Go on" });
    assert.equal(next.sessionId, rewound.sessionId);
    assert.doesNotMatch(JSON.stringify(gateway.model.latest.get(next.sessionId).messages), /改名/);
  });
});
