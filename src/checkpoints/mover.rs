//! Plans an undo or an apply of some ops, and carries it out as one. It blocks.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::{
    recorder::Recorder,
    recording::Recording,
    selection::{Direction, Selection},
};
use crate::{
    changes::{
        Disturbed, Present, Transaction,
        store::{NewEdit, Role, Tables, Writer},
    },
    config::DataDir,
    lifecycle::files::plan::{Landing, Plan},
    model::{
        Doubt, ErrorCode, FileAction, MoveRequest, MovedFile, OpId, Problem, Receipt, SessionId,
        SkippedFile, Standing, secret,
    },
};

pub struct Target {
    pub recording: Recording,
    pub session_id: Option<SessionId>,
    /// The other ops in its worktree, whose changes are only there.
    pub siblings: Vec<OpId>,
}

/// One op's part of a move.
struct Part<'a> {
    target: &'a Target,
    selection: Selection,
    landing: Landing,
    writer: Writer,
}

pub struct Move<'a> {
    pub direction: Direction,
    pub request: &'a MoveRequest,
    pub recorder: &'a Recorder,
    pub data: &'a DataDir,
}

impl Move<'_> {
    /// One at a time. A refusal is a [`Problem`].
    pub fn make(&self, targets: &[Target]) -> anyhow::Result<Receipt> {
        let store = &self.recorder.store;
        let _blobs = store.keep_blobs();
        let unrecovered = Transaction::recover(self.data, store)?;
        let (mut plan, mut present, mut parts) = (Plan::default(), Present::new(store), Vec::new());
        for target in targets {
            let selection = target
                .recording
                .select(self.direction, self.request, self.recorder)?;
            let landing = plan.add(&selection.spans(), &mut present)?;
            let writer = self.writer_for(&target.recording, &selection);
            parts.push(Part {
                target,
                selection,
                landing,
                writer,
            });
        }
        let Some(first) = parts.first() else {
            return Ok(self.receipt(&plan, &parts));
        };
        let recording = &first.target.recording;
        if let Some(stuck) = unrecovered.into_iter().find(|it| it.touches(&plan.total)) {
            return Err(stuck.error);
        }
        if !plan.conflicts.is_empty() {
            return Err(conflict(
                plan.conflicts
                    .iter()
                    .map(|it| recording.shown(it))
                    .collect(),
            )
            .into());
        }
        let receipt = self.receipt(&plan, &parts);
        if self
            .request
            .plan_id
            .as_ref()
            .is_some_and(|id| *id != receipt.plan_id)
        {
            return Err(Problem::new(ErrorCode::Conflict, t!("undo-plan-outdated")).into());
        }
        if self.request.dry_run || parts.iter().all(Part::is_idle) {
            return Ok(receipt);
        }
        let transaction = Transaction::new(first.writer.id, &plan.total, present);
        let record = |tables: Tables| {
            parts
                .iter()
                .try_for_each(|part| part.record(self.direction, tables))
        };
        let done = self.recorder.apart(transaction.paths(), || {
            transaction.run(self.data, store, record)
        });
        match done.as_ref().err().and_then(|error| error.downcast_ref()) {
            Some(Disturbed(path)) => Err(conflict(vec![recording.shown(path)]).into()),
            None => done.map(|()| receipt),
        }
    }

    fn writer_for(&self, recording: &Recording, selection: &Selection) -> Writer {
        let standing = recording.standing();
        let role = match (self.direction, selection.is_partial) {
            (Direction::Undo, true) => Role::Undo(standing),
            (Direction::Undo, false) => Role::Undo(Standing::Undone),
            (Direction::Apply, true) if recording.worktree_holding().is_some() => {
                Role::Apply(standing)
            }
            (Direction::Apply, _) => Role::Apply(Standing::InProject),
        };
        Writer {
            op: Some(recording.op.clone()),
            project: recording.place.project.clone().into(),
            ..Writer::new(role)
        }
    }

    fn receipt(&self, plan: &Plan, parts: &[Part]) -> Receipt {
        let mut actions = BTreeMap::<String, MovedFile>::new();
        let mut skipped = BTreeMap::new();
        let mut irreversible = Vec::new();
        for part in parts {
            let recording = &part.target.recording;
            for (path, candidate) in &part.selection.chosen {
                let total = plan
                    .total
                    .get(path)
                    .filter(|it| !it.is_empty() && it.is_listed());
                let Some((total, landed)) = total.zip(part.landing.spans.get(path)) else {
                    continue;
                };
                let path = recording.shown(path);
                let earlier = actions.remove(&path);
                let was_merged = earlier
                    .as_ref()
                    .is_some_and(|it| it.action == FileAction::Merge);
                let action = match landed.after.blob() == candidate.span.after.blob() {
                    _ if !total.after.is_listed() => FileAction::Delete,
                    true if !was_merged => FileAction::Restore,
                    _ => FileAction::Merge,
                };
                let command = candidate
                    .command
                    .clone()
                    .or(earlier.and_then(|it| it.command));
                actions.insert(
                    path.clone(),
                    MovedFile {
                        path,
                        action,
                        command,
                    },
                );
            }
            skipped.extend(
                part.skipped()
                    .map(|(path, reason)| (recording.shown(path), reason)),
            );
            if self.direction == Direction::Undo {
                irreversible.extend(recording.irreversible());
            }
        }
        skipped.retain(|path, _| !actions.contains_key(path));
        let changes = Vec::from_iter(plan.total.iter().filter(|(_, span)| !span.is_empty()));
        Receipt {
            plan_id: secret::digest(
                format!("{:?} {changes:?} {skipped:?}", self.direction).as_bytes(),
            ),
            moved: actions.keys().cloned().collect(),
            actions: actions.into_values().collect(),
            skipped: skipped
                .into_iter()
                .map(|(path, reason)| SkippedFile { path, reason })
                .collect(),
            irreversible,
            dry_run: self.request.dry_run,
        }
    }
}

impl Part<'_> {
    fn standing_after(&self) -> Standing {
        match self.writer.role {
            Role::Undo(standing) | Role::Apply(standing) => standing,
            _ => self.target.recording.standing(),
        }
    }

    fn is_idle(&self) -> bool {
        self.landing.spans.is_empty() && self.standing_after() == self.target.recording.standing()
    }

    fn skipped(&self) -> impl Iterator<Item = (&PathBuf, Doubt)> {
        let is_news = |path: &&PathBuf| {
            self.selection
                .chosen
                .get(*path)
                .is_some_and(|it| !it.is_noise)
        };
        let unstored = self.landing.unstored.iter().filter(is_news);
        let in_doubt = self
            .selection
            .skipped
            .iter()
            .map(|(path, doubt)| (path, *doubt));
        in_doubt.chain(unstored.map(|path| (path, Doubt::NotStored)))
    }

    fn record(&self, direction: Direction, tables: Tables) -> rusqlite::Result<()> {
        let recording = &self.target.recording;
        let is_undo = direction == Direction::Undo;
        let worktree = recording.worktree_holding().filter(|_| !is_undo);
        tables.save_writer(&self.writer, false)?;
        for (path, landed) in &self.landing.spans {
            let candidate = self.selection.chosen.get(path);
            let is_ignored = candidate.is_some_and(|it| it.is_ignored);
            tables.add_edit(self.writer.id, path, &NewEdit::certain(*landed, is_ignored))?;
            let Some(candidate) = candidate else { continue };
            candidate
                .edits
                .iter()
                .try_for_each(|edit| tables.set_reversed(*edit))?;
            match (worktree, &self.target.session_id) {
                (Some(root), _) => {
                    tables.set_in_base(root, recording.relative(path), candidate.span.after)?
                }
                (None, Some(session_id)) if landed.is_listed() && !landed.is_empty() => {
                    tables.add_news(session_id, &path.to_string_lossy(), is_undo)?;
                }
                _ => {}
            }
        }
        // The project now has all that the worktree has.
        if worktree.is_some() && self.standing_after() == Standing::InProject {
            for sibling in &self.target.siblings {
                let writer = Writer {
                    op: Some(sibling.clone()),
                    project: Path::new(&recording.place.project).into(),
                    ..Writer::new(self.writer.role)
                };
                tables.save_writer(&writer, false)?;
            }
        }
        Ok(())
    }
}

fn conflict(paths: Vec<String>) -> Problem {
    let detail = t!(
        "undo-conflict",
        paths = crate::text::cut(&paths.join(", "), 2000)
    );
    Problem {
        paths,
        ..Problem::new(ErrorCode::Conflict, detail)
    }
}
