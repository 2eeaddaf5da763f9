//! Where a task runs when the model does not say.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::ensure;

use super::Call;
use crate::config::user_home;

const ROOTS_TIMEOUT: Duration = Duration::from_secs(3);

/// The client's first root, or else the folder that it started us in.
pub async fn default_for(call: &Call) -> anyhow::Result<String> {
    let folder = match first_root(call).await {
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

#[expect(
    deprecated,
    reason = "the protocol is retiring roots, but clients still offer them"
)]
async fn first_root(call: &Call) -> Option<PathBuf> {
    call.client_capabilities()?.roots?;
    let listed = tokio::time::timeout(ROOTS_TIMEOUT, call.peer.list_roots())
        .await
        .ok()?
        .ok()?;
    listed
        .roots
        .iter()
        .find_map(|root| url::Url::parse(&root.uri).ok()?.to_file_path().ok())
}
