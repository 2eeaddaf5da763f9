//! What is left on the account that pays for dsh.

use axum::{Json, extract::State};

use super::Shared;
use crate::model::{Balances, ErrorCode, Problem, Time};

pub async fn show(State(app): Shared) -> Result<Json<Balances>, Problem> {
    let client = app
        .upstream
        .client()
        .ok_or_else(|| app.status.not_ready())?;
    let no_key = t!("balance-needs-key");
    let account = client
        .account(app.upstream.guard())
        .await?
        .ok_or_else(|| Problem::new(ErrorCode::NoKey, no_key))?;
    let failed = |error| {
        Problem::new(
            ErrorCode::BalanceFailed,
            t!("balance-request-failed", error),
        )
    };
    Ok(Json(Balances {
        balances: account.balances().await.map_err(failed)?,
        checked_at: Time::now(),
    }))
}
