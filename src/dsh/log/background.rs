//! Jobs, workflows and schedules: the work that a tool call leaves running.

use serde::Deserialize;

use super::read;
use crate::{
    dsh::prose::Phrase,
    model::{
        JobId, SessionId,
        log::{Effect, Kind},
    },
};

/// Not every release logs these as events, but all of them word the tools' results alike.
pub fn effect(result: &str) -> Option<Effect> {
    if let Some(job) = Phrase::JobStarted.next_word(result) {
        return Some(Effect::JobStarted(job.into()));
    }
    if let Some(subagent) = Phrase::SubagentStarted.next_word(result) {
        return Some(Effect::SubagentStarted(subagent.to_owned()));
    }
    let id_after = |phrase: Phrase| Some(phrase.after_last(result)?.split_once(['.', ']'])?.0);
    if let Some(job) = id_after(Phrase::JobPromoted) {
        return Some(Effect::JobStarted(job.into()));
    }
    if let Some(job) = id_after(Phrase::WorkflowStarted) {
        return Some(Effect::WorkflowStarted(job.into()));
    }
    let state = Phrase::JobState
        .after_last(result.trim_end())
        .filter(|rest| rest.ends_with(']'));
    let has_ended = state.is_some_and(|state| Phrase::JobStateIsFinal.begins(state));
    if has_ended || Phrase::JobCancelled.begins(result) {
        return Some(Effect::JobOver);
    }
    schedule_changed(result)
}

fn schedule_changed(result: &str) -> Option<Effect> {
    #[derive(Deserialize)]
    struct Schedule {
        id: JobId,
        kind: Option<String>,
        #[serde(default)]
        deleted: bool,
    }
    let Schedule { id, kind, deleted } = read(result)?;
    if deleted {
        return Some(Effect::ScheduleDeleted(id));
    }
    let repeats = !matches!(kind?.as_str(), "after" | "at");
    Some(Effect::ScheduleSet { id, repeats })
}

pub fn job_settled(data: &str) -> Option<Kind> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Settled {
        job_id: JobId,
    }
    Some(Kind::JobSettled(read::<Settled>(data)?.job_id))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Workflow {
    run_id: String,
    child_id: Option<SessionId>,
}

pub fn workflow_started(data: &str) -> Option<Kind> {
    read(data).map(|Workflow { run_id, .. }| Kind::WorkflowStarted { run_id })
}

pub fn workflow_called(data: &str) -> Option<Kind> {
    let Workflow { run_id, child_id } = read(data)?;
    Some(Kind::WorkflowCalled {
        run_id,
        subagent: child_id?,
    })
}

pub fn workflow_ended(data: &str) -> Option<Kind> {
    read(data).map(|Workflow { run_id, .. }| Kind::WorkflowEnded { run_id })
}
