//! Compares what is with what should be, and says what to do about it.
//!
//! The plan has no memory, so it is the same after a restart.

use std::time::Duration;

use super::{
    Cause, OpKey, OpState, Stop, approval, budget,
    limits::{self, BLINDNESS_LIMIT, UNRECORDED_LIMIT},
    loan::Loan,
    queue,
    world::{LiveOp, World},
};
use crate::model::{
    ApprovalId, Background, Decision, LimitKind, Message, MessageId, PermissionMode, Session,
    SessionId, Time,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Record that the op is to stop.
    Stop(OpKey, Stop),
    /// End the op without waiting for its log, and stop its work as far as dsh answers.
    Abandon(OpKey, SessionId, Stop),
    /// Its first prompt, or the one that begins its next round.
    Send(OpKey),
    CancelTurn(Session),
    /// Take the op's prompt back out of dsh's queue.
    Unqueue(OpKey, SessionId, MessageId),
    EndBackground(Background),
    /// Lower a session's permission mode.
    Lower(SessionId, PermissionMode),
    /// Take a checkpoint of an op whose steps no guard tells of.
    BeginWholeOp(OpKey),
    /// Record what an op that has ended has changed.
    Close(OpKey),
    RestoreDefaultModel,
    /// Find out whether the ledger can be written again.
    ProbeLedger,
    /// Say that most of the day's or the month's budget is spent.
    WarnOfBudget(LimitKind),
    /// Allow a call in the name of whoever granted it.
    Grant(ApprovalId, String),
    /// Give silence's answer to what has waited too long.
    Expire(ApprovalId, Decision),
}

impl Action {
    /// The op that it is about.
    pub fn op(&self) -> Option<OpKey> {
        match self {
            Self::Stop(op, ..) | Self::Abandon(op, ..) | Self::Send(op) | Self::Unqueue(op, ..) => {
                Some(*op)
            }
            _ => None,
        }
    }
}

pub fn plan(world: &World, now: Time) -> Vec<Action> {
    let mut actions = Vec::new();
    for op in &world.ops {
        let key = op.head.key;
        if let Some(stop) = abandonment(op, world) {
            actions.push(Action::Abandon(key, op.session_id.clone(), stop));
        } else if op.head.halted_by().is_some() {
            actions.extend(stopping(op));
        } else if let Some(stop) =
            limits::reached(op, &world.periods, now).or_else(|| gave_up_on_dsh(op, world, now))
        {
            actions.push(Action::Stop(key, stop));
        } else if is_next_in_queue(op, world, now) || is_due_another_prompt(op, world, now) {
            actions.push(Action::Send(key));
        }
    }
    let closable = world.ops.iter().filter(|op| is_ready_to_close(op, now));
    actions.extend(closable.map(|op| Action::Close(op.head.key)));
    actions.extend(world.ledger_fault.is_some().then_some(Action::ProbeLedger));
    actions.extend(
        world
            .granted_approvals
            .iter()
            .map(|(id, by)| Action::Grant(id.clone(), by.clone())),
    );
    let due_warnings = world
        .periods
        .iter()
        .filter(|period| budget::calls_for_warning(period) && !world.warned.contains(&period.kind));
    actions.extend(due_warnings.map(|period| Action::WarnOfBudget(period.kind)));
    let lower = |loan: &Loan| Action::Lower(loan.session_id.clone(), PermissionMode::default());
    actions.extend(
        world
            .loans
            .iter()
            .filter(|loan| is_due_back(loan, world))
            .map(lower),
    );
    if !world.is_guarded {
        actions.extend(world.overreaching.iter().map(restraint));
        let unrecorded = world
            .ops
            .iter()
            .filter(|op| needs_first_checkpoint(op, world));
        actions.extend(unrecorded.map(|op| Action::BeginWholeOp(op.head.key)));
    }
    actions.extend(
        world
            .has_displaced_default
            .then_some(Action::RestoreDefaultModel),
    );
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

/// A limit that cannot be enforced stops the work.
fn abandonment(op: &LiveOp, world: &World) -> Option<Stop> {
    let halt = op.head.halted_by();
    let is_delegated = op.head.order.is_some();
    let has_ended = op.head.state.has_ended();
    let after = |limit: Duration, (lasted, cause): &(Duration, Message)| {
        (*lasted > limit).then(|| halt.clone().unwrap_or_else(|| limits::unobserved(cause)))
    };
    if let Some(fault) = &world.ledger_fault {
        // The guard lets nothing wake for an op that has ended, so its server may stay.
        let can_spend = is_delegated && !(has_ended && world.is_guarded);
        return halt
            .clone()
            .or_else(|| after(UNRECORDED_LIMIT, fault).filter(|_| can_spend));
    }
    let limit = match halt {
        _ if op.head.state.running_since().is_none() => return None,
        Some(_) => UNRECORDED_LIMIT,
        None if op.is_between_rounds() => return None,
        None if is_delegated => BLINDNESS_LIMIT,
        None => return None,
    };
    after(limit, op.blindness.as_ref()?)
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
    let turns = op.working.iter().cloned().map(Action::CancelTurn);
    turns
        .chain(op.background.iter().cloned().map(Action::EndBackground))
        .collect()
}

/// A delegated op gets its own as it is sent, so this is for typed ops, and after a restart.
fn needs_first_checkpoint(op: &LiveOp, world: &World) -> bool {
    let is_running = op.head.state.running_since().is_some() && world.dsh_fault.is_none();
    let may_write = op.head.order.as_ref().is_none_or(|order| order.may_write());
    is_running && may_write && op.awaits_record && !world.whole_ops.contains(&op.head.key)
}

/// What a stopped op still has running gets a moment to end, so that its last writes are seen.
fn is_ready_to_close(op: &LiveOp, now: Time) -> bool {
    const GRACE: Duration = Duration::from_secs(3);
    let is_dying =
        op.head.halted_by().is_some() && !(op.working.is_empty() && op.background.is_empty());
    op.is_closing && (!is_dying || op.head.state.ended_at().is_some_and(|at| now - at > GRACE))
}

fn gave_up_on_dsh(op: &LiveOp, world: &World, now: Time) -> Option<Stop> {
    let (away_for, cause) = world.dsh_fault.as_ref()?;
    let order = op.head.order.as_ref()?;
    let (timeout, due_at) = (order.timeout, order.not_before.unwrap_or(op.queued_at()));
    let waited = (now - due_at).min(*away_for);
    let why = || {
        message!(
            "op-timed-out-waiting-for-dsh",
            seconds = timeout.as_secs_f64(),
            cause
        )
    };
    let is_due = queue::start_of(&op.head, world.peak_until, now).is_none();
    (op.head.state == OpState::Queued && is_due && waited >= timeout)
        .then(|| Stop::new(Cause::Timeout, why()))
}

/// An op is sent only when its session is idle, and after the ops that came before it.
fn is_next_in_queue(op: &LiveOp, world: &World, now: Time) -> bool {
    let unended = world
        .ops
        .iter()
        .filter(|other| {
            other.is_closing || !other.head.state.has_ended() || !other.working.is_empty()
        })
        .map(|other| &other.head);
    op.head.state == OpState::Queued
        && world.ledger_fault.is_none()
        && !world.busy_sessions.contains(&op.session_id)
        && queue::start_of(&op.head, world.peak_until, now).is_none()
        && queue::ahead(&op.head, &Vec::from_iter(unended), world.peak_until, now).is_none()
}

fn is_due_another_prompt(op: &LiveOp, world: &World, now: Time) -> bool {
    matches!(op.head.state, OpState::Running { .. })
        && op.rounds.is_due_a_prompt(now)
        && op.working.is_empty()
        && world.ledger_fault.is_none()
        && !world.busy_sessions.contains(&op.session_id)
}

/// Full access goes back when its op ends. With no guard to look at the next turn before it runs,
/// it goes back as soon as the op leaves its session idle.
fn is_due_back(loan: &Loan, world: &World) -> bool {
    // A fork does no work for the op whose access it has copied.
    let borrower = loan.op.filter(|_| !loan.is_inherited);
    let Some(op) = world.ops.iter().find(|op| Some(op.head.key) == borrower) else {
        return true;
    };
    let is_idle = op.head.is_logged && op.working.iter().all(|session| session.is_subagent);
    op.head.state.has_ended() || is_idle && !world.is_guarded
}

/// No call changes a subagent's mode.
fn restraint((session, mode): &(Session, PermissionMode)) -> Action {
    if session.is_subagent {
        Action::CancelTurn(session.clone())
    } else {
        Action::Lower(session.id.clone(), *mode)
    }
}
