//! Removes a session's text from the ledger, and keeps its spend.

use crate::{
    ledger::{Db, Result},
    model::{Changes, OpId, SessionId, Time},
    search::Index,
};

/// What has been forgotten in the ledger, and is still to be deleted outside it.
pub struct Leftovers {
    pub sessions: Vec<SessionId>,
    pub ops: Vec<OpId>,
    pub attachments: Vec<String>,
}

pub enum Forgetting {
    Done(Leftovers),
    UnknownSession,
    /// An op that has not ended still needs its task, and its approvals their arguments.
    Busy,
}

/// It covers the session's subagents, and holds if their logs are read again.
pub fn forget(db: Db, root: &SessionId, now: Time) -> Result<Forgetting> {
    let ops = db.ops().started_between(root, Time(i64::MIN), Time::MAX)?;
    if ops.is_empty() && db.sessions().get(root)?.is_none() {
        return Ok(Forgetting::UnknownSession);
    }
    let family = db.sessions().family(root)?;
    let is_in_turn = db
        .turns()
        .open()?
        .iter()
        .any(|(session_id, _)| session_id == root);
    let closing = db.changes().closing()?;
    if ops
        .iter()
        .any(|op| !op.state.has_ended() || closing.contains(&op.key))
        || is_in_turn && is_listed(db, root)?
    {
        return Ok(Forgetting::Busy);
    }

    let mut approvals = Vec::new();
    for session_id in &family {
        db.entries().remove_of_session(session_id)?;
        approvals.extend(db.approvals().forget_text(session_id)?);
        if let Some(mut stored) = db.sessions().get(session_id)? {
            Index::of(db, stored.number).forget()?;
            stored.state.forget_text();
            db.sessions()
                .set_forgotten(session_id, now, &stored.state)?;
        }
    }
    let mut attachments = Vec::new();
    for op in &ops {
        db.ops().set_task(op.key, "")?;
        // It may have been steered while it waited in another session.
        db.entries().remove_of_op(op.key)?;
        db.ops().update_details(op.key, |details| {
            details.summary = None;
            details.notes.clear();
        })?;
        attachments.extend(op.order.iter().flat_map(|order| order.attachments.clone()));
        db.orders().forget_text(op.key)?;
        db.rounds().update(op.key, |rounds| {
            rounds.last_check = None;
            rounds.additions.clear();
        })?;
        if let Some(Changes { state, .. }) = db.changes().get(op.key)? {
            let detail = Some(message!("changes-forgotten"));
            db.changes().set(
                op.key,
                Changes {
                    state,
                    detail,
                    ..Changes::default()
                },
            )?;
        }
    }
    db.audit().forget_arguments(&approvals)?;
    db.notices().remove_in(&family)?;
    Ok(Forgetting::Done(Leftovers {
        sessions: family,
        ops: ops.into_iter().map(|op| op.id).collect(),
        attachments,
    }))
}

fn is_listed(db: Db, session_id: &SessionId) -> Result<bool> {
    Ok(db
        .sessions()
        .get(session_id)?
        .is_some_and(|stored| stored.is_listed))
}
