//! Writes in a folder that the agent writes too, and so follows no link there.

use std::{
    ffi::OsStr,
    fs,
    io::{self, ErrorKind, Write},
    path::Path,
};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, OpenOptions};

use super::control::Content;
use crate::{
    model::secret,
    platform::{self, stamp},
};

/// So that a job which plants without end cannot fill the disk.
const MAX_KEPT: usize = 1000;
/// Most file systems take names of 255 bytes.
const KEPT_NAME_CHARS: usize = 50;

pub struct Writer<'a> {
    pub root: &'a Path,
    pub quarantine: &'a Path,
}

impl Writer<'_> {
    /// Gives the owner back the rights to a folder that a command has shut.
    pub fn reopen(&self, folder: &Path) {
        if fs::read_dir(folder).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
            // If it stays shut, it reads as changed.
            let _ = self.open(folder);
        }
    }

    /// Keeps what is `present`, and puts `wanted` in its place.
    pub fn replace(
        &self,
        file: &Path,
        present: Option<&Content>,
        wanted: Option<&Content>,
    ) -> io::Result<()> {
        let (Some(parent), Some(name)) = (file.parent(), file.file_name()) else {
            return Err(ErrorKind::InvalidInput.into());
        };
        let folder = self.open(parent)?;
        let is_kept = present.is_some_and(|content| self.keep(file, content).is_ok());
        let is_folder = folder.symlink_metadata(name).is_ok_and(|it| it.is_dir());
        let is_in_the_way = !is_kept && (present.is_some() || is_folder);
        if is_in_the_way {
            set_aside(&folder, name)?;
        }
        match wanted {
            Some(Content::File { bytes, mode }) => write(&folder, name, bytes, *mode),
            Some(Content::Link(target)) => {
                remove(&folder, name)?;
                stamp::link(&folder, target, name)
            }
            Some(Content::Opaque { .. }) | None => remove(&folder, name),
        }
    }

    /// Makes the folders that are missing. A link among them is the agent's, and is set aside.
    fn open(&self, path: &Path) -> io::Result<Dir> {
        let relative = path.strip_prefix(self.root).map_err(io::Error::other)?;
        let mut folder = Dir::open_ambient_dir(self.root, cap_std::ambient_authority())?;
        for name in relative {
            match folder.symlink_metadata(name) {
                Ok(metadata) if metadata.is_dir() => stamp::open_to_owner(&folder, name)?,
                Ok(_) => {
                    set_aside(&folder, name)?;
                    folder.create_dir(name)?;
                }
                Err(_) => folder.create_dir(name)?,
            }
            folder = folder.open_dir_nofollow(name)?;
        }
        Ok(folder)
    }

    fn keep(&self, file: &Path, content: &Content) -> io::Result<()> {
        let bytes = match content {
            Content::File { bytes, .. } => bytes.clone(),
            Content::Link(target) => format!("A link to {}\n", target.display()).into_bytes(),
            Content::Opaque { .. } => return Err(ErrorKind::Unsupported.into()),
        };
        platform::create_private_dir(self.quarantine)?;
        if fs::read_dir(self.quarantine)?.count() >= MAX_KEPT {
            return Ok(());
        }
        let relative = file.strip_prefix(self.root).unwrap_or(file);
        let flat = relative.to_string_lossy().replace(['/', '\\'], "_");
        let skipped = flat.chars().count().saturating_sub(KEPT_NAME_CHARS);
        let name: String = flat.chars().skip(skipped).collect();
        let digest = &secret::digest(&bytes)[..8];
        let kept = format!("{}.{digest}", name.trim_start_matches('.'));
        platform::write_private(&self.quarantine.join(kept), bytes)
    }
}

/// For what cannot be copied. git does nothing with a name that ends so.
fn set_aside(folder: &Dir, name: &OsStr) -> io::Result<()> {
    let mut aside = name.to_owned();
    aside.push(format!(".{}.sample", secret::new_id("removed")));
    folder.rename(name, folder, aside)
}

fn remove(folder: &Dir, name: &OsStr) -> io::Result<()> {
    match folder.remove_file_or_symlink(name) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

fn write(folder: &Dir, name: &OsStr, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
    let draft = format!("{}.sample", secret::new_id("draft"));
    let options = OpenOptions::new().write(true).create_new(true).clone();
    let mut file = folder.open_with(&draft, &options)?.into_std();
    let written = file
        .write_all(bytes)
        .and_then(|()| stamp::set_mode(&file, mode));
    drop(file);
    let placed = written.and_then(|()| folder.rename(&draft, folder, name));
    if placed.is_err() {
        // With no room for the user's version, it is still better that the agent's is gone.
        remove(folder, draft.as_ref())?;
        set_aside(folder, name)?;
    }
    placed
}
