//! The money and the waiting that limits are checked against.

use crate::model::{LimitKind, Money, Time};

/// The present day's or month's budget, and what all ops have spent of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub kind: LimitKind,
    pub budget: Money,
    pub spent: Money,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Spend {
    pub cost: Money,
    pub has_unpriced: bool,
    pub unmetered_replies: i64,
}

/// A wait for a decision, from its asking to its answer if it has had one.
pub type Wait = (Time, Option<Time>);
