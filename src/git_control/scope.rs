//! The folder that is watched, and what lies around it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Where a command may write. All its paths are real ones.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    pub root: PathBuf,
    /// Folders in which the agent can write too, and no repository is looked for.
    pub unwatched: Vec<PathBuf>,
    pub home: PathBuf,
    /// The user's own configuration files, whether or not they exist.
    pub global_configs: Vec<PathBuf>,
}

impl Scope {
    pub(super) fn watches(&self, path: &Path) -> bool {
        let is_left_out = |folder: &PathBuf| {
            path.starts_with(folder) && folder.starts_with(&self.root) && *folder != self.root
        };
        path.starts_with(&self.root) && !self.unwatched.iter().any(is_left_out)
    }

    pub(super) fn is_writable_unwatched(&self, path: &Path) -> bool {
        !self.watches(path) && self.unwatched.iter().any(|other| path.starts_with(other))
    }

    /// A path as git's configuration spells it.
    pub(super) fn expand(&self, path: &str, from: &Path) -> PathBuf {
        match path.strip_prefix("~/") {
            Some(rest) => self.home.join(rest),
            None => from.join(path),
        }
    }
}
