//! Which of an op's changes an undo or an apply is asked to make. It blocks.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::{Component, Path, PathBuf},
};

use super::{recorder::Recorder, recording::Recording, worktrees::Worktree};
use crate::{
    changes::{Present, below, real_path},
    lifecycle::files::{
        Span, Version,
        fold::{Folded, Folds},
        plan::{Files, Spans},
    },
    model::{Doubt, ErrorCode, MoveRequest, Problem, Standing},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Undo,
    Apply,
    /// Takes work out of a worktree, now that a branch has it.
    ToBranch,
}

/// A change that could be made.
pub struct Candidate {
    pub span: Span,
    /// The edits that it reverses, or stands for from then on.
    pub edits: Vec<i64>,
    /// Why it is left alone, if it is.
    pub doubt: Option<Doubt>,
    /// Why an apply that reverses it would leave it alone.
    pub doubt_of_apply: Option<Doubt>,
    pub command: Option<String>,
    pub is_ignored: bool,
    pub is_noise: bool,
    /// Whether an undo or apply of the whole op would make it.
    pub is_certain: bool,
    /// The paths from which its file was moved here.
    pub sources: Vec<PathBuf>,
    /// Its path from a worktree's root, if it brings that worktree's file into the project.
    pub in_worktree: Option<PathBuf>,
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
        doubt_of_apply: None,
        command: folded.command,
        is_ignored: folded.is_ignored,
        is_noise,
        is_certain,
        sources: folded.sources,
        in_worktree: None,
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
        if let Some(worktree) = Worktree::of(&self.place, recorder)
            && self.worktree_holding().is_some()
            && !request.dry_run
        {
            worktree.store_corrections(self)?;
        }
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
        let store = &recorder.store;
        let recorded = match (direction, self.worktree_holding()) {
            (Direction::Undo, _) => self.to_undo(store)?,
            (Direction::Apply, None) => self.to_redo(store)?,
            _ => Folds::new(),
        };
        let reversed = |(path, folded): (PathBuf, Folded)| {
            // An apply reverses an undo exactly, unless that would cost the user's own work.
            let is_redone = direction == Direction::Apply && folded.doubt != Some(Doubt::UsersWork);
            (path, reversing(folded, takes_all || is_redone))
        };
        let mut candidates = BTreeMap::from_iter(recorded.into_iter().map(reversed));
        if let Some(worktree) =
            Worktree::of(&self.place, recorder).filter(|_| self.is_whole_worktree)
        {
            self.add_worktrees_own(worktree, direction, takes_all, &mut candidates)?;
        }
        Ok(candidates)
    }

    /// A worktree is compared with its base, so follow-ups and a person's edits are included. The
    /// ignored and doubted files that keep it after an apply can still be applied.
    fn add_worktrees_own(
        &self,
        worktree: Worktree,
        direction: Direction,
        takes_all: bool,
        candidates: &mut BTreeMap<PathBuf, Candidate>,
    ) -> anyhow::Result<()> {
        let (is_holding, applies) = (
            self.worktree_holding().is_some(),
            direction == Direction::Apply,
        );
        let has_leftovers = applies && self.standing() != Standing::InWorktree;
        if !is_holding && !has_leftovers || !worktree.is_filled()? {
            return Ok(());
        }
        let mut pending = worktree.pending(Some(self))?;
        if !is_holding {
            pending
                .work
                .retain(|path, _| pending.in_doubt.contains(path));
        } else if direction == Direction::Undo {
            candidates.retain(|path, it| it.is_ignored || !path.starts_with(worktree.root));
        } else {
            worktree.ensure_resolved(&pending)?;
        }
        let ignored = match direction {
            Direction::ToBranch => Spans::new(),
            _ if takes_all => stored_one_by_one(worktree, pending.ignored)?,
            _ => pending.ignored,
        };
        let work = pending.work.into_iter().map(|change| (change, false));
        for ((path, span), is_ignored) in work.chain(ignored.into_iter().map(|it| (it, true))) {
            let in_copy = below(worktree.root, &path);
            let doubt_of_apply = pending.in_doubt.contains(&path).then_some(Doubt::UsersWork);
            let doubt = match is_ignored && !takes_all {
                true => Some(Doubt::Ignored),
                false if span.has_unstored() => Some(Doubt::NotStored),
                false => doubt_of_apply.filter(|_| applies && !takes_all),
            };
            let candidate = Candidate {
                span: if applies { span } else { span.reversed() },
                edits: self.work_at(&in_copy),
                doubt,
                doubt_of_apply: doubt_of_apply.filter(|_| !applies),
                command: None,
                is_ignored,
                is_noise: false,
                is_certain: span.is_listed() && doubt.is_none() && !is_ignored,
                sources: Vec::new(),
                in_worktree: applies.then(|| path.clone()),
            };
            let target = if applies {
                below(worktree.project, &path)
            } else {
                in_copy
            };
            candidates.entry(target).or_insert(candidate);
        }
        Ok(())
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

/// With each file of a folder of output, which no scan has stored.
fn stored_one_by_one(worktree: Worktree, ignored: Spans) -> anyhow::Result<Spans> {
    let (mut present, mut spans) = (Present::new(worktree.store()), Spans::new());
    for (path, span) in ignored {
        if span.after.unstored().is_none() {
            spans.insert(path, span);
            continue;
        }
        for inner in present.all_below(worktree.root, &path)?.into_keys() {
            let after = present.version(&worktree.root.join(&inner), None)?;
            let before = Version::Absent;
            spans.insert(inner, Span { before, after });
        }
    }
    Ok(spans)
}

pub fn not_changed(path: &str) -> Problem {
    Problem::new(ErrorCode::BadRequest, t!("undo-path-not-changed", path))
}
