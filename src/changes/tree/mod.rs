//! A project as it was at its last scan, and the scan that finds what has changed since.

pub mod folders;
pub(super) mod parallel;
mod reading;
mod scan;
mod suspects;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ffi::OsString,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

pub use self::scan::{Depth, Scanned};
use super::{Store, disk::Status, ignore::Ignoring, store::Tables};
use crate::{git_control::is_dot_git, lifecycle::files::Version, platform::watcher::Watcher};

#[derive(Clone, Debug)]
pub struct Limits {
    /// Files and folders. A project with more is too wide to scan.
    pub entries: usize,
    /// So is one that takes longer to list. Files that are not read by then wait for a later scan.
    pub time: Duration,
    /// Of files that git does not ignore. Beyond it the largest are not stored.
    pub bytes: u64,
    /// The same for those that it ignores.
    pub ignored_bytes: u64,
    /// An ignored folder with more is not looked into.
    pub ignored_entries: usize,
    /// Folders that are never looked at, such as the data folder.
    pub private: Vec<PathBuf>,
}

impl Limits {
    /// `space` is the room for all checkpoints, of which no project gets more than a part.
    pub fn within(space: u64, private: Vec<PathBuf>) -> Self {
        Self {
            entries: 200_000,
            time: Duration::from_secs(30),
            bytes: (2 << 30).min(space / 2),
            ignored_bytes: (256 << 20).min(space / 8),
            ignored_entries: 20_000,
            private,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{}", message!("folder-too-wide"))]
pub struct TooWide;

/// The store keeps it as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub version: Version,
    pub(super) status: Status,
    pub(super) ignoring: Ignoring,
    /// The same status does not prove that it is the same.
    pub(super) is_racy: bool,
}

/// After a scan that fails, or is not saved, it no longer matches the store and must be dropped.
pub struct Tree {
    root: PathBuf,
    /// The root's own.
    top: Option<Entry>,
    /// By their paths from the root.
    folders: HashMap<PathBuf, BTreeMap<OsString, Entry>>,
    totals: Totals,
    /// Files that can be written through a name in a folder that is not watched.
    hard_links: BTreeSet<PathBuf>,
    /// The folders that have a `.git`.
    repositories: BTreeSet<PathBuf>,
    watcher: Option<Watcher>,
    /// Whether the watcher has been told of every folder.
    is_watched: bool,
    /// `None` if there has been no scan, in this process or an earlier one.
    scanned_at: Option<SystemTime>,
}

#[derive(Default)]
struct Totals {
    entries: usize,
    bytes: u64,
    ignored_bytes: u64,
}

impl Totals {
    /// The total that counts a stored file.
    fn bytes_for(&mut self, ignoring: Ignoring) -> &mut u64 {
        match ignoring {
            Ignoring::Ignored => &mut self.ignored_bytes,
            _ => &mut self.bytes,
        }
    }
}

impl Tree {
    /// `root` is a real path.
    pub fn load(root: &Path, store: &Store) -> anyhow::Result<Self> {
        let mut tree = Self {
            root: root.to_owned(),
            top: None,
            folders: HashMap::new(),
            totals: Totals::default(),
            hard_links: BTreeSet::new(),
            repositories: BTreeSet::new(),
            watcher: Watcher::new(),
            is_watched: false,
            scanned_at: None,
        };
        let mut add = |path: PathBuf, entry| {
            tree.replace(&path, Some(entry));
        };
        let is_known = store.read(|tables| tables.visit_entries(root, &mut add))?;
        tree.scanned_at = is_known.then(SystemTime::now);
        Ok(tree)
    }

    pub fn save(&self, scanned: &Scanned, tables: Tables) -> rusqlite::Result<()> {
        let entries = scanned
            .touched
            .iter()
            .map(|path| (path.as_path(), self.entry(path)));
        tables.set_entries(&self.root, entries)
    }

    /// By their paths from the root, in no order.
    pub fn versions(&self) -> impl Iterator<Item = (PathBuf, Version)> {
        let top = self.top.iter().map(|top| (PathBuf::new(), top.version));
        top.chain(
            self.entries()
                .map(|(folder, name, entry)| (folder.join(name), entry.version)),
        )
    }

    pub fn repositories(&self) -> impl Iterator<Item = PathBuf> {
        self.repositories.iter().map(|folder| self.absolute(folder))
    }

    fn entries(&self) -> impl Iterator<Item = (&PathBuf, &OsString, &Entry)> {
        self.folders.iter().flat_map(|(folder, listing)| {
            listing
                .iter()
                .map(move |(name, entry)| (folder, name, entry))
        })
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        below(&self.root, path)
    }

    fn entry(&self, path: &Path) -> Option<&Entry> {
        match path.parent().zip(path.file_name()) {
            Some((folder, name)) => self.folders.get(folder)?.get(name),
            None => self.top.as_ref(),
        }
    }

    /// Whether it is one that is looked into. The path is from the root.
    pub fn is_folder(&self, path: &Path) -> bool {
        self.entry(path)
            .is_some_and(|entry| entry.version.is_folder())
    }

    fn names_in(&self, folder: &Path) -> impl Iterator<Item = &OsString> {
        self.folders
            .get(folder)
            .into_iter()
            .flat_map(BTreeMap::keys)
    }

    /// Returns what was there.
    fn replace(&mut self, path: &Path, new: Option<Entry>) -> Option<Entry> {
        let Some((folder, name)) = path.parent().zip(path.file_name()) else {
            return std::mem::replace(&mut self.top, new);
        };
        if is_dot_git(name) {
            include(&mut self.repositories, folder, new.is_some());
        }
        let is_hard_link = new.as_ref().is_some_and(|it| it.status.has_other_names);
        include(&mut self.hard_links, path, is_hard_link);
        if let Some(new) = &new {
            self.totals.entries += 1;
            *self.totals.bytes_for(new.ignoring) += new.stored_bytes();
        }
        let listing = self.folders.entry(folder.to_owned()).or_default();
        let old = match new {
            Some(new) => listing.insert(name.to_owned(), new),
            None => listing.remove(name),
        };
        if listing.is_empty() {
            self.folders.remove(folder);
        }
        if let Some(old) = &old {
            self.totals.entries -= 1;
            *self.totals.bytes_for(old.ignoring) -= old.stored_bytes();
        }
        old
    }

    /// One folder that cannot be watched ends all watching.
    fn watch(&mut self, folder: &Path) {
        let absolute = self.absolute(folder);
        self.watcher
            .take_if(|watcher| !watcher.watch(&absolute, folder));
    }
}

impl Entry {
    fn stored_bytes(&self) -> u64 {
        self.version.blob().map_or(0, |_| self.status.size)
    }
}

/// As `join`, but an empty path leaves no slash at the end.
pub fn below(root: &Path, path: &Path) -> PathBuf {
    root.components().chain(path.components()).collect()
}

fn include(set: &mut BTreeSet<PathBuf>, path: &Path, is_in: bool) {
    if is_in {
        set.insert(path.to_owned());
    } else {
        set.remove(path);
    }
}
