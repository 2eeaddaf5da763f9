//! The state of the gateway and of dsh.

use axum::{Extension, Json, extract::State};
use http::StatusCode;

use super::{App, Shared, access::require_adapter, extract::Body};
use crate::{
    gate::Visitor,
    health::{
        Feature,
        doctor::{Doctor, Running},
    },
    model::{self, CheckList, CheckRequest, Health, Message, Problem, Time},
};

pub async fn health(State(app): Shared) -> Json<Health> {
    Json(current(&app).await)
}

pub async fn current(app: &App) -> Health {
    let facts = app.status.get();
    let client = app.upstream.client();
    let fault = facts.fault().cloned();
    let ledger_error = app.ledger.fault();
    let incompatibility = app
        .compatibility
        .refusal(Feature::Delegating)
        .map(|problem| problem.detail);
    let trouble = facts
        .recent_crash()
        .or(fault.as_ref().map(|fault| fault.cause.clone()));
    let unlowered = facts.unlowered.values().next().cloned();
    let trouble = trouble
        .or(ledger_error.clone().map(Message::from))
        .or(incompatibility)
        .or(unlowered);
    let flagged_events = app.ledger.read(|db| db.sessions().flagged_events()).await;
    let release_switch_failed = facts
        .release_switch
        .as_ref()
        .is_some_and(|switch| switch.failed);
    let release_switch = facts.release_switch.map(|switch| switch.detail);
    let missing_calls = client.iter().flat_map(|client| client.missing_calls());
    let ok = facts.state == model::State::Ready && client.is_some() && trouble.is_none();
    let detail = facts.detail.or(trouble).or(release_switch.clone());
    let texts = detail.iter().chain(&release_switch);
    let mut advice: Vec<_> = texts.flat_map(Message::advice).collect();
    advice.dedup_by_key(|advice| advice.code);
    Health {
        ok,
        port: app.port,
        timestamp: Time::now(),
        state: fault.map_or(facts.state, |fault| fault.state),
        attached: app.settings.upstream.is_some(),
        wire: facts.wire.map(str::to_owned),
        dsh_version: facts.dsh_version.map(|release| release.to_string()),
        detail,
        advice,
        backfill: facts.backfill,
        ledger_error,
        unreadable_sessions: facts.unreadable_sessions,
        flagged_events: flagged_events.unwrap_or(0),
        release_switch,
        release_switch_failed,
        locked_release: facts.locked_release,
        compatibility: app.compatibility.current(),
        guard: app.guard(),
        missing_calls: missing_calls.map(|call| call.to_string()).collect(),
        unknown_events: app.upstream.anomalies.unknown_events(),
        unparsed_frames: app.upstream.anomalies.unparsed_frames(),
        crashes: facts
            .crashes
            .into_values()
            .map(|(crash, _)| crash)
            .collect(),
        warnings: facts.warnings.into_values().collect(),
    }
}

pub async fn doctor(
    State(app): Shared,
    Body(CheckRequest { notify }): Body<CheckRequest>,
) -> Json<CheckList> {
    let running = Some(Running {
        upstream: &app.upstream,
        status: &app.status,
        ledger: &app.ledger,
        url: &app.local_url,
        guard: app.guard(),
    });
    Json(CheckList {
        checks: Doctor {
            data: &app.data,
            settings: &app.live.get(),
            running,
        }
        .examine(notify)
        .await,
    })
}

pub async fn stop(
    State(app): Shared,
    Extension(visitor): Extension<Visitor>,
) -> Result<StatusCode, Problem> {
    require_adapter(&visitor)?;
    app.stop.cancel();
    Ok(StatusCode::NO_CONTENT)
}
