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
    gate::Visitor,
    ledger::OpFilter,
    model::{ErrorCode, Op, OpList, OpRequest, OpStatus, StopReason},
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
    session_id: Option<String>,
    caller: Option<String>,
    /// From 1 to 500; 50 by default.
    limit: Option<u32>,
    /// The `next` of the page before.
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ShowQuery {
    /// Seconds, up to a day, to hold the answer until the op ends or needs a decision.
    wait: Option<f64>,
}

async fn number_of(app: &App, op_id: String) -> Result<i64, Problem> {
    let unknown = Problem::new(ErrorCode::UnknownOp, format!("there is no op `{op_id}`"));
    app.ledger
        .read(move |db| db.op_number(&op_id))
        .await?
        .ok_or(unknown)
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
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(Problem::new(
            ErrorCode::BadRequest,
            format!("`limit` is from 1 to {MAX_LIMIT}"),
        ));
    }
    let after = match cursor {
        Some(cursor) => Some(number_of(&app, cursor).await.map_err(|_| {
            Problem::new(
                ErrorCode::BadRequest,
                "`cursor` is not the `next` of any page",
            )
        })?),
        None => None,
    };
    Ok(Json(
        app.ledger
            .read(move |db| {
                db.ops(&OpFilter {
                    status,
                    session_id,
                    caller,
                    after,
                    limit,
                })
            })
            .await?,
    ))
}

pub async fn show(
    State(app): Shared,
    Extension(visitor): Extension<Visitor>,
    Id(op_id): Id,
    Query(ShowQuery { wait }): Query<ShowQuery>,
) -> Result<Json<Op>, Problem> {
    let op = number_of(&app, op_id).await?;
    if let Some(seconds) = wait {
        if !(0.0..=MAX_WAIT_SECONDS).contains(&seconds) {
            return Err(Problem::new(
                ErrorCode::BadRequest,
                format!("`wait` is from 0 to {MAX_WAIT_SECONDS} seconds"),
            ));
        }
        tokio::select! {
            attended = app.ledger.until(move |db| Ok(db.wants_attention(op)?.then_some(()))) => attended?,
            () = tokio::time::sleep(Duration::from_secs_f64(seconds)) => {}
            () = visitor.disconnect.cancelled() => {
                return Err(Problem::new(ErrorCode::Stopping, "the gateway is stopping, or this login was revoked"));
            }
        }
    }
    Ok(Json(app.ledger.read(move |db| db.op(op)).await?))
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
    let intake = app.intake.clone();
    let accepted = tokio::spawn(async move { intake.accept(request, key).await }).await;
    let op = accepted.map_err(|crash| Problem::new(ErrorCode::Internal, crash.to_string()))??;
    Ok((
        StatusCode::ACCEPTED,
        Json(app.ledger.read(move |db| db.op(op)).await?),
    ))
}

pub async fn cancel(
    State(app): Shared,
    Extension(visitor): Extension<Visitor>,
    Id(op_id): Id,
) -> Result<Json<Op>, Problem> {
    let op = number_of(&app, op_id).await?;
    let why = format!("cancelled by {}", visitor.identity.name());
    app.ledger
        .write(move |db| db.stop_op(op, StopReason::Aborted, &why))
        .await?;
    let ended = app
        .ledger
        .until(move |db| Ok((!db.is_running(op)?).then_some(())));
    tokio::time::timeout(CANCEL_TIMEOUT, ended)
        .await
        .unwrap_or(Ok(()))?;
    Ok(Json(app.ledger.read(move |db| db.op(op)).await?))
}

pub async fn output(State(app): Shared, Id(op_id): Id) -> Result<String, Problem> {
    let op = number_of(&app, op_id).await?;
    Ok(app.ledger.read(move |db| db.op_output(op)).await?)
}

pub async fn log(State(app): Shared, Id(op_id): Id) -> Result<impl IntoResponse, Problem> {
    let op = number_of(&app, op_id).await?;
    Ok((
        [(header::CONTENT_TYPE, "application/x-ndjson")],
        app.ledger.read(move |db| db.op_log(op)).await?,
    ))
}
