//! The ops routes.

use std::time::Duration;

use axum::{Extension, Json, extract::State, response::IntoResponse};
use http::{HeaderMap, StatusCode, header};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    App, Shared,
    extract::{Body, Id, Query},
};
use crate::{
    books::view,
    gate::Visitor,
    ledger::OpFilter,
    lifecycle::{Cause, OpKey, Stop},
    model::{ErrorCode, Op, OpId, OpList, OpRequest, OpStatus, SessionId},
    problem::Problem,
    secret,
};

const DEFAULT_LIMIT: u32 = 50;
const MAX_LIMIT: u32 = 500;
/// Most ops end within this of being told to, and the caller then sees the ending at once.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_WAIT_SECONDS: f64 = 86_400.0;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListQuery {
    status: Option<OpStatus>,
    session_id: Option<SessionId>,
    caller: Option<String>,
    /// From 1 to 500; 50 by default.
    limit: Option<u32>,
    /// The `next` of the page before.
    cursor: Option<OpId>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ShowQuery {
    /// Seconds, up to a day, to hold the answer until the op ends or needs a decision.
    wait: Option<f64>,
}

async fn find(app: &App, op_id: OpId) -> Result<OpKey, Problem> {
    let unknown = Problem::new(ErrorCode::UnknownOp, format!("there is no op `{op_id}`"));
    app.ledger
        .read(move |db| db.ops().find(&op_id))
        .await?
        .ok_or(unknown)
}

async fn shown(app: &App, op: OpKey) -> Result<Json<Op>, Problem> {
    Ok(Json(app.ledger.read(move |db| view::op(db, op)).await?))
}

pub async fn list(
    State(app): Shared,
    Query(query): Query<ListQuery>,
) -> Result<Json<OpList>, Problem> {
    let ListQuery {
        status,
        session_id,
        caller,
        limit,
        cursor,
    } = query;
    let refusal = |detail: &str| Problem::new(ErrorCode::BadRequest, detail);
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(refusal(&format!("`limit` is from 1 to {MAX_LIMIT}")));
    }
    let mut filter = OpFilter {
        status,
        session_id,
        caller,
        after: None,
        limit,
    };
    if let Some(cursor) = cursor {
        let after = app.ledger.read(move |db| db.ops().find(&cursor)).await?;
        filter.after =
            Some(after.ok_or_else(|| refusal("`cursor` is not the `next` of any page"))?);
    }
    Ok(Json(
        app.ledger.read(move |db| view::ops(db, &filter)).await?,
    ))
}

pub async fn show(
    State(app): Shared,
    Extension(visitor): Extension<Visitor>,
    Id(op_id): Id<OpId>,
    Query(ShowQuery { wait }): Query<ShowQuery>,
) -> Result<Json<Op>, Problem> {
    let op = find(&app, op_id).await?;
    let seconds = wait.unwrap_or(0.0);
    if !(0.0..=MAX_WAIT_SECONDS).contains(&seconds) {
        return Err(Problem::new(
            ErrorCode::BadRequest,
            format!("`wait` is from 0 to {MAX_WAIT_SECONDS} seconds"),
        ));
    }
    if seconds > 0.0 {
        let attention = app
            .ledger
            .until(move |db| Ok(view::wants_attention(db, op)?.then_some(())));
        tokio::select! {
            attention = attention => attention?,
            () = tokio::time::sleep(Duration::from_secs_f64(seconds)) => {}
            () = visitor.disconnect.cancelled() => {
                let detail = "the gateway is stopping, or this login was revoked";
                return Err(Problem::new(ErrorCode::Stopping, detail));
            }
        }
    }
    shown(&app, op).await
}

pub async fn submit(
    State(app): Shared,
    headers: HeaderMap,
    Body(request): Body<OpRequest>,
) -> Result<(StatusCode, Json<Op>), Problem> {
    let key = headers
        .get("idempotency-key")
        .map(|key| secret::digest(key.as_bytes()));
    // A task of its own, so that a caller who hangs up leaves no session without its op.
    let ops = app.ops.clone();
    let accepted = app
        .connections
        .spawn(async move { ops.accept(request, key).await })
        .await;
    let op = accepted.map_err(|crash| Problem::new(ErrorCode::Internal, crash.to_string()))??;
    Ok((StatusCode::ACCEPTED, shown(&app, op).await?))
}

pub async fn cancel(
    State(app): Shared,
    Extension(visitor): Extension<Visitor>,
    Id(op_id): Id<OpId>,
) -> Result<Json<Op>, Problem> {
    let op = find(&app, op_id).await?;
    let why = format!("cancelled by {}", visitor.identity.name());
    app.ops.stop(op, Stop::new(Cause::Aborted, why)).await?;
    let ended = app.ledger.until(move |db| {
        let has_ended = db.ops().head(op)?.state.has_ended();
        Ok((has_ended && db.background().running_for(op)?.is_empty()).then_some(()))
    });
    tokio::time::timeout(CANCEL_TIMEOUT, ended)
        .await
        .unwrap_or(Ok(()))?;
    shown(&app, op).await
}

pub async fn output(State(app): Shared, Id(op_id): Id<OpId>) -> Result<String, Problem> {
    let op = find(&app, op_id).await?;
    Ok(app.ledger.read(move |db| view::output(db, op)).await?)
}

pub async fn log(State(app): Shared, Id(op_id): Id<OpId>) -> Result<impl IntoResponse, Problem> {
    let op = find(&app, op_id).await?;
    let lines = app
        .ledger
        .read(move |db| db.entries().json_lines(op))
        .await?;
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], lines))
}
