//! Single paths as they are now, with no scan.

use std::{
    collections::{HashMap, HashSet},
    io,
    path::{Path, PathBuf},
};

use anyhow::Context;

use super::{
    Store,
    disk::{Disk, Kind, Status, is_absence},
    spelling::Spellings,
};
use crate::{
    lifecycle::files::{
        BlobId, MergeText, Unstored, UnstoredKind, Version,
        plan::{Files, Versions},
    },
    platform::{files, sharing},
};

/// For one moment only. The caller keeps the store's blobs while it uses the versions.
pub struct Present<'a> {
    store: &'a Store,
    disk: Disk,
    spellings: Spellings,
    /// What could not be read, since another program has it open.
    in_use: HashSet<PathBuf>,
    /// Of what was found.
    pub(super) statuses: HashMap<PathBuf, Status>,
}

impl<'a> Present<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self {
            store,
            disk: Disk::default(),
            spellings: Spellings::default(),
            in_use: HashSet::new(),
            statuses: HashMap::new(),
        }
    }

    /// What is at `path` and below it, by paths from `root`. No file is read or stored.
    pub fn all_below(&mut self, root: &Path, path: &Path) -> io::Result<Versions> {
        let (mut found, mut unseen) = (Versions::new(), vec![path.to_owned()]);
        while let Some(path) = unseen.pop() {
            let Some(status) = self.disk.status(&root.join(&path))? else {
                continue;
            };
            let version = match status.kind {
                Kind::Folder => Version::Folder { mode: status.mode },
                _ => Version::Unstored(status.unstored(UnstoredKind::File)),
            };
            if version.is_folder() {
                let names = self.disk.names(&root.join(&path))?;
                unseen.extend(names.iter().map(|name| path.join(name)));
            }
            found.insert(path, version);
        }
        Ok(found)
    }

    /// Whether that is why its version is an unstored one.
    pub fn is_in_use(&self, path: &Path) -> bool {
        self.in_use.contains(path)
    }

    fn status(&mut self, path: &Path) -> io::Result<Option<Status>> {
        let status = self.disk.status(path)?;
        let mut is_exact = |part| self.spellings.is_exact(part, &mut self.disk);
        Ok(status.filter(|_| path.ancestors().all(&mut is_exact)))
    }
}

impl MergeText for Present<'_> {
    type Error = anyhow::Error;

    fn merge_text(&mut self, blobs: [BlobId; 3]) -> anyhow::Result<Option<BlobId>> {
        self.store.merge_text(blobs)
    }
}

impl Files for Present<'_> {
    fn version(&mut self, path: &Path, expected: Option<Unstored>) -> anyhow::Result<Version> {
        let found = self.status(path);
        let Some(status) =
            found.with_context(|| message!("cannot-read-path", path = path.display()))?
        else {
            return Ok(Version::Absent);
        };
        self.statuses.insert(path.to_owned(), status);
        if let Some(expected) = expected.filter(|it| status.is(*it)) {
            return Ok(Version::Unstored(expected));
        }
        if status.kind == Kind::Folder {
            return Ok(Version::Folder { mode: status.mode });
        }
        let content = self.disk.read(path, status.kind);
        if content.as_ref().is_err_and(sharing::is_in_use) {
            self.in_use.insert(path.to_owned());
        }
        let Ok(content) = content else {
            return Ok(Version::Unstored(status.unstored(UnstoredKind::File)));
        };
        Ok(content.status.stored_as(self.store.put(&content.bytes)?))
    }

    fn children(&mut self, folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
        match self.disk.names(folder) {
            Ok(names) => Ok(names.iter().map(|name| folder.join(name)).collect()),
            Err(error) if is_absence(&error) => Ok(Vec::new()),
            Err(error) => Err(error).context(message!("cannot-read-path", path = folder.display())),
        }
    }
}

/// Where a write to `path` lands: behind every link, even one that leads to nothing yet.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let deepest = path.ancestors().find(|it| it.symlink_metadata().is_ok())?;
        let missing = path.strip_prefix(deepest).ok()?;
        if let Ok(real) = files::canonicalize(deepest) {
            let is_plain = missing.iter().all(|name| name != "..");
            return is_plain.then(|| super::below(&real, missing));
        }
        let target = deepest.parent()?.join(deepest.read_link().ok()?);
        path = super::below(&target, missing);
    }
    None
}
