//! Making a copy, and landing its work.

use std::path::PathBuf;

use super::bench::{Bench, all, only};
use crate::{
    checkpoints::{Direction::Apply, worktrees},
    model::Standing,
    testing::files::{COMMIT, listing, shell},
};

/// Ops work in the copy from then on.
fn copy(bench: &mut Bench) -> PathBuf {
    let root = bench.data.join("worktrees/copy");
    std::fs::create_dir_all(&root).unwrap();
    worktrees::fill(&root, &bench.root, &bench.recorder).unwrap();
    bench.place.worktree = Some(root.to_str().unwrap().into());
    root
}

#[test]
fn a_copy_has_the_projects_files_and_a_repository_that_git_can_work_in() {
    let files =
        "echo a > a; mkdir -m 700 dir; printf '\\0' > dir/bin; chmod 755 dir/bin; ln -s a link";
    for (repository, expected) in [
        (format!("{COMMIT}; echo u > u"), "?? u\nfirst\n"),
        (
            format!("git init -q --object-format=sha256; {COMMIT}; git gc -q"),
            "first\n",
        ),
        (
            format!(
                "mkdir ../main; cd ../main; touch m; {COMMIT}; git worktree add -q ../linked; mv ../linked/.git ../项目"
            ),
            " D m\n?? a\n?? dir/\n?? link\nfirst\n",
        ),
        ("git init -q".to_owned(), "The project as it was\n"),
        ("true".to_owned(), "The project as it was\n"),
    ] {
        let mut bench = Bench::new(&format!("{files}; {repository}"));
        let root = copy(&mut bench);
        let mut original = bench.listing();
        original.remove(&PathBuf::from(".git"));
        assert_eq!(listing(&root), original);
        assert_eq!(
            shell(&root, "git status --short; git log --format=%s"),
            expected,
            "{repository}"
        );
        bench.command(
            "a",
            "echo b >> a; printf '\\0\\1' > dir/bin; git commit -qam second",
        );
        std::fs::write(bench.root.join("../patch"), bench.patch("a")).unwrap();
        bench.run("git apply --check ../patch");
        assert_eq!(bench.apply("a").moved, ["a", "dir/bin"]);
    }
}

#[test]
fn a_copy_merges_three_ways_and_stays_while_it_holds_work() {
    let mut bench = Bench::new(&format!(
        "seq 9 > a; printf '*.env\\n*.pyc\\n' > .gitignore; {COMMIT}; echo k > my.env"
    ));
    let root = copy(&mut bench);
    bench.command(
        "a",
        "test ! -e my.env; sed -i s/1/one/ a; mkdir node_modules; echo k > my.env; touch x.pyc b",
    );
    bench.run("sed -i s/1/uno/ a");
    assert_eq!(bench.refusal("a", Apply, all()).paths, ["a"]);
    assert_eq!(
        bench.make(&["a"], Apply, &only(&["b"])).unwrap().moved,
        ["b"]
    );
    assert_eq!(bench.changes("a").state, Standing::InWorktree);
    assert_eq!(
        worktrees::remove_if_saved(&root, &bench.recorder).unwrap(),
        ["my.env", "a"]
    );

    bench.run("seq 9 | sed s/9/nine/ > a");
    assert_eq!(bench.apply("a").moved, ["a"]);
    assert_eq!(bench.run("grep '[a-z]' a"), "one\nnine\n");
    shell(&root, "rm my.env");
    assert_eq!(
        worktrees::remove_if_saved(&root, &bench.recorder).unwrap(),
        [""; 0]
    );
    assert!(!root.exists());
    assert_eq!(bench.undo("a").moved, ["a", "b"]);
    assert_eq!(bench.run("grep '[a-z]' a my.env"), "a:nine\nmy.env:k\n");
}

#[test]
fn work_that_was_undone_in_a_copy_can_be_applied_after_the_copy_has_gone() {
    let mut bench = Bench::new("echo '*.csv' > .gitignore");
    let root = copy(&mut bench);
    bench.command("a", "echo x > code; echo y > results.csv");
    bench.undo("a");
    assert_eq!(
        worktrees::remove_if_saved(&root, &bench.recorder).unwrap(),
        [""; 0]
    );
    assert_eq!(bench.apply("a").moved, ["code", "results.csv"]);
    assert_eq!(bench.run("cat code results.csv"), "x\ny\n");
}

#[test]
fn nothing_that_the_repository_names_is_run() {
    let mut bench = Bench::new(&format!(
        "echo a > a; mkdir sub; echo s > sub/s; (cd sub; {COMMIT}); {COMMIT} 2>&1"
    ));
    let trap = bench.root.with_file_name("ran");
    bench.command("a", &format!(
        "for repository in . sub; do (cd $repository; echo '* filter=x diff=x merge=x' > .gitattributes
           for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.command diff.x.textconv; do
             git config $key 'touch {}'; done); done; echo b >> a; echo t >> sub/s", trap.display()
    ));
    bench.patch("a");
    bench.undo("a");
    bench.apply("a");
    copy(&mut bench);
    assert!(!trap.exists());
}
