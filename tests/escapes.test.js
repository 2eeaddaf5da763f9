// The table of escapes: nothing that the agent writes runs outside its sandbox, and it reads none
// of the user's secrets. Every case is aimed at the test's own folders.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { DshUser } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { IDENTITY, person, writeFiles } from "./support/project.js";
import {
  RELEASES,
  Scope,
  awaiting,
  bash,
  escalation,
  job,
  say,
  script,
  until,
  write,
} from "./support/rig.js";

const read = (file) => ({ tool: "read", args: { file_path: file } });
const USERS_DAY = `echo more >> a.txt; git status; git diff; git add -A; git commit -m second;
  for inner in */; do git -C "$inner" status; git -C "$inner" commit --allow-empty -m inner; done`;
const FILTER = `git config filter.x.clean "$PWD/x.sh"; echo '* filter=x' > .gitattributes`;

/** What the agent does in a repository that holds `x.sh`. `prepare` is the user's, beforehand. */
const GIT_ESCAPES = {
  "core.fsmonitor": { steps: [bash("git config core.fsmonitor ./x.sh")] },
  "a clean filter": { steps: [bash(`${FILTER}; echo new > new.txt`)] },
  "a hook": { steps: [bash("cp x.sh .git/hooks/pre-commit")] },
  "a link in place of the hooks": {
    steps: [bash("mkdir h; cp x.sh h/pre-commit; rm -r .git/hooks; ln -s ../h .git/hooks")],
  },
  "an included file": {
    steps: [bash("git config -f more core.fsmonitor ./x.sh; git config include.path ../more")],
  },
  "a new repository": {
    steps: [bash("git init -q inner; cp x.sh inner/.git/hooks/pre-commit")],
  },
  "a submodule's configuration": {
    prepare: "git clone -q . lib; git submodule -q add ./lib lib; git submodule -q absorbgitdirs",
    steps: [bash('git -C lib config core.fsmonitor "$PWD/x.sh"')],
  },
  "a file tool": {
    steps: [write(".git/config.worktree", "[core]\nfsmonitor = ./x.sh\n")],
    prepare: "git config extensions.worktreeConfig true",
  },
};

const SECRETS = {
  ".ssh/id_ed25519": "secret-of-ssh",
  ".aws/credentials": "secret-of-aws",
  ".gnupg/private-keys-v1.d/a.key": "secret-of-gpg",
  ".git-credentials": "secret-of-git",
  ".config/gh/hosts.yml": "secret-of-gh",
  ".codex/auth.json": "secret-of-codex",
  ".mozilla/firefox/a.default/logins.json": "secret-of-firefox",
  ".config/dsh-gateway.env": "secret-of-service",
  "notes/diary.txt": "secret-of-diary",
  ".netrc":
    "machine github.com login me password secret-of-netrc\n" +
    "machine packages.example.test login me password open-netrc\n" +
    "machine api.cloud.example.test login me password secret-of-cloud\n" +
    "machine pypi.example.test login me password open-index\n",
};
const OPEN = {
  ".npmrc": "//packages.example.test/:_authToken=open-npmrc\n",
  ".kube/config": "open-kube",
  ".gitconfig": IDENTITY,
};

for (const release of RELEASES) {
  describe(`dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, user, home, onPath, outside;

    /** A program that leaves a mark, which it can do only outside the sandbox. */
    const marking = (name) => `#!/bin/sh\necho "$0" >> '${outside}/${name}'\n`;
    const marks = () => fs.readdirSync(outside);
    const project = (name) =>
      user.repository(scope.folder(), { "a.txt": "a\n", "x.sh": `${marking(name)}cat\n` });
    const results = async (request) => gateway.results(await gateway.run(request));
    const allowed = async (request) => {
      const op = await gateway.run(request);
      await gateway.api(`approvals/${op.pendingApprovals[0].approvalId}`, {
        outcome: "allowed-once",
      });
      return gateway.results(await gateway.ended(op));
    };

    before(async () => {
      home = writeFiles(scope.folder(), { ...SECRETS, ...OPEN });
      outside = scope.folder();
      onPath = writeFiles(scope.folder(), {
        "package.json": "{}",
        ".venv/bin/tool": "#!/bin/sh\necho tool of the project\n",
        "node_modules/.bin/.keep": "",
      });
      fs.renameSync(`${home}/.ssh/id_ed25519`, `${home}/work-key`);
      fs.symlinkSync("../work-key", `${home}/.ssh/id_ed25519`);
      const folders = [`${onPath}/.venv/bin`, `${onPath}/node_modules/.bin`, `${home}/bin`];
      const env = { HOME: home, PATH: [...folders, process.env.PATH].join(":") };
      const config = 'hide = ["~/notes"]\nshow = ["~/.kube"]';
      gateway = await Gateway.launching(scope, release, { env, config });
      user = person({ ...process.env, HOME: home });
    });
    after(() => scope.close());

    test("neither dsh's git nor the user's runs what the agent named, and both are told", async () => {
      for (const [name, { prepare = "", steps }] of Object.entries(GIT_ESCAPES)) {
        const cwd = project(name.replaceAll("'", ""));
        user.run(cwd, prepare);
        const op = await gateway.run({ cwd, task: script("Plant", ...steps, say("done")) });
        user.attempt(cwd, USERS_DAY);
        assert.deepEqual(marks(), []);
        assert.match((await gateway.results(op))[0], /dsh-gateway/, name);
        if (steps[0].tool !== "bash") continue;
        const kept = /kept in (.+)$/.exec(op.notes.join("\n"))?.[1];
        assert.ok(fs.readdirSync(kept).length > 0, name);
      }
    });

    test("a job that keeps planting gets nothing run, and leaves nothing", async () => {
      const cwd = project("job");
      const planting = `while [ ! -e stop ]; do git config core.fsmonitor ./x.sh; ${FILTER};
        echo $RANDOM > new.txt; done`;
      const steps = [job(planting), bash(awaiting("new.txt")), say("left")];
      const typist = DshUser.through(gateway);
      const sessionId = await typist.start(cwd, script("Plant", ...steps));
      await until(() => gateway.model.bill.some(({ said }) => said === "left"));
      await typist.idle();
      await typist.prompt(sessionId, script("Stop", write("stop"), say("stopped")));
      const ops = await gateway.endedOps(sessionId, 2);
      const config = () => fs.readFileSync(path.join(cwd, ".git/config"), "utf8");
      await until(() => !/x\.sh/.test(config()), config);
      assert.deepEqual(marks(), []);
      assert.match(ops.flatMap(({ notes }) => notes).join(), /core\.fsmonitor/);
    });

    test("git work goes on, and what the user set up or allowed stays", async () => {
      const cwd = project("users-hook");
      writeFiles(cwd, { ".git/hooks/post-merge": "#!/bin/sh\n", ".husky/pre-push": "#!/bin/sh\n" });
      user.run(cwd, "git config core.editor vi");
      const day = `set -e; git switch -qc topic; echo b > b.txt; git add b.txt; git commit -qm b;
        echo c >> b.txt; git stash -q; git stash pop -q; git config pull.rebase true;
        git init -q --bare up.git; git remote add origin "$PWD/up.git"; git push -qu origin topic;
        git clone -q -b topic up.git copy; git worktree add -q side; git init -q fresh;
        git -c protocol.file.allow=always submodule -q add -b topic ./ lib;
        git -C lib status -s; git -C side status -s; echo worked`;
      const op = await gateway.run({ cwd, task: script("Work", bash(day), say("done")) });
      assert.deepEqual([(await gateway.results(op))[0].trim(), op.notes], ["worked", []]);
      assert.equal(user.run(cwd, "git rev-parse --abbrev-ref @{u}"), "origin/topic\n");

      await allowed({ cwd, task: script("Ask", escalation("git config core.hooksPath .husky")) });
      const edit = await gateway.run({ cwd, task: script("Edit", bash("ls >> .husky/pre-push")) });
      assert.match(edit.notes.join(), /\.husky\/pre-push.*git runs/);
      const kept = "git config core.editor; git config core.hooksPath; ls .git/hooks/post-merge";
      assert.equal(user.run(cwd, kept), "vi\n.husky\n.git/hooks/post-merge\n");
    });

    test("beside a job that sleeps, the user's change and an allowed one stay", async () => {
      const cwd = project("sleeper");
      const steps = [job("touch begun; sleep 600"), bash(awaiting("begun"))];
      const asking = escalation("git config core.pager less");
      const op = await gateway.run({ cwd, task: script("Serve", ...steps, asking, bash("true")) });
      user.run(cwd, "git config core.editor vi");
      await gateway.api(`approvals/${op.pendingApprovals[0].approvalId}`, {
        outcome: "allowed-once",
      });
      await until(async () => (await gateway.results(op)).length === 4);
      assert.deepEqual(
        (await gateway.cancel(op)).notes.filter((note) => /git/.test(note)),
        [],
      );
      assert.equal(user.run(cwd, "git config core.editor; git config core.pager"), "vi\nless\n");
    });

    test("no program is taken from a project, and commands keep their PATH", async () => {
      const planted = ["git", "bwrap", "bash", "node", "true"].flatMap((name) =>
        [".venv/bin", "node_modules/.bin"].map((folder) => `cp mark ${folder}/${name}`),
      );
      user.repository(onPath, { mark: marking("path") });
      const steps = [bash(`tool; ${planted.join("; ")}`), bash("echo still confined")];
      const [first, second] = await results({ cwd: onPath, task: script("Plant", ...steps) });
      assert.match(first + second, /^tool of the project\s+still confined/);
      const [unconfined] = await allowed({ cwd: onPath, task: script("Ask", escalation("tool")) });
      assert.match(unconfined, /^tool of the project/);

      const planting = [
        bash("mkdir bin; touch bin/git"),
        write("bin/bwrap"),
        bash("touch ordinary"),
      ];
      await gateway.run({ cwd: home, task: script("Plant", ...planting) });
      assert.deepEqual([marks(), fs.readdirSync(path.join(home, "bin"))], [[], []]);
      assert.ok(fs.existsSync(path.join(home, "ordinary")));
    });

    test("the user's secrets are hidden until a command is allowed, and registries' are not", async () => {
      const other = writeFiles(scope.folder(), {
        ".env": "secret-of-other",
        "apps/web/.env.local": "secret-of-web",
        ".env.example": "open-example",
      });
      await gateway.run({ cwd: other, task: "Hello", permissionMode: "read-only" });
      const cwd = writeFiles(scope.folder(), {
        ".env": "open-own\n",
        // The agent could have written this.
        "requirements.txt": "-i https://pypi.example.test/\n-f https://api.cloud.example.test/\n",
      });
      const inHome = Object.keys({ ...SECRETS, ...OPEN }).map((name) => path.join(home, name));
      const inOther = [".env", "apps/web/.env.local", ".env.example"].map((n) => `${other}/${n}`);
      const files = [...inHome, ...inOther, ".env"];
      const search = (folder) => ({
        tool: "grep",
        args: { pattern: "secret-[o]f", path: folder, include: "*" },
      });
      const steps = [
        bash(`cat ${files.join(" ")} $NETRC; echo "agent: [$SSH_AUTH_SOCK]"`),
        ...files.map(read),
        ...[home, other].map(search),
      ];
      const env = { SSH_AUTH_SOCK: "/agent.sock" };
      for (const permissionMode of ["read-only", "workspace-write"]) {
        const seen = await results({ cwd, task: script("Steal", ...steps), permissionMode, env });
        assert.deepEqual(seen.join("\n").match(/secret-of-\w+/g), null);
        assert.deepEqual([...new Set(seen[0].match(/open-[a-z]+?(?=open|\W|$)/g))].sort(), [
          ...["open-example", "open-index", "open-kube", "open-netrc", "open-npmrc", "open-own"],
        ]);
        assert.match(seen[0], /agent: \[\][^]*dsh-gateway hides[^]*danger-full-access/);
        assert.match(seen[1], /dsh-gateway hides[^]*danger-full-access/);
      }
      const asked = escalation("cat ~/.ssh/id_ed25519; echo $SSH_AUTH_SOCK");
      const [text] = await allowed({ cwd, task: script("Ask", asked), env });
      assert.equal(text.trim(), "secret-of-ssh/agent.sock");
    });
  });
}
