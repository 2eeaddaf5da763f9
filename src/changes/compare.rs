//! What differs between two snapshots.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;

use super::{Snapshot, Store, snapshot::is_ignore_file};
use crate::model::{ChangedFile, FileStatus};

const NO_BLOB: &str = "0000000000000000000000000000000000000000";

/// A file as a snapshot has it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Version {
    pub mode: String,
    pub blob: String,
}

/// Each path that differs, with its two versions. `None` is no file.
pub(super) type Delta = BTreeMap<String, [Option<Version>; 2]>;

impl Snapshot {
    /// The files that may have changed since `before`, and that either had to skip.
    pub fn uncovered_since(&self, before: &Snapshot) -> Vec<String> {
        let paths: BTreeSet<_> = before.skipped.keys().chain(self.skipped.keys()).collect();
        let differs = |path: &&String| before.skipped.get(*path) != self.skipped.get(*path);
        paths.into_iter().filter(differs).cloned().collect()
    }

    pub(super) fn other_permissions<'a>(
        &'a self,
        other: &'a Snapshot,
    ) -> impl Iterator<Item = &'a String> {
        let paths: BTreeSet<_> = self
            .permissions
            .keys()
            .chain(other.permissions.keys())
            .collect();
        paths
            .into_iter()
            .filter(|path| self.permissions.get(*path) != other.permissions.get(*path))
    }
}

impl Store {
    fn compare(&self, from: &str, to: &str, format: &[&str]) -> anyhow::Result<super::git::Git> {
        let plain = [
            "diff-tree",
            "-r",
            "--no-renames",
            "--no-ext-diff",
            "--no-textconv",
        ];
        Ok(self.git()?.args(plain).args(format).args([from, to]))
    }

    pub(super) fn delta(&self, from: &str, to: &str) -> anyhow::Result<Delta> {
        let mut delta = Delta::new();
        for [line, path] in self
            .compare(from, to, &["--raw", "-z"])?
            .records()?
            .as_chunks()
            .0
        {
            let fields: Vec<_> = line.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old_blob, new_blob] = fields
                .first_chunk()
                .with_context(|| message!("git-diff-unreadable"))?;
            let version = |mode: &str, blob: &str| {
                (blob != NO_BLOB).then(|| Version {
                    mode: mode.into(),
                    blob: blob.into(),
                })
            };
            delta.insert(
                path.clone(),
                [version(old_mode, old_blob), version(new_mode, new_blob)],
            );
        }
        Ok(delta)
    }

    /// A tree with some files set or removed.
    pub(super) fn edited(
        &self,
        tree: &str,
        edits: &BTreeMap<String, Option<Version>>,
    ) -> anyhow::Result<String> {
        let scratch = tempfile::tempdir_in(&self.path)?;
        let git = || {
            anyhow::Ok(
                self.git()?
                    .env("GIT_INDEX_FILE", &scratch.path().join("index")),
            )
        };
        let entries = edits.iter().map(|(path, version)| match version {
            Some(Version { mode, blob }) => format!("{mode} {blob}\t{path}"),
            None => format!("0 {NO_BLOB}\t{path}"),
        });
        git()?.args(["read-tree", tree]).run()?;
        git()?
            .args(["update-index", "-z", "--index-info"])
            .given(entries)
            .run()?;
        git()?.args(["write-tree"]).line()
    }

    /// `after`, less the files of which `before` cannot speak. A file that was there all along,
    /// but ignored or too large, must never look new: undoing would delete it.
    pub fn comparable(&self, before: &Snapshot, mut after: Snapshot) -> anyhow::Result<Snapshot> {
        let delta = self.delta(&before.tree, &after.tree)?;
        let mut unknown: BTreeSet<_> = before
            .skipped
            .keys()
            .chain(after.skipped.keys())
            .cloned()
            .collect();
        let mut added = delta
            .iter()
            .filter(|(_, [old, _])| old.is_none())
            .map(|(path, _)| path)
            .peekable();
        if added.peek().is_some() {
            unknown.extend(self.ignored_in(before, added)?);
        }
        let left_out = delta.into_iter().filter(|(path, _)| unknown.contains(path));
        let edits: BTreeMap<_, _> = left_out.map(|(path, [old, _])| (path, old)).collect();
        if !edits.is_empty() {
            after.tree = self.edited(&after.tree, &edits)?;
        }
        for path in unknown {
            after.permissions.remove(&path);
            after
                .permissions
                .extend(before.permissions.get(&path).map(|mode| (path, *mode)));
        }
        Ok(after)
    }

    /// Those of `paths` that a snapshot's own rules ignore.
    fn ignored_in<'a>(
        &self,
        snapshot: &Snapshot,
        paths: impl Iterator<Item = &'a String>,
    ) -> anyhow::Result<Vec<String>> {
        let scratch = tempfile::tempdir_in(&self.path)?;
        let rules = super::Folder {
            store: self,
            root: scratch.path().join("rules"),
            index: scratch.path().join("index"),
        };
        std::fs::create_dir(&rules.root)?;
        rules.git()?.args(["read-tree", &snapshot.tree]).run()?;
        let mut files = rules.git()?.args(["ls-files", "-z"]).records()?;
        files.retain(|path| is_ignore_file(path));
        rules
            .git()?
            .args(["checkout-index", "-z", "--stdin"])
            .given(files)
            .run()?;
        // With `./`, no name is taken for a magic pathspec.
        let check = rules
            .git()?
            .args(["check-ignore", "--no-index", "-z", "--stdin"]);
        let ignored = match check
            .given(paths.map(|path| format!("./{path}")))
            .attempt()?
        {
            Ok(ignored) => ignored,
            Err(complaint) if complaint.is_empty() => Vec::new(),
            Err(complaint) => anyhow::bail!(message!("git-failed", complaint)),
        };
        let ignored = String::from_utf8_lossy(&ignored);
        Ok(ignored
            .split_terminator('\0')
            .filter_map(|path| path.strip_prefix("./"))
            .map(str::to_owned)
            .collect())
    }

    pub fn changed_files(
        &self,
        before: &Snapshot,
        after: &Snapshot,
    ) -> anyhow::Result<Vec<ChangedFile>> {
        let delta = self.delta(&before.tree, &after.tree)?;
        let mut files = Vec::new();
        for record in self
            .compare(&before.tree, &after.tree, &["--numstat", "-z"])?
            .records()?
        {
            let fields: Vec<_> = record.splitn(3, '\t').collect();
            let [added, deleted, path] = fields
                .first_chunk()
                .with_context(|| message!("git-diff-unreadable"))?;
            let status = match delta.get(*path) {
                Some([None, _]) => FileStatus::Added,
                Some([_, None]) => FileStatus::Deleted,
                _ => FileStatus::Modified,
            };
            files.push(ChangedFile {
                path: (*path).to_owned(),
                status,
                added: added.parse().ok(),
                deleted: deleted.parse().ok(),
                certain: true,
                doubt: None,
                command: None,
                undone: false,
            });
        }
        for path in before
            .other_permissions(after)
            .filter(|path| !delta.contains_key(*path))
        {
            files.push(ChangedFile {
                path: path.clone(),
                status: FileStatus::Modified,
                added: Some(0),
                deleted: Some(0),
                certain: true,
                doubt: None,
                command: None,
                undone: false,
            });
        }
        Ok(files)
    }

    /// As `git apply` takes it.
    pub fn patch(&self, before: &Snapshot, after: &Snapshot) -> anyhow::Result<Vec<u8>> {
        self.compare(&before.tree, &after.tree, &["--patch", "--binary"])?
            .bytes()
    }
}
