//! Renames that replace nothing and follow no link.

use std::{io, path::Path};

use crate::{
    changes::{
        disk::{Disk, Status, is_absence},
        faults::{self, Access},
    },
    platform::sharing,
};

/// Keeps the folders of the last rename open, since the next is mostly in the same ones.
#[derive(Default)]
pub struct Renamer {
    source: Disk,
    target: Disk,
}

impl Renamer {
    /// Returns whether it did.
    pub fn rename_if_free(&mut self, from: &Path, to: &Path) -> io::Result<bool> {
        if self.target.status(to)?.is_some() {
            return Ok(false);
        }
        let (old_folder, old_name) = self.source.locate(from)?;
        match self.target.locate(to) {
            Ok((folder, name)) => sharing::patiently(|| {
                faults::before_access(from, Access::Rename)?;
                old_folder.rename(old_name, folder, name).map(|()| true)
            }),
            Err(error) if is_absence(&error) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Returns whether it is still what was stored. That is known for sure only once it is out of
    /// reach.
    pub fn set_aside(
        &mut self,
        path: &Path,
        spare: &Path,
        expected: Option<Status>,
    ) -> io::Result<bool> {
        if self.source.status(path)?.is_none() || !self.rename_if_free(path, spare)? {
            return Ok(false);
        }
        let both = self.target.status(spare)?.zip(expected);
        Ok(both.is_some_and(|(found, expected)| found.is_same_file(&expected)))
    }
}
