//! Whether dsh still shows a session, and forgetting one.

use axum::{Json, extract::State};

use super::{Shared, actor::ActorName, extract::Id};
use crate::{
    books::{self, Forgetting},
    model::{ErrorCode, Forgotten, Problem, SessionId, SessionPresence, SessionStanding, Time},
    ops::attachments,
    platform::blocking,
};

pub async fn show(
    State(app): Shared,
    Id(session_id): Id<SessionId>,
) -> Result<Json<SessionStanding>, Problem> {
    let standing = app.ledger.read(move |db| {
        let stored = db.sessions().get(&session_id)?;
        let state = if db.sessions().is_archived(&session_id)? {
            SessionPresence::Archived
        } else if stored.is_some_and(|stored| stored.is_listed) {
            SessionPresence::Listed
        } else {
            SessionPresence::Gone
        };
        Ok(SessionStanding { session_id, state })
    });
    Ok(Json(standing.await?))
}

pub async fn forget(
    State(app): Shared,
    ActorName(actor): ActorName,
    Id(session_id): Id<SessionId>,
) -> Result<Json<Forgotten>, Problem> {
    let id = session_id.clone();
    let forgetting = app.ledger.write(move |db| {
        let forgetting = books::forget(db, &id, Time::now())?;
        if matches!(forgetting, Forgetting::Done(_)) {
            db.audit().add("forget", &actor, &id)?;
        }
        Ok(forgetting)
    });
    match forgetting.await? {
        Forgetting::Done(left) => {
            let forgotten = Forgotten {
                sessions: left.sessions.len(),
                ops: left.ops.len(),
            };
            blocking(move || attachments::remove(&left.attachments)).await?;
            app.checkpoints.forget(left.sessions, left.ops).await?;
            app.ledger.scrub().await?;
            Ok(Json(forgotten))
        }
        Forgetting::UnknownSession => Err(Problem::new(
            ErrorCode::UnknownSession,
            t!("session-not-in-ledger", session_id),
        )),
        Forgetting::Busy => Err(Problem::new(ErrorCode::SessionBusy, t!("session-busy"))),
    }
}
