//! Takes a delegated op from one round to the next, and back to the queue when it is resumed.

use super::{ending::obstacle_to_resuming, ops};
use crate::{
    ledger::{Db, Result},
    lifecycle::{
        Conclusion, OpHead, OpKey, OpState,
        rounds::{self, Next, Rest},
        settle::{self, Work},
    },
    model::{SessionId, StopReason, Time, step::CommandOutcome},
};

/// Ends an op whose turns are over, unless its check or another prompt is to follow.
pub(super) fn conclude(
    db: Db,
    op: &OpHead,
    work: &Work,
    (ended_at, conclusion): (Time, Conclusion),
    now: Time,
) -> Result<()> {
    let Some(order) = &op.order else {
        return ops::end(db, op.key, conclusion, ended_at).map(drop);
    };
    let holds = db.holds().of(op.key)?;
    let rest = Rest {
        conclusion,
        is_outage: settle::ends_in_outage(work),
        was_held: order.is_off_peak && holds.iter().any(|(_, until)| *until > ended_at),
        replies: db.entries().replies(op.key)?.len(),
        stop: op.state.stopped_by().cloned(),
    };
    let (conclusion, next) = db.rounds().update(op.key, |rounds| {
        let conclusion = rounds.after_turns(order, rest, now);
        if conclusion.is_none() {
            let starts = work.turns.iter().map(|turn| turn.started_at);
            rounds.settled_turns.extend(starts);
        }
        (conclusion, rounds.next)
    })?;
    match (conclusion, next) {
        (Some(conclusion), _) => ops::end(db, op.key, conclusion, ended_at).map(drop),
        (None, Some(Next::Prompt { due_at, .. })) => db.holds().set(op.key, ended_at, due_at),
        (None, _) => Ok(()),
    }
}

/// `turn_count` is how many turns the op had when its check began. After a further one, such as a
/// job's wake-up, the outcome is of older files, and the check runs again.
pub fn record_check(
    db: Db,
    op: OpKey,
    turn_count: usize,
    outcome: CommandOutcome,
    now: Time,
) -> Result<()> {
    let head = db.ops().head(op)?;
    let check = head.order.as_ref().and_then(|order| order.check.as_ref());
    let is_current = turn_starts(db, &head)?.len() == turn_count;
    let (Some(check), OpState::Running { .. }, true) = (check, &head.state, is_current) else {
        return Ok(());
    };
    match db
        .rounds()
        .update(op, |it| it.after_check(check, outcome, now))?
    {
        Some(conclusion) => ops::end(db, op, conclusion, now).map(drop),
        None => Ok(()),
    }
}

/// The ops whose check is due, each with the number of its turns.
pub fn due_checks(db: Db) -> Result<Vec<(OpHead, usize)>> {
    let mut due = Vec::new();
    for head in db.ops().unended()? {
        let has_check = head.order.as_ref().is_some_and(|it| it.check.is_some());
        if !has_check || !matches!(head.state, OpState::Running { .. }) {
            continue;
        }
        let (rounds, turns) = (db.rounds().of(head.key)?, turn_starts(db, &head)?);
        if rounds.is_checking() && turns.iter().all(|it| rounds.settled_turns.contains(it)) {
            due.push((head, turns.len()));
        }
    }
    Ok(due)
}

fn turn_starts(db: Db, op: &OpHead) -> Result<Vec<Time>> {
    let turns = db
        .turns()
        .of(op.key, &op.session_id.clone().unwrap_or_default())?;
    Ok(turns.iter().map(|turn| turn.started_at).collect())
}

/// Returns whether the prompt is to be sent, which it then is at most once.
pub fn mark_sent(db: Db, op: OpKey, now: Time) -> Result<bool> {
    let is_first = ops::transition(db, op, |state| state.send(now))?;
    let is_running = matches!(db.ops().head(op)?.state, OpState::Running { .. });
    db.rounds().update(op, |rounds| {
        let is_further = is_running && rounds.is_due_a_prompt(now);
        if is_further {
            (rounds.next, rounds.prompted_at) = (None, Some(now));
            rounds.additions.clear();
        }
        is_first || is_further
    })
}

/// Puts an op back in the queue, with all that its failure has blocked. Returns them, or none if it
/// cannot be resumed.
pub fn resume(db: Db, op: OpKey, now: Time) -> Result<Vec<OpHead>> {
    let head = db.ops().head(op)?;
    if obstacle_to_resuming(db, &head)?.is_some() || !ops::transition(db, op, OpState::resume)? {
        return Ok(Vec::new());
    }
    let starts = turn_starts(db, &head)?;
    let has_failed_its_check = head.state.stop_reason() == Some(StopReason::CheckFailed);
    let has_begun = !db.entries().replies(op)?.is_empty();
    db.rounds().update(op, |rounds| {
        rounds.settled_turns = starts;
        rounds.resume(has_begun, has_failed_its_check, now);
    })?;
    db.ops()
        .update_details(op, |details| details.summary = None)?;
    let mut resumed = vec![head];
    for blocked in db.rounds().blocked_by(op)? {
        resumed.extend(resume(db, blocked, now)?);
    }
    Ok(resumed)
}

/// Adds to the prompt that a queued op will be sent with.
pub fn add_to_prompt(db: Db, op: OpKey, text: String) -> Result<()> {
    match db.rounds().of(op)?.next {
        Some(_) => db.rounds().update(op, |rounds| rounds.additions.push(text)),
        None => db
            .ops()
            .set_task(op, &format!("{}\n\n{text}", db.ops().task(op)?)),
    }
}

/// A further prompt, which names its task if other work has come in between.
pub fn with_task_recalled(
    db: Db,
    op: OpKey,
    session_id: &SessionId,
    prompt: String,
) -> Result<String> {
    if db.sessions().state(session_id)?.last_op() == Some(op) {
        return Ok(prompt);
    }
    Ok(rounds::recalling(&db.ops().task(op)?, &prompt))
}
