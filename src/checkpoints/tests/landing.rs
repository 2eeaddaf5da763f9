//! What becomes of a copy's commits, and of work that meets the user's own.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
};

use fastrand::Rng;

use super::bench::{Bench, all, only};
use crate::{
    checkpoints::Direction::{Apply, ToBranch},
    model::{Doubt, MoveRequest, Standing},
    testing::files::{COMMIT, shell},
};

impl Bench {
    fn land_as_branch(&self, name: &str) -> anyhow::Result<()> {
        let pending = self.worktree().pending(Some(&self.recording("a")))?;
        self.worktree()
            .land_as_branch(&pending, (name, "The task"), false)?;
        self.make(&["a"], ToBranch, &MoveRequest::default())?;
        self.worktree().land_refs(false).map(drop)
    }

    fn take_in_project(&self) -> Vec<PathBuf> {
        let taken = self
            .worktree()
            .take_in_project(&self.recording("a"), (&self.data, &[]), false);
        taken.unwrap()
    }
}

#[test]
fn commits_branches_tags_and_stashes_outlive_their_copy() {
    let mut bench = Bench::new(&format!("echo a > a; {COMMIT}"));
    bench.copy();
    bench.command(
        "a",
        "git checkout -qb side; echo s > s; git add s; git commit -qm aside; git checkout -q -
        echo b >> a; git commit -qam second; git tag -a v2 -m v2
        echo 1 >> a; git stash -qm older; echo 2 > u; git stash -qum newer",
    );
    bench.apply("a");
    assert_eq!(bench.tidy().len(), 1);
    let name = bench.worktree().record().unwrap().name;
    let own = format!("heads/{name}");
    assert_eq!(
        bench.worktree().land_refs(false).unwrap(),
        [&own, "heads/side", "stash/0", "stash/1", "tags/v2"]
            .map(|it| format!("refs/dsh/{name}/{it}"))
    );
    assert_eq!(bench.tidy(), [""; 0]);
    let shown = format!(
        "git gc -q --prune=now; git fsck --strict; git show dsh/{name}/heads/side:s dsh/{name}/stash/1^3:u; git log --format=%s"
    );
    assert_eq!(bench.run(&shown), "s\n2\nfirst\n");
}

#[test]
fn work_that_the_agent_has_put_aside_stays_the_users() {
    for aside in [
        "git stash -qu",
        "git reset -q --hard; git clean -qfd",
        "git checkout -q .; git clean -qf",
    ] {
        let mut bench = Bench::new(&format!(
            "seq 9 > a; echo b > b; {COMMIT}; sed -i s/1/mine/ a; rm b; echo n > notes"
        ));
        bench.copy();
        bench.command("a", aside);
        bench.command("a", "sed -i s/9/theirs/ a");
        assert_eq!(bench.listed("a"), ["modified a"], "{aside}");
        bench.apply("a");
        assert_eq!(
            bench.run("grep '[a-z]' a; ls"),
            "mine\ntheirs\na\nnotes\n",
            "{aside}"
        );
    }
}

#[test]
fn a_command_that_takes_back_the_users_work_is_named_and_lands_only_when_asked() {
    for (command, path) in [
        ("sed -i /mine/d a && git add .", "a"),
        ("git checkout -- a", "a"),
        ("git restore a", "a"),
        ("sh tidy.sh", "notes"),
        ("rm notes", "notes"),
    ] {
        let mut bench = Bench::new(&format!(
            "seq 9 > a; echo 'git clean -qf' > tidy.sh; {COMMIT}; echo mine >> a; echo mine > notes"
        ));
        let mine = |bench: &Bench| bench.run("grep -r mine a notes | wc -l");
        bench.copy();
        bench.command("a", &format!("{command}; echo x > x"));
        let listed = bench.changes("a").files;
        let doubted = listed
            .iter()
            .find(|file| file.doubt == Some(Doubt::UsersWork));
        assert_eq!(doubted.map(|file| &*file.path), Some(path), "{command}");
        let receipt = bench.apply("a");
        assert_eq!(
            (receipt.moved, &*receipt.skipped[0].path),
            (vec!["x".to_owned()], path)
        );
        assert_eq!(
            (mine(&bench), bench.tidy()),
            ("2\n".to_owned(), vec![path.to_owned()])
        );
        bench.make(&["a"], Apply, &all()).unwrap();
        assert_eq!(
            (mine(&bench), bench.tidy()),
            ("1\n".to_owned(), Vec::new()),
            "{command}"
        );
    }
}

#[test]
fn work_that_was_dropped_comes_back_with_its_doubts() {
    let mut bench = Bench::new(&format!("seq 9 > a; {COMMIT}; echo mine >> a"));
    bench.copy();
    bench.command("a", "sed -i /mine/d a; echo x > x");
    bench.undo("a");
    bench.tidy();
    let receipt = bench.apply("a");
    let skipped = receipt.skipped.iter().map(|it| (&*it.path, it.reason));
    assert_eq!(Vec::from_iter(skipped), [("a", Doubt::UsersWork)]);
    assert_eq!(bench.run("tail -1 a; cat x"), "mine\nx\n");
    bench.make(&["a"], Apply, &all()).unwrap();
    assert_eq!(bench.run("tail -1 a"), "9\n");
    bench.undo("a");
    assert_eq!(bench.run("tail -1 a; ls"), "mine\na\n");
}

#[test]
fn the_users_work_moves_with_its_file_and_is_not_overwritten_after_a_reset() {
    let project =
        format!("mkdir src; seq 9 > src/a; {COMMIT}; sed -i s/5/mine/ src/a; echo mine > src/new");
    let mut bench = Bench::new(&project);
    bench.copy();
    bench.command("a", "git mv src lib; git commit -qam moved");
    bench.apply("a");
    assert_eq!(
        bench.run("grep -r mine * | sort"),
        "lib/a:mine\nlib/new:mine\n"
    );

    let mut bench = Bench::new(&project);
    bench.copy();
    bench.command("a", "git reset -q --hard && sed -i s/5/theirs/ src/a");
    assert_eq!(bench.refusal("a", Apply, only(&[])).paths, ["src/a"]);
}

#[test]
fn a_binary_conflict_stands_until_one_of_its_two_files_is_chosen() {
    let mut bench = Bench::new(&format!("printf '\\0' > i.bin; {COMMIT}"));
    bench.copy();
    bench.command("a", "printf '\\0theirs' > i.bin; touch x");
    bench.run("printf '\\0mine' > i.bin");
    assert_eq!(bench.take_in_project(), [PathBuf::from("i.bin")]);
    assert_eq!(bench.refusal("a", Apply, only(&[])).paths, ["i.bin"]);
    bench.command("b", "mv i.bin.from-project i.bin");
    assert_eq!(bench.apply("a").moved, ["x"]);
}

#[test]
fn files_land_after_the_commit_that_their_copy_began_at_is_gone() {
    let mut bench = Bench::new(&format!("echo a > a; {COMMIT}"));
    bench.copy();
    bench.command("a", "echo b >> a; git commit -qam second");
    bench.run("touch m; git add m; git commit -q --amend -m new; git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_eq!(bench.apply("a").moved, ["a"]);
}

#[test]
fn a_branch_has_the_agents_commits_and_none_of_the_users_uncommitted_work() {
    let mut bench = Bench::new(&format!(
        "seq 9 > a; echo g > gone; {COMMIT}; git branch taken; sed -i s/1/mine/ a; echo n > notes"
    ));
    let before = bench.listing();
    bench.copy();
    bench.command(
        "a",
        "echo c > c; git add c; git commit -qm second; sed -i s/9/theirs/ a; rm gone; echo x > 新; chmod +x 新",
    );
    for name in ["taken", "taken/below", "a..b", "-x", "HEAD", ""] {
        assert!(bench.land_as_branch(name).is_err(), "{name}");
    }
    bench.land_as_branch("fix/它").unwrap();
    assert_eq!(bench.listing(), before);
    assert_eq!(
        bench.run(
            "git fsck --strict; git log --format=%s fix/它; git show fix/它:a | grep '[a-z]'
            git -c core.quotepath=off ls-tree --format='%(objectmode) %(path)' fix/它"
        ),
        "The task\nsecond\nfirst\ntheirs\n100644 a\n100644 c\n100755 新\n"
    );
    assert_eq!(bench.changes("b").state, Standing::InBranch);
    assert_eq!(bench.tidy(), [""; 0]);
    assert_eq!(bench.apply("a").moved, ["a", "c", "gone", "新"]);
}

#[test]
fn a_conflict_ends_once_the_agent_has_merged_the_projects_commits() {
    let mut bench = Bench::new(&format!("seq 9 > a; git init -qb main; {COMMIT}"));
    bench.copy();
    bench.command("a", "sed -i s/5/theirs/ a; git commit -qam theirs");
    bench.run("sed -i s/5/mine/ a; echo m > m; git add -A; git commit -qm mine");
    assert_eq!(bench.refusal("a", Apply, only(&[])).paths, ["a"]);
    bench.worktree().refresh_refs().unwrap();
    bench.command(
        "b",
        "! git merge -q main; seq 9 | sed s/5/both/ > a; git commit -qam merged",
    );
    assert_eq!(bench.listed("a"), ["modified a"]);
    bench.apply("a");
    assert_eq!(bench.run("grep '[a-z]' a"), "both\n");
}

#[test]
fn the_projects_changes_come_into_the_copy_and_no_marker_goes_back() {
    let mut bench = Bench::new(&format!("seq 9 > a; seq 9 > b; {COMMIT}"));
    let root = bench.copy();
    bench.command("a", "sed -i s/5/theirs/ a; sed -i s/1/one/ b");
    bench.run("sed -i s/5/mine/ a; sed -i s/9/nine/ b; echo m > m");
    assert_eq!(bench.take_in_project(), [PathBuf::from("a")]);
    assert_eq!(
        shell(&root, "grep -h '[a-z]' a b m"),
        "<<<<<<< your work\ntheirs\nmine\n>>>>>>> the project\none\nnine\nm\n"
    );
    assert_eq!(bench.refusal("a", Apply, only(&[])).paths, ["a"]);
    assert!(bench.land_as_branch("early").is_err());
    bench.command("b", "seq 9 | sed s/5/both/ > a");
    assert_eq!(bench.apply("a").moved, ["a", "b"]);
    assert_eq!(bench.run("grep -h '[a-z]' a b"), "both\none\nnine\n");
    bench.undo("b");
    assert_eq!(bench.run("grep -h '[a-z]' a b"), "mine\nnine\n");
}

#[test]
fn a_branch_of_resolved_work_follows_the_projects_commits() {
    for (commit, log) in [
        ("true", "The task\nmine\nfirst\n"),
        ("git commit -qam own", "The task\nmine\nown\nfirst\n"),
    ] {
        let mut bench = Bench::new(&format!("seq 9 > a; seq 9 > b; {COMMIT}"));
        bench.copy();
        bench.command(
            "a",
            &format!("sed -i s/5/theirs/ a; sed -i s/1/one/ b; {commit}"),
        );
        bench.run("sed -i s/5/mine/ a; echo m > m; git add -A; git commit -qm mine; echo n >> m");
        bench.take_in_project();
        bench.command("b", "seq 9 | sed s/5/both/ > a");
        bench.land_as_branch("fix").unwrap();
        bench.run("git checkout -q m; git merge -q --ff-only fix");
        assert_eq!(bench.run("grep -h '[a-z]' a b m"), "both\none\nm\n");
        assert_eq!(bench.run("git log --topo-order --format=%s"), log);
    }
}

#[test]
fn a_repository_that_leads_elsewhere_is_not_read() {
    for trick in [
        "mv .git ../moved; ln -s ../moved .git",
        "ln -s ../../../../../other/.git/refs/heads .git/refs/heads/other",
        "realpath ../../../other/.git/objects >> .git/objects/info/alternates",
    ] {
        let mut bench = Bench::new(&format!(
            "echo a > a; {COMMIT}; mkdir ../other; cd ../other; echo s > s; {COMMIT}"
        ));
        let root = bench.copy();
        shell(&root, trick);
        assert!(bench.worktree().land_refs(false).is_err(), "{trick}");
        assert_eq!(bench.tidy().len(), 1, "{trick}");
    }
}

/// No two edits are near each other, so every merge of ours is clean.
fn play(random: &mut Rng, history: &mut Vec<String>) {
    let mut bench = Bench::new(&format!(
        "for f in a b c; do seq 100 > $f; done; git init -qb main; {COMMIT}"
    ));
    let (mut marks, mut count) = (Vec::new(), 0);
    let mut edit = |random: &mut Rng, who: &str| {
        count += 1;
        let file = ["a", "b", "c"][random.usize(..3)];
        let line = count * 6 + if who == "user" { 0 } else { 3 };
        let script = match random.bool() {
            true => format!("sed -i '{line}s/$/ {who}{count}./' {file}"),
            false => format!("echo {who}{count}. > {who}{count}"),
        };
        (script, format!("{who}{count}."))
    };
    for _ in 0..random.usize(..3) {
        let (script, mark) = edit(random, "user");
        bench.run(&script);
        history.push(format!("user: {script}"));
        marks.push(mark);
    }
    let root = bench.copy();
    for _ in 0..random.usize(1..10) {
        let script = match random.usize(..12) {
            0 => {
                let (script, mark) = edit(random, "user");
                marks.push(mark);
                format!("user: {script}")
            }
            1 => "user: git add -A; git commit -qm user --allow-empty".to_owned(),
            2 => "git add -A; git commit -qm agent --allow-empty".to_owned(),
            3 => "git stash -qu".to_owned(),
            4 => "git stash pop -q || true".to_owned(),
            5 => "resolve".to_owned(),
            6 => format!(
                "git reset -q --hard; git clean -qfd; {}",
                edit(random, "agent").0
            ),
            _ => edit(random, "agent").0,
        };
        history.push(script.clone());
        match script.strip_prefix("user: ") {
            Some(script) => drop(bench.run(script)),
            None if script == "resolve" => {
                assert_eq!(bench.take_in_project(), [""; 0].map(PathBuf::from))
            }
            None => bench.command(["a", "b"][random.usize(..2)], &script),
        }
    }
    let marks_in = |folder| shell(folder, "grep -rohE '(user|agent)[0-9]+\\.' * || true");
    // The agent's own `git stash pop` may conflict.
    if !shell(&root, "grep -l '^<<<<<<<' * || true").is_empty() {
        return;
    }
    let own = marks_in(&root);
    marks.extend(
        own.lines()
            .filter(|it| it.starts_with("agent"))
            .map(str::to_owned),
    );
    let commits = shell(&root, "git rev-list --all $(git stash list --format=%H)");
    let (before, listed) = (bench.listing(), bench.changes("a").files);
    assert_eq!(bench.changes("b").files.len(), listed.len());

    let moved = bench.apply("b").moved;
    // A listed change that the project has already is not made twice.
    assert!(
        moved
            .iter()
            .all(|path| listed.iter().any(|it| it.path == *path))
    );
    bench.worktree().land_refs(false).unwrap();
    assert_eq!(bench.tidy(), [""; 0]);
    let mut landed = Vec::from_iter(marks_in(&bench.root).lines().map(str::to_owned));
    landed.sort();
    marks.sort();
    assert_eq!(landed, marks);
    let kept = bench.run("git fsck --strict >&2; git rev-list --all");
    assert!(commits.lines().all(|commit| kept.contains(commit)));
    bench.undo("a");
    assert_eq!(bench.listing(), before);
}

/// Whatever the agent and the user do with git, only what is listed lands, each side's lines land once,
/// no commit is lost, and an undo gives the project back. `SEED` and `FUZZ_ROUNDS` choose the games.
#[test]
fn nothing_is_lost_on_landing() {
    let number = |name| {
        std::env::var(name)
            .ok()
            .map(|it| it.parse::<u64>().unwrap())
    };
    let first = number("SEED").unwrap_or(0);
    for seed in first..first + number("FUZZ_ROUNDS").unwrap_or(40) {
        let mut history = vec![format!("seed {seed}")];
        let game = AssertUnwindSafe(|| play(&mut Rng::with_seed(seed), &mut history));
        assert!(catch_unwind(game).is_ok(), "{}", history.join("\n"));
    }
}
