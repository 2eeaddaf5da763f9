//! Which paths git ignores, by all its rules: `.gitignore` files, `info/exclude`,
//! `core.excludesFile` and the index, each of the nearest repository.

use std::{
    cell::OnceCell,
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
};

use gix::{bstr::BStr, glob::pattern::Case, ignore::Search, index::State};
use serde::{Deserialize, Serialize};

use super::repository::{self, slashed};
use crate::{
    config::{path_from_env, user_home},
    git_control::is_dot_git,
    platform::stamp::read_regular,
};

pub const IGNORE_FILE: &str = ".gitignore";
const MAX_RULES_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ignoring {
    Plain,
    Ignored,
    /// A rule matches it, but the repository tracks it, or something in it.
    Tracked,
}

/// Reads each file of rules once, when it is first needed, so it is for one moment only.
pub struct Rules {
    top: PathBuf,
    levels: HashMap<PathBuf, Rc<Level>>,
}

/// A repository, or the top folder if that is none.
struct Scope {
    root: PathBuf,
    repository: Option<gix::Repository>,
    index: OnceCell<Option<State>>,
    patterns: Search,
    case: Case,
    /// It lies in a folder that an outer repository ignores.
    is_ignored: bool,
}

/// The rules in force in one folder.
struct Level {
    folder: PathBuf,
    scope: Rc<Scope>,
    /// `None` at the root of its scope.
    parent: Option<Rc<Level>>,
    patterns: Search,
    /// A rule matches it or a folder above it, and no rule inside can undo that.
    is_excluded: bool,
}

impl Rules {
    /// For paths in `folder`, by the rules of its project.
    pub fn of(folder: &Path) -> Self {
        Self {
            top: repository::root_of(folder).unwrap_or(folder).to_owned(),
            levels: HashMap::new(),
        }
    }

    pub fn ignoring(&mut self, path: &Path, is_folder: bool) -> Ignoring {
        let Some(level) = self.level_above(path) else {
            return Ignoring::Plain;
        };
        let is_git = path
            .strip_prefix(&self.top)
            .is_ok_and(|it| it.iter().any(is_dot_git));
        match () {
            () if is_git || level.scope.is_ignored => Ignoring::Ignored,
            () if !level.excludes(path, is_folder) => Ignoring::Plain,
            () if level.scope.tracks(path) => Ignoring::Tracked,
            () => Ignoring::Ignored,
        }
    }

    pub fn ignores(&mut self, path: &Path, is_folder: bool) -> bool {
        self.ignoring(path, is_folder) == Ignoring::Ignored
    }

    /// Whether the repository tracks it, or anything in it.
    pub fn is_tracked(&mut self, path: &Path) -> bool {
        self.level_above(path)
            .is_some_and(|level| level.scope.tracks(path))
    }

    fn level_above(&mut self, path: &Path) -> Option<Rc<Level>> {
        let folder = path.parent()?;
        if let Some(level) = self.levels.get(folder) {
            return Some(level.clone());
        }
        if !folder.starts_with(&self.top) {
            return None;
        }
        let level = Rc::new(self.read_level(folder));
        self.levels.insert(folder.to_owned(), level.clone());
        Some(level)
    }

    fn read_level(&mut self, folder: &Path) -> Level {
        let repository = repository::open(folder);
        let parent = self.level_above(folder).filter(|_| repository.is_none());
        let scope = match &parent {
            Some(parent) => parent.scope.clone(),
            None => Rc::new(Scope::new(folder, repository, self.ignores(folder, true))),
        };
        Level {
            folder: folder.to_owned(),
            is_excluded: parent.as_ref().is_some_and(|it| it.excludes(folder, true)),
            patterns: patterns_in([folder.join(IGNORE_FILE)]),
            scope,
            parent,
        }
    }
}

impl Scope {
    fn new(root: &Path, repository: Option<gix::Repository>, is_ignored: bool) -> Self {
        let mut files = Vec::new();
        let mut case = Case::Sensitive;
        if let Some(repository) = &repository {
            let config = repository.config_snapshot();
            let configured = config.trusted_path("core.excludesFile").ok().flatten();
            let settings = path_from_env("XDG_CONFIG_HOME").unwrap_or(user_home().join(".config"));
            files.push(root.join(configured.unwrap_or(settings.join("git/ignore"))));
            files.push(repository.common_dir().join("info/exclude"));
            if config.boolean("core.ignoreCase") == Some(true) {
                case = Case::Fold;
            }
        }
        Self {
            root: root.to_owned(),
            repository,
            index: OnceCell::new(),
            // git follows a link to these two, though not to a `.gitignore`.
            patterns: patterns_in(files.iter().flat_map(dunce::canonicalize)),
            case,
            is_ignored,
        }
    }

    fn tracks(&self, path: &Path) -> bool {
        let load = || repository::index_of(self.repository.as_ref()?);
        let (Some(index), Ok(relative)) =
            (self.index.get_or_init(load), path.strip_prefix(&self.root))
        else {
            return false;
        };
        let name = slashed(relative);
        let name = BStr::new(&name);
        index.entry_index_by_path(name).is_ok() || index.path_is_directory(name)
    }
}

impl Level {
    /// The nearest file of rules that matches decides.
    fn excludes(&self, path: &Path, is_folder: bool) -> bool {
        let levels = std::iter::successors(Some(self), |level| level.parent.as_deref());
        let sources = levels.map(|level| (&level.patterns, &level.folder));
        let mut sources = sources.chain([(&self.scope.patterns, &self.scope.root)]);
        let verdict = |(patterns, base): (&Search, &PathBuf)| {
            patterns.patterns.first()?;
            let relative = slashed(path.strip_prefix(base).ok()?);
            let found = patterns.pattern_matching_relative_path(
                BStr::new(&relative),
                Some(is_folder),
                self.scope.case,
            )?;
            Some(!found.pattern.is_negative())
        };
        self.is_excluded || sources.find_map(verdict) == Some(true)
    }
}

/// A file of rules in git's form that chooses files for another purpose.
pub struct Patterns(Search);

impl Patterns {
    pub fn in_file(file: &Path) -> Option<Self> {
        let search = patterns_in([file.to_owned()]);
        (!search.patterns.is_empty()).then_some(Self(search))
    }

    /// The nearest match decides, for the file or a folder above it.
    pub fn names(&self, file: &Path) -> bool {
        let verdict = |path: &Path| {
            let (name, is_folder) = (slashed(path), Some(path != file));
            let found = (self.0).pattern_matching_relative_path(
                BStr::new(&name),
                is_folder,
                Case::Sensitive,
            )?;
            Some(!found.pattern.is_negative())
        };
        let mut paths = file.ancestors().filter(|path| path.parent().is_some());
        paths.find_map(verdict) == Some(true)
    }
}

/// A later file outranks an earlier one. One that cannot be read has no rules, as for git.
fn patterns_in(files: impl IntoIterator<Item = PathBuf>) -> Search {
    let mut search = Search::default();
    for file in files {
        if let Ok(bytes) = read_regular(&file, MAX_RULES_BYTES) {
            let _ = search.add_patterns_buffer(&bytes, file, None, Default::default());
        }
    }
    search
}
