//! The state of the gateway and of dsh.

use axum::{Extension, Json, extract::State};
use http::StatusCode;

use super::{Shared, access::require_adapter, extract::Body};
use crate::{
    doctor::{Doctor, Running},
    gate::Visitor,
    problem::Problem,
    records::{self, CheckList, CheckRequest, Health, KeyStatus, Time},
};

pub async fn health(State(app): Shared) -> Json<Health> {
    let facts = app.status.get();
    let ledger_error = app.ledger.fault();
    Json(Health {
        ok: facts.state == records::State::Ready && app.link.client().is_some() && ledger_error.is_none(),
        port: app.port,
        timestamp: Time::now(),
        state: facts.state,
        wire: facts.wire.map(str::to_owned),
        dsh_version: facts.dsh_version,
        detail: facts.detail.or_else(|| ledger_error.clone()).or_else(|| facts.release_switch.clone()),
        backfill: facts.backfill,
        ledger_error,
        unreadable_sessions: facts.unreadable_sessions,
        flagged_events: app.ledger.read(|db| db.flagged_events()).await.unwrap_or(0),
        release_switch: facts.release_switch,
    })
}

pub async fn key(State(app): Shared) -> Result<Json<KeyStatus>, Problem> {
    let client = app.link.client().ok_or_else(|| app.status.not_ready())?;
    Ok(Json(KeyStatus { source: client.key_source().await? }))
}

pub async fn doctor(State(app): Shared, Body(CheckRequest { notify }): Body<CheckRequest>) -> Json<CheckList> {
    let running = Some(Running { link: &app.link, status: &app.status, ledger: &app.ledger, url: &app.local_url });
    Json(CheckList { checks: Doctor { data: &app.data, settings: &app.settings, running }.examine(notify).await })
}

pub async fn stop(State(app): Shared, Extension(visitor): Extension<Visitor>) -> Result<StatusCode, Problem> {
    require_adapter(&visitor)?;
    app.stop.cancel();
    Ok(StatusCode::NO_CONTENT)
}
