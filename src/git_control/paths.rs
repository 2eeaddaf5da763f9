//! Where a path really leads.

use std::{
    ffi::OsStr,
    fs,
    path::{Component, Path, PathBuf},
};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub struct Resolved {
    /// With links followed as far as the path exists.
    pub real: PathBuf,
    /// The links on the way.
    pub links: Vec<PathBuf>,
}

pub fn resolve(path: &Path) -> Resolved {
    let mut resolved = Resolved {
        real: PathBuf::new(),
        links: Vec::new(),
    };
    resolved.follow(path);
    // Only the system knows a name's own letter case, and on Windows its long form.
    let spelled = resolved.real.ancestors().find_map(|existing| {
        let rest = resolved.real.strip_prefix(existing).ok()?;
        Some(
            crate::platform::files::canonicalize(existing)
                .ok()?
                .join(rest),
        )
    });
    if let Some(spelled) = spelled {
        resolved.real = spelled.components().collect();
    }
    resolved
}

impl Resolved {
    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(self.real.pop()),
                Component::Prefix(_) | Component::RootDir => self.real.push(component),
                Component::Normal(name) => {
                    self.real.push(name);
                    if self.links.len() < MAX_LINKS
                        && let Ok(target) = fs::read_link(&self.real)
                    {
                        self.links.push(self.real.clone());
                        self.real.pop();
                        self.follow(&target);
                    }
                }
            }
        }
    }
}

/// Whether some file system takes the name for `.git`.
pub fn is_dot_git(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git")
}

/// Where git runs a repository's hooks, and so where its relative paths start.
pub fn working_folder(git_folder: &Path) -> &Path {
    let is_in_worktree = git_folder.file_name().is_some_and(is_dot_git);
    let parent = git_folder.parent().filter(|_| is_in_worktree);
    parent.unwrap_or(git_folder)
}

/// Whether git would take a folder that `has` such entries for a repository, whatever its name.
pub fn makes_a_git_folder(has: impl Fn(&str) -> bool) -> bool {
    has("HEAD") && (has("commondir") || has("objects") && has("refs"))
}

pub fn is_git_folder(folder: &Path) -> bool {
    folder.file_name().is_some_and(is_dot_git) && folder.is_dir()
        || makes_a_git_folder(|name| fs::symlink_metadata(folder.join(name)).is_ok())
}
