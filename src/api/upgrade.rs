//! Taking up the offer of a better release of dsh.

use axum::{Extension, extract::State};
use http::StatusCode;

use super::{Shared, extract::Body};
use crate::{
    gate::Visitor,
    model::{ErrorCode, Problem, UpgradeRequest},
};

/// Only the release on offer can be asked for, so a cookie cannot choose what is installed.
pub async fn accept(
    State(app): Shared,
    Extension(visitor): Extension<Visitor>,
    Body(UpgradeRequest { release }): Body<UpgradeRequest, 1024>,
) -> Result<StatusCode, Problem> {
    let in_use = app.status.get().dsh_version;
    if in_use.is_some_and(|in_use| in_use.to_string() == release) {
        return Ok(StatusCode::NO_CONTENT);
    }
    if !app.status.accept_offer(&release) {
        let detail = t!("release-not-offered", release);
        return Err(Problem::new(ErrorCode::Conflict, detail));
    }
    let actor = visitor.identity.name();
    // A ledger that fails says so in health.
    let _ = app
        .ledger
        .write(move |db| db.audit().add("dsh.upgrade", &actor, &release))
        .await;
    Ok(StatusCode::NO_CONTENT)
}
