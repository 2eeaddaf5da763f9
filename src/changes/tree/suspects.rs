//! Finds the paths that may have changed: from the watcher, or by looking at every file.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use super::{Tree, folders::has_a_tools_name, parallel};
use crate::changes::disk::{Disk, Kind, is_absence};

impl Tree {
    /// `None` if the watcher cannot tell.
    pub(super) fn reported(&mut self) -> Option<BTreeSet<PathBuf>> {
        let changed = self.watcher.as_mut()?.changed()?;
        let hard_links = self.hard_links.iter().cloned();
        self.is_watched
            .then(|| changed.into_iter().chain(hard_links).collect())
    }

    /// Those whose status is not what the tree has.
    pub(super) fn differing(&mut self, renews_watches: bool) -> BTreeSet<PathBuf> {
        let inner = self
            .entries()
            .filter(|(.., entry)| entry.version.is_folder());
        let mut folders = Vec::from_iter(inner.map(|(folder, name, _)| folder.join(name)));
        folders.extend(self.is_folder(Path::new("")).then(PathBuf::new));
        folders.sort_unstable_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
        if renews_watches {
            // The watch comes first, so that nothing falls between it and the look.
            folders.iter().for_each(|folder| self.watch(folder));
            self.is_watched = true;
        }
        let differing = parallel::map(&folders, |disk, folder| self.differing_in(folder, disk));
        differing.into_iter().flatten().collect()
    }

    fn differing_in(&self, folder: &Path, disk: &mut Disk) -> Vec<PathBuf> {
        let listing = match disk.list(&self.absolute(folder)) {
            Ok(listing) => listing,
            Err(error) if is_absence(&error) => return vec![folder.to_owned()],
            Err(_) => return Vec::new(),
        };
        let known = self.folders.get(folder);
        let (mut differing, mut found) = (Vec::new(), 0);
        for (name, status) in &listing {
            let entry = known.and_then(|known| known.get(name));
            found += usize::from(entry.is_some());
            if entry.is_none_or(|entry| entry.is_racy || Some(entry.status) != *status) {
                differing.push(folder.join(name));
            }
        }
        if known.is_some_and(|known| found < known.len()) {
            let present: HashSet<_> = listing.iter().map(|(name, _)| name).collect();
            let gone = self.names_in(folder).filter(|name| !present.contains(name));
            differing.extend(gone.map(|name| folder.join(name)));
        }
        differing
    }

    /// What other rules on ignoring, or more room, could make a scan treat differently.
    pub(super) fn borderline(&self) -> impl Iterator<Item = PathBuf> {
        let borderline = self.entries().filter(|(_, name, entry)| {
            let is_folder = entry.status.kind == Kind::Folder;
            entry.version.unstored().is_some() || is_folder && has_a_tools_name(name)
        });
        borderline.map(|(folder, name, _)| folder.join(name))
    }
}
