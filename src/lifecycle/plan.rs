//! Compares what is with what should be, and says what to do about it.
//!
//! The plan has no memory, so it is the same after a restart.

use std::{collections::HashSet, time::Duration};

use super::{
    OpHead, OpKey, OpState, Stop, approval,
    limits::{self, Daily, Spend, Wait},
};
use crate::model::{Approval, ApprovalId, Decision, MessageId, Session, SessionId, Time};

#[derive(Debug, Default)]
pub struct World {
    /// Those that have not ended, and those that dsh is still working on. Oldest first.
    pub ops: Vec<LiveOp>,
    /// Sessions that are in a turn, whoever's it is.
    pub busy_sessions: HashSet<SessionId>,
    /// Sessions that still have the full access that an op was given.
    pub elevated: Vec<(OpKey, SessionId)>,
    pub pending_approvals: Vec<Approval>,
    pub daily: Option<Daily>,
    pub newest_op: OpKey,
}

#[derive(Debug)]
pub struct LiveOp {
    pub head: OpHead,
    pub session_id: SessionId,
    pub spend: Spend,
    pub waits: Vec<Wait>,
    /// The sessions that are in a turn of this op, its own first.
    pub working: Vec<Session>,
    /// Its prompt, if that waits in dsh's own queue.
    pub queued_prompt: Option<MessageId>,
    /// For how long, and why, its session has been out of sight.
    pub blindness: Option<(Duration, String)>,
}

impl LiveOp {
    /// With no spend and no work.
    pub fn of(head: OpHead) -> Self {
        Self {
            session_id: head.session_id.clone().unwrap_or_default(),
            head,
            spend: Spend::default(),
            waits: Vec::new(),
            working: Vec::new(),
            queued_prompt: None,
            blindness: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Record that the op is to stop.
    Stop(OpKey, Stop),
    /// End the op without waiting for its log, and cancel its session's turn if dsh answers.
    Abandon(OpKey, SessionId, Stop),
    Send(OpKey),
    CancelTurn(OpKey, Session),
    /// Take the op's prompt back out of dsh's queue.
    Unqueue(OpKey, SessionId, MessageId),
    /// Take full access away again.
    Lower(OpKey, SessionId),
    /// Give silence's answer to what has waited too long.
    Expire(ApprovalId, Decision),
}

impl Action {
    /// The op that it is about.
    pub fn op(&self) -> Option<OpKey> {
        match self {
            Self::Stop(op, ..)
            | Self::Abandon(op, ..)
            | Self::Send(op)
            | Self::CancelTurn(op, ..)
            | Self::Unqueue(op, ..)
            | Self::Lower(op, ..) => Some(*op),
            Self::Expire(..) => None,
        }
    }
}

pub fn plan(world: &World, now: Time) -> Vec<Action> {
    let mut actions = Vec::new();
    for op in &world.ops {
        if let Some(abandon) = abandonment(op) {
            actions.push(abandon);
        } else if op.head.state.stopped_by().is_some() {
            actions.extend(stopping(op));
        } else if let Some(stop) = limit_reached(op, world.daily, now) {
            actions.push(Action::Stop(op.head.key, stop));
        } else if is_next_in_queue(op, world) {
            actions.push(Action::Send(op.head.key));
        }
    }
    actions.extend(lowerings(world).map(|(op, session_id)| Action::Lower(*op, session_id.clone())));
    let expired = world
        .pending_approvals
        .iter()
        .filter(|approval| approval.expires_at.is_some_and(|at| at <= now));
    actions.extend(expired.map(|asked| {
        Action::Expire(
            asked.approval_id.clone(),
            approval::answer_of_silence(asked),
        )
    }));
    actions
}

/// Ops typed in dsh's page have no limits.
fn limit_reached(op: &LiveOp, daily: Option<Daily>, now: Time) -> Option<Stop> {
    let order = op
        .head
        .order
        .as_ref()
        .filter(|_| !op.head.state.has_ended())?;
    let timed_out = || limits::timed_out(order, op.head.state.running_since()?, &op.waits, now);
    limits::over_budget(order, op.spend, daily).or_else(timed_out)
}

fn abandonment(op: &LiveOp) -> Option<Action> {
    let (blind_for, cause) = op.blindness.as_ref()?;
    let is_sent = op.head.order.is_some() && op.head.state.running_since().is_some();
    let stop = limits::out_of_sight(*blind_for, cause).filter(|_| is_sent)?;
    Some(Action::Abandon(op.head.key, op.session_id.clone(), stop))
}

/// dsh can only cancel a session's current turn, so only the turns that are this op's are named.
fn stopping(op: &LiveOp) -> Vec<Action> {
    if let Some(message_id) = &op.queued_prompt {
        return vec![Action::Unqueue(
            op.head.key,
            op.session_id.clone(),
            message_id.clone(),
        )];
    }
    op.working
        .iter()
        .map(|session| Action::CancelTurn(op.head.key, session.clone()))
        .collect()
}

/// An op is sent only when its session is idle, and after the ops that came before it.
fn is_next_in_queue(op: &LiveOp, world: &World) -> bool {
    let is_ahead = |other: &LiveOp| {
        let shares_session = other.session_id == op.session_id && !other.head.state.has_ended();
        shares_session && (other.head.key < op.head.key || other.head.is_logged)
    };
    op.head.state == OpState::Queued
        && !world.busy_sessions.contains(&op.session_id)
        && !world.ops.iter().any(is_ahead)
        && !lowerings(world).any(|(_, session_id)| *session_id == op.session_id)
}

/// Whoever uses a session next should not find that it asks for nothing.
fn lowerings(world: &World) -> impl Iterator<Item = &(OpKey, SessionId)> {
    let is_live = |key: OpKey| {
        world
            .ops
            .iter()
            .any(|op| op.head.key == key && !op.head.state.has_ended())
    };
    world.elevated.iter().filter(move |(op, _)| !is_live(*op))
}
