//! What a queued op waits for, and when it need wait no longer.

use super::{Cause, OpHead, OpState, Stop};
use crate::model::{OpStatus, Time};

/// The nearest of `others` that must be over before `op` is sent. They are the ops that have not
/// ended, and those that dsh is working on.
pub fn ahead<'a>(op: &OpHead, others: impl IntoIterator<Item = &'a OpHead>) -> Option<&'a OpHead> {
    let is_ahead = |other: &&OpHead| {
        other.session_id == op.session_id && (other.key < op.key || other.is_logged)
    };
    others
        .into_iter()
        .filter(is_ahead)
        .max_by_key(|other| other.key)
}

/// An op that was queued behind a delegated op builds on its work, and cannot do without it. One
/// that was queued after dsh's restart is a fresh start, although the cut op still seemed to run.
pub fn blocked_by(op: &OpHead, ended: &OpHead, dsh_started_at: Option<Time>) -> Option<Stop> {
    let follows =
        op.state == OpState::Queued && op.session_id == ended.session_id && ended.key < op.key;
    let is_fresh_start = dsh_started_at
        .is_some_and(|at| ended.started_at < at && at < op.started_at)
        && ended.state.status() == OpStatus::Interrupted;
    let why = ended
        .state
        .error()
        .filter(|_| follows && ended.order.is_some() && !is_fresh_start)?;
    Some(Stop::new(
        Cause::Blocked,
        format!("it follows {}, which did not finish: {why}", ended.id),
    ))
}
