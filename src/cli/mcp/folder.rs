//! Where a task runs when the model does not say.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::ensure;
use rmcp::model::InputRequiredResult;
use serde_json::json;

use super::{
    Call,
    round::{self, Asked, Round},
};
use crate::config::user_home;

const ROOTS_TIMEOUT: Duration = Duration::from_secs(3);

/// What to end the call with, if the client has roots and gives them only in a further round.
pub fn request_for_roots(
    call: &Call,
    round: &Round,
) -> anyhow::Result<Option<InputRequiredResult>> {
    if !has_roots(call) || !round::is_needed_for(call) || round.asked.is_some() {
        return Ok(None);
    }
    round
        .ask(Asked::Roots, json!({"method": "roots/list"}))
        .map(Some)
}

/// The client's first root, or else the folder that it started us in.
pub async fn default_for(call: &Call, round: &Round) -> anyhow::Result<String> {
    let folder = match first_root(call, round).await {
        Some(root) => root,
        None => std::env::current_dir()?,
    };
    let real = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let is_too_wide = folder.parent().is_none() || real(&user_home()).starts_with(real(&folder));
    ensure!(
        !is_too_wide,
        "give `cwd`, the project's folder: dsh would otherwise write all over {}",
        folder.display()
    );
    Ok(folder.to_string_lossy().into_owned())
}

fn has_roots(call: &Call) -> bool {
    call.client_capabilities()
        .is_some_and(|offered| offered.roots.is_some())
}

#[expect(
    deprecated,
    reason = "the protocol is retiring roots, but clients still offer them"
)]
async fn first_root(call: &Call, round: &Round) -> Option<PathBuf> {
    if !has_roots(call) {
        return None;
    }
    let listed = if round::is_needed_for(call) {
        serde_json::from_value(round.answer.clone()).ok()?
    } else {
        let asking = tokio::time::timeout(ROOTS_TIMEOUT, call.peer.list_roots());
        asking.await.ok()?.ok()?
    };
    listed
        .roots
        .iter()
        .find_map(|root| url::Url::parse(&root.uri).ok()?.to_file_path().ok())
}
