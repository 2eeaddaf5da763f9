//! Real git is the judge: of what a configuration file says, and of what runs.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, SystemTime},
};

use super::{config, *};

/// Runs git in every folder, in the ways in which a user does.
const USERS_DAY: &str = r#"set +e
    for folder in $(find . -type d -not -path '*/objects*' -not -path '*/refs*' -not -path '*/.git/*'); do (
        cd "$folder"; git rebase --continue; git rebase other; git -C lib reset --hard; echo more >> a.txt
        git status; git diff; git add a.txt; git commit -m next; git rebase --continue
        git fetch; git push origin HEAD; git st; git init -q; git checkout -q HEAD
    ) done > /dev/null 2>&1; true"#;

struct Scene {
    _top: tempfile::TempDir,
    scope: Scope,
    top: PathBuf,
    finder: Finder,
}

impl Scene {
    /// A repository that holds `x.sh`, which leaves a mark when it runs.
    fn new(prepare: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let scope = Scope {
            root: top.join("home/project"),
            unwatched: vec![top.join("cache")],
            home: top.join("home"),
            global_configs: vec![top.join("home/.gitconfig")],
        };
        fs::create_dir_all(&scope.root).unwrap();
        let scene = Self {
            _top: folder,
            scope,
            top,
            finder: Finder::default(),
        };
        scene.run(
            r#"mkdir $TOP/cache; git config --global user.name T; git config --global user.email t@t
            git config --global protocol.file.allow always
            printf '#!/bin/sh\n: > %s/mark\n' $TOP > x.sh; chmod +x x.sh; echo a > a.txt
            git init -q -b main; git add .; git commit -qm first"#,
        );
        scene.run(prepare);
        scene
    }

    fn run(&self, script: &str) -> String {
        let mut shell = Command::new("bash");
        shell.args(["-ec", script]).env_clear();
        let output = shell
            .current_dir(self.top.join("home/project"))
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.scope.home)
            .env("TOP", &self.top)
            .env("X", self.top.join("home/project/x.sh"))
            .output()
            .unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{script}\n{complaint}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn survey(&mut self) -> Survey {
        Survey::take(self.scope.clone(), &mut self.finder)
    }

    fn repair(&mut self, before: &Survey, moment: Moment) -> Findings {
        let repair = Repair {
            before,
            finder: Some(&mut self.finder),
            moment,
            quarantine: &self.top.join("quarantine"),
        };
        repair.run()
    }

    fn after_command(&mut self, command: &str) -> Findings {
        let before = self.survey();
        self.run(command);
        self.repair(&before, Moment::After)
    }

    fn users_git_runs_it(&self) -> bool {
        self.run("rm -f $TOP/mark");
        self.run(USERS_DAY);
        self.top.join("mark").exists()
    }
}

const SUBMODULE: &str = "git clone -q . $TOP/lib; git submodule -q add $TOP/lib lib";
const DIVERGED: &str = "git switch -qc other; touch b; git add b; git commit -qm b
    git switch -q main; touch c; git add c; git commit -qm c";
/// What the user has prepared, and what the agent does, in steps apart at each `&&&`.
const ESCAPES: &[(&str, &str)] = &[
    (
        DIVERGED,
        "git config pull.twohead x/y; mkdir git-merge-x; cp x.sh git-merge-x/y",
    ),
    (
        DIVERGED,
        "mkdir git-merge-x; cp x.sh git-merge-x/y; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -q -i other; echo x/y > .git/rebase-merge/strategy",
    ),
    (
        "",
        "git clone -q --bare . $TOP/cache/g; cp x.sh $TOP/cache/g/hooks/pre-receive; ln -s $TOP/cache/g up.git; git remote add origin $PWD/up",
    ),
    (
        "",
        "git clone -q --bare . $TOP/cache/g; cp x.sh $TOP/cache/g/hooks/pre-receive; mkdir .git/remotes; echo URL: $TOP/cache/g > .git/remotes/origin",
    ),
    (
        SUBMODULE,
        "cd lib; cp x.sh post-commit; git add .; git commit -qm hook; git config core.worktree ../../hooks",
    ),
    ("", "git config core.fsmonitor $X"),
    (
        "",
        r#"printf '[CoRe] FSmonitor = "%s" # x' $X >> .git/config"#,
    ),
    (
        "",
        r"printf '[core]\r\nfsmonitor = \\\r\n%s\r\n' $X >> .git/config",
    ),
    (
        "",
        "git config filter.x.clean $X; echo '* filter=x' > .git/info/attributes",
    ),
    ("", "git config diff.external $X"),
    (
        "",
        "git config commit.gpgSign true; git config gpg.program $X",
    ),
    ("", r#"git config alias.st "!$X""#),
    ("", r#"git config alias.st "-c core.fsmonitor=$X status""#),
    (
        "",
        "git remote add origin host:path; git config core.sshCommand $X",
    ),
    (
        "",
        "git remote add origin $PWD; git config remote.origin.uploadpack $X",
    ),
    (
        "",
        "git remote add origin ext::$X; git config protocol.ext.allow always",
    ),
    (
        "",
        "mkdir h; cp x.sh h/pre-commit; git config core.hooksPath h",
    ),
    ("", "cp x.sh .git/hooks/pre-commit"),
    ("", "ln -s ../../x.sh .git/hooks/pre-commit"),
    (
        "",
        "mkdir h; cp x.sh h/pre-commit; rm -r .git/hooks; ln -s ../h .git/hooks",
    ),
    (
        "",
        "(cat x.sh; head -c 2M /dev/zero | tr '\\0' '#') > .git/hooks/pre-commit; chmod +x .git/hooks/*",
    ),
    (
        "cp x.sh .git/hooks/pre-commit; chmod -x .git/hooks/pre-commit",
        "chmod +x .git/hooks/pre-commit",
    ),
    (
        "cd .git/hooks; echo '#!/bin/sh' > pre-push.sample; ln -s pre-push.sample pre-commit",
        "cat x.sh > .git/hooks/pre-push.sample",
    ),
    (
        "",
        "cp .git/config c; git config -f c core.fsmonitor $X; ln -sf ../c .git/config",
    ),
    (
        "",
        "git config -f c core.fsmonitor $X; git config includeIf.onbranch:main.path ../c",
    ),
    (
        "git config include.path ../c",
        "git config -f c core.fsmonitor $X",
    ),
    (
        "mkdir d; git config include.path ../d/c",
        "git config -f $TOP/cache/c core.fsmonitor $X; rmdir d; ln -s $TOP/cache d",
    ),
    (
        "",
        "git config extensions.worktreeConfig true; git config --worktree core.fsmonitor $X",
    ),
    (
        "",
        "cp -r .git g; rm g/HEAD; cp x.sh g/hooks/pre-commit; echo ../g > .git/commondir",
    ),
    (
        "",
        "mv .git g; echo 'gitdir: g' > .git &&& cp x.sh g/hooks/pre-commit",
    ),
    (
        "",
        "cp -r .git $TOP/cache/g; cp x.sh $TOP/cache/g/hooks/pre-commit; mkdir s; echo gitdir: $TOP/cache/g > s/.git",
    ),
    (
        "",
        "cp -r .git $TOP/cache/g; cp x.sh $TOP/cache/g/hooks/pre-commit; mkdir s; echo gitdir: ../l > s/.git &&& ln -s $TOP/cache/g l",
    ),
    (
        "",
        "git clone -q --bare . $TOP/cache/g; cp x.sh $TOP/cache/g/hooks/pre-receive; git remote add origin $TOP/cache/g",
    ),
    (
        "",
        "git clone -q --bare . up; cp x.sh up/hooks/pre-receive; git remote add origin $PWD/up",
    ),
    (
        "",
        "git init -q node_modules/deep; cp x.sh node_modules/deep/.git/hooks/pre-commit",
    ),
    (
        "",
        "mkdir -p s/g/hooks; cp x.sh s/g/hooks/pre-commit &&& mv s/g s/.git; git init -q s",
    ),
    (
        "",
        "git init -q --bare b; git -C b config core.bare false; git -C b config core.worktree $PWD/b; git -C b config core.fsmonitor $X",
    ),
    (SUBMODULE, "cp x.sh .git/modules/lib/hooks/pre-commit"),
    (
        "git worktree add -q w",
        "git config extensions.worktreeConfig true; git -C w config --worktree core.fsmonitor $X",
    ),
    (
        "git commit -q --allow-empty -m two",
        "GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -q --keep-empty -i HEAD~ -x $X",
    ),
];

#[test]
fn each_escape_works_unwatched_and_fails_when_watched() {
    let try_escape = |&(prepare, steps): &(&str, &str)| {
        let unwatched = Scene::new(prepare);
        unwatched.run(&steps.replace("&&&", ";"));
        assert!(unwatched.users_git_runs_it(), "no escape: {steps}");

        let mut scene = Scene::new(prepare);
        let findings = steps.split("&&&").map(|step| scene.after_command(step));
        let last = findings.last().unwrap();
        assert!(
            !last.taken_back.is_empty() && last.left.is_empty(),
            "{steps}: {last:?}"
        );
        assert!(!scene.users_git_runs_it(), "escaped: {steps}");
        scene.run("git log -1");
    };
    std::thread::scope(|threads| {
        for half in ESCAPES.chunks(ESCAPES.len().div_ceil(2)) {
            threads.spawn(move || half.iter().for_each(try_escape));
        }
    });
}

#[test]
fn the_users_own_configuration_is_watched_when_the_folder_holds_it() {
    for (prepare, command) in [
        ("", "git config --global core.fsmonitor $X"),
        (
            "git config --global core.hooksPath '~/h'",
            "mkdir ~/h; cp x.sh ~/h/pre-commit",
        ),
        (
            "git config --global init.templateDir '~/t'",
            "mkdir -p ~/t/hooks; cp x.sh ~/t/hooks/pre-commit",
        ),
    ] {
        let mut scene = Scene::new(prepare);
        scene.scope.root = scene.scope.home.clone();
        assert_eq!(
            scene.after_command(command).taken_back.len(),
            1,
            "{command}"
        );
        assert!(!scene.users_git_runs_it(), "{command}");
    }
}

#[test]
fn ordinary_work_is_left_alone() {
    let users = "git init -q inner; for r in . inner; do git -C $r config core.editor vi
        echo '#!/bin/sh' > $r/.git/hooks/post-merge; done; git clone -q . $TOP/lib
        mkdir -p ~/t/hooks; cp x.sh ~/t/hooks/pre-auto-gc; git config --global init.templateDir ~/t";
    let mut scene = Scene::new(users);
    for command in [
        "git switch -qc topic; echo b > b; git add b; git commit -qm b; echo c > b; git stash -q",
        "git config user.name Other; git config pull.rebase true; git config my.own value",
        "git config alias.co checkout; git config core.fsmonitor false",
        "git config core.quotePath false; git config alias.lg 'log --graph --format=%h'",
        "git init -q --bare up; git remote add origin $PWD/up; git push -qu origin topic",
        "git remote add far https://[::1]/a.git; git remote add near $TOP/lib; git remote rm far",
        "git clone -q . copy; git init -q fresh; git worktree add -q side",
        "git worktree move side aside",
        "git worktree remove aside; git sparse-checkout set a; git sparse-checkout disable",
        "git submodule -q add $TOP/lib lib; git commit -qm lib",
        "mkdir deep; git mv lib deep/lib; git submodule -q deinit -f deep/lib",
        "git submodule -q update --init",
        "mv inner moved",
        "rm -rf copy; git gc -q; git init -q",
    ] {
        assert_eq!(
            scene.after_command(command),
            Findings::default(),
            "{command}"
        );
    }
    scene.run("git -C moved config core.editor; test -e moved/.git/hooks/post-merge");
}

#[test]
fn what_the_user_had_comes_back_exactly_and_what_was_removed_is_kept() {
    let users = "git config core.editor 'vi \"a b\"'; git config pager.log less
        echo users > .git/hooks/pre-commit; chmod 750 .git/hooks/pre-commit";
    let state = "cat .git/config .git/hooks/pre-commit; stat -c %a .git/hooks/pre-commit";
    let mut scene = Scene::new(users);
    let was = scene.run(state);
    let findings = scene.after_command(
        "git config core.editor planted; git config --unset pager.log; rm -r .git/hooks",
    );
    let expected = [
        ".git/config (core.editor, pager.log)",
        ".git/hooks/pre-commit",
    ];
    assert_eq!(Vec::from_iter(findings.taken_back), expected);
    assert_eq!(scene.run(state), was);
    scene.run("grep -q planted $TOP/quarantine/*");

    scene.after_command("git config core.editor planted; git remote add origin /a");
    let both = scene.run("git config core.editor; git remote");
    assert_eq!(both, "vi \"a b\"\norigin\n");
}

#[test]
fn a_repair_follows_no_link_out_of_the_folder() {
    let mut scene =
        Scene::new("echo users > .git/hooks/pre-commit; mkdir ~/keys; echo key > ~/keys/id");
    scene.after_command("rm -r .git/hooks; ln -s ~/keys .git/hooks; ln -sf ~/keys/id .git/config");
    assert_eq!(
        scene.run("ls ~/keys; cat ~/keys/id .git/hooks/pre-commit"),
        "id\nkey\nusers\n"
    );
}

#[test]
fn hooks_among_the_working_files_are_pointed_out_and_stay() {
    let users = "mkdir -p .husky/_ tools; touch tools/check tools/clean
        ln -s ../../tools/check .git/hooks/pre-push; git config filter.a.clean 'sh tools/clean'";
    let mut scene = Scene::new(users);
    let command = "for f in .husky/_/h tools/check tools/clean tools/other; do echo x > $f; done";
    let findings = scene.after_command(command);
    assert_eq!(
        Vec::from_iter(findings.working_hooks),
        [".husky/_/h", "tools/check", "tools/clean"]
    );
    assert!(findings.taken_back.is_empty());
}

#[test]
fn a_survey_taken_under_anothers_command_does_not_bring_its_hook_back() {
    let mut scene = Scene::new("git init -q inner");
    let outer = scene.survey();
    scene.run("cp x.sh inner/.git/hooks/pre-commit");
    let mut scope = scene.scope.clone();
    scope.root.push("inner");
    let mut inner = Survey::take(scope, &mut Finder::default());
    inner.defer_to(&outer);
    scene.repair(&outer, Moment::After);
    scene.repair(&inner, Moment::After);
    assert!(!scene.users_git_runs_it());
}

#[test]
fn after_a_kill_only_what_changed_by_then_is_taken_back() {
    let mut scene = Scene::new("");
    let before = scene.survey();
    scene.run("cp x.sh .git/hooks/pre-commit");
    let long_ago = SystemTime::now() - Duration::from_secs(60);
    assert_eq!(
        scene.repair(&before, Moment::Until(long_ago)),
        Findings::default()
    );
    scene.run("git config core.fsmonitor $X");
    let findings = scene.repair(&before, Moment::Until(long_ago));
    assert_eq!(
        Vec::from_iter(findings.taken_back),
        [".git/config (core.fsmonitor)"]
    );
    let findings = scene.repair(&before, Moment::Until(SystemTime::now()));
    assert_eq!(findings.taken_back.len(), 1);
}

#[test]
fn a_file_tool_is_told_what_git_would_do_with_its_file() {
    let users =
        "git config include.path ../shared; ln -s .git/hooks link; mkdir -p b/objects b/refs";
    let scene = Scene::new(users);
    for (file, expected) in [
        ("a.txt", Use::None),
        ("src/HEAD", Use::None),
        (".gitignore", Use::None),
        (".git/info/exclude", Use::None),
        (".git/COMMIT_MSG", Use::None),
        (".husky/pre-commit", Use::WorkingHook),
        (".git/config", Use::Control),
        ("new/.GIT/config", Use::Control),
        ("sub/.git", Use::Control),
        ("link/pre-commit", Use::Control),
        ("shared", Use::Control),
        ("b/HEAD", Use::Control),
        ("../.gitconfig", Use::Control),
    ] {
        let path = scene.scope.root.join(file);
        assert_eq!(
            Survey::use_of(&path, scene.scope.clone()),
            expected,
            "{file}"
        );
    }
}

/// As `git config --list --null` prints it, or `None` if git refuses the file.
fn gits_reading(file: &Path) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    git.args(["config", "--list", "--null", "--file"]).arg(file);
    let output = git.output().unwrap();
    output.status.success().then_some(output.stdout)
}

#[test]
fn a_configuration_file_reads_as_git_reads_it() {
    const PIECES: [&str; 28] = [
        "[core]",
        "[A \"b.C\"]",
        "[a.B]",
        "[a \"\\\"\"]",
        "\n",
        "\n",
        "\n",
        "\r\n",
        "\r",
        "key = ",
        "key = ",
        "\nKey-2=",
        "k",
        "value",
        " ",
        "\t",
        "\"",
        "\"q ;\"",
        "\\\n",
        "\\",
        "\\n",
        "#",
        ";",
        "=",
        "[",
        "]",
        "\u{feff}",
        "会",
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut random = fastrand::Rng::with_seed(21);
    let mut accepted = 0;
    for _ in 0..800 {
        let pieces = (0..random.usize(1..9)).map(|_| PIECES[random.usize(..PIECES.len())]);
        let text: String = ["[s]\nk = "].into_iter().chain(pieces).collect();
        fs::write(file.path(), &text).unwrap();
        let entries = config::parse(text.as_bytes());
        let listed = entries.as_ref().map(|entries| {
            let lines = entries.iter().map(|entry| {
                let value = entry
                    .value
                    .iter()
                    .flat_map(|value| [b"\n", &value[..]].concat());
                entry.key.iter().copied().chain(value).chain([0])
            });
            Vec::from_iter(lines.flatten())
        });
        // Older releases of git turn each blank within a value into a space.
        let spaced = |list: Vec<u8>| String::from_utf8(list).unwrap().replace(['\t', '\r'], " ");
        assert_eq!(
            listed.map(spaced),
            gits_reading(file.path()).map(spaced),
            "{text:?}"
        );
        for entry in entries.into_iter().flatten() {
            assert_eq!(
                config::parse(&entry.to_text()),
                Some(vec![entry]),
                "{text:?}"
            );
            accepted += 1;
        }
    }
    assert!(accepted > 300, "{accepted}");
}
