//! The limits of delegated ops: time and cost.

use std::time::Duration;

use super::{Cause, Order, Stop};
use crate::model::{Money, Time};

/// How long an op may be out of sight. It covers a reconnect, and a few tries of its history.
pub const BLINDNESS_LIMIT: Duration = Duration::from_secs(20);

/// The daily budget, and what delegated ops have spent of it.
#[derive(Clone, Copy, Debug)]
pub struct Daily {
    pub budget: Money,
    pub spent: Money,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Spend {
    pub cost: Money,
    pub has_unpriced: bool,
}

/// A wait for a decision, from its asking to its answer if it has had one.
pub type Wait = (Time, Option<Time>);

pub fn over_budget(order: &Order, spend: Spend, daily: Option<Daily>) -> Option<Stop> {
    let why = if let Some(limit) = order.max_cost.filter(|limit| spend.cost >= *limit) {
        format!("the op has cost ¥{}, and its limit is ¥{limit}", spend.cost)
    } else if let Some(Daily { budget, spent }) = daily.filter(|daily| daily.spent >= daily.budget)
    {
        format!(
            "delegated ops have cost ¥{spent} today (Beijing time), and `daily-budget` is ¥{budget}"
        )
    } else if spend.has_unpriced && (order.max_cost.is_some() || daily.is_some()) {
        "the op used a model with no price, so its budget cannot be kept".to_owned()
    } else {
        return None;
    };
    Some(Stop::new(Cause::Budget, why))
}

/// The clock starts at sending and pauses while a decision is pending. It is worked out from stored
/// times alone, so a restart changes nothing. `waits` are in order, and can overlap.
pub fn timed_out(order: &Order, sent_at: Time, waits: &[Wait], now: Time) -> Option<Stop> {
    let mut worked = Duration::ZERO;
    let mut resumed_at = sent_at;
    for (asked_at, answered_at) in waits {
        worked += *asked_at - resumed_at;
        resumed_at = resumed_at.max(answered_at.unwrap_or(now));
    }
    worked += now - resumed_at;
    let why = || format!("timed out after {} s", order.timeout.as_secs_f64());
    (worked >= order.timeout).then(|| Stop::new(Cause::Timeout, why()))
}

/// An op that cannot be observed cannot be held to its limits.
pub fn out_of_sight(blind_for: Duration, cause: &str) -> Option<Stop> {
    let why = || format!("the op cannot be observed, so it is stopped: {cause}");
    (blind_for > BLINDNESS_LIMIT).then(|| Stop::new(Cause::Error, why()))
}
