//! What git's control files below a folder hold at one moment.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    control::{Content, Control, Role},
    finder::{Finder, Found},
    paths,
    scope::Scope,
};
use crate::platform::stamp;

/// `core.hooksPath` may name a folder that holds much else.
const MAX_WORKING_HOOKS: usize = 500;
const GIT_FOLDER_FILES: [(&str, Role); 9] = [
    ("config", Role::Config),
    ("config.worktree", Role::Config),
    ("hooks", Role::Hook),
    ("commondir", Role::Pointer),
    ("rebase-merge/git-rebase-todo", Role::RebasePlan),
    ("rebase-merge/strategy", Role::RebasePlan),
    ("sequencer/opts", Role::Config),
    // Two old ways of naming a remote.
    ("remotes", Role::Hook),
    ("branches", Role::Hook),
];

/// A file or folder that is looked at, whether or not it exists.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Place {
    pub path: PathBuf,
    pub role: Role,
    pub owner: PathBuf,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    pub scope: Scope,
    pub(super) controls: BTreeMap<PathBuf, Control>,
    /// With what identifies each through a move.
    pub(super) git_folders: BTreeMap<PathBuf, Option<(u64, u64)>>,
    /// What the configuration and links lead to.
    pub(super) named: BTreeSet<Place>,
    /// The folders of hooks that `git init` copies for the user.
    pub(super) templates: BTreeSet<PathBuf>,
    pub is_partial: bool,
}

impl Survey {
    /// Of a folder that no sandboxed command is writing, so that all that is there is the user's.
    pub fn take(scope: Scope, finder: &mut Finder) -> Self {
        let found = finder.search(&scope);
        Self::trusting(scope, found)
    }

    /// The same repositories as they are now, or with a finder all that there are.
    pub fn take_again(&self, finder: Option<&mut Finder>) -> Self {
        Self::trusting(self.scope.clone(), self.search(finder))
    }

    pub fn has_same_controls(&self, other: &Self) -> bool {
        self.controls == other.controls
    }

    /// The known repositories are always among those found, even if the search stops short.
    pub(super) fn search(&self, finder: Option<&mut Finder>) -> Found {
        let mut found = finder.map(|it| it.search(&self.scope)).unwrap_or_default();
        let is_in_place = |path: &Path| paths::resolve(path).links.is_empty();
        let known = self.git_folders.keys();
        let known = known.filter(|folder| paths::is_git_folder(folder) && is_in_place(folder));
        found.git_folders.extend(known.cloned());
        let pointers = self.controls.keys().chain(self.git_folders.keys());
        let pointers = pointers.filter(|file| file.ends_with(".git"));
        let pointers = pointers.filter(|file| file.parent().is_some_and(is_in_place));
        found.pointers.extend(pointers.cloned());
        let links = self
            .controls
            .iter()
            .filter(|(path, control)| control.owner == **path && path.is_symlink());
        found
            .outward_links
            .extend(links.map(|(path, _)| path.clone()));
        for paths in [&mut found.git_folders, &mut found.pointers] {
            paths.sort();
            paths.dedup();
        }
        found
    }

    /// Whether `git init` has copied the hook from the user's template.
    pub(super) fn is_from_template(&self, file: &Path, hook: &Control) -> bool {
        let is_same = |template: &PathBuf| {
            let original = template.join(file.strip_prefix(hook.owner.join("hooks")).ok()?);
            let content = match self.scope.watches(&original) {
                true => self.controls.get(&original)?.content.clone(),
                false => Content::of(&original)?,
            };
            Some(content.bytes()? == hook.content.bytes()?)
        };
        self.templates.iter().any(|it| is_same(it) == Some(true))
    }

    /// Takes `other`'s word for the part that they share, which its commands may have written since.
    pub fn defer_to(&mut self, other: &Self) {
        let is_shared = |path: &Path| self.scope.watches(path) && other.scope.watches(path);
        self.controls.retain(|path, _| !is_shared(path));
        let controls = other.controls.iter().filter(|(path, _)| is_shared(path));
        let controls = controls.map(|(path, control)| (path.clone(), control.clone()));
        self.controls.extend(controls);
        self.named.retain(|place| !is_shared(&place.path));
        let named = other.named.iter().filter(|place| is_shared(&place.path));
        self.named.extend(named.cloned());
    }

    fn trusting(scope: Scope, found: Found) -> Self {
        let mut git_folders = enclosing_git_folders(&scope.root);
        git_folders.extend(found.git_folders.iter().cloned());
        let linked = found.pointers.iter().filter_map(|it| it.parent());
        let linked: Vec<_> = linked.map(Path::to_owned).collect();
        let mut survey = Self::of(scope, found);
        survey.follow_users_configuration(git_folders);
        linked
            .iter()
            .for_each(|folder| survey.name_hook_managers(folder));
        survey.look_at_named();
        survey
    }

    /// Follows no key and no link, since the agent may have written those.
    pub(super) fn of(scope: Scope, found: Found) -> Self {
        let mut survey = Self {
            scope,
            is_partial: found.is_partial,
            ..Self::default()
        };
        for folder in found.git_folders {
            for (name, role) in GIT_FOLDER_FILES {
                survey.look_at(&folder.join(name), role, &folder);
            }
            let identity = stamp::identity(&folder);
            survey.git_folders.insert(folder, identity);
        }
        for pointer in found.pointers {
            let owner = pointer.parent().unwrap_or(&pointer).to_owned();
            survey.look_at(&pointer, Role::Pointer, &owner);
        }
        // A repository behind one would be the agent's to write, and yet seem part of the project.
        for link in found.outward_links.iter().filter(|link| !link.is_file()) {
            survey.look_at(link, Role::Hook, link);
        }
        survey
    }

    pub(super) fn look_at_named(&mut self) {
        for Place { path, role, owner } in self.named.clone() {
            self.look_at(&path, role, &owner);
        }
    }

    fn look_at(&mut self, path: &Path, role: Role, owner: &Path) {
        let is_hook = matches!(role, Role::Hook | Role::WorkingHook);
        let limit = match role {
            Role::WorkingHook => MAX_WORKING_HOOKS,
            _ => usize::MAX,
        };
        let walk = walkdir::WalkDir::new(path)
            .follow_root_links(false)
            .max_depth(if is_hook { usize::MAX } else { 0 });
        for entry in walk.into_iter().take(limit) {
            let file = match &entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                // git runs no sample, unless a link leads to one, which is then looked at by name.
                Ok(entry) if entry.depth() > 0 && is_sample(entry.path()) => continue,
                Ok(entry) => entry.path(),
                Err(error) => error.path().unwrap_or(path),
            };
            let is_stricter = self.controls.get(file).is_none_or(|seen| seen.role < role);
            if let Some(content) = Content::of(file).filter(|_| is_stricter) {
                let control = Control {
                    role,
                    target: (role == Role::Pointer).then(|| content.target(file)),
                    content,
                    owner: owner.to_owned(),
                };
                self.controls.insert(file.to_owned(), control);
            }
        }
    }
}

fn is_sample(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "sample")
}

/// Those of the repositories that hold `folder`, whose configuration may name files in it.
pub(super) fn enclosing_git_folders(folder: &Path) -> Vec<PathBuf> {
    let mut git_folders = Vec::new();
    for dot_git in folder.ancestors().map(|above| above.join(".git")) {
        if dot_git.is_dir() {
            git_folders.push(dot_git);
        } else if let Some(pointer) = Content::of(&dot_git) {
            let own = pointer.target(&dot_git);
            let commondir = own.join("commondir");
            git_folders.extend(Content::of(&commondir).map(|common| common.target(&commondir)));
            git_folders.push(own);
        }
    }
    git_folders.retain(|folder| folder.is_absolute());
    git_folders
}
