//! All that the reader remembers of a session between two events.
//!
//! The ledger stores it beside the mark, as a checkpoint. A test there pins its JSON.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use super::OpKey;
use crate::model::{
    ApprovalId, BackgroundKind, CallId, JobId, MessageId, OpId, PermissionMode, SessionId, Time,
    log::{Intent, Message, Model, Origin},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionState {
    pub(super) turn: Option<Turn>,
    pub(super) model: Model,
    /// dsh's two queues. A prompt whose turn fails at once is logged only here.
    pub(super) next_turn: Vec<Message>,
    pub(super) next_step: Vec<Message>,
    pub(super) last_op: Option<OpKey>,
    /// Background jobs that are still running, and the op that started each.
    pub(super) jobs: BTreeMap<JobId, OpKey>,
    /// The active goal, and the op that pursues it.
    pub(super) goal: Option<(String, OpKey)>,
    /// The session of each subagent that has a name. One that runs outside dsh has none.
    pub(super) subagents: BTreeMap<String, Option<SessionId>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) schedules: BTreeMap<JobId, Schedule>,
    /// Each running workflow's op, and when it began.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) workflows: BTreeMap<String, (OpKey, Time)>,
    /// As far as the log has shown it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<PermissionMode>,
    /// Where the session has moved to.
    pub folder: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Turn {
    pub started_at: Time,
    pub number: i64,
    /// Copied from the session that this one was forked from, which has already counted it.
    pub inherited: bool,
    pub op: Option<OpKey>,
    /// The op can no longer change: a further prompt in this turn only steers it.
    pub op_is_final: bool,
    pub requests: u32,
    /// When the request under way began.
    pub open_request: Option<Time>,
    pub calls: u32,
    pub open_calls: Vec<OpenCall>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Schedule {
    pub op: OpKey,
    pub repeats: bool,
}

/// Names a turn within its session, in a way that survives a fork and an upgrade of dsh.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TurnKey {
    pub started_at: Time,
    pub number: i64,
}

/// A tool call that has not returned.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenCall {
    pub call_id: CallId,
    /// Of the call's entry in its op's log.
    pub key: String,
    #[serde(rename = "about")]
    pub(super) job: Option<JobId>,
    /// Web searches that no logged request accounts for.
    #[serde(default)]
    pub(super) searches: usize,
    #[serde(default)]
    pub(super) purpose: Intent,
    /// What it has asked for, until that is allowed.
    #[serde(default)]
    pub(super) unallowed: Option<ApprovalId>,
}

impl Turn {
    pub fn key(&self) -> TurnKey {
        TurnKey {
            started_at: self.started_at,
            number: self.number,
        }
    }

    /// Names something in the turn that has no id of its own.
    pub fn key_for(&self, part: impl fmt::Display) -> String {
        format!("{}:{}:{part}", self.started_at.0, self.number)
    }
}

impl SessionState {
    pub fn open_calls(&self) -> &[OpenCall] {
        self.turn.as_ref().map_or(&[], |turn| &turn.open_calls)
    }

    /// dsh's number for the turn under way.
    pub fn turn_number(&self) -> Option<i64> {
        self.turn.as_ref().map(|turn| turn.number)
    }

    /// The op of the turn under way.
    pub fn current_op(&self) -> Option<OpKey> {
        self.turn.as_ref()?.op
    }

    /// An op's prompt or an addition to it, while it waits in dsh's own queue.
    pub fn queued_prompt(&self, op_id: &OpId) -> Option<&MessageId> {
        let is_ops = |message: &&Message| matches!(&message.origin, Origin::Prompt(Some(id)) if id.op() == *op_id);
        Some(
            &self
                .next_turn
                .iter()
                .chain(&self.next_step)
                .find(is_ops)?
                .id,
        )
    }

    /// dsh keeps what a person queued behind a cancelled turn, and runs it before the next prompt.
    pub fn has_queued_turn(&self) -> bool {
        !self.next_turn.is_empty()
    }

    /// Whether a further prompt could make the turn under way another op's.
    pub fn is_turn_claimable(&self) -> bool {
        self.turn.as_ref().is_none_or(|turn| !turn.op_is_final)
    }

    pub fn has_job_of(&self, op: OpKey) -> bool {
        self.jobs.values().any(|owner| *owner == op)
    }

    /// That of its latest request, if it has made one.
    pub fn model(&self) -> Option<&Model> {
        Some(&self.model).filter(|it| !it.model.is_empty())
    }

    /// The op of the latest turn.
    pub fn last_op(&self) -> Option<OpKey> {
        self.last_op
    }

    /// The jobs and schedules that an op may still have in this session.
    pub fn background_of(&self, op: OpKey) -> impl Iterator<Item = (BackgroundKind, &JobId)> {
        let jobs = self.jobs.iter().filter(move |(_, owner)| **owner == op);
        let schedules = self
            .schedules
            .iter()
            .filter(move |(_, schedule)| schedule.op == op);
        jobs.map(|(id, _)| (BackgroundKind::Job, id))
            .chain(schedules.map(|(id, _)| (BackgroundKind::Schedule, id)))
    }

    pub fn has_goal_of(&self, op: OpKey) -> bool {
        self.goal.as_ref().is_some_and(|(_, owner)| *owner == op)
    }

    /// Whether a subagent's report waits for a turn to take it.
    pub fn has_unread_news(&self) -> bool {
        let mut queued = self.next_turn.iter().chain(&self.next_step);
        queued.any(|message| matches!(message.origin, Origin::Agent(_)))
    }

    pub fn forget_text(&mut self) {
        for message in self.next_turn.iter_mut().chain(&mut self.next_step) {
            message.text.clear();
        }
    }
}
