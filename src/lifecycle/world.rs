//! All that the plan looks at, at one moment.

use std::{collections::HashSet, time::Duration};

use super::{
    OpHead, OpKey,
    loan::Loan,
    rounds::Rounds,
    spent::{Period, Spend, Wait},
};
use crate::model::{
    Approval, Background, LimitKind, Message, MessageId, PermissionMode, Session, SessionId, Time,
};

#[derive(Debug, Default)]
pub struct World {
    /// The time for which it holds.
    pub read_at: Time,
    /// When the peak hours end, if they are on.
    pub peak_until: Option<Time>,
    /// Those that have not ended, oldest first, and then those that still have work in dsh.
    pub ops: Vec<LiveOp>,
    /// Sessions that are in a turn, whoever's it is.
    pub busy_sessions: HashSet<SessionId>,
    pub loans: Vec<Loan>,
    /// Sessions in a turn with more permission than its op has, and the mode that it should have.
    pub overreaching: Vec<(Session, PermissionMode)>,
    pub pending_approvals: Vec<Approval>,
    /// Those that were allowed beforehand, and by whom.
    pub granted_approvals: Vec<(crate::model::ApprovalId, String)>,
    pub periods: Vec<Period>,
    /// Those of them of which a warning has been given.
    pub warned: Vec<LimitKind>,
    pub newest_op: OpKey,
    /// The user's default model has yet to be put back.
    pub has_displaced_default: bool,
    /// Whether the guard holds each step in dsh until we permit it.
    pub is_guarded: bool,
    /// The ops that are recorded from their start to their end, for want of a guard.
    pub whole_ops: HashSet<OpKey>,
    /// For how long, and why, the ledger has refused writes.
    pub ledger_fault: Option<(Duration, Message)>,
    /// For how long, and why, dsh has taken no tasks.
    pub dsh_fault: Option<(Duration, Message)>,
}

#[derive(Clone, Debug)]
pub struct LiveOp {
    pub head: OpHead,
    pub session_id: SessionId,
    /// With that of the runs that it, or its parent, has scheduled.
    pub spend: Spend,
    pub rounds: Rounds,
    /// Its changes are to be recorded, and have not been yet.
    pub awaits_record: bool,
    /// It has ended, and what it changed has yet to be recorded.
    pub is_closing: bool,
    /// `None` until it is sent.
    pub clock_start: Option<Time>,
    /// When its clock stood still, in order.
    pub waits: Vec<Wait>,
    /// How long it has been queued behind people's turns.
    pub behind_person: Duration,
    /// The sessions that are in a turn of this op, its own first.
    pub working: Vec<Session>,
    pub background: Vec<Background>,
    /// Its prompt, if that waits in dsh's own queue.
    pub queued_prompt: Option<MessageId>,
    /// For how long, and why, its session has been out of sight.
    pub blindness: Option<(Duration, Message)>,
}

impl LiveOp {
    /// It has not ended, and dsh has no turn of it until its check has run or it is prompted again.
    pub fn is_between_rounds(&self) -> bool {
        self.rounds.next.is_some() && self.working.is_empty()
    }

    /// Since when it has been in the queue.
    pub fn queued_at(&self) -> Time {
        self.rounds.resumed_at.unwrap_or(self.head.started_at)
    }

    /// With no spend and no work.
    pub fn of(head: OpHead) -> Self {
        Self {
            session_id: head.session_id.clone().unwrap_or_default(),
            clock_start: head.state.running_since(),
            head,
            awaits_record: false,
            is_closing: false,
            spend: Spend::default(),
            rounds: Rounds::default(),
            waits: Vec::new(),
            behind_person: Duration::ZERO,
            working: Vec::new(),
            background: Vec::new(),
            queued_prompt: None,
            blindness: None,
        }
    }
}
