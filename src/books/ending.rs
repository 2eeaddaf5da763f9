//! Whether an op is over, and whether it can go on all the same.

use crate::{
    ledger::{Db, Result},
    lifecycle::{OpHead, OpKey},
    model::{Message, OpStatus, Standing, StopReason},
};

/// Whether the op is shown as ended.
pub fn is_over(db: Db, op: OpKey) -> Result<bool> {
    Ok(db.ops().head(op)?.state.has_ended() && !db.changes().closing()?.contains(&op))
}

/// Why the op cannot be resumed, if so.
pub fn obstacle_to_resuming(db: Db, op: &OpHead) -> Result<Option<Message>> {
    if !is_over(db, op.key)? {
        return Ok(Some(message!("resume-still-running")));
    }
    if op.state.status() == OpStatus::Ok {
        return Ok(Some(message!("resume-needs-failure")));
    }
    let (Some(session_id), Some(cwd), Some(_)) = (&op.session_id, &op.cwd, op.state.resume())
    else {
        return Ok(Some(message!("resume-needs-session")));
    };
    if !db.sessions().forks_to_current(session_id, cwd)?.is_empty() {
        return Ok(Some(message!("resume-after-rewind")));
    }
    // Its record would call its further work landed, which would be only in the worktree.
    let is_in_worktree = op
        .order
        .as_ref()
        .is_some_and(|it| it.workplace.worktree.is_some());
    if is_in_worktree
        && db
            .changes()
            .get(op.key)?
            .is_some_and(|it| it.state != Standing::InWorktree)
    {
        return Ok(Some(message!("resume-after-landing", session_id)));
    }
    let Some(blocker) = db.rounds().of(op.key)?.blocked_by else {
        return Ok(None);
    };
    let blocker = db.ops().head(blocker)?;
    let is_given_up = blocker.state.stop_reason() == Some(StopReason::Aborted);
    let goes_first = !is_given_up && obstacle_to_resuming(db, &blocker)?.is_none();
    Ok(goes_first.then(|| message!("resume-blocker-first", id = blocker.id)))
}
