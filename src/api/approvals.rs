//! Pending approvals and questions.

use axum::{Extension, Json, extract::State};

use super::{
    Shared,
    extract::{Body, Id},
};
use crate::{
    gate::Visitor,
    model::{Approval, ApprovalList, Decision},
    problem::Problem,
};

pub async fn list(State(app): Shared) -> Result<Json<ApprovalList>, Problem> {
    Ok(Json(ApprovalList {
        approvals: app.ledger.read(|db| db.pending_approvals()).await?,
    }))
}

pub async fn show(State(app): Shared, Id(id): Id) -> Result<Json<Approval>, Problem> {
    app.decider.find(&id).await.map(Json)
}

pub async fn decide(
    State(app): Shared,
    Extension(visitor): Extension<Visitor>,
    Id(id): Id,
    Body(decision): Body<Decision>,
) -> Result<Json<Approval>, Problem> {
    app.decider
        .decide(&id, decision, &visitor.identity.name())
        .await
        .map(Json)
}
