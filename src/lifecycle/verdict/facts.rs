//! What a step's verdict is made from, and what it can be.

use crate::{
    lifecycle::{
        OpHead, OpKey, Stop,
        limits::{Period, Spend},
        world::LiveOp,
    },
    model::{Limit, LimitKind, Message, Money, PermissionMode, Time},
};

pub struct Facts {
    /// `None` if the ledger cannot be read.
    pub records: Option<Records>,
    pub log: Log,
    /// Whether dsh's events are reaching a ledger that can be written.
    pub is_observed: bool,
    /// Since this gateway started.
    pub has_sent_an_op: bool,
    /// What the guard has told of, and `records` may not have yet.
    pub unbooked: Unbooked,
    pub now: Time,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Unbooked {
    pub cost: Money,
    /// One of them has no price or no usage.
    pub has_unknown: bool,
}

/// What the ledger has on a step's session. It may lag behind the session's log.
#[derive(Debug, Default)]
pub struct Records {
    /// Whether an op was ever delegated to the session, or to one that it descends from.
    pub has_delegated_past: bool,
    /// Whether a delegated op may have work in it now.
    pub has_delegated_work: bool,
    /// The op that the step's prompt names.
    pub prompted: Option<LiveOp>,
    /// The op of the ledger's open turn, or for a turn that nothing prompted the op before it.
    pub in_turn: Option<LiveOp>,
    /// Whether a later prompt could still take the ledger's open turn for another op.
    pub is_turn_claimable: bool,
    pub is_lent: bool,
    pub is_parent_lent: bool,
    /// As the log last showed it. The step tells it too, unless this dsh does not.
    pub logged_mode: Option<PermissionMode>,
    pub periods: Vec<Period>,
    pub is_peak: bool,
    /// For a step that is paid, under a budget.
    pub spending: Option<Spending>,
    /// All that are at work, if the step is a tool of an op that the gateway did not send just now.
    pub others: Vec<LiveOp>,
}

/// What decides whether a typed op may make a request.
#[derive(Debug, Default)]
pub struct Spending {
    pub max_cost: Option<Money>,
    /// The cost is that of `in_turn`. The rest is of the step's own model and session.
    pub spend: Spend,
    /// Whether `in_turn` is the op of the step's own turn. A title's may be over.
    pub is_in_its_turn: bool,
    pub passed: Vec<LimitKind>,
    pub ops_being_asked: Vec<OpKey>,
}

impl Records {
    pub fn head_of(&self, op: OpKey) -> Option<&OpHead> {
        let known = self.prompted.iter().chain(&self.in_turn);
        known.map(|live| &live.head).find(|head| head.key == op)
    }
}

/// How far the ledger is known to have read the session's log.
#[derive(Clone, Debug, PartialEq)]
pub enum Log {
    Unchecked,
    /// As far as an earlier step of this turn.
    ReadInThisTurn,
    Read,
    Unreadable(Message),
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Run {
        /// If it is known. A typed op's turn may run before the ledger has heard of it.
        op: Option<OpKey>,
        /// To give the session first.
        mode: Option<PermissionMode>,
    },
    /// It is not this op's turn to write in its project yet, or it waits for the peak hours to end.
    Hold(OpKey),
    /// Its person is to be asked whether it may go past these.
    Ask(OpKey, Vec<Limit>),
    /// For its person's answer, or for the end of the turn that they have stopped.
    Wait,
    /// Ask again once the ledger has what the guard has told of.
    Book,
    /// It has reached a budget, and there is no op to ask about.
    Decline(Message),
    /// The op is to stop for this reason, unless it is stopped already.
    Refuse(OpKey, Stop),
    /// It may be a delegated op's, so every such op of its session is to stop.
    RefuseBlindly(Message),
    /// Ask again once the log is read or has proved unreadable. A person is not kept waiting for
    /// a second try.
    ReadLog { may_retry: bool },
}
