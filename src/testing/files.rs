//! Real folders for tests: changing them in the shell, and reading them whole.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::{ffi::OsStringExt, fs::PermissionsExt},
    path::{Path, PathBuf},
    process::Command,
};

pub const COMMIT: &str = "git init -q; git add -A; git commit -qm first";

/// Returns what it printed. git has none of the configuration of whoever runs the tests.
pub fn shell(folder: &Path, script: &str) -> String {
    let run = Command::new("sh")
        .args(["-ec", &format!("umask 022; {script}")])
        .envs([
            ("GIT_CONFIG_GLOBAL", "/dev/null"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("EMAIL", "t@example.test"),
        ])
        .envs([("GIT_AUTHOR_NAME", "t"), ("GIT_COMMITTER_NAME", "t")])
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

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Folder(u32),
    File(u32, gix::bstr::BString),
    Link(gix::bstr::BString),
    Other,
}

pub type Listing = BTreeMap<PathBuf, Node>;

/// By paths from the root, without repositories' own folders.
pub fn listing(root: &Path) -> Listing {
    let is_git = |it: &walkdir::DirEntry| it.file_name() == ".git" && it.file_type().is_dir();
    let found = walkdir::WalkDir::new(root)
        .into_iter()
        .filter_entry(|it| !is_git(it));
    let node = |found: walkdir::DirEntry| {
        let (path, kind) = (found.path(), found.file_type());
        let mode = fs::symlink_metadata(path).unwrap().permissions().mode() & 0o7777;
        let node = match () {
            () if kind.is_dir() => Node::Folder(mode),
            () if kind.is_file() => Node::File(mode, fs::read(path).unwrap().into()),
            () if kind.is_symlink() => Node::Link(
                fs::read_link(path)
                    .unwrap()
                    .into_os_string()
                    .into_vec()
                    .into(),
            ),
            () => Node::Other,
        };
        (path.strip_prefix(root).unwrap().to_owned(), node)
    };
    found.map(Result::unwrap).map(node).collect()
}
