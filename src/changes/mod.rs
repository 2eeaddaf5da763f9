//! What ops change in a project's files: snapshots in a git store of our own, the way back, and
//! copies to work in.
//!
//! git never sees the project's own `.git` as a repository, so nothing that is configured there
//! runs, and nothing there is written. All of it blocks. It may use `model` and `platform`.

mod compare;
mod copy;
mod git;
mod snapshot;
mod store;
#[cfg(test)]
mod tests;
mod transplant;

use std::path::Path;

pub use self::{
    store::{Folder, KEPT_FOR, Snapshot, Store},
    transplant::{Conflicts, Overlap},
};
use crate::config::user_home;

/// The root of a folder's git repository, or else the folder. A repository of dotfiles does not
/// make one project of all that is in the home folder.
pub fn project_of(folder: &str) -> String {
    let home = user_home();
    let mut candidates = Path::new(folder)
        .ancestors()
        .take_while(|ancestor| *ancestor != home);
    let root = candidates.find(|ancestor| ancestor.join(".git").exists());
    root.and_then(Path::to_str).unwrap_or(folder).to_owned()
}
