//! Offers a user who is on the locked release a better one, and waits for their yes.

use std::time::Duration;

use semver::Version;

use super::selection::{self, Occasion};
use crate::{
    config::DataDir,
    health::{Facts, Status},
    model::Message,
};

const LOOK_EVERY: Duration = Duration::from_secs(6 * 60 * 60);

/// The release that the user has agreed to move to. Never returns unless the locked release is in
/// use, and no setting asks for it.
pub async fn accepted(data: &DataDir, status: &Status) -> Version {
    if status
        .get()
        .locked_release
        .is_none_or(|locked| locked.pinned)
    {
        return std::future::pending().await;
    }
    let release = better_release(data).await;
    tracing::info!("dsh {release} works on this machine; the console offers the move to it");
    status.update(|facts| {
        if let Some(locked) = &mut facts.locked_release {
            locked.offer = Some(release.to_string());
        }
    });
    let is_accepted = |facts: &Facts| {
        let locked = facts.locked_release.as_ref();
        locked.is_some_and(|locked| locked.moving_to.is_some())
    };
    status.until(is_accepted).await;
    release
}

async fn better_release(data: &DataDir) -> Version {
    let progress = |step: Message| tracing::debug!("{step}");
    loop {
        let selection = selection::best(data, Occasion::Background, progress).await;
        if let Some(release) = selection.release {
            return release;
        }
        tracing::debug!("no release of dsh that is newer than the locked one works here yet");
        tokio::time::sleep(LOOK_EVERY).await;
    }
}
