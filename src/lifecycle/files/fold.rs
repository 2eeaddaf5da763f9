//! What the edits that an op made to one path add up to.

use std::{collections::BTreeMap, path::PathBuf};

use super::{MergeText, Span, UnstoredKind, Version};
use crate::model::Doubt;

/// One recorded change to a path.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    /// Its place in the store, which is also its order in time.
    pub number: i64,
    pub span: Span,
    pub kind: EditKind,
    pub doubt: Option<Doubt>,
    pub command: Option<String>,
    pub is_ignored: bool,
    pub moved_from: Option<PathBuf>,
    /// A later undo or apply has reversed it.
    pub is_reversed: bool,
}

impl Edit {
    pub fn is_undo_in_force(&self) -> bool {
        self.kind == EditKind::Undo && !self.is_reversed
    }
}

/// An undo and an apply are recorded as edits too, so that each can reverse the other exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EditKind {
    Work,
    Undo,
    Apply,
}

/// Some edits as one change.
#[derive(Clone, Debug, PartialEq)]
pub struct Sum {
    pub span: Span,
    pub edits: Vec<i64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Folded {
    /// The part that is the op's for certain, if that changes anything.
    pub certain: Option<Sum>,
    /// With the edits in doubt.
    pub whole: Sum,
    pub doubt: Option<Doubt>,
    pub command: Option<String>,
    pub is_ignored: bool,
    /// The paths from which something was moved here.
    pub sources: Vec<PathBuf>,
}

pub type Folds = BTreeMap<PathBuf, Folded>;

impl Folded {
    /// The change that lists and diffs show.
    pub fn span(&self) -> Span {
        self.certain.as_ref().unwrap_or(&self.whole).span
    }

    /// Whether it has a certain change to a file that can be taken back.
    pub fn is_left_to_undo(&self) -> bool {
        let span = self.certain.as_ref().map(|sum| sum.span);
        span.is_some_and(|it| it.is_listed() && !it.has_unstored())
    }

    /// Dependencies that were installed and caches that came or went are no news.
    pub fn is_noise(&self) -> bool {
        let kind = |version: Version| version.unstored().map(|it| it.kind);
        let Span { before, after } = self.span();
        let is_nothing = |it: Version| !it.is_listed() || kind(it) == Some(UnstoredKind::Cache);
        let is_installed = kind(after) == Some(UnstoredKind::Remade);
        self.span().is_listed() && is_nothing(before) && (is_nothing(after) || is_installed)
    }
}

/// Takes edits oldest first. `None` if they leave the path as it was.
pub fn fold<M: MergeText>(edits: &[&Edit], merger: &mut M) -> Result<Option<Folded>, M::Error> {
    let edits = Vec::from_iter(edits.iter().copied().filter(|edit| !edit.span.is_empty()));
    // Writers that were at work together each have the same edit.
    let twins = edits.chunk_by(|one, other| one.span == other.span);
    let mut steps: Vec<Step> = twins.map(Step::of).collect();
    trust_own_ignored_files(&mut steps);
    let Some((mut whole, is_clean)) = sum(steps.iter(), merger)? else {
        return Ok(None);
    };
    let mut doubt = steps.iter().find_map(|step| step.doubt);
    let certain = match doubt {
        None => Some((whole.clone(), is_clean)),
        Some(_) => sum(steps.iter().filter(|step| step.doubt.is_none()), merger)?,
    };
    if let Some((interleaved, false)) = &certain {
        doubt = Some(Doubt::Interleaved);
        if whole.span.is_empty() {
            whole.span = interleaved.span;
        }
    }
    let mut certain = certain.filter(|(sum, is_clean)| *is_clean && !sum.span.is_empty());
    // The certain part counts by itself only if the part in doubt is not in its way.
    if let Some((sum, _)) = &certain
        && sum
            .span
            .reversed()
            .onto(whole.span.after, merger)?
            .is_none()
    {
        certain = None;
    }
    if certain.is_none() && whole.span.is_empty() {
        return Ok(None);
    }
    Ok(Some(Folded {
        certain: certain.map(|(sum, _)| sum),
        whole,
        doubt,
        command: edits.iter().rev().find_map(|edit| edit.command.clone()),
        is_ignored: edits.iter().any(|edit| edit.is_ignored),
        sources: edits
            .iter()
            .filter_map(|edit| edit.moved_from.clone())
            .collect(),
    }))
}

/// A file that was moved from a path which undo leaves alone must stay too, or it would be nowhere.
pub fn doubt_moves_from_doubt(folds: &mut Folds) {
    let mut targets = BTreeMap::<_, Vec<_>>::new();
    for (path, folded) in folds.iter() {
        for source in &folded.sources {
            targets
                .entry(source.clone())
                .or_default()
                .push(path.clone());
        }
    }
    let in_doubt = folds.iter().filter(|(_, folded)| folded.certain.is_none());
    let mut in_doubt = Vec::from_iter(in_doubt.map(|(path, _)| path.clone()));
    while let Some(source) = in_doubt.pop() {
        for target in targets.remove(&source).unwrap_or_default() {
            if let Some(folded) = folds.get_mut(&target).filter(|it| it.certain.is_some()) {
                folded.certain = None;
                folded.doubt = Some(Doubt::MovedIn);
                in_doubt.push(target);
            }
        }
    }
}

struct Step {
    sum: Sum,
    doubt: Option<Doubt>,
}

impl Step {
    /// It is the op's if any of its writers has it for certain.
    fn of(twins: &[&Edit]) -> Self {
        let doubts: Option<Vec<_>> = twins.iter().map(|edit| edit.doubt).collect();
        let doubts = doubts.unwrap_or_default();
        // A command says more of a file than the job beside it does.
        let of_a_command = doubts.iter().find(|it| **it != Doubt::JobRunning);
        Self {
            sum: Sum {
                span: twins[0].span,
                edits: twins.iter().map(|edit| edit.number).collect(),
            },
            doubt: of_a_command.or(doubts.first()).copied(),
        }
    }
}

/// An ignored file that the op has made, moved here or written by name stays its own when it writes it again.
fn trust_own_ignored_files(steps: &mut [Step]) {
    let mut own = None;
    for step in steps {
        let Span { before, after } = step.sum.span;
        if own == Some(before) && step.doubt == Some(Doubt::IgnoredModified) {
            step.doubt = None;
        }
        own = step.doubt.is_none().then_some(after);
    }
}

/// What somebody else changed between two steps is moved to before the first, so that the sum
/// holds none of it. Also gives whether that could be done.
fn sum<'a, M: MergeText>(
    mut steps: impl Iterator<Item = &'a Step>,
    merger: &mut M,
) -> Result<Option<(Sum, bool)>, M::Error> {
    let Some(mut total) = steps.next().map(|first| first.sum.clone()) else {
        return Ok(None);
    };
    let mut in_the_way = None;
    for Step { sum: next, .. } in steps {
        if next.span.before != total.span.after {
            let rebased = total.span.reversed().onto(next.span.before, merger)?;
            if rebased.is_none() {
                in_the_way = Some(next.span.before);
            }
            total.span.before = rebased.unwrap_or(total.span.before);
        }
        total.span.after = next.span.after;
        total.edits.extend(&next.edits);
    }
    // The op has made a file and taken it away again, and somebody's work with it.
    if total.span.is_empty() {
        total.span.before = in_the_way.unwrap_or(total.span.before);
    }
    Ok(Some((total, in_the_way.is_none())))
}
