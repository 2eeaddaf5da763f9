//! Making a copy, and applying its work.

use std::path::PathBuf;

use super::bench::{Bench, all, only};
use crate::{
    checkpoints::Direction::Apply,
    model::Standing,
    testing::files::{COMMIT, listing, shell},
};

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
        let root = bench.copy();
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
    let root = bench.copy();
    bench.command(
        "a",
        "test ! -e my.env; sed -i s/1/one/ a; mkdir node_modules; echo own > my.env; touch x.pyc b",
    );
    bench.run("sed -i s/1/uno/ a");
    assert_eq!(bench.refusal("a", Apply, only(&[])).paths, ["a"]);
    assert_eq!(
        bench.make(&["a"], Apply, &only(&["b"])).unwrap().moved,
        ["b"]
    );
    assert_eq!(bench.changes("a").state, Standing::InWorktree);
    assert_eq!(bench.tidy(), ["my.env", "a"]);

    bench.run("seq 9 | sed s/9/nine/ > a");
    assert_eq!(bench.apply("a").moved, ["a"]);
    assert_eq!(bench.run("grep '[a-z]' a"), "one\nnine\n");
    shell(&root, "rm my.env");
    assert_eq!(bench.tidy(), [""; 0]);
    assert!(!root.exists());
    assert_eq!(bench.undo("a").moved, ["a", "b"]);
    assert_eq!(bench.run("grep '[a-z]' a my.env"), "a:nine\nmy.env:k\n");
}

#[test]
fn work_that_was_undone_in_a_copy_can_be_applied_after_the_copy_has_gone() {
    let mut bench = Bench::new("echo '*.csv' > .gitignore");
    bench.copy();
    bench.command("a", "echo x > code; echo y > results.csv");
    bench.undo_with("a", all());
    assert_eq!(bench.tidy(), [""; 0]);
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
    bench.copy();
    assert!(!trap.exists());
}

#[test]
fn git_answers_in_a_copy_as_it_does_in_the_project() {
    let questions = "git status --short; git describe --tags; git diff main...HEAD --stat; git remote -v
        git config user.name; git rev-parse origin/HEAD origin/main; git submodule status; git stash list";
    let history = "git init -qb main; mkdir in out; echo a > in/a; echo b > out/b; git add -A
        git commit -qm first; git tag -a v1 -m v1; git config user.name 小王
        git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q
        git remote set-head origin main; git checkout -qb topic; echo c > in/c; git add -A; git commit -qm second";
    let submodule = format!(
        "mkdir ../lib; (cd ../lib; echo l > l; {COMMIT})
        git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm third"
    );
    for setup in [
        format!("{history}; echo staged >> in/a; git add in/a; echo unstaged >> in/a"),
        format!("{history}; git sparse-checkout set in"),
        format!("{history}; git sparse-checkout set --sparse-index in"),
        format!("{history}; git update-index --split-index; git checkout -q --detach; git gc -q"),
        format!("{history}; {submodule}; echo dirty >> lib/l"),
        format!("git init -qb main --object-format=sha256; {history} 2>&1"),
    ] {
        let mut bench = Bench::new(&setup);
        let root = bench.copy();
        assert_eq!(shell(&root, questions), bench.run(questions), "{setup}");
        assert_eq!(bench.tidy(), [""; 0], "{setup}");
    }
}

#[test]
fn a_copy_borrows_dependencies_and_gets_the_ignored_files_that_are_named() {
    let mut bench = Bench::new(&format!(
        "printf 'node_modules\n.env*\nsecrets\n' > .gitignore; printf '\\357\\273\\277.env\r\nsecrets/a\r\n' > .worktreeinclude
        mkdir -p node_modules/@s/p node_modules/.bin packages/own secrets; echo own > packages/own/f; {COMMIT}
        echo p > node_modules/@s/p/f; ln -s ../@s/p/f node_modules/.bin/p; ln -s ../packages/own node_modules/own
        echo k > .env; touch .env.live secrets/a secrets/b"
    ));
    let root = bench.copy();
    bench.command("a", "echo changed > packages/own/f");
    assert_eq!(
        shell(
            &root,
            "cat node_modules/.bin/p node_modules/own/f .env; ls -d .env* secrets/*"
        ),
        "p\nchanged\nk\n.env\nsecrets/a\n"
    );
    assert_eq!(bench.listed("a"), ["modified packages/own/f"]);
    bench.apply("a");
    assert_eq!(bench.tidy(), [""; 0]);
    assert_eq!(bench.run("cat node_modules/@s/p/f .env"), "p\nk\n");
}

#[test]
fn the_ops_of_a_copy_show_and_move_as_one() {
    let mut bench = Bench::new(&format!("echo old > old; {COMMIT}"));
    let (before, root) = (bench.listing(), bench.copy());
    bench.command("a", "echo 1 > first; echo x > passing");
    bench.command("b", "echo 2 > second; rm old passing");
    shell(&root, "echo 3 > by-hand");
    let expected = [
        "added by-hand",
        "added first",
        "deleted old",
        "added second",
    ];
    let states = |bench: &Bench| ["a", "b"].map(|op| bench.changes(op).state);
    for op in ["a", "b"] {
        assert_eq!(bench.listed(op), expected);
    }
    assert_eq!(
        bench.apply("b").moved,
        ["by-hand", "first", "old", "second"]
    );
    assert_eq!(bench.tidy(), [""; 0]);
    assert_eq!(states(&bench), [Standing::InProject; 2]);
    assert_eq!(bench.listed("a"), expected);
    bench.undo("a");
    assert_eq!(states(&bench), [Standing::Undone; 2]);
    assert_eq!(bench.listing(), before);
}

#[test]
fn ignored_files_that_nothing_makes_again_keep_their_copy() {
    let mut bench = Bench::new(&format!(
        "printf 'out\n*.key\n__pycache__\n' > .gitignore; mkdir build; echo s > build/script; {COMMIT}"
    ));
    bench.copy();
    bench.command(
        "a",
        "mkdir out __pycache__; echo r > out/results.csv; echo k > build/signing.key; touch code __pycache__/x",
    );
    assert_eq!(bench.apply("a").moved, ["code"]);
    assert_eq!(bench.tidy(), ["build/signing.key", "out"]);
    bench.make(&["a"], Apply, &all()).unwrap();
    assert_eq!(bench.tidy(), [""; 0]);
    assert_eq!(bench.run("cat out/results.csv build/signing.key"), "r\nk\n");
}

#[test]
fn a_folder_with_a_common_name_is_a_tools_only_if_it_has_that_tools_files() {
    for (files, kept) in [
        (
            "coverage/plans.csv obj/teapot.obj vendor/mine.js .terraform/terraform.tfstate",
            &[".terraform", "coverage", "obj", "vendor"][..],
        ),
        (
            "coverage/lcov.info obj/project.assets.json vendor/autoload.php .nyc_output/1.json",
            &[],
        ),
    ] {
        let mut bench = Bench::new(&format!(
            "printf 'coverage\\nobj\\nvendor\\n.terraform\\n.nyc_output\\n' > .gitignore; {COMMIT}"
        ));
        bench.copy();
        bench.command(
            "a",
            &format!("for f in {files}; do mkdir -p ${{f%/*}}; echo x > $f; done"),
        );
        assert_eq!(bench.tidy(), kept);
    }
}

#[test]
fn a_copy_has_the_hooks_that_husky_has_installed() {
    let mut bench = Bench::new(&format!(
        "echo a > a; {COMMIT}; mkdir -p .husky/_; echo '*' > .husky/_/.gitignore; git config core.hooksPath .husky/_
        printf '#!/bin/sh\\nexit 1' > .husky/_/pre-commit; chmod +x .husky/_/pre-commit"
    ));
    let root = bench.copy();
    assert_eq!(
        shell(&root, "git commit -qm x --allow-empty || echo refused"),
        "refused\n"
    );
    assert_eq!(bench.tidy(), [""; 0]);
}

#[test]
fn a_later_copy_starts_from_the_result_of_an_earlier_one() {
    for applies_the_first in [false, true] {
        let mut bench = Bench::new(&format!("seq 9 > a; {COMMIT}"));
        bench.copy();
        bench.command("a", "sed -i s/1/one/ a; echo x > new; git commit -qam one");
        let (first, siblings) = (bench.place.clone(), bench.siblings.clone());
        let root = bench.copy_the_copy();
        assert_eq!(
            shell(&root, "git log --format=%s; git status --short"),
            "one\nfirst\n?? new\n"
        );
        bench.command("c", "sed -i s/one/uno/ a; echo y >> new");
        if applies_the_first {
            let later = (bench.place.clone(), bench.siblings.clone());
            (bench.place, bench.siblings) = (first, siblings);
            bench.apply("a");
            (bench.place, bench.siblings) = later;
        }
        assert_eq!(bench.apply("c").moved, ["a", "new"]);
        assert_eq!(bench.run("head -1 a; cat new"), "uno\nx\ny\n");
    }
}
