//! Our reading of git's rules and our patches, held against real git.
#![cfg(unix)]

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use fastrand::Rng;

use super::{Patch, Rules, Store, real_path};
use crate::{
    config::DataDir,
    lifecycle::files::{Span, Version},
    testing::files::{COMMIT, Listing, Node, listing, shell},
};

fn folder() -> (tempfile::TempDir, PathBuf) {
    let top = tempfile::tempdir().unwrap();
    let root = top.path().canonicalize().unwrap().join("project");
    fs::create_dir(&root).unwrap();
    (top, root)
}

fn ignored_by_us(root: &Path) -> BTreeSet<String> {
    let mut rules = Rules::of(root);
    let files = listing(root)
        .into_iter()
        .filter(|(path, node)| matches!(node, Node::File(..)) && !path.ends_with(".git"));
    let ignored = files.filter(|(path, _)| rules.ignores(&root.join(path), false));
    ignored
        .map(|(path, _)| path.display().to_string())
        .collect()
}

fn ignored_by_git(root: &Path) -> BTreeSet<String> {
    let names = shell(root, "git ls-files -z -o -i --exclude-standard");
    names.split_terminator('\0').map(String::from).collect()
}

#[test]
fn random_rules_ignore_what_git_ignores() {
    const NAMES: [&str; 7] = ["a", "B", "a.log", "{a,b}", "x y", "#c", "文"];
    const PARTS: [&str; 14] = [
        "a",
        "b",
        "*",
        "**",
        "*.log",
        "?",
        "[a-c]",
        "[!a]",
        "{a,b}",
        "x\\ y",
        "\\#c",
        "文",
        "[[:upper:]]",
        "a* ",
    ];
    for seed in 0..30 {
        let (mut random, (_top, root)) = (Rng::with_seed(seed), folder());
        shell(
            &root,
            &format!(
                "git init -q; git config core.excludesFile ../global; git config core.ignoreCase {}",
                seed % 3 == 0
            ),
        );
        let mut sources = vec![root.join("../global"), root.join(".git/info/exclude")];
        for _ in 0..40 {
            let path =
                PathBuf::from_iter((0..random.usize(1..4)).map(|_| random.choice(NAMES).unwrap()));
            let file = root.join(path);
            let _ = fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, ""));
            sources.extend((random.usize(..8) == 0).then(|| file.with_file_name(".gitignore")));
        }
        shell(
            &root,
            "git ls-files -z -o | head -z -n 4 | xargs -0 git --literal-pathspecs add",
        );
        for source in sources {
            let mut text = random.choice(["", "\u{feff}"]).unwrap().to_owned();
            for _ in 0..3 {
                let parts =
                    Vec::from_iter((0..random.usize(1..3)).map(|_| random.choice(PARTS).unwrap()));
                let (start, end) = (
                    random.choice(["", "", "/", "!"]).unwrap(),
                    random.choice(["\n", "\r\n", "/\n"]).unwrap(),
                );
                text += &format!("{start}{}{end}", parts.join("/"));
            }
            let _ = fs::write(source, text);
        }
        assert_eq!(ignored_by_us(&root), ignored_by_git(&root), "seed {seed}");
    }
}

#[test]
fn a_tracked_file_is_never_ignored_wherever_git_keeps_its_index() {
    let tracked =
        "echo '*.log' > .gitignore; touch tracked.log; git add -f .; git commit -qm first";
    for (setup, inner) in [
        (
            format!("git init -q ../main; cd ../main; {tracked}; git worktree add -q ../project"),
            "",
        ),
        (
            format!(
                "git init -q ../lib; (cd ../lib; {tracked}); git init -q; git -c protocol.file.allow=always submodule add -q ../lib lib; echo lib > .gitignore"
            ),
            "lib",
        ),
        (format!("git init -q --object-format=sha256; {tracked}"), ""),
        (
            format!("git init -q; {tracked}; git update-index --split-index"),
            "",
        ),
        (
            format!("git init -q; {tracked}; git update-index --index-version 4"),
            "",
        ),
    ] {
        let (_top, root) = folder();
        shell(&root, &setup);
        shell(
            &root.join(inner),
            "touch other.log local; echo local >> \"$(git rev-parse --git-path info/exclude)\"",
        );
        let expected =
            ["local", "other.log"].map(|name| Path::new(inner).join(name).display().to_string());
        assert_eq!(ignored_by_us(&root), expected.into(), "{setup}");
    }
}

#[test]
fn git_applies_random_patches_both_ways() {
    const NAMES: [&str; 6] = [
        "plain",
        "with space",
        "中文.md",
        "quo\"te\\",
        "tab\tand\nline",
        "dir/inner",
    ];
    const LINES: [&str; 7] = [
        "a\n",
        "b\n",
        "fn main() {\n",
        "\n",
        "crlf\r\n",
        "-- x\n",
        "  c\n",
    ];
    for seed in 0..30 {
        let (mut random, (top, root)) = (Rng::with_seed(seed), folder());
        let store = Store::new(&DataDir::new(Some(top.path().into())).unwrap());
        let format = if seed % 2 == 0 { "sha1" } else { "sha256" };
        shell(
            &root,
            &format!("git init -q --object-format={format}; mkdir dir; touch dir/keep; {COMMIT}"),
        );
        let mut patch = Patch::new(&store, &root);
        let mut sides = [Vec::new(), Vec::new()];
        for name in NAMES {
            let mut lines =
                Vec::from_iter((0..random.usize(..40)).map(|_| random.choice(LINES).unwrap()));
            let [before, after] = [0, 1].map(|side| {
                for _ in 0..random.usize(..4).min(lines.len()) {
                    let at = random.usize(..lines.len());
                    lines.splice(
                        at..at + 1,
                        vec![random.choice(LINES).unwrap(); random.usize(1..3)],
                    );
                }
                let text = lines.concat() + random.choice(["", "", "no newline", "\0"]).unwrap();
                let version = match random.usize(..6) {
                    0 => Version::Absent,
                    1 => Version::Link {
                        blob: store.put(b"target").unwrap(),
                    },
                    kind => Version::File {
                        blob: store.put(text.as_bytes()).unwrap(),
                        mode: if kind == 2 { 0o755 } else { 0o644 },
                    },
                };
                sides[side].push((root.join(name), version));
                version
            });
            if before != after {
                patch.add(Path::new(name), Span { before, after }).unwrap();
            }
        }
        let [after, before] = [&sides[1], &sides[0]].map(|side| {
            for (file, version) in side {
                let _ = fs::remove_file(file);
                super::transaction::write_new(&mut Default::default(), file, *version, &store)
                    .unwrap();
            }
            listing(&root)
        });
        fs::write(top.path().join("patch"), patch.finish()).unwrap();
        shell(&root, "git apply ../patch 2>&1");
        assert_eq!(listing(&root), after, "seed {seed}");
        // git cannot reverse a change between a file and a link, not even in a patch of its own.
        let is_link = |version: &Version| matches!(version, Version::Link { .. });
        if sides[0]
            .iter()
            .zip(&sides[1])
            .all(|(one, other)| !is_link(&one.1) && !is_link(&other.1))
        {
            shell(&root, "git apply --reverse ../patch 2>&1");
            // Nor does it give a deleted file its mode back.
            let texts = |all: Listing| {
                Vec::from_iter(all.into_iter().map(|(path, node)| match node {
                    Node::File(_, text) => (path, text),
                    _ => (path, "".into()),
                }))
            };
            assert_eq!(texts(listing(&root)), texts(before), "seed {seed}");
        }
    }
}

#[test]
fn a_write_is_followed_through_links_even_to_what_is_not_there_yet() {
    let (_top, root) = folder();
    shell(
        &root,
        "mkdir real; ln -s real folder; ln -s folder/new dangling; ln -s loop loop",
    );
    for (given, expected) in [
        ("folder/a/b", Some("real/a/b")),
        ("dangling", Some("real/new")),
        ("loop", None),
        ("absent/../x", None),
    ] {
        assert_eq!(
            real_path(&root.join(given)),
            expected.map(|it| root.join(it)),
            "{given}"
        );
    }
}
