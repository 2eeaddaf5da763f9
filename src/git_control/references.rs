//! Follows the user's configuration and links to the further files that they make git read or run.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use super::{
    control::{Content, Role},
    keys, paths,
    survey::{Place, Survey},
};

/// git's own limit.
const MAX_INCLUDE_DEPTH: usize = 10;
/// Where hook managers keep what their hooks run.
const HOOK_MANAGER_FILES: [&str; 6] = [
    ".husky",
    ".githooks",
    ".pre-commit-config.yaml",
    ".lefthook",
    ".lefthook.yml",
    "lefthook.yml",
];

impl Survey {
    pub(super) fn follow_users_configuration(&mut self, git_folders: Vec<PathBuf>) {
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

    pub(super) fn name_hook_managers(&mut self, working_folder: &Path) {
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
