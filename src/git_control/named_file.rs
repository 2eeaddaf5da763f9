//! What git would do with a file that a file tool is about to write.

use std::{fs, path::Path};

use super::{
    control::Role,
    paths,
    scope::Scope,
    survey::{Survey, enclosing_git_folders},
};

/// What git would do with a file that a file tool names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    None,
    WorkingHook,
    Control,
}

impl Survey {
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
