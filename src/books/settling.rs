//! Finds the ops on which dsh has come to rest, and those that it is still working on.

use super::{ops::interrupt_turns, rounds};
use crate::{
    ledger::{Db, Result},
    lifecycle::{
        OpHead,
        settle::{self, Activity, Work},
    },
    model::{BackgroundKind, MessageId, SessionId, Time},
};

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
        if let Some(ending) = settle::settle(&op.state, &work, activity, now) {
            abandoned_prompts.extend(
                db.sessions()
                    .state(session_id)?
                    .queued_prompt(&op.id)
                    .cloned(),
            );
            rounds::conclude(db, &op, &work, ending, now)?;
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
    let rounds = db.rounds().of(op.key)?;
    let mut turns = db.turns().of(op.key, session_id)?;
    turns.retain(|turn| !rounds.settled_turns.contains(&turn.started_at));
    let mut jobs = db.background().running_for(op.key)?;
    jobs.retain(|work| work.kind != BackgroundKind::Schedule);
    let only_serves = !jobs.is_empty() && jobs.iter().all(|job| rounds.servers.contains(&job.id));
    Ok(Work {
        turns,
        has_goal,
        has_job: own.has_job_of(op.key) && !only_serves,
        prompted_at: rounds.prompted_at,
        is_between_rounds: rounds.next.is_some(),
        left_work: db.background().any_left_by(op.key)?,
        awaits_subagent: db.turns().has_unstarted_subagent(op.key)?,
        has_queued_prompt: own.queued_prompt(&op.id).is_some(),
        has_unread_news: own.has_unread_news(),
        last_finished_turn: db.turns().last_finished(session_id)?,
        seen_at_work: db.ops().details(op.key)?.seen_at_work,
    })
}
