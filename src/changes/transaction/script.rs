//! The single steps of a move, forwards and backwards. Going back and finishing can be repeated
//! from any point, since each looks at what is there.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ffi::OsString,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::{Disturbed, InUse, renamer::Renamer};
use crate::{
    changes::{
        Store,
        disk::{Disk, Kind, Status, is_absence},
        faults::{self, Access},
    },
    lifecycle::files::{Span, Version, ownership::WriterId, plan::Spans},
    platform::{files, sharing, stamp},
};

/// What its owner needs to add and remove names in a folder.
const OPEN_TO_OWNER: u32 = 0o700;

/// Paths are `OsString`s, which have a form in JSON even if they are not Unicode.
#[derive(Serialize, Deserialize)]
pub struct Script {
    pub id: WriterId,
    steps: Vec<Step>,
    /// Outer ones first.
    folders: Vec<FolderMode>,
}

#[derive(Serialize, Deserialize)]
enum Step {
    SetAside {
        path: OsString,
        spare: OsString,
        status: Option<Status>,
    },
    RemoveFolder {
        path: OsString,
    },
    MakeFolder {
        path: OsString,
    },
    /// `spare` is a new file, or something unstored that was set aside.
    PutInPlace {
        path: OsString,
        spare: OsString,
        version: Version,
    },
}

/// A folder whose mode changes, for good or while it is written in.
#[derive(Serialize, Deserialize)]
struct FolderMode {
    path: OsString,
    before: Option<u32>,
    after: Option<u32>,
}

fn folder_mode(version: Version) -> Option<u32> {
    match version {
        Version::Folder { mode } => Some(mode),
        _ => None,
    }
}

impl Script {
    pub fn new(id: WriterId, spans: &Spans, statuses: &HashMap<PathBuf, Status>) -> Self {
        let changed = || spans.iter().filter(|(_, span)| !span.is_empty());
        let stays = |span: &Span| span.before.is_folder() && span.after.is_folder();
        let lasting_folder = |path: &Path| {
            let mut folders = path.ancestors().skip(1);
            folders
                .find(|it| spans.get(*it).is_none_or(stays))
                .unwrap_or(path)
                .to_owned()
        };
        let mut spares = 0;
        let mut spare_for = |path: &Path| {
            spares += 1;
            let name = format!(".dsh-gateway-{:x}-{spares}", id.0);
            lasting_folder(path).join(name).into_os_string()
        };

        let (mut steps, mut set_aside) = (Vec::new(), HashMap::new());
        for (place, span) in changed().rev().filter(|(_, span)| !stays(span)) {
            let path = place.into();
            if span.before.is_folder() {
                steps.push(Step::RemoveFolder { path });
            } else if span.before != Version::Absent {
                let (spare, status) = (spare_for(place), statuses.get(place).copied());
                set_aside.extend(span.before.unstored().map(|it| (it, spare.clone())));
                steps.push(Step::SetAside {
                    path,
                    spare,
                    status,
                });
            }
        }
        for (place, span) in changed().filter(|(_, span)| !stays(span)) {
            let (path, version) = (place.into(), span.after);
            if version.is_folder() {
                steps.push(Step::MakeFolder { path });
            } else if version != Version::Absent {
                let moved = version.unstored().and_then(|it| set_aside.remove(&it));
                let spare = moved.unwrap_or_else(|| spare_for(place));
                steps.push(Step::PutInPlace {
                    path,
                    spare,
                    version,
                });
            }
        }

        let mut modes = BTreeMap::new();
        for (path, span) in changed() {
            modes
                .entry(lasting_folder(path))
                .or_insert_with_key(|folder| {
                    let status = Disk::default().status(folder).ok().flatten();
                    let closed = status.map(|it| it.mode).filter(|mode| is_closed(*mode));
                    [closed, closed]
                });
            modes.insert(path.clone(), [span.before, span.after].map(folder_mode));
        }
        let modes = modes
            .into_iter()
            .filter(|(_, modes)| *modes != [None, None]);
        let folders = modes.map(|(path, [before, after])| FolderMode {
            path: path.into(),
            before,
            after,
        });
        Self {
            id,
            steps,
            folders: folders.collect(),
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let of_steps = self.steps.iter().flat_map(|step| match step {
            Step::SetAside { path, spare, .. } | Step::PutInPlace { path, spare, .. } => {
                vec![path, spare]
            }
            Step::RemoveFolder { path } | Step::MakeFolder { path } => vec![path],
        });
        of_steps
            .chain(self.folders.iter().map(|it| &it.path))
            .map(Path::new)
    }

    /// Finds all that is in use at once, where a move would stop at the first.
    pub fn ensure_movable(&self) -> Result<(), InUse> {
        let mut leaving = Vec::from_iter(self.steps.iter().rev().filter_map(|step| match step {
            Step::SetAside { path, .. } | Step::RemoveFolder { path } => Some(PathBuf::from(path)),
            Step::MakeFolder { .. } | Step::PutInPlace { .. } => None,
        }));
        let freed = sharing::patiently(|| {
            leaving.retain(|path| is_held_open(path));
            match leaving[..] {
                [] => Ok(()),
                _ => Err(io::ErrorKind::ResourceBusy.into()),
            }
        });
        freed.map_err(|_| InUse(leaving))
    }

    /// Writes the new files under their spare names.
    pub fn stage(&self, store: &Store) -> anyhow::Result<()> {
        for FolderMode { path, before, .. } in &self.folders {
            if let Some(mode) = before.filter(|mode| is_closed(*mode)) {
                set_folder_mode(path.as_ref(), mode | OPEN_TO_OWNER)?;
            }
        }
        let mut disk = Disk::default();
        for step in &self.steps {
            if let Step::PutInPlace {
                path,
                spare,
                version,
            } = step
            {
                let written = write_new(&mut disk, spare.as_ref(), *version, store);
                written.with_context(|| message!("cannot-write-path", path = path.display()))?;
            }
        }
        Ok(())
    }

    pub fn swap(&self) -> anyhow::Result<()> {
        let mut renamer = Renamer::default();
        for step in &self.steps {
            faults::before_writing()?;
            let (path, is_undisturbed) = match step {
                Step::SetAside {
                    path,
                    spare,
                    status,
                } => (
                    path,
                    renamer.set_aside(path.as_ref(), spare.as_ref(), *status),
                ),
                Step::RemoveFolder { path } => {
                    // It may have this very folder open.
                    renamer = Renamer::default();
                    (path, remove_folder(path.as_ref()))
                }
                Step::MakeFolder { path } => (path, make_folder(path.as_ref())),
                Step::PutInPlace { path, spare, .. } => {
                    (path, renamer.rename_if_free(spare.as_ref(), path.as_ref()))
                }
            };
            if is_undisturbed.as_ref().is_err_and(sharing::is_in_use) {
                return Err(InUse(vec![path.into()]).into());
            }
            if !is_undisturbed
                .with_context(|| message!("cannot-write-path", path = path.display()))?
            {
                return Err(Disturbed(path.into()).into());
            }
        }
        Ok(())
    }

    /// What somebody has written since, as while the gateway was down, stays.
    pub fn swap_back(&self, store: &Store) -> anyhow::Result<()> {
        for step in self.steps.iter().rev() {
            let (path, reversed) = match step {
                Step::PutInPlace {
                    path,
                    spare,
                    version,
                } => (
                    path,
                    take_out(path.as_ref(), spare.as_ref(), *version, store),
                ),
                Step::MakeFolder { path } => (path, remove_folder(path.as_ref()).map(drop)),
                Step::RemoveFolder { path } => (path, make_folder(path.as_ref()).map(drop)),
                Step::SetAside { path, spare, .. } => {
                    (path, bring_back(spare.as_ref(), path.as_ref()))
                }
            };
            reversed.with_context(|| message!("cannot-write-path", path = path.display()))?;
        }
        Ok(())
    }

    /// The files that have been swapped, and not swapped back.
    pub fn displaced(&self) -> Vec<PathBuf> {
        let is_there = |spare: &OsString| exists(spare.as_ref()).unwrap_or(false);
        let paths = self.steps.iter().filter_map(|step| match step {
            Step::SetAside { path, spare, .. } if is_there(spare) => Some(path.into()),
            Step::PutInPlace { path, spare, .. } if !is_there(spare) => Some(path.into()),
            _ => None,
        });
        Vec::from_iter(BTreeSet::from_iter(paths))
    }

    /// For when every file is as it was before.
    pub fn discard(&self) -> io::Result<()> {
        let (mut disk, mut removed) = (Disk::default(), Ok(()));
        for step in &self.steps {
            if let Step::PutInPlace { spare, version, .. } = step
                && version.blob().is_some()
            {
                removed = removed.and(remove_file(&mut disk, spare.as_ref()));
            }
        }
        self.set_modes(|folder| folder.before).and(removed)
    }

    /// For when the store has recorded the move. A file that cannot be deleted yet, such as a
    /// running program on Windows, keeps no other from it.
    pub fn finish(&self) -> io::Result<()> {
        let (mut disk, mut removed) = (Disk::default(), Ok(()));
        for step in &self.steps {
            if let Step::SetAside { spare, .. } = step {
                // Deleting needs no room, but a kill can come here too.
                let _ = faults::before_writing();
                removed = removed.and(remove_file(&mut disk, spare.as_ref()));
            }
        }
        self.set_modes(|folder| folder.after).and(removed)
    }

    fn set_modes(&self, mode_of: fn(&FolderMode) -> Option<u32>) -> io::Result<()> {
        for folder in self.folders.iter().rev() {
            if let Some(mode) = mode_of(folder) {
                set_folder_mode(folder.path.as_ref(), mode)?;
            }
        }
        Ok(())
    }
}

fn is_closed(mode: u32) -> bool {
    mode & OPEN_TO_OWNER != OPEN_TO_OWNER
}

/// Makes a file or a link, and does nothing for any other version.
pub fn write_new(
    disk: &mut Disk,
    path: &Path,
    version: Version,
    store: &Store,
) -> anyhow::Result<()> {
    let Some(blob) = version.blob() else {
        return Ok(());
    };
    faults::before_writing()?;
    let (bytes, (folder, name)) = (store.bytes_of(blob)?, disk.locate(path)?);
    let Version::File { mode, .. } = version else {
        return Ok(stamp::link(folder, &files::path_from_bytes(&bytes), name)?);
    };
    let mut file = files::create_file(folder, name)?;
    file.write_all(&bytes)?;
    Ok(files::set_file_mode(&file, mode)?)
}

fn status_of(path: &Path) -> io::Result<Option<Status>> {
    Disk::default().status(path)
}

fn exists(path: &Path) -> io::Result<bool> {
    Ok(status_of(path)?.is_some())
}

fn holds(path: &Path, version: Version, store: &Store) -> io::Result<bool> {
    let Some(status) = status_of(path)? else {
        return Ok(false);
    };
    let Some(blob) = version.blob() else {
        return Ok(version.unstored().is_some_and(|it| status.is(it)));
    };
    let expected = store.bytes_of(blob).map_err(io::Error::other)?;
    match Disk::default().read(path, status.kind) {
        Err(error) if sharing::is_in_use(&error) => Err(error),
        found => Ok(found.is_ok_and(|found| found.bytes == expected)),
    }
}

fn is_held_open(path: &Path) -> bool {
    let checked = faults::before_access(path, Access::Rename);
    let checked = checked.and_then(|()| sharing::check_movable(path));
    checked.as_ref().is_err_and(sharing::is_in_use)
}

/// Reverses a [`Step::PutInPlace`].
fn take_out(path: &Path, spare: &Path, version: Version, store: &Store) -> io::Result<()> {
    if !exists(spare)? && holds(path, version, store)? {
        Renamer::default().rename_if_free(path, spare)?;
    }
    Ok(())
}

/// Reverses a [`Step::SetAside`].
fn bring_back(spare: &Path, path: &Path) -> io::Result<()> {
    if exists(spare)? && !Renamer::default().rename_if_free(spare, path)? {
        keep_in_sight(spare, path)?;
    }
    Ok(())
}

/// Its place has been taken, so it gets a name by which its owner will know it.
fn keep_in_sight(spare: &Path, path: &Path) -> io::Result<()> {
    let mut name = path.file_name().unwrap_or_default().to_owned();
    name.push(".orig");
    // If that is taken too, or too long, it keeps its spare name.
    let _ = Renamer::default().rename_if_free(spare, &spare.with_file_name(name));
    Ok(())
}

/// Returns whether it did. Anything but an empty folder stays.
fn remove_folder(path: &Path) -> io::Result<bool> {
    let mut disk = Disk::default();
    match disk
        .locate(path)
        .and_then(|(folder, name)| sharing::patiently(|| folder.remove_dir(name)))
    {
        Err(error) if is_absence(&error) || error.kind() == io::ErrorKind::DirectoryNotEmpty => {
            Ok(false)
        }
        removed => removed.map(|()| true),
    }
}

/// Returns whether it did.
fn make_folder(path: &Path) -> io::Result<bool> {
    let mut disk = Disk::default();
    match disk
        .locate(path)
        .and_then(|(folder, name)| files::create_folder(folder, name))
    {
        Err(error) if is_absence(&error) || error.kind() == io::ErrorKind::AlreadyExists => {
            Ok(false)
        }
        made => made.map(|()| true),
    }
}

fn remove_file(disk: &mut Disk, path: &Path) -> io::Result<()> {
    faults::before_access(path, Access::Delete)?;
    match disk
        .locate(path)
        .and_then(|(folder, name)| folder.remove_file(name))
    {
        Err(error) if is_absence(&error) => Ok(()),
        removed => removed,
    }
}

fn set_folder_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut disk = Disk::default();
    if disk
        .status(path)?
        .is_some_and(|it| it.kind == Kind::Folder && it.mode != mode)
    {
        let (parent, name) = disk.locate(path)?;
        files::set_folder_mode(parent, name, mode)?;
    }
    Ok(())
}
