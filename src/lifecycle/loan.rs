//! Full access that a session has for the sake of one op, and not because a person chose it.
//!
//! The gateway records a loan before it raises a session's mode, and its return once the mode is
//! lowered. A subagent or a fork takes its parent's mode by itself, so its loan is read from its log.

use super::OpKey;
use crate::model::{PermissionMode, Session, SessionId, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct Loan {
    pub session_id: SessionId,
    /// `None` if the ledger's format 2 did not say.
    pub op: Option<OpKey>,
    /// Whether the session has it from its parent. Otherwise it is the op's own session.
    pub is_inherited: bool,
    pub lent_at: Time,
    pub returned_at: Option<Time>,
}

impl Loan {
    /// The loan that `child` has from this one, if its log shows it given full access `at` that time.
    /// `begun_at` is when the op's first turn began.
    pub fn inherited_by(&self, child: &Session, at: Time, begun_at: Option<Time>) -> Option<Self> {
        let is_open = self.lent_at <= at && self.returned_at.is_none_or(|end| at < end);
        // A fork's log repeats the raising of its parent's mode. A later one is its person's choice.
        let is_the_parents = child.is_subagent || begun_at.is_none_or(|begun| at <= begun);
        (is_open && is_the_parents).then(|| Self {
            session_id: child.id.clone(),
            op: self.op,
            is_inherited: true,
            lent_at: at,
            returned_at: None,
        })
    }
}

/// The mode to lower a session to, if it has more than its turn's op was `given`. A person's turn
/// was given none, and may have any mode but full access that is lent.
pub fn lowered_mode(
    mode: Option<PermissionMode>,
    given: Option<PermissionMode>,
    is_lent: bool,
) -> Option<PermissionMode> {
    let ceiling = given.or(is_lent.then(PermissionMode::default))?;
    (mode? > ceiling).then_some(ceiling)
}
