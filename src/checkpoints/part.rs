//! One op's part of an undo or an apply, and what the store records of it.

use std::{collections::HashMap, path::PathBuf};

use super::{
    recording::Recording,
    selection::{Direction, Selection},
};
use crate::{
    changes::store::{NewEdit, Role, Tables, Writer},
    lifecycle::files::{
        UnstoredKind,
        plan::{Landing, Spans},
    },
    model::{Doubt, SessionId, Standing},
};

pub struct Target {
    pub recording: Recording,
    /// Those whose agent is told.
    pub sessions: Vec<SessionId>,
}

pub struct Part<'a> {
    pub target: &'a Target,
    pub direction: Direction,
    pub selection: Selection,
    /// What becomes of each path.
    pub landed: Spans,
    pub skipped: Vec<(PathBuf, Doubt)>,
    pub writer: Writer,
    standing_after: Standing,
}

impl<'a> Part<'a> {
    /// `left_alone` has what the parts before it have skipped.
    pub fn new(
        target: &'a Target,
        direction: Direction,
        selection: Selection,
        landing: Landing,
        left_alone: &HashMap<PathBuf, Doubt>,
    ) -> Self {
        let recording = &target.recording;
        let is_cache = |path: &PathBuf| {
            let versions = selection
                .chosen
                .get(path)
                .into_iter()
                .flat_map(|it| [it.span.before, it.span.after]);
            let mut listed = versions.filter(|it| it.is_listed());
            listed.all(|version| {
                version
                    .unstored()
                    .is_some_and(|it| it.kind == UnstoredKind::Cache)
            })
        };
        let mut skipped = selection.skipped.clone();
        let unstored = landing.unstored.into_iter().filter(|path| !is_cache(path));
        skipped.extend(unstored.map(|path| (path, Doubt::NotStored)));
        for path in landing.given_up {
            let reason = left_alone
                .get(&path)
                .copied()
                .unwrap_or(Doubt::IgnoredModified);
            skipped.push((path, reason));
        }

        let mut landed = landing.spans;
        let has_changes = !landed.is_empty() || !skipped.is_empty();
        if direction == Direction::Undo {
            // What is gone already, as after `git stash`, may come back and must then still be undone.
            landed.retain(|_, span| !span.is_empty());
        }
        let stays = recording.standing();
        let standing_after = match direction {
            Direction::Undo if selection.is_partial || has_changes && landed.is_empty() => stays,
            Direction::Undo => Standing::Undone,
            Direction::ToBranch => Standing::InBranch,
            Direction::Apply if selection.is_partial && recording.worktree_holding().is_some() => {
                stays
            }
            Direction::Apply => Standing::InProject,
        };
        let role = match direction {
            Direction::Undo | Direction::ToBranch => Role::Undo(standing_after),
            Direction::Apply => Role::Apply(standing_after),
        };
        let writer = Writer {
            op: Some(recording.op.clone()),
            project: recording.place.project.clone().into(),
            ..Writer::new(role)
        };
        Self {
            target,
            direction,
            selection,
            landed,
            skipped,
            writer,
            standing_after,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.landed.is_empty() && self.standing_after == self.target.recording.standing()
    }

    pub fn record(&self, tables: Tables) -> rusqlite::Result<()> {
        let recording = &self.target.recording;
        let is_undo = self.direction != Direction::Apply;
        let root = recording.place.root();
        tables.save_writer(&self.writer, false)?;
        for (path, landed) in &self.landed {
            let Some(candidate) = self.selection.chosen.get(path) else {
                tables.add_edit(self.writer.id, path, &NewEdit::certain(*landed, false))?;
                continue;
            };
            // What the person has brought back by hand is the op's again all the same.
            let is_back_already = landed.is_empty() && candidate.span.is_listed();
            let span = if is_back_already && candidate.in_worktree.is_none() {
                candidate.span
            } else {
                *landed
            };
            let edit = NewEdit {
                doubt: candidate.doubt_of_apply,
                ..NewEdit::certain(span, candidate.is_ignored)
            };
            tables.add_edit(self.writer.id, path, &edit)?;
            candidate
                .edits
                .iter()
                .try_for_each(|edit| tables.set_reversed(*edit))?;
            if let Some(path) = &candidate.in_worktree {
                tables.set_in_base(root, path, candidate.span.after)?;
                tables.settle_inherited(root, path)?;
            } else if span.is_listed() && self.direction != Direction::ToBranch {
                for session_id in &self.target.sessions {
                    tables.add_news(session_id, &path.to_string_lossy(), is_undo)?;
                }
            }
        }
        let is_emptied =
            recording.worktree_holding().is_some() && self.standing_after != Standing::InWorktree;
        if is_emptied && recording.is_whole_worktree {
            tables.set_unit(self.writer.id, &recording.ops)?;
            // This move's own edits stand for all that was done there.
            for edit in recording.work_below(root) {
                tables.set_reversed(edit)?;
            }
        }
        Ok(())
    }
}
