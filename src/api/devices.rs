//! Logged-in devices, and the audit table.

use axum::{Extension, Json, extract::State};
use http::StatusCode;

use super::{
    Shared,
    actor::ActorName,
    extract::{Body, Id},
};
use crate::{
    gate::{Identity, Visitor},
    model::{AuditList, Device, DeviceList, ErrorCode, Problem, RenameRequest},
};

const AUDIT_ENTRIES: u32 = 200;

pub async fn list(State(app): Shared, Extension(visitor): Extension<Visitor>) -> Json<DeviceList> {
    let mut devices = app.gate.devices.list();
    for device in &mut devices {
        device.current = is_asking(device, &visitor);
    }
    Json(DeviceList { devices })
}

fn is_asking(device: &Device, visitor: &Visitor) -> bool {
    matches!(&visitor.identity, Identity::Browser(own) if own.device_id == device.device_id)
}

pub async fn rename(
    State(app): Shared,
    Extension(visitor): Extension<Visitor>,
    ActorName(actor): ActorName,
    Id(device_id): Id,
    Body(request): Body<RenameRequest, 4096>,
) -> Result<Json<Device>, Problem> {
    let name = request
        .checked()
        .map_err(|detail| Problem::new(ErrorCode::BadRequest, detail))?;
    let mut device = app.gate.devices.rename(&device_id, name, actor).await?;
    device.current = is_asking(&device, &visitor);
    Ok(Json(device))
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
