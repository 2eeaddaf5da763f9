//! Tells a name from one that differs only in case, so that such a rename looks like any other.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    path::{Path, PathBuf},
};

use super::disk::Disk;

/// Where `a` may open a file that is called `A`.
const FOLDS_CASE: bool = cfg!(any(windows, target_os = "macos", test));

/// For one moment only, since it lists each folder once.
#[derive(Default)]
pub struct Spellings {
    names: HashMap<PathBuf, Option<HashSet<OsString>>>,
}

impl Spellings {
    /// For a path at which something was found: whether its folder lists it under that very name.
    pub fn is_exact(&mut self, path: &Path, disk: &mut Disk) -> bool {
        let Some((folder, name)) = path.parent().zip(path.file_name()).filter(|_| FOLDS_CASE)
        else {
            return true;
        };
        let list = || disk.names(folder).ok().map(HashSet::from_iter);
        let names = self.names.entry(folder.to_owned()).or_insert_with(list);
        names.as_ref().is_none_or(|names| names.contains(name))
    }
}
