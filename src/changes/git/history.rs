//! What a copy's commits say of its files.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use gix::{ObjectId, bstr::ByteSlice, objs::tree::EntryKind};

use super::pair::Pair;
use crate::{
    changes::{Store, text},
    lifecycle::files::Version,
    platform::files::path_from_bytes,
};

const FILE_MODE: u32 = 0o644;
const EXECUTABLE_BITS: u32 = 0o111;

pub struct History<'a> {
    pub pair: &'a Pair,
    pub store: &'a Store,
}

impl History<'_> {
    /// `None` too if the project has rewritten its history, and git has collected that commit.
    pub fn start(&self) -> Option<ObjectId> {
        let start = self.pair.mirror.start.as_ref()?.parse().ok()?;
        self.pair.copy.has_object(start).then_some(start)
    }

    pub fn head(&self) -> Option<ObjectId> {
        Some(self.pair.copy.head_id().ok()?.detach())
    }

    /// The latest of the project's commits since the start that the agent has merged or rebased on.
    pub fn merged_commit(&self) -> Option<ObjectId> {
        let theirs = self.pair.project.as_ref()?.head_id().ok()?.detach();
        let common = |one, other| Some(self.pair.copy.merge_base(one, other).ok()??.detach());
        let (start, merged) = (self.start()?, common(self.head()?, theirs)?);
        (common(start, merged) != Some(merged)).then_some(merged)
    }

    /// The commit whose files a resolve has brought into the copy, unless its history has that too.
    pub fn unmerged_commit(&self) -> Option<ObjectId> {
        let taken_in = self.pair.mirror.taken_in.as_ref()?.parse().ok()?;
        (!self.pair.is_ancestor(taken_in, self.head()?)).then_some(taken_in)
    }

    /// The files that differ between two commits.
    pub fn changed(&self, from: ObjectId, to: ObjectId) -> anyhow::Result<BTreeSet<PathBuf>> {
        if from == to {
            return Ok(BTreeSet::new());
        }
        let files_of = |commit| {
            let tree = self.pair.copy.find_commit(commit)?.tree()?;
            let entries = tree.traverse().breadthfirst.files()?.into_iter();
            let files = entries.filter(|entry| entry.mode.is_blob_or_symlink());
            anyhow::Ok(BTreeSet::from_iter(
                files.map(|it| (it.filepath, it.oid, it.mode)),
            ))
        };
        let (before, after) = (files_of(from)?, files_of(to)?);
        let differing = before.symmetric_difference(&after);
        Ok(differing.map(|(path, ..)| path_from_bytes(path)).collect())
    }

    /// As it would be checked out, with the line endings and permissions that `like` has.
    pub fn version(&self, commit: ObjectId, path: &Path, like: Version) -> anyhow::Result<Version> {
        let tree = self.pair.copy.find_commit(commit)?.tree()?;
        let entry = tree.lookup_entry_by_path(path)?;
        let Some(entry) = entry.filter(|entry| entry.mode().is_blob_or_symlink()) else {
            return Ok(Version::Absent);
        };
        let mut bytes = entry.object()?.detach().data;
        if entry.mode().is_link() {
            let blob = self.store.put(&bytes)?;
            return Ok(Version::Link { blob });
        }
        let mut mode = FILE_MODE;
        if let Version::File { blob, mode: own } = like {
            mode = own;
            let has_crlf = |bytes: &[u8]| bytes.contains_str("\r\n");
            if !has_crlf(&bytes)
                && !text::is_binary(&bytes)
                && has_crlf(&self.store.bytes_of(blob)?)
            {
                bytes = bytes.replace("\n", "\r\n");
            }
        }
        let is_executable = entry.mode().kind() == EntryKind::BlobExecutable;
        if cfg!(unix) && is_executable != (mode & 0o100 != 0) {
            mode = mode & !EXECUTABLE_BITS | if is_executable { EXECUTABLE_BITS } else { 0 };
        }
        let blob = self.store.put(&bytes)?;
        Ok(Version::File { blob, mode })
    }

    /// Each stash's files, and the untracked ones that `git stash -u` keeps in a third parent.
    pub fn stashed_commits(&self) -> Vec<ObjectId> {
        let untracked = |id: &ObjectId| {
            let stash = self.pair.copy.find_commit(*id).ok()?;
            stash.parent_ids().nth(2).map(|parent| parent.detach())
        };
        let mut commits = self.pair.stashes();
        commits.extend(Vec::from_iter(commits.iter().filter_map(untracked)));
        commits
    }
}
