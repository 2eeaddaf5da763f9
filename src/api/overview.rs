//! The one request behind all that the gateway shows in dsh's page.

use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Shared,
    extract::{Id, Query},
};
use crate::{
    books::overview::{self, TurnFilter},
    model::{Problem, SessionId, SessionOverview, Time},
};

/// More than a screen holds.
const LATEST_TURNS: u32 = 40;
const MAX_TURNS: u32 = 200;

#[derive(Deserialize, JsonSchema)]
pub struct OverviewQuery {
    /// Only turns that ran at this time or later, and of those the latest 200. Without it, the latest 40.
    from: Option<Time>,
    /// Only turns that began at this time or earlier.
    to: Option<Time>,
}

pub async fn show(
    State(app): Shared,
    Id(session_id): Id<SessionId>,
    Query(OverviewQuery { from, to }): Query<OverviewQuery>,
) -> Result<Json<SessionOverview>, Problem> {
    let filter = TurnFilter {
        from: from.unwrap_or_default(),
        to: to.unwrap_or(Time::MAX),
        limit: from.map_or(LATEST_TURNS, |_| MAX_TURNS),
    };
    let budgets = app.live.get().budgets();
    let mut overview = app
        .ledger
        .read(move |db| overview::session(db, &session_id, &filter, budgets, Time::now()))
        .await?;
    overview.stale = app.ledger.fault().is_some() || !app.status.get().is_caught_up();
    Ok(Json(overview))
}
