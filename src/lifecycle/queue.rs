//! What a queued op waits for, and when it need wait no longer.

use super::{Cause, OpHead, OpState, Stop, world::LiveOp};
use crate::model::{OpStatus, Time};

/// Until when a queued op waits for its `at`, or for the end of the peak hours.
pub fn start_of(op: &OpHead, peak_until: Option<Time>, now: Time) -> Option<Time> {
    let order = op.order.as_ref().filter(|_| op.state == OpState::Queued)?;
    let off_peak = peak_until.filter(|_| order.is_off_peak);
    order.not_before.filter(|start| *start > now).or(off_peak)
}

/// The nearest of `others` that must be over before `op` is sent. They are the ops that have not
/// ended, and those that dsh is working on. One that waits for a time is in nobody's way.
pub fn ahead<'a>(
    op: &OpHead,
    others: &[&'a OpHead],
    peak_until: Option<Time>,
    now: Time,
) -> Option<&'a OpHead> {
    let prerequisite = |op: &&'a OpHead| {
        let after = op.order.as_ref()?.after?;
        others.iter().copied().find(|other| other.key == after)
    };
    let is_dormant = |op: &'a OpHead| {
        let mut chain = std::iter::successors(Some(op), prerequisite);
        chain.any(|link| start_of(link, peak_until, now).is_some())
    };
    let is_ahead = |other: &&'a OpHead| {
        let has_begun = other.state != OpState::Queued;
        let is_earlier = other.key < op.key;
        let in_session =
            other.session_id == op.session_id && (is_earlier || other.is_logged && has_begun);
        let in_project = takes_turns(op, other) && (is_earlier || has_begun);
        let is_named = op
            .order
            .as_ref()
            .is_some_and(|order| order.after == Some(other.key));
        is_named || (in_session || in_project) && !is_dormant(other)
    };
    others
        .iter()
        .copied()
        .filter(is_ahead)
        .max_by_key(|other| other.key)
}

/// Whether a scheduled run, or work that an op has woken after its end, must wait for another writer in its project. In
/// one session it never does, since the other may be waiting for that work.
pub fn must_yield<'a>(op: &LiveOp, others: impl IntoIterator<Item = &'a LiveOp>) -> bool {
    let is_ahead = |other: &LiveOp| {
        let was_woken_too = !other.working.is_empty() && other.head.key < op.head.key;
        let was_sent = other.head.state.running_since().is_some() && other.head.parent().is_none();
        let is_writing = other.is_closing || was_sent || was_woken_too;
        is_writing && other.session_id != op.session_id && takes_turns(&op.head, &other.head)
    };
    let was_not_sent = op.head.state.has_ended() || op.head.parent().is_some();
    was_not_sent && !op.is_closing && others.into_iter().any(is_ahead)
}

/// Ops that may write run one after another in a project, or they would lose each other's edits.
fn takes_turns(op: &OpHead, other: &OpHead) -> bool {
    let (Some(ours), Some(theirs)) = (&op.order, &other.order) else {
        return false;
    };
    ours.may_write()
        && theirs.may_write()
        && !ours.is_parallel
        && ours.workplace.overlaps(&theirs.workplace)
}

/// An op that was queued behind a delegated op builds on its work, and cannot do without it. One
/// that was queued after dsh's restart is a fresh start, although the cut op still seemed to run.
pub fn blocked_by(op: &OpHead, ended: &OpHead, dsh_started_at: Option<Time>) -> Option<Stop> {
    let follows = op.session_id == ended.session_id
        && ended.key < op.key
        && ended.order.is_some()
        && ended.parent().is_none();
    let is_fresh_start = dsh_started_at
        .is_some_and(|at| ended.started_at < at && at < op.started_at)
        && ended.state.status() == OpStatus::Interrupted;
    let is_named = op
        .order
        .as_ref()
        .is_some_and(|order| order.after == Some(ended.key));
    let depends = op.state == OpState::Queued && (is_named || follows && !is_fresh_start);
    let why = ended.state.error().filter(|_| depends)?;
    Some(Stop::new(
        Cause::Blocked,
        message!("op-blocked-by-earlier-op", id = ended.id, why),
    ))
}
