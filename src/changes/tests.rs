//! Real folders and real git. Each scene is written in the shell.
#![cfg(unix)]

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use super::*;
use crate::config::DataDir;

const COMMIT: &str =
    "git init -q; git add -A; git -c user.name=t -c user.email=t@t commit -qm first";
/// Every file's name, kind, permissions and contents.
const LISTING: &str = "find . -name data -prune -o ! -type d -printf '%p %y %m %l\\n' | sort; \
    find . -name data -prune -o -type f -exec cksum {} + | sort";

struct Scene {
    _top: tempfile::TempDir,
    root: PathBuf,
    store: Store,
}

fn shell(folder: &Path, script: &str) -> String {
    let run = Command::new("sh")
        .args(["-ec", script])
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(
        run.status.success(),
        "{script}: {}",
        String::from_utf8_lossy(&run.stderr)
    );
    String::from_utf8_lossy(&run.stdout).into_owned()
}

impl Scene {
    /// The data folder is inside the project, as it is in a home folder.
    fn new(setup: &str) -> Self {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().canonicalize().unwrap().join("项目");
        std::fs::create_dir(&root).unwrap();
        shell(&root, setup);
        let data = DataDir::new(Some(root.join("data"))).unwrap();
        data.create().unwrap();
        Self {
            store: Store::open(&data, &root, &[]).unwrap(),
            root,
            _top: top,
        }
    }

    fn run(&self, script: &str) -> String {
        shell(&self.root, script)
    }

    fn op(&self, script: &str) -> [Snapshot; 2] {
        let folder = self.store.folder(&self.root);
        let before = folder.baseline().unwrap();
        self.run(script);
        let after = self
            .store
            .comparable(&before, folder.snapshot([]).unwrap())
            .unwrap();
        [before, after]
    }

    fn go(&self, from: &Snapshot, to: &Snapshot, overlap: Overlap) -> Vec<String> {
        let done = self
            .store
            .folder(&self.root)
            .transplant(from, to, overlap)
            .unwrap();
        done.err().map(|Conflicts(paths)| paths).unwrap_or_default()
    }

    fn paths(&self, [before, after]: &[Snapshot; 2]) -> Vec<String> {
        self.store
            .changed_files(before, after)
            .unwrap()
            .into_iter()
            .map(|file| file.path)
            .collect()
    }
}

#[test]
fn undo_and_apply_restore_every_kind_of_change_exactly() {
    let setup =
        "printf 'a\\r\\n' > 文.txt; printf '\\0\\1' > bin; echo '* text eol=lf' > .gitattributes
        mkdir -p dir lib/deep; echo x > dir/x; echo s > secret; chmod 600 secret; ln -s bin link
        echo k > kept.log; echo y > lib/deep/y; echo f > file";
    let repository = format!(
        "{setup}; {COMMIT}; echo '*.log' > .gitignore; echo u > untracked; git init -q lib"
    );
    for change in [
        "printf 'b\\r\\n' >> 文.txt; printf '\\0\\2' > bin; echo new > ':*新'",
        "rm -r dir secret link kept.log",
        "chmod +x bin; chmod 644 secret",
        "echo more >> secret; ln -sf dir link",
        "rm -r dir file; echo was-a-folder > dir; mkdir file; echo inside > file/z",
        "rm -r dir; ln -s .. dir",
        "echo z >> lib/deep/y; echo n > lib/new",
    ] {
        for setup in [setup, &repository] {
            let scene = Scene::new(setup);
            let original = scene.run(LISTING);
            let [before, after] = scene.op(change);
            let changed = scene.run(LISTING);
            assert_eq!(
                scene.go(&after, &before, Overlap::Refuse),
                [""; 0],
                "{change}"
            );
            assert_eq!(scene.run(LISTING), original, "{change}");
            assert_eq!(
                scene.go(&before, &after, Overlap::Merge),
                [""; 0],
                "{change}"
            );
            assert_eq!(scene.run(LISTING), changed, "{change}");
        }
    }
}

#[test]
fn what_has_changed_since_is_listed_and_nothing_is_touched() {
    for (since, conflict) in [
        ("echo mine >> a", "a"),
        ("echo mine > gone; echo gone > .gitignore", "gone"),
        (
            "mkdir gone; echo mine > gone/x.log; echo '*.log' > .gitignore",
            "gone",
        ),
        ("mkdir ../outside; ln -s ../outside dir", "dir/x"),
    ] {
        let scene = Scene::new("echo a > a; echo g > gone; mkdir dir; echo x > dir/x");
        let [before, after] = scene.op("echo b >> a; rm -r gone dir; echo n > new");
        scene.run(since);
        let listing = scene.run(LISTING);
        assert_eq!(
            scene.go(&after, &before, Overlap::Refuse),
            [conflict],
            "{since}"
        );
        assert_eq!(scene.run(LISTING), listing);
    }
}

#[test]
fn a_file_that_was_ignored_or_too_large_never_looks_new() {
    let scene = Scene::new("echo .env > .gitignore; echo key > .env; truncate -s 65M big");
    let op = scene.op("rm .gitignore; echo small > big; echo n > new");
    assert_eq!(scene.paths(&op), [".gitignore", "new"]);
    assert_eq!(op[1].uncovered_since(&op[0]), ["big"]);
    scene.go(&op[1], &op[0], Overlap::Refuse);
    assert_eq!(scene.run("cat .env big"), "key\nsmall\n");
}

#[test]
fn nothing_that_the_repository_names_is_run() {
    let scene = Scene::new(&format!(
        "echo a > a; mkdir sub; echo s > sub/s; (cd sub; {COMMIT}); {COMMIT}"
    ));
    let trap = scene.root.with_file_name("ran");
    let trap = trap.display();
    let [before, after] = scene.op(&format!(
        "for repository in . sub; do (cd $repository; echo '* filter=x diff=x merge=x' > .gitattributes
           for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.command diff.x.textconv; do
             git config $key 'touch {trap}'; done); done; echo b >> a; echo t >> sub/s"
    ));
    scene.store.patch(&before, &after).unwrap();
    let copy = scene.root.join("data/copy");
    std::fs::create_dir(&copy).unwrap();
    scene.store.folder(&copy).fill(&scene.root, &after).unwrap();
    assert_eq!(scene.go(&after, &before, Overlap::Refuse), [""; 0]);
    scene.run(&format!("test ! -e {trap}"));
}

#[test]
fn a_copy_merges_three_ways_and_stays_while_it_holds_work() {
    let scene = Scene::new(&format!(
        "seq 9 > a; printf '*.env\\n*.pyc\\n' > .gitignore; {COMMIT}; echo u > uncommitted"
    ));
    let root = scene.root.join("data/copy");
    std::fs::create_dir(&root).unwrap();
    let base = scene.store.folder(&scene.root).baseline().unwrap();
    scene.store.folder(&root).fill(&scene.root, &base).unwrap();
    let status = shell(
        &root,
        "git status --short; git log --format=%s; sed -i s/1/one/ a; mkdir p; touch my.env p/x.pyc",
    );
    assert_eq!(status, "?? uncommitted\nfirst\n");
    let after = scene.store.folder(&root).snapshot([]).unwrap();
    scene.run("sed -i s/1/uno/ a");
    assert_eq!(scene.go(&base, &after, Overlap::Merge), ["a"]);
    scene.run("seq 9 | sed s/9/nine/ > a");
    assert_eq!(scene.go(&base, &after, Overlap::Merge), [""; 0]);
    assert_eq!(scene.run("grep '[a-z]' a"), "one\nnine\n");
    assert_eq!(
        scene.store.folder(&root).remove_if_saved(&base).unwrap(),
        ["my.env", "a"]
    );
    shell(&root, "rm my.env");
    assert_eq!(
        scene.store.folder(&root).remove_if_saved(&after).unwrap(),
        [""; 0]
    );
    assert!(!root.exists());
}

#[test]
fn old_snapshots_expire_unless_they_are_in_use() {
    let scene = Scene::new("echo a > a");
    let [snapshot, _] = scene.op("true");
    for label in ["old", "used", "new"] {
        scene.store.save(label, &snapshot).unwrap();
    }
    let files = scene.store.path.join("snapshots");
    shell(&files, "touch -d '31 days ago' old used");
    scene.store.expire(&["used".into()]).unwrap();
    assert_eq!(shell(&files, "ls"), "new\nused\n");
}
