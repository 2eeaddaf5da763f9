//! Finds the op of each writer, and keeps the ledger's record of what each op changed.

use std::{collections::BTreeSet, sync::Arc};

use super::{Checkpoints, recording::Recording, summary::unrecorded};
use crate::{
    books,
    changes::store::{Gap, Role, Writer},
    lifecycle::{OpHead, OpKey, Order, order::Workplace},
    model::{Changes, OpId, OpStatus, Problem, SessionId},
};

impl Checkpoints {
    /// A typed op has no order that says.
    pub(super) async fn place_of(&self, op: &OpHead) -> Result<Workplace, Problem> {
        if let Some(order) = &op.order {
            return Ok(order.workplace.clone());
        }
        let cwd = op.cwd.clone().unwrap_or_default();
        let real = tokio::fs::canonicalize(&cwd).await;
        let real = real.map_or(cwd, |real| {
            dunce::simplified(&real).to_string_lossy().into_owned()
        });
        self.workplace_of(&real).await
    }

    /// Records what an op that has ended has changed, and so lets it be shown as ended.
    pub async fn close(&self, op: OpKey) -> Result<(), Problem> {
        let _alone = self.record_locks.lock(&op).await;
        let (head, sessions, is_closing) = (self.ledger)
            .read(move |db| {
                Ok((
                    db.ops().head(op)?,
                    db.turns().sessions_of(op)?,
                    db.changes().closing()?.contains(&op),
                ))
            })
            .await?;
        if !is_closing {
            return Ok(());
        }
        // A full disk can keep even the folder of worktrees from being made.
        let place = self.place_of(&head).await.unwrap_or_default();
        let (recording, changes) = match self.last_look(&head, &place, sessions).await {
            Ok((recording, changes)) => (Some(recording), changes),
            Err(why) => (
                None,
                unrecorded(message!("changes-not-recorded", why), &place),
            ),
        };
        let has_writers = recording.as_ref().is_some_and(|it| !it.writers.is_empty());
        // With none of these, the turn was read-only or ran in a dsh that was not ours.
        let may_write = head.order.as_ref().is_some_and(Order::may_write);
        let is_known = may_write || has_writers || self.has_watched(&head);
        if place.worktree.is_some() {
            self.close_in_worktree(op, &place, &changes).await;
        }
        self.ledger
            .write(move |db| books::ops::close(db, op, is_known.then_some(changes)))
            .await?;
        if let Some(recording) = recording.filter(|_| has_writers) {
            self.note_recorded(recording).await;
            self.written.notify_one();
        }
        Ok(())
    }

    /// Before the op is shown as ended, its siblings show what it has added, and an unchanged copy is
    /// gone. What fails here is made up for by the next op or move.
    async fn close_in_worktree(&self, op: OpKey, place: &Workplace, changes: &Changes) {
        let (root, shared) = (place.worktree.clone().unwrap_or_default(), changes.clone());
        let told = self.ledger.write(move |db| {
            let ops = db.changes().in_worktree(&root)?;
            let mut siblings = ops.into_iter().filter(|(.., is_only_there)| *is_only_there);
            siblings.try_for_each(|(sibling, ..)| db.changes().set(sibling, shared.clone()))
        });
        let _ = told.await;
        if !changes.has_files() {
            let _held = self.hold_worktree(place).await;
            let _ = self.remove_worktree(place, Some(op)).await;
        }
    }

    fn has_watched(&self, op: &OpHead) -> bool {
        let turns = self.watched_turns.lock();
        let latest = op.session_id.as_ref().and_then(|id| turns.get(id));
        latest.is_some_and(|at| *at >= op.started_at)
    }

    async fn last_look(
        &self,
        op: &OpHead,
        place: &Workplace,
        sessions: Vec<SessionId>,
    ) -> Result<(Recording, Changes), Problem> {
        let is_interrupted = op.state.status() == OpStatus::Interrupted;
        let whole_op = self.whole_ops.lock().remove(&op.key);
        let is_cut_by_restart = is_interrupted && op.started_at < self.started_at;
        let marker = is_cut_by_restart.then(|| Writer {
            op: Some(op.id.clone()),
            gap: Some(Gap::Restarted),
            ..Writer::new(Role::Command)
        });
        self.with_recorder(move |recorder| {
            match whole_op {
                Some(writer) if is_interrupted => recorder.abandon(writer),
                Some(writer) => recorder.end(writer, None),
                None => {}
            }
            recorder.catch_up();
            Ok(())
        })
        .await?;
        self.migrate().await?;
        self.assign_writers().await?;
        let (id, siblings, place) = (op.id.clone(), self.ops_in(place).await?, place.clone());
        self.with_recorder(move |recorder| {
            let store = &recorder.store;
            if let Some(marker) = marker {
                store.write(|tables| tables.save_writer(&marker, false))?;
            }
            let recording =
                Recording::of_unit(store, &id, &siblings, &place)?.verified(recorder, |_| true)?;
            let mut changes = recording.changes(recorder)?;
            if recorder.is_behind_on(&sessions) {
                changes.add_gap(message!("changes-checkpoint-failed"));
            }
            Ok((recording, changes))
        })
        .await
    }

    /// Returns the ops of which the ledger's record may lack something.
    pub(super) async fn assign_writers(&self) -> Result<BTreeSet<OpId>, Problem> {
        if !self.recorder.store.exists() {
            return Ok(BTreeSet::new());
        }
        let new = self
            .with_recorder(|recorder| recorder.store.read(|tables| tables.new_writers()))
            .await?;
        let (assigned, unassigned): (Vec<_>, Vec<_>) =
            new.into_iter().partition(|it| it.op.is_some());
        let mut ops: BTreeSet<_> = assigned.into_iter().filter_map(|it| it.op).collect();
        if unassigned.is_empty() {
            return Ok(ops);
        }
        let found = self.ledger.read(move |db| {
            let mut found = Vec::new();
            for writer in unassigned {
                if let Some(op) =
                    db.turns()
                        .op_of_step(&writer.session_id, writer.turn, writer.at)?
                {
                    found.push((writer.id, db.ops().head(op)?.id));
                }
            }
            Ok(found)
        });
        let found = found.await?;
        ops.extend(found.iter().map(|(_, op)| op.clone()));
        if !found.is_empty() {
            self.with_recorder(move |recorder| {
                recorder.store.write(|tables| {
                    found
                        .iter()
                        .try_for_each(|(writer, op)| tables.assign(*writer, op))
                })
            })
            .await?;
        }
        Ok(ops)
    }

    /// For work that an op woke after its end, and for a move that a kill kept from the ledger.
    pub(super) async fn record_late_changes(self: &Arc<Self>) -> Result<(), Problem> {
        for id in self.assign_writers().await? {
            let over = self.ledger.read(move |db| match db.ops().find(&id)? {
                Some(op) if books::view::is_over(db, op)? => Ok(Some(op)),
                _ => Ok(None),
            });
            if let Some(op) = over.await? {
                self.record_again(op).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn record_again(&self, op: OpKey) -> Result<(), Problem> {
        let _alone = self.record_locks.lock(&op).await;
        let head = self.ledger.read(move |db| db.ops().head(op)).await?;
        let place = self.place_of(&head).await?;
        let siblings = self.ops_in(&place).await?;
        let (recording, changes) = self
            .with_recorder(move |recorder| {
                let recording = Recording::of_unit(&recorder.store, &head.id, &siblings, &place)?;
                let changes = recording.changes(recorder)?;
                Ok((recording, changes))
            })
            .await?;
        // Its checkpoints have been dropped, and the ledger's list is all that is left.
        if recording.writers.is_empty() && recording.worktree_holding().is_none() {
            return Ok(());
        }
        let ids = recording.ops.clone();
        let stored = self.ledger.write(move |db| {
            for id in ids {
                if let Some(op) = db.ops().find(&id)? {
                    db.changes().set(op, changes.clone())?;
                }
            }
            Ok(())
        });
        stored.await?;
        self.note_recorded(recording).await;
        Ok(())
    }

    /// If this fails, the op is only recorded once more.
    async fn note_recorded(&self, recording: Recording) {
        let noted = self.with_recorder(move |recorder| {
            recorder
                .store
                .write(|tables| match recording.is_current(tables)? {
                    true => recording
                        .ops
                        .iter()
                        .try_for_each(|op| tables.set_recorded(op)),
                    false => Ok(()),
                })
        });
        let _ = noted.await;
    }
}
