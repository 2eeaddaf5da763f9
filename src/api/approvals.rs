//! Approvals and questions.

use axum::{Json, extract::State};

use super::{
    Shared,
    actor::ActorName,
    extract::{Body, Id},
};
use crate::model::{Approval, ApprovalId, ApprovalList, Decision, OpId, Problem};

pub async fn list(State(app): Shared) -> Result<Json<ApprovalList>, Problem> {
    Ok(Json(ApprovalList {
        approvals: app.ledger.read(|db| db.approvals().pending()).await?,
    }))
}

pub async fn of_op(State(app): Shared, Id(op_id): Id<OpId>) -> Result<Json<ApprovalList>, Problem> {
    let op = app.ops.edges.find(op_id).await?;
    let approvals = app.ledger.read(move |db| db.approvals().of_op(op)).await?;
    Ok(Json(ApprovalList { approvals }))
}

pub async fn show(State(app): Shared, Id(id): Id<ApprovalId>) -> Result<Json<Approval>, Problem> {
    app.ops.approvals.approval(&id).await.map(Json)
}

pub async fn decide(
    State(app): Shared,
    ActorName(actor): ActorName,
    Id(id): Id<ApprovalId>,
    Body(decision): Body<Decision>,
) -> Result<Json<Approval>, Problem> {
    app.ops
        .approvals
        .decide(&id, decision, &actor)
        .await
        .map(Json)
}
