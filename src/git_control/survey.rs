//! What git's control files below a folder hold at one moment.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    Scope,
    config::{self, Entry},
    finder::{Finder, Found},
    keys, paths,
};
use crate::platform::stamp;

/// Of a larger file only the size and time are kept, so it cannot be put back.
const MAX_FILE_BYTES: u64 = 1 << 20;
/// git's own limit.
const MAX_INCLUDE_DEPTH: usize = 10;
/// `core.hooksPath` may name a folder that holds much else.
const MAX_WORKING_HOOKS: usize = 500;
/// Where hook managers keep what their hooks run.
const HOOK_MANAGER_FILES: [&str; 6] = [
    ".husky",
    ".githooks",
    ".pre-commit-config.yaml",
    ".lefthook",
    ".lefthook.yml",
    "lefthook.yml",
];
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

/// What git does with a file, and so how much of it must stay as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Role {
    /// Among the working files. A change is only pointed out.
    WorkingHook,
    /// Its guarded keys.
    Config,
    /// Its lines that name a program.
    RebasePlan,
    /// A `.git` that is no folder, or a `commondir`: where it leads.
    Pointer,
    /// All of it. This is also the role of a link on the way to another control file.
    Hook,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Content {
    File {
        bytes: Vec<u8>,
        mode: Option<u32>,
    },
    Link(PathBuf),
    /// Too large, unreadable, or neither file nor link.
    Opaque {
        size: u64,
        changed_at: Option<u128>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Control {
    pub role: Role,
    pub content: Content,
    /// The repository that reads it, or for the user's own configuration the home folder.
    pub owner: PathBuf,
    /// Where a pointer leads.
    pub target: Option<PathBuf>,
}

/// A file or folder that is looked at, whether or not it exists.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Place {
    pub path: PathBuf,
    pub role: Role,
    pub owner: PathBuf,
}

/// What git would do with a file that a file tool names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    None,
    WorkingHook,
    Control,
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

    /// For a file tool, which the guard can refuse before it writes.
    pub fn use_of(file: &Path, scope: Scope) -> Use {
        let file = paths::resolve(file);
        if is_of_a_git_folder(&file.real) {
            return Use::Control;
        }
        let folder = file.real.parent().unwrap_or(&file.real).to_owned();
        let scope = Scope {
            root: folder.ancestors().last().unwrap_or(&folder).to_owned(),
            unwatched: Vec::new(),
            ..scope
        };
        let mut survey = Self {
            scope,
            ..Self::default()
        };
        survey.follow_users_configuration(enclosing_git_folders(&folder));
        let linked = folder.ancestors().filter(|it| it.join(".git").is_file());
        linked.for_each(|folder| survey.name_hook_managers(folder));
        let named = survey.named.iter();
        let places = named.filter(|place| file.real.starts_with(&place.path));
        match places.map(|place| place.role).max() {
            None => Use::None,
            Some(Role::WorkingHook) => Use::WorkingHook,
            Some(_) => Use::Control,
        }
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

    fn follow_users_configuration(&mut self, git_folders: Vec<PathBuf>) {
        let home = self.scope.home.clone();
        for file in self.scope.global_configs.clone() {
            self.follow_config(&file, &home, 0);
        }
        for folder in BTreeSet::from_iter(git_folders) {
            for name in ["config", "config.worktree"] {
                self.follow_config(&folder.join(name), &folder, 0);
            }
            self.follow_hooks(&folder.join("hooks"), &folder);
            self.name_hook_managers(paths::working_folder(&folder));
        }
    }

    fn name_hook_managers(&mut self, working_folder: &Path) {
        for name in HOOK_MANAGER_FILES {
            self.name(
                &working_folder.join(name),
                Role::WorkingHook,
                &working_folder.join(".git"),
            );
        }
    }

    fn follow_config(&mut self, file: &Path, owner: &Path, depth: usize) {
        let real = self.name(file, Role::Config, owner);
        let entries = Content::of(&real).and_then(|content| content.entries());
        let beside = file.parent().unwrap_or(file);
        let working = paths::working_folder(owner);
        for entry in entries.unwrap_or_default() {
            let (key, value) = (entry.key(), entry.value());
            let includes = key.starts_with("include") && key.ends_with(".path");
            if includes && depth < MAX_INCLUDE_DEPTH {
                self.follow_config(&self.scope.expand(&value, beside), owner, depth + 1);
            } else if key == "core.hookspath" {
                self.follow_hooks(&self.scope.expand(&value, working), owner);
            } else if key == "init.templatedir" {
                let template = self.scope.expand(&value, working);
                self.follow_hooks(&template.join("hooks"), owner);
                self.templates
                    .insert(paths::resolve(&template.join("hooks")).real);
                self.name(&template.join("config"), Role::Config, owner);
            } else if keys::is_guarded(&entry, owner, &self.scope) {
                self.follow_command(&value, owner);
            }
        }
    }

    fn follow_hooks(&mut self, folder: &Path, owner: &Path) {
        let real = self.name_program(folder, owner);
        for entry in fs::read_dir(real).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                self.name_program(&entry.path(), owner);
            }
        }
    }

    /// The scripts that a command line of the user's names.
    fn follow_command(&mut self, line: &str, owner: &Path) {
        for word in line.split([' ', '!', '"', '\'', ';']) {
            let script = self.scope.expand(word, paths::working_folder(owner));
            if !word.is_empty() && script.is_file() {
                self.name_program(&script, owner);
            }
        }
    }

    fn name_program(&mut self, path: &Path, owner: &Path) -> PathBuf {
        let real = paths::resolve(path).real;
        let is_users_own = owner == self.scope.home && real != self.scope.home;
        let role = if is_users_own || real.ancestors().any(paths::is_git_folder) {
            Role::Hook
        } else {
            Role::WorkingHook
        };
        self.name(path, role, owner)
    }

    /// Returns the real path.
    fn name(&mut self, path: &Path, role: Role, owner: &Path) -> PathBuf {
        let paths::Resolved { real, links } = paths::resolve(path);
        let role_of_link = match role {
            Role::WorkingHook => role,
            _ => Role::Hook,
        };
        let links = links.into_iter().map(|link| (link, role_of_link));
        for (path, role) in links.chain([(real.clone(), role)]) {
            if self.scope.watches(&path) {
                let owner = owner.to_owned();
                self.named.insert(Place { path, role, owner });
            }
        }
        real
    }
}

impl Content {
    pub(super) fn of(file: &Path) -> Option<Self> {
        let metadata = fs::symlink_metadata(file).ok()?;
        let readable = if metadata.is_symlink() {
            fs::read_link(file).ok().map(Self::Link)
        } else if metadata.is_file() && metadata.len() <= MAX_FILE_BYTES {
            let mode = stamp::mode(&metadata);
            let bytes = stamp::read_regular(file, MAX_FILE_BYTES).ok();
            bytes.map(|bytes| Self::File { bytes, mode })
        } else {
            None
        };
        let changed_at = stamp::changed_at(&metadata).duration_since(std::time::UNIX_EPOCH);
        Some(readable.unwrap_or(Self::Opaque {
            size: metadata.len(),
            changed_at: changed_at.ok().map(|since| since.as_nanos()),
        }))
    }

    pub(super) fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::File { bytes, .. } => Some(bytes),
            _ => None,
        }
    }

    pub(super) fn entries(&self) -> Option<Vec<Entry>> {
        config::parse(self.bytes()?)
    }

    /// Where the pointer at `file` leads. One that we cannot read as git would leads nowhere good.
    fn target(&self, file: &Path) -> PathBuf {
        let named = match self {
            Self::Link(target) if file.ends_with(".git") => Some(target.clone()),
            Self::File { bytes, .. } => str::from_utf8(bytes).ok().and_then(|text| {
                let path = match file.ends_with(".git") {
                    true => text.strip_prefix("gitdir: ").unwrap_or(".git"),
                    false => text,
                };
                let path = path.trim_end_matches(['\r', '\n']);
                (!path.contains('\0')).then(|| path.into())
            }),
            _ => None,
        };
        let folder = file.parent().unwrap_or(file);
        named.map_or_else(PathBuf::new, |path| paths::resolve(&folder.join(path)).real)
    }
}

fn is_sample(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "sample")
}

/// Those of the repositories that hold `folder`, whose configuration may name files in it.
fn enclosing_git_folders(folder: &Path) -> Vec<PathBuf> {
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

/// Whether the file is in a git folder, or writing it would complete one.
fn is_of_a_git_folder(file: &Path) -> bool {
    // Agents write these as a matter of course, and git runs nothing for them.
    let is_message = file.to_string_lossy().ends_with("MSG");
    let is_harmless = is_message || file.ends_with("info/exclude");
    file.ancestors().any(|path| {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return false;
        };
        let has = |entry: &str| {
            name.eq_ignore_ascii_case(entry) || fs::symlink_metadata(folder.join(entry)).is_ok()
        };
        let is_new = !paths::is_git_folder(folder);
        paths::is_dot_git(name) && !is_harmless
            || paths::makes_a_git_folder(has) && (is_new || !is_harmless)
    })
}
