//! The routes that show an op's changes, and move them.

use axum::{Json, extract::State, response::IntoResponse};
use http::header;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    App, Shared,
    actor::ActorName,
    extract::{Id, OptionalBody, Query},
};
use crate::{
    books::view,
    checkpoints::{Direction, Scope},
    model::{
        Changes, ErrorCode, MoveRequest, MovedOp, OpId, Problem, Pruned, RewindRequest, Rewound,
        WorktreeList,
    },
    ops,
    text::messages::in_this_language,
};

#[derive(Deserialize, JsonSchema)]
pub struct DiffQuery {
    /// Only this file, or all in this folder: from the project's root, or absolute.
    path: Option<String>,
}

pub async fn list(State(app): Shared, Id(op_id): Id<OpId>) -> Result<Json<Changes>, Problem> {
    let op = app.ops.edges.find(op_id).await?;
    Ok(Json(app.checkpoints.all_changes(op).await?))
}

pub async fn diff(
    State(app): Shared,
    Id(op_id): Id<OpId>,
    Query(DiffQuery { path }): Query<DiffQuery>,
) -> Result<impl IntoResponse, Problem> {
    let op = app.ops.edges.find(op_id).await?;
    let path = path.filter(|path| !path.is_empty());
    let patch = app.checkpoints.diff(op, path).await?;
    let headers = [
        (header::CONTENT_TYPE, "text/plain; charset=utf-8"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, patch))
}

pub async fn undo(
    State(app): Shared,
    ActorName(actor): ActorName,
    Id(op_id): Id<OpId>,
    OptionalBody(request): OptionalBody<MoveRequest>,
) -> Result<Json<MovedOp>, Problem> {
    move_changes(&app, op_id, Direction::Undo, request, actor).await
}

pub async fn apply(
    State(app): Shared,
    ActorName(actor): ActorName,
    Id(op_id): Id<OpId>,
    OptionalBody(request): OptionalBody<MoveRequest>,
) -> Result<Json<MovedOp>, Problem> {
    move_changes(&app, op_id, Direction::Apply, request, actor).await
}

pub async fn rewind(
    State(app): Shared,
    ActorName(actor): ActorName,
    Id(op_id): Id<OpId>,
    OptionalBody(request): OptionalBody<RewindRequest>,
) -> Result<Json<Rewound>, Problem> {
    let op = app.ops.edges.find(op_id).await?;
    let rewinder = app.ops.rewinder.clone();
    let rewinding = async move { rewinder.rewind(op, request, actor).await };
    Ok(Json(to_the_end(&app, rewinding).await?))
}

pub async fn worktrees(State(app): Shared) -> Result<Json<WorktreeList>, Problem> {
    let worktrees = app.checkpoints.worktrees().await?;
    Ok(Json(WorktreeList { worktrees }))
}

pub async fn prune(State(app): Shared) -> Result<Json<Pruned>, Problem> {
    let checkpoints = app.checkpoints.clone();
    let removed = to_the_end(&app, async move { checkpoints.prune_worktrees().await }).await?;
    let worktrees = app.checkpoints.worktrees().await?;
    Ok(Json(Pruned { removed, worktrees }))
}

async fn move_changes(
    app: &App,
    op_id: OpId,
    direction: Direction,
    request: MoveRequest,
    by: String,
) -> Result<Json<MovedOp>, Problem> {
    let op = app.ops.edges.find(op_id).await?;
    let (ops, checkpoints) = (app.ops.clone(), app.checkpoints.clone());
    let moving = async move {
        match (direction, request.branch.clone()) {
            (Direction::Apply, _) if request.resolve => {
                ops::resolve((&ops.edges, &checkpoints, &ops.intake), op, request).await
            }
            (Direction::Apply, Some(name)) => {
                checkpoints.land_as_branch(op, name, request, by).await
            }
            _ => {
                checkpoints
                    .move_changes(&[op], (direction, Scope::Whole), request, by)
                    .await
            }
        }
    };
    let receipt = to_the_end(app, moving).await?;
    let op = app.ledger.read(move |db| view::op(db, op)).await?;
    Ok(Json(MovedOp { op, receipt }))
}

/// In a task of its own, so that a caller who hangs up leaves nothing half done.
pub(super) async fn to_the_end<T: Send + 'static>(
    app: &App,
    work: impl Future<Output = Result<T, Problem>> + Send + 'static,
) -> Result<T, Problem> {
    let done = app.connections.spawn(in_this_language(work)).await;
    done.map_err(|crash| Problem::new(ErrorCode::Internal, crash.to_string()))?
}
