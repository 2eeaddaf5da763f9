//! dsh's API key, which can be set and removed but never read.

use axum::{Json, extract::State};

use super::{App, Shared, actor::ActorName, extract::Body};
use crate::{
    dsh::{self, Client},
    model::{ErrorCode, KeyRequest, KeyStatus, Problem},
};

fn client(app: &App) -> Result<std::sync::Arc<Client>, Problem> {
    app.upstream.client().ok_or_else(|| app.status.not_ready())
}

pub async fn show(State(app): Shared) -> Result<Json<KeyStatus>, Problem> {
    let source = client(&app)?.key_source().await?;
    Ok(Json(KeyStatus {
        source,
        digest: digest(&app).await,
        base_url: client(&app)?.configured_base_url().await?,
    }))
}

async fn digest(app: &App) -> Option<String> {
    app.upstream.guard()?.key_digest().await.ok()?
}

pub async fn set(
    State(app): Shared,
    ActorName(actor): ActorName,
    Body(request): Body<KeyRequest, 4096>,
) -> Result<Json<KeyStatus>, Problem> {
    let key = request
        .checked()
        .map_err(|why| Problem::new(ErrorCode::BadRequest, why))?;
    let changed = client(&app)?.set_key(key).await;
    report(&app, actor, "key.set", changed).await
}

pub async fn unset(
    State(app): Shared,
    ActorName(actor): ActorName,
) -> Result<Json<KeyStatus>, Problem> {
    let changed = client(&app)?.unset_key().await;
    report(&app, actor, "key.unset", changed).await
}

async fn report(
    app: &App,
    actor: String,
    action: &'static str,
    changed: Result<(), dsh::Error>,
) -> Result<Json<KeyStatus>, Problem> {
    let source = client(app)?.key_source().await;
    let is_from_environment = matches!(&source, Ok(Some(source)) if source == "env");
    if matches!(changed, Err(dsh::Error::Refused { .. })) && is_from_environment {
        let detail = t!("key-fixed-by-environment");
        return Err(Problem::new(ErrorCode::RefusedByDsh, detail));
    }
    changed?;
    // A ledger that fails says so in health.
    let _ = app
        .ledger
        .write(move |db| db.audit().add(action, &actor, ""))
        .await;
    Ok(Json(KeyStatus {
        source: source.unwrap_or_default(),
        digest: digest(app).await,
        base_url: client(app)?.configured_base_url().await.unwrap_or_default(),
    }))
}
