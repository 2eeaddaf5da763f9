//! The limits of delegated ops: time and cost.

use std::time::Duration;

pub use super::spent::{Period, Spend, Wait};
use super::{Cause, OpState, Order, Stop, budget, settle::TurnRecord, world::LiveOp};
use crate::model::{BackgroundKind, Message, Time};

/// How long an op may be out of sight. It covers a reconnect, and a few tries of its history.
pub const BLINDNESS_LIMIT: Duration = Duration::from_secs(20);

/// How long the ledger may refuse writes, as it does for a moment while another program reads it.
pub const UNRECORDED_LIMIT: Duration = Duration::from_secs(5);

/// The clock starts at sending and pauses during `waits`, which are in order and can overlap. It is
/// worked out from stored times alone, so a restart changes nothing.
pub fn worked(sent_at: Time, waits: &[Wait], now: Time) -> Duration {
    let mut worked = Duration::ZERO;
    let mut resumed_at = sent_at;
    for (asked_at, answered_at) in waits {
        worked += *asked_at - resumed_at;
        resumed_at = resumed_at.max(answered_at.unwrap_or(now));
    }
    worked + (now - resumed_at)
}

/// The spans in which none of an op's turns was under way.
pub fn rests(turns: &[TurnRecord]) -> Vec<Wait> {
    let mut rests = Vec::new();
    let mut busy_until = None;
    for turn in turns {
        if let Some(rested_from) = busy_until.filter(|until| *until < turn.started_at) {
            rests.push((rested_from, Some(turn.started_at)));
        }
        busy_until = busy_until.max(Some(turn.ended_at().unwrap_or(Time::MAX)));
    }
    rests
}

/// A person's turn has no limit, so waiting behind one counts too.
pub fn time_used(op: &LiveOp, now: Time) -> Duration {
    let worked = op.clock_start.map(|since| worked(since, &op.waits, now));
    worked.unwrap_or_default() + op.behind_person
}

fn timed_out(op: &LiveOp, order: &Order, now: Time) -> Option<Stop> {
    if time_used(op, now) < order.timeout {
        return None;
    }
    let seconds = order.timeout.as_secs_f64();
    let why = match op.clock_start {
        Some(_) => message!("op-timed-out", seconds),
        None => message!("timed-out-behind-person", seconds),
    };
    Some(Stop::new(Cause::Timeout, why))
}

/// No limit stops an op typed in dsh's page. One that has ended is held to its own while it is awake.
pub fn reached(op: &LiveOp, periods: &[Period], now: Time) -> Option<Stop> {
    let is_asleep = op.head.state.has_ended() && op.working.is_empty();
    let order = op.head.order.as_ref()?;
    if is_asleep {
        // Each further run would only be refused.
        let has_schedule = op
            .background
            .iter()
            .any(|it| it.kind == BackgroundKind::Schedule);
        let own = budget::reached(order.max_cost, &[], op.spend);
        return own.first().filter(|_| has_schedule).map(budget::stop_at);
    }
    // The day's budget may be another day's by the time that it starts.
    let is_put_off = op.head.state == OpState::Queued && order.is_timed();
    let budgets = budget::reached(
        order.max_cost,
        if is_put_off { &[] } else { periods },
        op.spend,
    );
    // The check costs nothing, and may yet show that the work is done.
    let over_budget = budgets
        .first()
        .filter(|_| !(op.rounds.is_checking() && op.working.is_empty()));
    let over_budget = over_budget.map(budget::stop_at);
    over_budget.or_else(|| timed_out(op, order, now))
}

/// An op that cannot be observed cannot be held to its limits.
pub fn unobserved(cause: &Message) -> Stop {
    Stop::new(Cause::Error, message!("op-unobserved", cause))
}
