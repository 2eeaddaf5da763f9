//! Which of an op's changes an undo or an apply is asked to make. It blocks.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::{Component, Path, PathBuf},
};

use super::{recorder::Recorder, recording::Recording, worktrees};
use crate::{
    changes::{Rules, below, real_path},
    lifecycle::files::{
        Span,
        fold::{Folded, Folds},
        plan::Spans,
    },
    model::{Doubt, ErrorCode, MoveRequest, Problem},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Undo,
    Apply,
}

/// A change that could be made.
pub struct Candidate {
    pub span: Span,
    /// The edits that it reverses, or stands for from then on.
    pub edits: Vec<i64>,
    /// Why it is left alone, if it is.
    pub doubt: Option<Doubt>,
    pub command: Option<String>,
    pub is_ignored: bool,
    pub is_noise: bool,
    /// Whether an undo or apply of the whole op would make it.
    pub is_certain: bool,
    /// The paths from which its file was moved here.
    pub sources: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Selection {
    /// By absolute paths.
    pub chosen: BTreeMap<PathBuf, Candidate>,
    pub skipped: Vec<(PathBuf, Doubt)>,
    /// Whether a certain change was not asked for.
    pub is_partial: bool,
}

impl Selection {
    pub fn spans(&self) -> Spans {
        self.chosen
            .iter()
            .map(|(path, it)| (path.clone(), it.span))
            .collect()
    }

    /// What an undo does without if it has changed since: ignored files, which other programs write,
    /// and those that an earlier part of the move has `left_alone`. Not one that the op moved away,
    /// since its new place is cleared.
    pub fn dispensable(&self, left_alone: &HashMap<PathBuf, Doubt>) -> HashSet<&Path> {
        let sources: HashSet<_> = self.chosen.values().flat_map(|it| &it.sources).collect();
        let minor = self
            .chosen
            .iter()
            .filter(|(path, it)| it.is_ignored || left_alone.contains_key(*path));
        minor
            .map(|(path, _)| path)
            .filter(|path| !sources.contains(path))
            .map(PathBuf::as_path)
            .collect()
    }
}

fn reversing(folded: Folded, takes_all: bool) -> Candidate {
    let (is_noise, is_certain) = (folded.is_noise(), folded.is_left_to_undo());
    let (sum, doubt) = match folded.certain.filter(|_| !takes_all) {
        Some(certain) => (certain, None),
        None => (folded.whole, folded.doubt.filter(|_| !takes_all)),
    };
    Candidate {
        span: sum.span.reversed(),
        edits: sum.edits,
        doubt,
        command: folded.command,
        is_ignored: folded.is_ignored,
        is_noise,
        is_certain,
        sources: folded.sources,
    }
}

/// A file that was moved goes back to where it came from, and is not just deleted.
fn with_sources<'a>(
    named: impl Iterator<Item = &'a PathBuf>,
    candidates: &'a BTreeMap<PathBuf, Candidate>,
) -> HashSet<PathBuf> {
    let (mut to_add, mut paths) = (Vec::from_iter(named), HashSet::new());
    while let Some(path) = to_add.pop() {
        if paths.insert(path.clone()) {
            to_add.extend(candidates.get(path).into_iter().flat_map(|it| &it.sources));
        }
    }
    paths
}

impl Recording {
    pub fn select(
        &self,
        direction: Direction,
        request: &MoveRequest,
        recorder: &Recorder,
    ) -> anyhow::Result<Selection> {
        let candidates = self.candidates(direction, request.all, recorder)?;
        let selectors = Vec::from_iter(request.paths.iter().map(|given| self.selector(given)));
        for (given, selector) in request.paths.iter().zip(&selectors) {
            let mut known = self.paths().chain(candidates.keys());
            if !known.any(|path| self.is_selected(path, selector)) {
                return Err(not_changed(given).into());
            }
        }
        let is_named = |path: &&PathBuf| {
            selectors.is_empty() || selectors.iter().any(|it| self.is_selected(path, it))
        };
        let asked_for = with_sources(candidates.keys().filter(is_named), &candidates);
        let is_asked_for = |path: &Path| asked_for.contains(path);
        let taken = candidates
            .iter()
            .filter(|(path, it)| it.doubt.is_none() && is_asked_for(path));
        let parents: HashSet<_> = taken
            .flat_map(|(path, _)| path.ancestors().skip(1))
            .map(Path::to_owned)
            .collect();

        let mut selection = Selection::default();
        for (path, candidate) in candidates {
            let Span { before, after } = candidate.span;
            // A file's folder comes and goes with it, in the mode that it had.
            let is_needed = parents.contains(&path)
                && !candidate.span.is_listed()
                && before.is_folder() != after.is_folder();
            match candidate.doubt {
                None if is_asked_for(&path) || is_needed => {
                    drop(selection.chosen.insert(path, candidate))
                }
                Some(_) if is_needed && after.is_folder() => {
                    drop(selection.chosen.insert(path, candidate))
                }
                _ if !is_asked_for(&path) => selection.is_partial |= candidate.is_certain,
                Some(doubt) if candidate.span.is_listed() && !candidate.is_noise => {
                    selection.skipped.push((path, doubt))
                }
                _ => {}
            }
        }
        self.ensure_project_is_there(&selection)?;
        Ok(selection)
    }

    /// It may have been moved, and files must not be written to where it was.
    fn ensure_project_is_there(&self, selection: &Selection) -> Result<(), Problem> {
        let project = Path::new(&self.place.project);
        let is_needed = selection
            .chosen
            .keys()
            .any(|path| path.starts_with(project));
        let was_deleted_by_op = selection
            .chosen
            .get(project)
            .is_some_and(|it| !it.span.before.is_folder());
        if is_needed && !was_deleted_by_op && !project.is_dir() {
            let detail = t!("undo-project-gone", project = project.display());
            return Err(Problem::new(ErrorCode::Conflict, detail));
        }
        Ok(())
    }

    fn candidates(
        &self,
        direction: Direction,
        takes_all: bool,
        recorder: &Recorder,
    ) -> anyhow::Result<BTreeMap<PathBuf, Candidate>> {
        let reversed = |folds: Folds, takes_all| {
            let folds = folds.into_iter();
            folds
                .map(|(path, it)| (path, reversing(it, takes_all)))
                .collect()
        };
        Ok(match (direction, self.worktree_holding()) {
            (Direction::Undo, _) => reversed(self.to_undo(&recorder.store)?, takes_all),
            (Direction::Apply, None) => reversed(self.to_redo(&recorder.store)?, true),
            (Direction::Apply, Some(root)) => self.all_in_worktree(root, recorder)?,
        })
    }

    /// Follow-ups and a person's edits included.
    fn all_in_worktree(
        &self,
        root: &Path,
        recorder: &Recorder,
    ) -> anyhow::Result<BTreeMap<PathBuf, Candidate>> {
        let project = Path::new(&self.place.project);
        let mut rules = Rules::of(project);
        let candidate = |(path, span): (PathBuf, Span)| {
            let target = below(project, &path);
            let candidate = Candidate {
                span,
                edits: self.work_at(&below(root, &path)),
                doubt: span.has_unstored().then_some(Doubt::NotStored),
                command: None,
                is_ignored: rules.ignores(&target, false),
                is_noise: false,
                is_certain: span.is_listed() && !span.has_unstored(),
                sources: Vec::new(),
            };
            (target, candidate)
        };
        Ok(worktrees::changes_in(root, recorder)?
            .into_iter()
            .map(candidate)
            .collect())
    }

    /// A path as a caller gave it, in the form of [`Recording::relative`].
    pub fn selector(&self, given: &str) -> PathBuf {
        let given = Path::new(given);
        if !given.is_absolute() {
            return given
                .components()
                .filter(|it| *it != Component::CurDir)
                .collect();
        }
        // The file itself may be a link, and then means the link.
        let real = given.parent().and_then(real_path).zip(given.file_name());
        let real = real.map_or(given.to_owned(), |(folder, name)| folder.join(name));
        self.relative(&real).to_owned()
    }

    /// A name that is not Unicode is asked for as it is shown.
    pub fn is_selected(&self, path: &Path, selector: &Path) -> bool {
        let relative = self.relative(path);
        relative.is_absolute() == selector.is_absolute()
            && Path::new(&*relative.to_string_lossy()).starts_with(selector)
    }
}

pub fn not_changed(path: &str) -> Problem {
    Problem::new(ErrorCode::BadRequest, t!("undo-path-not-changed", path))
}
