//! Logged-in devices, and the audit table.

use axum::{Extension, Json, extract::State};
use http::StatusCode;

use super::{Shared, actor::ActorName, extract::Id};
use crate::{
    gate::{Identity, Visitor},
    model::{AuditList, DeviceList, Problem},
};

const AUDIT_ENTRIES: u32 = 200;

pub async fn list(State(app): Shared, Extension(visitor): Extension<Visitor>) -> Json<DeviceList> {
    let mut devices = app.gate.devices.list();
    for device in &mut devices {
        device.current = matches!(&visitor.identity, Identity::Browser(own) if own.device_id == device.device_id);
    }
    Json(DeviceList { devices })
}

pub async fn revoke(
    State(app): Shared,
    ActorName(actor): ActorName,
    Id(device_id): Id,
) -> Result<StatusCode, Problem> {
    app.gate
        .devices
        .revoke(&device_id, actor)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

pub async fn audit(State(app): Shared) -> Result<Json<AuditList>, Problem> {
    Ok(Json(AuditList {
        entries: app
            .ledger
            .read(|db| db.audit().latest(AUDIT_ENTRIES))
            .await?,
    }))
}
