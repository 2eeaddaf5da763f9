//! Takes a snapshot of a folder, reading only the files that have changed since the last.

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::{anyhow, ensure};

use super::{Folder, Snapshot};
use crate::platform;

const MAX_FILE_BYTES: u64 = 64 << 20;
const MAX_NEW_BYTES: u64 = 2 << 30;
const MAX_NEW_FILES: usize = 200_000;
/// Of repositories within repositories.
const MAX_NESTING: usize = 16;
const EMPTY_BLOB: &str = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";

/// What a folder's index has yet to take in.
#[derive(Default)]
struct Differences {
    present: BTreeSet<String>,
    gone: BTreeSet<String>,
}

pub(super) fn is_ignore_file(path: &str) -> bool {
    path.rsplit('/').next() == Some(".gitignore")
}

fn stamp(found: &fs::Metadata) -> String {
    format!("{} {:?}", found.len(), found.modified().ok())
}

/// An ignore pattern for exactly this path.
fn pattern_for(path: &Path) -> String {
    let escape = |letter: char| {
        "*?[\\ "
            .contains(letter)
            .then_some('\\')
            .into_iter()
            .chain([letter])
    };
    let names = path.iter().map(|name| {
        name.to_string_lossy()
            .chars()
            .flat_map(escape)
            .collect::<String>()
    });
    names.map(|name| format!("/{name}")).collect()
}

impl Folder<'_> {
    /// The first of two snapshots that will be compared. Only this kind takes up changes to what
    /// is ignored, so that such a change is never taken for a file that came or went.
    pub fn baseline(&self) -> anyhow::Result<Snapshot> {
        ensure!(
            self.private_parts()
                .all(|part| part.iter().next().is_some()),
            message!("snapshot-folder-private")
        );
        let repository = self.root.join(".git");
        let sources =
            ["index", "info/exclude"].map(|name| fs::symlink_metadata(repository.join(name)));
        let stamps: String = sources.iter().flatten().map(stamp).collect();
        let marker = self.index.with_extension("ignores");
        if fs::read_to_string(&marker).ok() == Some(stamps.clone()) {
            return self.snapshot([]);
        }
        if sources[1].as_ref().is_ok_and(fs::Metadata::is_file) {
            fs::copy(
                repository.join("info/exclude"),
                self.store.path.join("info/exclude"),
            )?;
        }
        let ignored = || {
            anyhow::Ok(
                self.git()?
                    .args(["ls-files", "-z", "-c", "-i", "--exclude-standard"]),
            )
        };
        self.forget(ignored()?.records()?)?;
        // The repository tracks these in spite of its own rules.
        let tracked = ignored()?
            .env("GIT_INDEX_FILE", &repository.join("index"))
            .records();
        let snapshot = self.snapshot(tracked.unwrap_or_default())?;
        fs::write(marker, stamps)?;
        Ok(snapshot)
    }

    /// `wanted` are taken in even if they are ignored.
    pub fn snapshot(&self, wanted: impl IntoIterator<Item = String>) -> anyhow::Result<Snapshot> {
        let mut differences = self.differences()?;
        for path in wanted {
            let found = self
                .locate(&path)
                .and_then(|file| fs::symlink_metadata(file).ok());
            differences
                .present
                .extend(found.is_some_and(|found| !found.is_dir()).then_some(path));
        }
        let Differences { present, gone } = differences;
        ensure!(
            present.len() <= MAX_NEW_FILES,
            message!("snapshot-too-many-files", max_new_files = MAX_NEW_FILES)
        );
        if present.iter().chain(&gone).any(|path| is_ignore_file(path)) {
            let _ = fs::remove_file(self.index.with_extension("ignores"));
        }
        let permissions_file = self.index.with_extension("permissions");
        let known = fs::read(&permissions_file)
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        let mut snapshot = Snapshot {
            permissions: known.unwrap_or_default(),
            ..Snapshot::default()
        };
        snapshot
            .permissions
            .retain(|path, _| !gone.contains(path) && !present.contains(path));
        self.refresh_permissions(&mut snapshot);
        let readable = self.examine(present, &mut snapshot)?;
        if !readable.is_empty() {
            let update = [
                "update-index",
                "--add",
                "--remove",
                "--replace",
                "-z",
                "--stdin",
            ];
            self.git()?.args(update).given(readable).run()?;
        }
        fs::write(permissions_file, serde_json::to_vec(&snapshot.permissions)?)?;
        snapshot.tree = self.git()?.args(["write-tree"]).line()?;
        Ok(snapshot)
    }

    /// git compares times by the second, so it can miss a `chmod` that opens a private file.
    fn refresh_permissions(&self, snapshot: &mut Snapshot) {
        snapshot.permissions.retain(|path, mode| {
            let found = fs::symlink_metadata(self.root.join(path)).ok();
            let unusual = found.as_ref().and_then(platform::unusual_permissions);
            *mode = unusual.unwrap_or(*mode);
            unusual.is_some()
        });
    }

    /// Notes what git will not, and returns the files that it can take in.
    fn examine(
        &self,
        paths: BTreeSet<String>,
        snapshot: &mut Snapshot,
    ) -> anyhow::Result<Vec<String>> {
        let mut readable = Vec::new();
        let mut bytes = 0;
        for path in paths {
            let file = self.root.join(&path);
            let found = match fs::symlink_metadata(&file) {
                Ok(found) => found,
                Err(_) => {
                    snapshot.skipped.insert(path, String::new());
                    continue;
                }
            };
            let fits =
                found.is_file() && found.len() <= MAX_FILE_BYTES && fs::File::open(&file).is_ok();
            if !fits && !found.is_symlink() {
                snapshot.skipped.insert(path, stamp(&found));
                continue;
            }
            if let Some(mode) = platform::unusual_permissions(&found) {
                snapshot.permissions.insert(path.clone(), mode);
            }
            bytes += found.len();
            readable.push(path);
        }
        ensure!(
            bytes <= MAX_NEW_BYTES,
            message!("snapshot-too-large", gib = MAX_NEW_BYTES >> 30)
        );
        Ok(readable)
    }

    /// Also takes what is gone out of the index.
    fn differences(&self) -> anyhow::Result<Differences> {
        let (changed, untracked) = std::thread::scope(|threads| {
            let untracked = threads.spawn(|| self.untracked());
            let changed = self
                .git()
                .and_then(|git| git.args(["diff-files", "--name-status", "-z"]).records());
            (
                changed,
                untracked
                    .join()
                    .unwrap_or_else(|_| Err(anyhow!(message!("snapshot-listing-failed")))),
            )
        });
        let mut differences = Differences::default();
        let mut has_new_folder = false;
        for [status, path] in changed?.as_chunks().0 {
            let is_folder =
                fs::symlink_metadata(self.root.join(path)).is_ok_and(|found| found.is_dir());
            has_new_folder |= is_folder;
            let is_gone = status == "D" || is_folder;
            if is_gone {
                &mut differences.gone
            } else {
                &mut differences.present
            }
            .insert(path.clone());
        }
        self.forget(&differences.gone)?;
        let untracked = if has_new_folder {
            self.untracked()
        } else {
            untracked
        };
        differences
            .present
            .extend(self.enter_repositories(untracked?)?);
        Ok(differences)
    }

    fn untracked(&self) -> anyhow::Result<Vec<String>> {
        let private = self
            .private_parts()
            .map(|part| format!("--exclude={}", pattern_for(part)));
        self.git()?
            .args(["ls-files", "-z", "-o", "--exclude-standard"])
            .args(private)
            .records()
    }

    /// git lists a nested repository as one name, unless the index has something inside it.
    fn enter_repositories(&self, mut untracked: Vec<String>) -> anyhow::Result<Vec<String>> {
        let mut placeholders = Vec::new();
        for _ in 0..MAX_NESTING {
            let repositories = untracked.iter().filter(|path| path.ends_with('/'));
            let added: Vec<_> = repositories
                .map(|folder| format!("{folder}.dsh-gateway"))
                .collect();
            if added.is_empty() {
                break;
            }
            let entries = added
                .iter()
                .map(|path| format!("100644 {EMPTY_BLOB}\t{path}"));
            self.git()?
                .args(["update-index", "-z", "--index-info"])
                .given(entries)
                .run()?;
            placeholders.extend(added);
            untracked = self.untracked()?;
        }
        self.forget(placeholders)?;
        Ok(untracked)
    }

    fn forget(&self, paths: impl IntoIterator<Item: AsRef<str>>) -> anyhow::Result<()> {
        let mut paths = paths.into_iter().peekable();
        if paths.peek().is_none() {
            return Ok(());
        }
        self.git()?
            .args(["update-index", "--force-remove", "-z", "--stdin"])
            .given(paths)
            .run()
    }
}
