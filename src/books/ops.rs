//! Moves ops from one state to the next. Every change of state goes through [`transition`].

use super::{approvals, view};
use crate::{
    ledger::{Db, NewOp, Receipt, Result},
    lifecycle::{
        Conclusion, OpHead, OpKey, OpState, Order, Stop, loan::Loan, order::Workplace, queue,
        summary,
    },
    model::{Changes, Note, PermissionMode, Session, SessionId, Time, secret},
};

/// A task that has been checked and given a session.
pub struct Delegation {
    pub session_id: SessionId,
    pub cwd: String,
    /// Whether the session becomes its folder's current one.
    pub make_current: bool,
    pub task: String,
    pub caller: String,
    pub order: Order,
    pub receipt: Receipt,
    pub note: Option<Note>,
}

pub fn enqueue(db: Db, delegation: Delegation, now: Time) -> Result<OpKey> {
    let Delegation {
        session_id,
        cwd,
        make_current,
        task,
        caller,
        order,
        receipt,
        note,
    } = delegation;
    let op = db.ops().insert(NewOp {
        key: None,
        id: &secret::new_id("op").into(),
        session_id: Some(&session_id),
        message_id: None,
        task: &task,
        cwd: Some(&cwd),
        caller: &caller,
        started_at: now,
        state: OpState::Queued,
    })?;
    let model = order
        .selection
        .as_ref()
        .map(|selection| selection.model.clone());
    db.ops().update_details(op, |details| {
        details.model = model;
        details.notes.extend(note);
    })?;
    let Workplace { project, worktree } = &order.workplace;
    for folder in worktree.iter().chain([&cwd]) {
        db.folders().set_project(folder, project)?;
    }
    let prerequisite = order.after;
    db.orders().insert(op, order, &receipt)?;
    if let Some(earlier) = prerequisite
        && let Some(blocked) =
            queue::blocked_by(&db.ops().head(op)?, &db.ops().head(earlier)?, None)
    {
        block(db, op, earlier, blocked, now)?;
    }
    note_session(db, &session_id, &cwd, make_current)?;
    Ok(op)
}

fn note_session(db: Db, session_id: &SessionId, cwd: &str, make_current: bool) -> Result<()> {
    if make_current {
        db.sessions().set_current(cwd, session_id)?;
    }
    if db.sessions().get(session_id)?.is_none() {
        let cwd = Some(cwd.to_owned());
        db.sessions().add(&Session {
            cwd,
            ..Session::with_id(session_id.clone())
        })?;
    }
    Ok(())
}

/// Moves the queue of a folder's broken session to a new one, which becomes current.
pub fn relocate(db: Db, broken: &SessionId, new: &SessionId, cwd: &str, note: &Note) -> Result<()> {
    for op in db
        .ops()
        .unended_in(broken)?
        .iter()
        .filter(|op| op.state == OpState::Queued)
    {
        db.ops().set_session(op.key, new)?;
        db.ops()
            .update_details(op.key, |details| details.notes.push(note.clone()))?;
    }
    note_session(db, new, cwd, true)
}

/// Returns whether the transition applied. An op that ends gets its summary and its notice.
pub fn transition(
    db: Db,
    op: OpKey,
    change: impl FnOnce(&OpState) -> Option<OpState>,
) -> Result<bool> {
    let before = db.ops().head(op)?.state;
    let Some(after) = change(&before) else {
        return Ok(false);
    };
    let ended_at = after.ended_at().filter(|_| !before.has_ended());
    let new_stop = after
        .stopped_by()
        .filter(|_| before.stopped_by().is_none())
        .cloned();
    db.ops().set_state(op, after)?;
    if let Some(stop) = new_stop {
        stop_children(db, op, &stop)?;
    }
    if let Some(ended_at) = ended_at {
        summarize(db, op)?;
        if !db.changes().closing()?.contains(&op) {
            announce_end(db, op)?;
        }
        block_followers(db, &db.ops().head(op)?, ended_at)?;
    }
    Ok(true)
}

/// An op that may have written is shown as ended only with what it changed.
pub fn close(db: Db, op: OpKey, changes: Option<Changes>) -> Result<()> {
    match changes {
        Some(changes) => db.changes().set(op, changes)?,
        None => db.changes().remove(op)?,
    }
    announce_end(db, op)
}

fn announce_end(db: Db, op: OpKey) -> Result<()> {
    // What happened before the ledger existed is history, not news. A delegated op only seems to
    // have, if the clock has been set back.
    let head = db.ops().head(op)?;
    if head.order.is_none() && head.state.ended_at() < Some(db.notices().kept_since()?) {
        return Ok(());
    }
    db.notices().publish_end_of(&view::op(db, op)?)
}

/// Whoever was told that it is done is told again.
pub(super) fn announce_late_failure(db: Db, op: OpKey) -> Result<()> {
    match view::op(db, op)?.failed_later {
        true => announce_end(db, op),
        false => Ok(()),
    }
}

/// Newest first, so that each names the op that began it all.
fn block_followers(db: Db, ended: &OpHead, at: Time) -> Result<()> {
    if ended.state.error().is_none() {
        return Ok(());
    }
    let dsh_started_at = db.meta().dsh_started_at()?;
    for op in db.ops().unended()?.iter().rev() {
        if let Some(blocked) = queue::blocked_by(op, ended, dsh_started_at) {
            block(db, op.key, ended.key, blocked, at.max(op.started_at))?;
        }
    }
    Ok(())
}

fn block(db: Db, op: OpKey, by: OpKey, why: Stop, now: Time) -> Result<()> {
    if stop(db, op, why, now)? {
        db.rounds()
            .update(op, |rounds| rounds.blocked_by = Some(by))?;
    }
    Ok(())
}

/// Those of the runs that it has scheduled which are at work, or have left something running.
fn stop_children(db: Db, op: OpKey, why: &Stop) -> Result<()> {
    for child in db.orders().children_of(op)? {
        let has_ended = db.ops().head(child)?.state.has_ended();
        if !has_ended || !db.background().running_for(child)?.is_empty() {
            stop(db, child, why.clone(), Time::now())?;
        }
    }
    Ok(())
}

/// Makes a typed op, which `by` has scheduled, a delegated one on the terms of that.
pub(super) fn adopt_run(db: Db, run: OpKey, by: OpKey, now: Time) -> Result<()> {
    let (scheduler, head) = (db.ops().head(by)?, db.ops().head(run)?);
    let Some(order) = scheduler.order.as_ref().filter(|_| head.order.is_none()) else {
        return Ok(());
    };
    let order = order.for_scheduled_run(by);
    let parent = db.ops().head(order.parent.unwrap_or(by))?;
    if order.permission_mode == PermissionMode::DangerFullAccess {
        db.loans().add(&Loan {
            session_id: head.session_id.unwrap_or_default(),
            op: Some(run),
            is_inherited: false,
            lent_at: now,
            returned_at: None,
        })?;
    }
    db.orders().insert(run, order, &Receipt::default())?;
    db.ops().set_caller(run, &parent.caller)?;
    match parent.halted_by().or(scheduler.halted_by()) {
        Some(why) => stop(db, run, why, now).map(drop),
        None => Ok(()),
    }
}

pub fn stop(db: Db, op: OpKey, stop: Stop, now: Time) -> Result<bool> {
    transition(db, op, |state| state.stop(stop, now))
}

pub fn end(db: Db, op: OpKey, conclusion: Conclusion, at: Time) -> Result<bool> {
    transition(db, op, |state| state.end(conclusion, at))
}

/// Ends an op whose prompt was taken back out of dsh's queue, unless a turn got to it first.
pub fn end_unqueued(db: Db, op: OpKey, now: Time) -> Result<()> {
    let head = db.ops().head(op)?;
    if let Some(stop) = head.state.stopped_by().filter(|_| !head.is_logged) {
        end(db, op, Conclusion::Stopped(stop.clone()), now)?;
    }
    Ok(())
}

pub(super) fn summarize(db: Db, op: OpKey) -> Result<()> {
    let summary = summary::summarize(&db.entries().replies(op)?);
    db.ops()
        .update_details(op, |details| details.summary = Some(summary))
}

/// Closes a session's turns from before `before` that have no end in the log.
pub(super) fn interrupt_turns(
    db: Db,
    session_id: &SessionId,
    before: Time,
    now: Time,
) -> Result<()> {
    if db.turns().interrupt(session_id, before)? {
        approvals::cancel_before(db, session_id, before, now)?;
        approvals::withdraw_budget_questions(db, now)?;
    }
    Ok(())
}
