//! The ops routes.

use std::{collections::BTreeSet, mem::take, path::Path, time::Duration};

use axum::{
    Extension, Json,
    extract::{Request, State},
    response::IntoResponse,
};
use http::{HeaderMap, StatusCode, header};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::IntoDeserializer};

use super::{
    App, Shared,
    actor::ActorName,
    changes::to_the_end,
    extract::{Body, Id, MAX_JSON, OptionalBody, Query, parse_json},
    upload::Upload,
};
use crate::{
    books::view,
    config::expand_home,
    gate::Visitor,
    ledger::OpFilter,
    lifecycle::{Cause, OpKey, Stop},
    model::{
        ErrorCode, FollowUpRequest, Op, OpId, OpList, OpRequest, OpStatus, Problem, ProjectList,
        ResumeRequest, SessionId, Steer, Steering, Time, secret,
    },
    text::messages::in_this_language,
};

const DEFAULT_LIMIT: u32 = 50;
/// Room for the attachments, in base64.
const MAX_REQUEST: usize = 52 << 20;
const RECENT_PROJECTS: u32 = 50;
const MAX_LIMIT: u32 = 500;
/// Most ops end within this of being told to, and the caller then sees the ending at once.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_WAIT_SECONDS: f64 = 86_400.0;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListQuery {
    /// One, or several with commas between them.
    #[serde(default, deserialize_with = "statuses")]
    status: Vec<OpStatus>,
    session_id: Option<SessionId>,
    caller: Option<String>,
    /// A folder, with all below it, or a project. It may begin with `~`.
    cwd: Option<String>,
    /// A part of the task.
    q: Option<String>,
    /// From 1 to 500; 50 by default.
    limit: Option<u32>,
    /// The `next` of the page before.
    cursor: Option<OpId>,
}

fn statuses<'de, D: Deserializer<'de>>(query: D) -> Result<Vec<OpStatus>, D::Error> {
    let words = String::deserialize(query)?;
    let distinct = BTreeSet::from_iter(words.split(',')).into_iter();
    distinct
        .map(|word| OpStatus::deserialize(word.into_deserializer()))
        .collect()
}

#[derive(Deserialize, JsonSchema)]
pub struct ShowQuery {
    /// Seconds, up to a day, to hold the answer until the op ends or needs a decision.
    wait: Option<f64>,
}

async fn shown(app: &App, op: OpKey) -> Result<Json<Op>, Problem> {
    Ok(Json(app.ledger.read(move |db| view::op(db, op)).await?))
}

/// Ops are recorded under their folder's real path. One that is gone is taken as it is spelled.
async fn as_recorded(folder: &str) -> String {
    let given = expand_home(Path::new(folder));
    let real = tokio::fs::canonicalize(&given).await.unwrap_or(given);
    dunce::simplified(&real).to_string_lossy().into_owned()
}

pub async fn list(
    State(app): Shared,
    Query(query): Query<ListQuery>,
) -> Result<Json<OpList>, Problem> {
    let ListQuery {
        status,
        session_id,
        caller,
        cwd,
        q,
        limit,
        cursor,
    } = query;
    let folder = match cwd.filter(|cwd| !cwd.is_empty()) {
        Some(cwd) => Some(as_recorded(&cwd).await),
        None => None,
    };
    let refusal = |detail: &str| Problem::new(ErrorCode::BadRequest, detail);
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(refusal(&t!("limit-out-of-range", max_limit = MAX_LIMIT)));
    }
    let mut filter = OpFilter {
        statuses: status,
        session_id,
        caller,
        folder,
        text: q.filter(|text| !text.is_empty()),
        after: None,
        limit,
    };
    if let Some(cursor) = cursor {
        let after = app.ledger.read(move |db| db.ops().find(&cursor)).await?;
        filter.after = Some(after.ok_or_else(|| refusal(&t!("cursor-invalid")))?);
    }
    Ok(Json(
        app.ledger.read(move |db| view::ops(db, &filter)).await?,
    ))
}

pub async fn projects(State(app): Shared) -> Result<Json<ProjectList>, Problem> {
    let projects = app
        .ledger
        .read(|db| db.ops().recent_projects(RECENT_PROJECTS))
        .await?;
    Ok(Json(ProjectList { projects }))
}

pub async fn show(
    State(app): Shared,
    Extension(visitor): Extension<Visitor>,
    Id(op_id): Id<OpId>,
    Query(ShowQuery { wait }): Query<ShowQuery>,
) -> Result<Json<Op>, Problem> {
    let op = app.ops.edges.find(op_id).await?;
    let seconds = wait.unwrap_or(0.0);
    if !(0.0..=MAX_WAIT_SECONDS).contains(&seconds) {
        return Err(Problem::new(
            ErrorCode::BadRequest,
            t!("wait-out-of-range", max_wait_seconds = MAX_WAIT_SECONDS),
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
                let detail = t!("wait-interrupted");
                return Err(Problem::new(ErrorCode::Stopping, detail));
            }
        }
    }
    shown(&app, op).await
}

/// The task and the attachments have limits of their own. The rest gets none of their room.
fn parse_op_request(text: &str) -> Result<OpRequest, Problem> {
    let mut request: OpRequest = parse_json(text)?;
    if text.len() <= MAX_JSON {
        return Ok(request);
    }
    let (task, attachments) = (take(&mut request.task), take(&mut request.attachments));
    let names: usize = attachments.iter().map(|file| file.name.len()).sum();
    if !serde_json::to_vec(&request).is_ok_and(|rest| rest.len() + names <= MAX_JSON) {
        let detail = t!("op-fields-too-large", mib = MAX_JSON >> 20);
        return Err(Problem::new(ErrorCode::TooLarge, detail));
    }
    Ok(OpRequest {
        task,
        attachments,
        ..request
    })
}

fn idempotency_key(headers: &HeaderMap) -> Option<String> {
    Some(secret::digest(headers.get("idempotency-key")?.as_bytes()))
}

pub async fn submit(
    State(app): Shared,
    request: Request,
) -> Result<(StatusCode, Json<Op>), Problem> {
    let key = idempotency_key(request.headers());
    let mut upload = Upload::read(request, MAX_REQUEST).await?;
    let request = upload.parse(parse_op_request).await?;
    // A task of its own, so that a caller who hangs up leaves no session without its op.
    let intake = app.ops.intake.clone();
    let accepted = app
        .connections
        .spawn(in_this_language(async move {
            let _upload = upload;
            intake.accept(request, key).await
        }))
        .await;
    let op = accepted.map_err(|crash| Problem::new(ErrorCode::Internal, crash.to_string()))??;
    Ok((StatusCode::ACCEPTED, shown(&app, op).await?))
}

pub async fn cancel(
    State(app): Shared,
    ActorName(actor): ActorName,
    Id(op_id): Id<OpId>,
) -> Result<Json<Op>, Problem> {
    let op = app.ops.edges.find(op_id).await?;
    let why = message!("op-cancelled-by", name = actor);
    app.ops
        .stopper
        .stop(op, Stop::new(Cause::Aborted, why))
        .await?;
    let ended = app.ledger.until(move |db| {
        let has_ended = view::is_over(db, op)?;
        Ok((has_ended && db.background().running_for(op)?.is_empty()).then_some(()))
    });
    tokio::time::timeout(CANCEL_TIMEOUT, ended)
        .await
        .unwrap_or(Ok(()))?;
    shown(&app, op).await
}

pub async fn resume(
    State(app): Shared,
    Id(op_id): Id<OpId>,
    OptionalBody(request): OptionalBody<ResumeRequest>,
) -> Result<(StatusCode, Json<Op>), Problem> {
    let op = app.ops.edges.find(op_id).await?;
    let going_on = app.ops.resume(op, request).await?;
    Ok((StatusCode::ACCEPTED, shown(&app, going_on).await?))
}

pub async fn steer(
    State(app): Shared,
    ActorName(by): ActorName,
    Id(op_id): Id<OpId>,
    headers: HeaderMap,
    Body(Steering { text }): Body<Steering>,
) -> Result<Json<Op>, Problem> {
    let op = app.ops.edges.find(op_id).await?;
    let (prompter, key) = (app.ops.prompter.clone(), idempotency_key(&headers));
    let sent_at = Time::now();
    let steer = Steer { text, by, sent_at };
    to_the_end(&app, async move { prompter.steer(op, steer, key).await }).await?;
    shown(&app, op).await
}

pub async fn follow_up(
    State(app): Shared,
    Id(op_id): Id<OpId>,
    headers: HeaderMap,
    Body(request): Body<FollowUpRequest>,
) -> Result<(StatusCode, Json<Op>), Problem> {
    let op = app.ops.edges.find(op_id).await?;
    let (ops, key) = (app.ops.clone(), idempotency_key(&headers));
    let next = to_the_end(&app, async move { ops.follow_up(op, request, key).await }).await?;
    Ok((StatusCode::ACCEPTED, shown(&app, next).await?))
}

pub async fn output(State(app): Shared, Id(op_id): Id<OpId>) -> Result<String, Problem> {
    let op = app.ops.edges.find(op_id).await?;
    Ok(app.ledger.read(move |db| view::output(db, op)).await?)
}

pub async fn log(State(app): Shared, Id(op_id): Id<OpId>) -> Result<impl IntoResponse, Problem> {
    let op = app.ops.edges.find(op_id).await?;
    let lines = app
        .ledger
        .read(move |db| db.entries().json_lines(op))
        .await?;
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], lines))
}
