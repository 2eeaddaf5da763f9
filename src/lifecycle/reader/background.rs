//! The work that a turn leaves running, and whose it is.

use super::{Past, Read, Reader};
use crate::{
    lifecycle::{Change, OpKey, OpenCall, session::Schedule},
    model::{
        BackgroundKind, JobId, SessionId,
        log::{Effect, Intent, Message, Origin},
    },
};

impl<P: Past> Reader<'_, P> {
    pub(super) fn note_effect(&mut self, effect: &Effect, call: &OpenCall) -> Read<P> {
        let Some(op) = self.op()? else { return Ok(()) };
        let started = |kind, id: &JobId| Change::BackgroundStarted {
            op,
            kind,
            id: id.clone(),
            call: call.key.clone(),
        };
        match effect {
            Effect::SubagentStarted(name) => {
                if let Some(child) = self.subagent_called(name)? {
                    self.delegate(child)?;
                }
            }
            Effect::JobStarted(job) => {
                self.state.jobs.insert(job.clone(), op);
                self.changes.push(started(BackgroundKind::Job, job));
            }
            Effect::WorkflowStarted(job) => {
                self.state.jobs.insert(job.clone(), op);
                self.changes.push(started(BackgroundKind::Workflow, job));
            }
            Effect::JobOver => {
                self.state
                    .jobs
                    .retain(|job, _| Some(job) != call.job.as_ref());
                self.changes
                    .extend(call.job.clone().map(Change::BackgroundEnded));
            }
            // Any tool can return JSON that looks like a schedule.
            _ if call.purpose != Intent::Schedule => {}
            Effect::ScheduleSet { id, repeats } => {
                self.state.schedules.insert(
                    id.clone(),
                    Schedule {
                        op,
                        repeats: *repeats,
                    },
                );
                self.changes.push(Change::BackgroundEnded(id.clone()));
                self.changes.push(started(BackgroundKind::Schedule, id));
            }
            // It stays in the state, since a reminder of it may be queued already.
            Effect::ScheduleDeleted(id) => self.changes.push(Change::BackgroundEnded(id.clone())),
        }
        Ok(())
    }

    /// The news that a job has ended can wait long for a turn to take it.
    pub(super) fn note_queued(&mut self, message: &Message) {
        if let Origin::Job(job) = &message.origin {
            self.changes.push(Change::BackgroundEnded(job.clone()));
        }
    }

    /// Returns the op that set the schedule. A reminder names it only in its text.
    pub(super) fn schedule_came_due(&mut self, reminder: &str) -> Option<OpKey> {
        let mut schedules = self.state.schedules.iter();
        let (id, schedule) = schedules.find(|(id, _)| reminder.contains(&***id))?;
        let (id, Schedule { op, repeats }) = (id.clone(), *schedule);
        if !repeats {
            self.state.schedules.remove(&id);
            self.changes.push(Change::BackgroundEnded(id));
        }
        Some(op)
    }

    pub(super) fn workflow_started(&mut self, run_id: &str) -> Read<P> {
        if let Some(op) = self.op()? {
            self.state
                .workflows
                .insert(run_id.to_owned(), (op, self.now));
        }
        Ok(())
    }

    /// Its report may arrive in another op's turn, so that none of its own op's follows.
    pub(super) fn workflow_ended(&mut self, run_id: &str) {
        if let Some((op, since)) = self.state.workflows.remove(run_id) {
            self.changes.push(Change::WorkflowHeard { op, since });
        }
    }

    /// A workflow's subagent is its op's, whatever turn the session is in by then.
    pub(super) fn workflow_called(&mut self, run_id: &str, subagent: &SessionId) {
        if let Some(&(op, since)) = self.state.workflows.get(run_id) {
            self.changes.push(Change::Delegated {
                child: subagent.clone(),
                since,
                op,
            });
        }
    }
}
