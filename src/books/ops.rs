//! Moves ops from one state to the next. Every change of state goes through [`transition`].

use super::{approvals, view};
use crate::{
    ledger::{Db, NewOp, Receipt, Result},
    lifecycle::{
        Conclusion, OpHead, OpKey, OpState, Order, Stop,
        order::Workplace,
        queue,
        settle::{self, Activity, Work},
        summary,
    },
    model::{Changes, MessageId, Note, Session, SessionId, Time, secret},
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
        stop(db, op, blocked, now)?;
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
    db.ops().set_state(op, after)?;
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
    // What happened before the ledger existed is history, not news.
    if db.ops().head(op)?.state.ended_at() < Some(db.notices().kept_since()?) {
        return Ok(());
    }
    db.notices().publish_end_of(&view::op(db, op)?)
}

/// Newest first, so that each names the op that began it all.
fn block_followers(db: Db, ended: &OpHead, at: Time) -> Result<()> {
    if ended.state.error().is_none() {
        return Ok(());
    }
    let dsh_started_at = db.meta().dsh_started_at()?;
    for op in db.ops().unended()?.iter().rev() {
        if let Some(blocked) = queue::blocked_by(op, ended, dsh_started_at) {
            stop(db, op.key, blocked, at.max(op.started_at))?;
        }
    }
    Ok(())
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

struct OpenTurn {
    session: SessionId,
    /// The same session, unless the turn is a subagent's.
    op_session: SessionId,
}

/// Those of ops that have ended too, since a job can wake the agent afterwards.
fn open_turns(db: Db) -> Result<Vec<OpenTurn>> {
    let mut turns = Vec::new();
    for (session, op) in db.turns().open()? {
        if let Some(op) = op
            && let Some(op_session) = db.ops().head(op)?.session_id
        {
            turns.push(OpenTurn {
                session,
                op_session,
            });
        }
    }
    Ok(turns)
}

/// Sessions with an op that dsh is, or should be, working on.
pub fn sessions_at_work(db: Db) -> Result<Vec<SessionId>> {
    let running = db
        .ops()
        .unended()?
        .into_iter()
        .filter(|op| op.state.running_since().is_some());
    let mut sessions: Vec<_> = running.filter_map(|op| op.session_id).collect();
    sessions.extend(open_turns(db)?.into_iter().map(|turn| turn.op_session));
    sessions.sort();
    sessions.dedup();
    Ok(sessions)
}

/// Ends those of a session's ops whose work is over. The logs of the session and all its subagents
/// must have been read to their ends. Returns the prompts of ended ops that dsh still has queued.
pub fn settle(
    db: Db,
    session_id: &SessionId,
    activity: Activity,
    now: Time,
) -> Result<Vec<MessageId>> {
    // dsh logs no end for a turn that it died in, nor 0.1.0 for one that is cancelled early.
    if activity == Activity::Idle {
        for turn in open_turns(db)? {
            if turn.op_session == *session_id {
                interrupt_turns(db, &turn.session, Time::MAX, now)?;
            }
        }
    }
    let mut abandoned_prompts = Vec::new();
    for op in db.ops().unended_in(session_id)? {
        let work = work_of(db, &op, session_id)?;
        if let Some((ended_at, conclusion)) = settle::settle(&op.state, &work, activity, now) {
            abandoned_prompts.extend(
                db.sessions()
                    .state(session_id)?
                    .queued_prompt(&op.id)
                    .cloned(),
            );
            end(db, op.key, conclusion, ended_at)?;
        }
    }
    Ok(abandoned_prompts)
}

/// For the ops that have a turn in one of the `running` sessions.
pub fn note_at_work(db: Db, running: &[SessionId], now: Time) -> Result<()> {
    for (session_id, op) in db.turns().open()? {
        if let Some(op) = op.filter(|_| running.contains(&session_id)) {
            db.ops()
                .update_details(op, |details| details.seen_at_work = Some(now))?;
        }
    }
    Ok(())
}

fn work_of(db: Db, op: &OpHead, session_id: &SessionId) -> Result<Work> {
    let own = db.sessions().state(session_id)?;
    let mut has_goal = own.has_goal_of(op.key);
    for subagent in db
        .turns()
        .sessions_of(op.key)?
        .iter()
        .filter(|id| *id != session_id)
    {
        has_goal |= db.sessions().state(subagent)?.has_goal_of(op.key);
    }
    Ok(Work {
        turns: db.turns().of(op.key, session_id)?,
        has_goal,
        has_job: own.has_job_of(op.key),
        left_work: db.background().any_left_by(op.key)?,
        awaits_subagent: db.turns().has_unstarted_subagent(op.key)?,
        has_queued_prompt: own.queued_prompt(&op.id).is_some(),
        has_unread_news: own.has_unread_news(),
        last_finished_turn: db.turns().last_finished(session_id)?,
        seen_at_work: db.ops().details(op.key)?.seen_at_work,
    })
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
