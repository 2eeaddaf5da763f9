//! Makes in a folder the changes that lead from one snapshot to another: all of them, or none.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use super::{Folder, Snapshot, Store, compare::Version};
use crate::platform;

const LINK_MODE: &str = "120000";

/// The files that are in the way.
#[derive(Debug, PartialEq)]
pub struct Conflicts(pub Vec<String>);

/// What to do with a file that has changed in the folder too.
#[derive(Clone, Copy, PartialEq)]
pub enum Overlap {
    Refuse,
    Merge,
}

type Edits = BTreeMap<String, Option<Version>>;

impl Folder<'_> {
    /// Returns the folder as it was and as it is now.
    pub fn transplant(
        &self,
        from: &Snapshot,
        to: &Snapshot,
        overlap: Overlap,
    ) -> anyhow::Result<Result<[Snapshot; 2], Conflicts>> {
        let store = self.store;
        let wanted = store.delta(&from.tree, &to.tree)?;
        let now = self.snapshot(wanted.keys().cloned())?;
        let mut drift = store.delta(&from.tree, &now.tree)?;
        let mut edits = Edits::new();
        let mut conflicts = BTreeSet::new();
        for (path, [base, theirs]) in wanted {
            let ours = drift.remove(&path).map_or(base.clone(), |[_, ours]| ours);
            if now.skipped.contains_key(&path) {
                conflicts.insert(path);
            } else if ours == base {
                edits.insert(path, theirs);
            } else if ours != theirs {
                match store
                    .merged([ours, base, theirs])?
                    .filter(|_| overlap == Overlap::Merge)
                {
                    Some(merged) => drop(edits.insert(path, Some(merged))),
                    None => drop(conflicts.insert(path)),
                }
            }
        }
        conflicts.extend(
            edits
                .keys()
                .filter(|path| self.is_obstructed(path, &edits))
                .cloned(),
        );
        if !conflicts.is_empty() {
            return Ok(Err(Conflicts(conflicts.into_iter().collect())));
        }
        let tree = store.edited(&now.tree, &edits)?;
        if let Err(failure) = self
            .git()?
            .args(["read-tree", "-m", "-u", &now.tree, &tree])
            .run()
        {
            self.put_back(&now, &edits)?;
            return Err(failure);
        }
        self.set_permissions(&now, [from, to], &edits)?;
        let permissions = self.snapshot([])?.permissions;
        // Not that snapshot's tree, which may have what somebody else wrote meanwhile.
        let landed = Snapshot {
            tree,
            permissions,
            skipped: now.skipped.clone(),
        };
        Ok(Ok([now, landed]))
    }

    /// Whether writing a file would remove something that is not ours to remove, which git would
    /// do if it is ignored: a file or link where a folder must be, or a folder where the file must.
    fn is_obstructed(&self, path: &str, edits: &Edits) -> bool {
        if !matches!(edits.get(path), Some(Some(_))) {
            return false;
        }
        let stays = |file: &std::path::Path| {
            let relative = file.strip_prefix(&self.root).unwrap_or(file);
            let name = relative
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/");
            edits.get(&name) != Some(&None)
        };
        let file = self.root.join(path);
        let parents: Vec<_> = file
            .ancestors()
            .skip(1)
            .take_while(|parent| *parent != self.root)
            .collect();
        let is_no_folder = |parent: &&&std::path::Path| {
            fs::symlink_metadata(parent).is_ok_and(|found| !found.is_dir())
        };
        if let Some(blocker) = parents.iter().rfind(is_no_folder) {
            return stays(blocker);
        }
        let inside = walkdir::WalkDir::new(&file)
            .follow_root_links(false)
            .min_depth(1)
            .into_iter()
            .flatten();
        self.locate(path).is_none()
            || inside
                .filter(|entry| !entry.file_type().is_dir())
                .any(|entry| stays(entry.path()))
    }

    /// After a write failed half way, as on a full disk.
    fn put_back(&self, was: &Snapshot, edits: &Edits) -> anyhow::Result<()> {
        let half_way = self.snapshot(edits.keys().cloned())?;
        let undone = self.store.delta(&was.tree, &half_way.tree)?.into_iter();
        let undone = undone
            .filter(|(path, _)| edits.contains_key(path))
            .map(|(path, [old, _])| (path, old));
        let tree = self.store.edited(&half_way.tree, &undone.collect())?;
        self.git()?
            .args(["read-tree", "-m", "-u", &half_way.tree, &tree])
            .run()
    }

    /// git writes every file with the usual permissions.
    fn set_permissions(
        &self,
        was: &Snapshot,
        [from, to]: [&Snapshot; 2],
        edits: &Edits,
    ) -> anyhow::Result<()> {
        let changed: BTreeSet<_> = from.other_permissions(to).collect();
        for path in edits.keys().chain(changed.iter().copied()) {
            let source = if changed.contains(path) { to } else { was };
            if let Some(file) = self.locate(path) {
                platform::set_permissions(&file, source.permissions.get(path).copied())?;
            }
        }
        Ok(())
    }
}

impl Store {
    /// Takes ours, the base and theirs. Only text files that all three have can be merged.
    fn merged(&self, versions: [Option<Version>; 3]) -> anyhow::Result<Option<Version>> {
        let [Some(ours), Some(base), Some(theirs)] = &versions else {
            return Ok(None);
        };
        let scratch = tempfile::tempdir_in(&self.path)?;
        let files = ["ours", "base", "theirs"].map(|name| scratch.path().join(name));
        for (version, file) in [ours, base, theirs].into_iter().zip(&files) {
            if version.mode == LINK_MODE {
                return Ok(None);
            }
            fs::write(
                file,
                self.git()?
                    .args(["cat-file", "blob", &version.blob])
                    .bytes()?,
            )?;
        }
        if self
            .git()?
            .args(["merge-file"])
            .args(&files)
            .attempt()?
            .is_err()
        {
            return Ok(None);
        }
        let blob = self
            .git()?
            .args(["hash-object", "-w", "--no-filters"])
            .args([&files[0]])
            .line()?;
        let mode = if ours.mode == base.mode {
            &theirs.mode
        } else {
            &ours.mode
        };
        Ok(Some(Version {
            mode: mode.clone(),
            blob,
        }))
    }
}
