//! Whose a change is, from who could write there while it happened.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::Span;
use crate::model::Doubt;

/// One stretch of time in which a tool call, or what it left running, could write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WriterId(pub i64);

/// Where a writer may write.
#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    /// A file tool, or an undo. It keeps its own record of these.
    Paths(HashSet<PathBuf>),
    /// A command while it runs. With no guard, a whole op.
    Command(PathBuf),
    /// What a command has left running.
    Job(PathBuf),
}

impl Reach {
    pub fn covers(&self, path: &Path) -> bool {
        match self {
            Self::Paths(paths) => paths.contains(path),
            Self::Command(folder) | Self::Job(folder) => path.starts_with(folder),
        }
    }

    /// Whether it covers anything in the folder.
    pub fn enters(&self, root: &Path) -> bool {
        match self {
            Self::Paths(paths) => paths.iter().any(|path| path.starts_with(root)),
            Self::Command(folder) | Self::Job(folder) => {
                folder.starts_with(root) || root.starts_with(folder)
            }
        }
    }
}

/// A writer that was at work between two scans.
#[derive(Clone, Debug)]
pub struct Claim<'a> {
    pub writer: WriterId,
    pub reach: &'a Reach,
    /// The scan at its start or end was missed, so the time between the scans is not all its own.
    pub is_blind: bool,
    /// Of a job: none of its processes has run between the scans.
    pub has_slept: bool,
}

/// A difference between two scans.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub path: PathBuf,
    pub span: Span,
    pub is_ignored: bool,
    pub origin: Origin,
    /// What was here before is now at another path.
    pub has_moved_away: bool,
}

/// Where the thing that is at a path now has come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// It was here, or is new.
    Here,
    Moved(PathBuf),
    /// It is, or may be made from, something that was there before and of which we have no copy.
    Unrecorded,
}

/// A writer's part in a difference.
#[derive(Debug, PartialEq)]
pub struct Share {
    pub writer: WriterId,
    pub doubt: Option<Doubt>,
    /// The others that could have made it. Whether they are other ops' is known only later.
    pub rivals: Vec<WriterId>,
}

/// With none, the change is the person's, or is in a file tool's own record.
pub fn shares(difference: &Difference, claims: &[Claim]) -> Vec<Share> {
    let mut covering = Vec::from_iter(claims.iter().filter(|it| it.reach.covers(&difference.path)));
    if covering
        .iter()
        .any(|it| matches!(it.reach, Reach::Paths(_)))
    {
        return Vec::new();
    }
    if covering
        .iter()
        .any(|it| matches!(it.reach, Reach::Command(_)))
    {
        covering.retain(|claim| !claim.has_slept);
    }
    let is_unobserved = covering.iter().any(|claim| claim.is_blind);
    let share = |claim: &&Claim| {
        let others = covering.iter().map(|other| other.writer);
        Share {
            writer: claim.writer,
            doubt: match is_unobserved {
                true => Some(Doubt::Unobserved),
                false => doubt_of(difference, claim.reach),
            },
            rivals: others.filter(|other| *other != claim.writer).collect(),
        }
    };
    covering.iter().map(share).collect()
}

fn doubt_of(difference: &Difference, reach: &Reach) -> Option<Doubt> {
    let Span { before, after } = difference.span;
    let is_modified = before.blob().and(after.blob()).is_some() && !difference.has_moved_away;
    match &difference.origin {
        _ if matches!(reach, Reach::Job(_)) => Some(Doubt::JobRunning),
        Origin::Unrecorded => Some(Doubt::MovedIn),
        // Undo would not bring it back there.
        Origin::Moved(source) if !reach.covers(source) => Some(Doubt::MovedIn),
        _ if difference.is_ignored && is_modified => Some(Doubt::IgnoredModified),
        _ => None,
    }
}
