//! Forgetting a session.

use axum::{Extension, Json, extract::State};

use super::{Shared, extract::Id};
use crate::{
    books::{self, Forgetting},
    gate::Visitor,
    model::{ErrorCode, Forgotten, SessionId, Time},
    problem::Problem,
};

pub async fn forget(
    State(app): Shared,
    Extension(visitor): Extension<Visitor>,
    Id(session_id): Id<SessionId>,
) -> Result<Json<Forgotten>, Problem> {
    let id = session_id.clone();
    let forgetting = app.ledger.write(move |db| {
        let forgetting = books::forget(db, &id, Time::now())?;
        if matches!(forgetting, Forgetting::Done(_)) {
            db.audit().add("forget", &visitor.identity.name(), &id)?;
        }
        Ok(forgetting)
    });
    match forgetting.await? {
        Forgetting::Done(forgotten) => {
            app.ledger.scrub().await?;
            Ok(Json(forgotten))
        }
        Forgetting::UnknownSession => Err(Problem::new(
            ErrorCode::UnknownSession,
            format!("the ledger has no session `{session_id}`"),
        )),
        Forgetting::Busy => Err(Problem::new(
            ErrorCode::SessionBusy,
            "the session is at work; cancel its op, or wait for its end",
        )),
    }
}
