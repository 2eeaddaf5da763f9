//! Plans an undo or an apply of some ops, and carries it out as one. It blocks.

use std::{collections::HashMap, path::PathBuf};

use super::{
    part::{Part, Target},
    receipt::receipt,
    recorder::Recorder,
    recording::Recording,
    selection::Direction,
};
use crate::{
    changes::{Disturbed, InUse, Present, Transaction, listed, store::Tables},
    config::DataDir,
    lifecycle::files::plan::Plan,
    model::{ErrorCode, MoveRequest, Problem, Receipt},
};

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
        let mut present = Present::new(store);
        let (plan, parts) = self.plan(targets, &mut present)?;
        let receipt = receipt(&plan, &parts, self.request.dry_run);
        let Some(first) = parts.first() else {
            return Ok(receipt);
        };
        let recording = &first.target.recording;
        if let Some(stuck) = unrecovered.into_iter().find(|it| it.touches(&plan)) {
            return Err(stuck.error);
        }
        let unread = Vec::from_iter(plan.conflicts.iter().filter(|it| present.is_in_use(it)));
        if !unread.is_empty() {
            return Err(in_use(unread, recording).into());
        }
        if !plan.conflicts.is_empty() {
            let paths = plan.conflicts.iter().map(|it| recording.shown(it));
            let mut refusal = conflict(paths.collect());
            if self.direction == Direction::Apply && recording.worktree_holding().is_some() {
                refusal.detail = message!("worktree-conflict", conflict = refusal.detail);
            }
            return Err(refusal.into());
        }
        let shown = self.request.plan_id.as_ref();
        if shown.is_some_and(|id| *id != receipt.plan_id) {
            return Err(Problem::new(ErrorCode::Conflict, t!("undo-plan-outdated")).into());
        }
        // The store knows that the move is done by the first of these.
        let effective = Vec::from_iter(parts.iter().filter(|part| !part.is_idle()));
        let Some(marker) = effective.first().filter(|_| !self.request.dry_run) else {
            return Ok(receipt);
        };
        let transaction = Transaction::new(marker.writer.id, &plan.total, present);
        let record = |tables: Tables| effective.iter().try_for_each(|part| part.record(tables));
        let paths = transaction.paths();
        let done = self
            .recorder
            .apart(paths, || transaction.run(self.data, store, record));
        let Err(error) = done else {
            return Ok(receipt);
        };
        Err(match (error.downcast_ref(), error.downcast_ref()) {
            (Some(Disturbed(path)), _) => conflict(vec![recording.shown(path)]).into(),
            (_, Some(InUse(paths))) => in_use(paths, recording).into(),
            _ => error,
        })
    }

    fn plan<'t>(
        &self,
        targets: &'t [Target],
        present: &mut Present,
    ) -> anyhow::Result<(Plan, Vec<Part<'t>>)> {
        let (mut plan, mut parts) = (Plan::default(), Vec::new());
        let mut left_alone = HashMap::new();
        for target in targets {
            let selection = target
                .recording
                .select(self.direction, self.request, self.recorder)?;
            let dispensable = match self.direction {
                Direction::Undo => selection.dispensable(&left_alone),
                Direction::Apply | Direction::ToBranch => Default::default(),
            };
            let landing = plan.add(&selection.spans(), &dispensable, present)?;
            let part = Part::new(target, self.direction, selection, landing, &left_alone);
            left_alone.extend(part.skipped.iter().cloned());
            parts.push(part);
        }
        Ok((plan, parts))
    }
}

fn conflict(paths: Vec<String>) -> Problem {
    refusal(t!("undo-conflict", paths = listed(&paths)), paths)
}

fn in_use<'a>(paths: impl IntoIterator<Item = &'a PathBuf>, recording: &Recording) -> Problem {
    let paths = Vec::from_iter(paths.into_iter().map(|path| recording.shown(path)));
    refusal(t!("undo-files-in-use", paths = listed(&paths)), paths)
}

fn refusal(detail: String, paths: Vec<String>) -> Problem {
    Problem {
        paths,
        ..Problem::new(ErrorCode::Conflict, detail)
    }
}
