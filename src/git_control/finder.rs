//! Finds every repository below a folder, in ignored folders too.

use std::{
    collections::{HashMap, VecDeque},
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{paths, scope::Scope};
use crate::platform::stamp::{self, Stamp};

/// The shallowest come first. A project with its dependencies has a few ten thousand at most.
pub const MAX_FOLDERS: usize = 200_000;

/// Remembers each folder's listing, so that a later search costs one `stat` a folder.
#[derive(Default)]
pub struct Finder {
    listings: HashMap<PathBuf, Listing>,
}

struct Listing {
    /// `None` if a change could leave the folder's stamp as it is.
    stamp: Option<Stamp>,
    subfolders: Vec<PathBuf>,
    outward_links: Vec<PathBuf>,
    is_git_folder: bool,
    has_pointer: bool,
}

#[derive(Clone, Default)]
pub struct Found {
    pub git_folders: Vec<PathBuf>,
    /// Each `.git` that is a file or a link.
    pub pointers: Vec<PathBuf>,
    /// Links to where the agent can write and no repository is looked for.
    pub outward_links: Vec<PathBuf>,
    /// Whether the search stopped at [`MAX_FOLDERS`].
    pub is_partial: bool,
}

impl Finder {
    pub(super) fn search(&mut self, scope: &Scope) -> Found {
        let mut earlier = std::mem::take(&mut self.listings);
        let mut found = Found::default();
        let mut queue = VecDeque::from([scope.root.clone()]);
        let now = SystemTime::now();
        while let Some(folder) = queue.pop_front() {
            if self.listings.len() == MAX_FOLDERS {
                found.is_partial = true;
                break;
            }
            if folder != scope.root && scope.unwatched.contains(&folder) {
                continue;
            }
            let Ok(metadata) = fs::symlink_metadata(&folder) else {
                continue;
            };
            let stamp = Stamp::if_settled(&metadata, now);
            let listing = earlier
                .remove(&folder)
                .filter(|listing| stamp.is_some() && listing.stamp == stamp)
                .unwrap_or_else(|| Listing::of(&folder, stamp, scope));
            queue.extend(listing.subfolders.iter().cloned());
            found
                .outward_links
                .extend(listing.outward_links.iter().cloned());
            if listing.is_git_folder {
                found.git_folders.push(folder.clone());
            }
            if listing.has_pointer {
                found.pointers.push(folder.join(".git"));
            }
            self.listings.insert(folder, listing);
        }
        found
    }
}

impl Listing {
    fn of(folder: &Path, stamp: Option<Stamp>, scope: &Scope) -> Self {
        let mut subfolders = Vec::new();
        let mut outward_links = Vec::new();
        let entries = stamp::list_as_owner(folder);
        // git needs no right to list a folder, so one that we cannot list is asked by name.
        let mut has_head = entries.is_err();
        let mut has_dot_git = entries.is_err();
        for entry in entries.into_iter().flatten().flatten() {
            let name = entry.file_name();
            has_head |= name.eq_ignore_ascii_case("HEAD");
            if paths::is_dot_git(&name) {
                has_dot_git = true;
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                subfolders.push(entry.path());
            } else if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                let target = paths::resolve(&entry.path()).real;
                outward_links.extend(scope.is_writable_unwatched(&target).then(|| entry.path()));
            }
        }
        let dot_git = folder.join(".git");
        let found = has_dot_git.then(|| fs::symlink_metadata(&dot_git).ok());
        let is_a_folder = found.flatten().map(|metadata| metadata.is_dir());
        subfolders.extend((is_a_folder == Some(true)).then_some(dot_git));
        let may_be_one = has_head || folder.file_name().is_some_and(paths::is_dot_git);
        Self {
            stamp,
            subfolders,
            outward_links,
            is_git_folder: may_be_one && paths::is_git_folder(folder),
            has_pointer: is_a_folder == Some(false),
        }
    }
}
