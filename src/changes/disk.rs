//! Looks at files through handles of their folders, so that no link is ever followed, not even one
//! that a running command swaps in.

use std::{
    ffi::{OsStr, OsString},
    io::{self, ErrorKind, Read},
    path::{Component, Path, PathBuf},
    time::SystemTime,
};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, Metadata, OpenOptions};
use serde::{Deserialize, Serialize};

use super::faults::{self, Access};
use crate::{
    lifecycle::files::{BlobId, Identity, Unstored, UnstoredKind, Version},
    platform::{files, stamp},
};

pub const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    File,
    Folder,
    Link,
    /// A pipe, a socket or a device.
    Other,
}

/// Differs after any change to a file, unless that came within a tick of the one before. For a
/// folder it says nothing of what is inside.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub kind: Kind,
    pub mode: u32,
    pub identity: Identity,
    pub size: u64,
    pub modified: i64,
    pub changed: i64,
    /// It is a hard link, and so can be written from another folder.
    pub has_other_names: bool,
}

impl Status {
    fn of(metadata: &Metadata) -> Self {
        let kind = match metadata.file_type() {
            it if it.is_symlink() && files::CAN_MAKE_LINKS => Kind::Link,
            it if it.is_file() => Kind::File,
            it if it.is_dir() => Kind::Folder,
            _ => Kind::Other,
        };
        let has_content = matches!(kind, Kind::File | Kind::Link);
        Self {
            kind,
            mode: files::mode(metadata),
            identity: Identity {
                inode: files::inode(metadata),
                born: files::born_at(metadata),
            },
            size: if has_content { metadata.len() } else { 0 },
            modified: if has_content {
                files::modified_at(metadata)
            } else {
                0
            },
            changed: if has_content {
                files::changed_at(metadata)
            } else {
                0
            },
            has_other_names: files::has_other_names(metadata),
        }
    }

    pub fn can_be_stored(&self) -> bool {
        matches!(self.kind, Kind::File | Kind::Link) && self.size <= MAX_FILE_BYTES
    }

    pub fn stored_as(&self, blob: BlobId) -> Version {
        match self.kind {
            Kind::Link => Version::Link { blob },
            _ => Version::File {
                blob,
                mode: self.mode,
            },
        }
    }

    pub fn unstored(&self, kind: UnstoredKind) -> Unstored {
        Unstored {
            kind,
            identity: self.identity,
            state: (self.size, self.modified),
        }
    }

    pub fn is(&self, unstored: Unstored) -> bool {
        let is_folder = unstored.kind != UnstoredKind::File;
        self.unstored(unstored.kind) == unstored && is_folder == (self.kind == Kind::Folder)
    }

    /// The same file with the same content, wherever it has been moved.
    pub fn is_same_file(&self, other: &Self) -> bool {
        let essence = |it: &Self| (it.kind, it.identity.inode, it.size, it.modified);
        essence(self) == essence(other)
    }

    /// Where the time of birth is not kept, that of the last modification stands in.
    pub fn is_older_than(&self, time: SystemTime) -> bool {
        let born = Some(self.identity.born).filter(|born| *born != 0);
        let born = born.unwrap_or(self.modified);
        born != 0 && stamp::is_surely_before(born, time)
    }
}

/// A file's bytes or a link's target.
pub struct Content {
    pub bytes: Vec<u8>,
    pub status: Status,
    /// It changed so lately that a further change could leave its status the same.
    pub is_racy: bool,
}

/// Whether the error says only that there is nothing at the path, or that a link is in its way.
pub fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Keeps the folders on the last path open, so it is quickest on paths in order. Paths are absolute.
#[derive(Default)]
pub struct Disk {
    open: Vec<(OsString, Dir)>,
}

impl Disk {
    pub fn folder(&mut self, path: &Path) -> io::Result<&Dir> {
        let is_name = |part: &Component| matches!(part, Component::Normal(_));
        let top: PathBuf = path
            .components()
            .take_while(|part| !is_name(part))
            .collect();
        let names = path.components().skip_while(|part| !is_name(part));
        let mut depth = 0;
        for name in [top.as_os_str()]
            .into_iter()
            .chain(names.map(Component::as_os_str))
        {
            if self.open.get(depth).is_none_or(|(open, _)| open != name) {
                self.open.truncate(depth);
                let opened = self.open_next(name)?;
                self.open.push((name.to_owned(), opened));
            }
            depth += 1;
        }
        Ok(&self.open[depth - 1].1)
    }

    fn open_next(&self, name: &OsStr) -> io::Result<Dir> {
        let Some((_, parent)) = self.open.last() else {
            return Dir::open_ambient_dir(name, cap_std::ambient_authority());
        };
        open_folder(parent, name).or_else(|error| {
            let above = self.open.iter().map(|(name, _)| name.as_os_str());
            files::open_mount_point(&PathBuf::from_iter(above.chain([name]))).ok_or(error)
        })
    }

    /// The folder that holds `path`, and its name there.
    pub fn locate<'p>(&mut self, path: &'p Path) -> io::Result<(&Dir, &'p OsStr)> {
        match path.parent().zip(path.file_name()) {
            Some((parent, name)) => Ok((self.folder(parent)?, name)),
            None => Ok((self.folder(path)?, ".".as_ref())),
        }
    }

    /// `None` if nothing is there.
    pub fn status(&mut self, path: &Path) -> io::Result<Option<Status>> {
        let path = &*faults::looked_up(path);
        let located = self.locate(path);
        present(
            located.and_then(|(folder, name)| folder.symlink_metadata(name)),
            || path.to_owned(),
        )
    }

    pub fn names(&mut self, folder: &Path) -> io::Result<Vec<OsString>> {
        let entries = self.folder(folder)?.entries()?;
        entries.map(|entry| Ok(entry?.file_name())).collect()
    }

    /// A name has no status if that cannot be read.
    pub fn list(&mut self, folder: &Path) -> io::Result<Vec<(OsString, Option<Status>)>> {
        let mut listing = Vec::new();
        for entry in self.folder(folder)?.entries()? {
            let entry = entry?;
            match present(entry.metadata(), || folder.join(entry.file_name())) {
                Ok(None) => {}
                status => listing.push((entry.file_name(), status.ok().flatten())),
            }
        }
        Ok(listing)
    }

    /// It does not wait on a pipe that has taken the file's place.
    pub fn open(&mut self, file: &Path) -> io::Result<File> {
        faults::before_access(file, Access::Read)?;
        let (folder, name) = self.locate(file)?;
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        folder.open_with(name, &options)
    }

    pub fn read(&mut self, path: &Path, kind: Kind) -> io::Result<Content> {
        let now = SystemTime::now();
        let (status, bytes) = if kind == Kind::Link {
            let (folder, name) = self.locate(path)?;
            let status = Status::of(&folder.symlink_metadata(name)?);
            (
                status,
                files::path_to_bytes(&folder.read_link_contents(name)?),
            )
        } else {
            let file = self.open(path)?;
            let status = Status::of(&file.metadata()?);
            let mut bytes = Vec::new();
            if status.can_be_stored() {
                bytes.reserve(status.size as usize);
                file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
            }
            (status, bytes)
        };
        if status.kind != kind || !status.can_be_stored() || bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(ErrorKind::InvalidData.into());
        }
        Ok(Content {
            bytes,
            status,
            is_racy: !stamp::is_surely_before(status.changed, now),
        })
    }
}

/// Systems differ in their error for a link, so it is made that for any other thing but a folder.
fn open_folder(parent: &Dir, name: &OsStr) -> io::Result<Dir> {
    parent.open_dir_nofollow(name).map_err(|error| {
        let is_no_folder = parent.symlink_metadata(name).is_ok_and(|it| !it.is_dir());
        if is_no_folder {
            ErrorKind::NotADirectory.into()
        } else {
            error
        }
    })
}

fn present(
    metadata: io::Result<Metadata>,
    path: impl Fn() -> PathBuf,
) -> io::Result<Option<Status>> {
    match metadata {
        Ok(link) if link.is_symlink() => {
            let mounted = files::open_mount_point(&path()).map(|it| it.dir_metadata());
            Ok(Some(Status::of(&mounted.unwrap_or(Ok(link))?)))
        }
        Ok(metadata) => Ok(Some(Status::of(&metadata))),
        Err(error) if is_absence(&error) => Ok(None),
        Err(error) => Err(error),
    }
}
