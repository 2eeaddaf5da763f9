//! Whether a request to the model or a tool call may go ahead, and with how much permission.

use super::{
    SessionState, Stop,
    limits::{self, Daily},
    world::LiveOp,
};
use crate::model::{PermissionMode, Time};

pub fn refusal(op: &LiveOp, daily: Option<Daily>, now: Time) -> Option<Stop> {
    op.head
        .halted_by()
        .or_else(|| limits::reached(op, daily, now))
}

/// The mode to lower a session to, if it has more than its turn's op was `given`. A person's turn
/// was given none, and may have any mode but full access that was lent to an op.
pub fn lowered_mode(
    session: &SessionState,
    given: Option<PermissionMode>,
) -> Option<PermissionMode> {
    let ceiling = given.or(session.is_lent.then(PermissionMode::default))?;
    (session.mode? > ceiling).then_some(ceiling)
}

/// The mode to give an op's own session as its prompt begins a turn, if that has another. A person's
/// prompt that was left in dsh's queue may have run in between.
pub fn opening_mode(
    session: &SessionState,
    given: Option<PermissionMode>,
) -> Option<PermissionMode> {
    given.filter(|given| {
        session.is_at_start_of_turn() && session.mode.is_some_and(|mode| mode != *given)
    })
}
