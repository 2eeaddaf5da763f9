//! Finds the newest of npm's releases on which tasks run and the guard holds.

use std::time::{Duration, Instant, SystemTime};

use anyhow::anyhow;
use semver::Version;

use super::{
    candidates,
    failures::{self, Failure},
    install,
    vetting::{self, Standard},
};
use crate::{config::DataDir, health::compatibility, model::Message, text};

/// No further release is begun after this long. A later search goes on from there.
const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// There is no dsh yet. A failed install is tried again, since the network may be back.
    FirstStart,
    /// The locked release is running.
    Background,
}

#[derive(Default)]
pub struct Selection {
    /// Installed and rehearsed. `None` if nothing newer than the locked release will do.
    pub release: Option<Version>,
    /// Why that is not npm's latest, in one line.
    pub why_not_latest: Option<String>,
}

pub async fn best(data: &DataDir, occasion: Occasion, progress: impl Fn(Message)) -> Selection {
    let line = |why: String| text::one_line(&why, 300);
    let mut selection = Selection::default();
    progress(message!("release-lookup-started"));
    let published = match install::published(data, &progress).await {
        Ok(published) => published,
        Err(error) => {
            selection.why_not_latest = Some(line(format!("{error:#}")));
            return selection;
        }
    };
    let locked = install::locked_release();
    let began = Instant::now();
    for release in candidates::in_order(&published.latest, &published.releases, &locked) {
        if began.elapsed() > TIME_LIMIT {
            break;
        }
        let Err(error) = try_release(data, &release, occasion, &progress).await else {
            selection.release = Some(release);
            break;
        };
        // The root cause fits a line, and advice about mirrors is beside the point here.
        let why = match error.root_cause().downcast_ref::<Message>() {
            Some(cause) => line(cause.without_advice().to_string()),
            None => line(error.root_cause().to_string()),
        };
        match occasion {
            Occasion::FirstStart => tracing::info!("passing over dsh {release}: {why}"),
            Occasion::Background => tracing::debug!("passing over dsh {release}: {why}"),
        }
        let names_release = why.contains(&release.to_string());
        let why = if names_release {
            why
        } else {
            format!("{release}: {why}")
        };
        selection.why_not_latest.get_or_insert(why);
    }
    selection
}

async fn try_release(
    data: &DataDir,
    release: &Version,
    occasion: Occasion,
    progress: impl Fn(Message),
) -> anyhow::Result<()> {
    if let Some(known) = known_failure(data, release, occasion) {
        return Err(known);
    }
    // The want of a Node is not recorded, so that installing one takes effect at the next start.
    install::node_for(data, release, &progress).await?;
    let was_installed = install::entry(data, release).is_file();
    let vetted = vetting::install_and_vet(data, release, Standard::Usable, progress).await;
    if vetted.is_err() {
        let is_installed = install::entry(data, release).is_file();
        let failure = match compatibility::recorded(data, release) {
            Some(_) if is_installed => Failure::Rehearsal,
            _ => Failure::Install,
        };
        if let Err(error) = failures::record(data, release, failure, SystemTime::now()) {
            tracing::warn!("cannot record that dsh {release} failed: {error}");
        }
        if !was_installed {
            install::remove(data, release);
        }
    }
    vetted
}

/// A `rehearse` that the release has passed since then overrules its failure.
fn known_failure(data: &DataDir, release: &Version, occasion: Occasion) -> Option<anyhow::Error> {
    let failure = failures::recent(data, release, SystemTime::now())?;
    let verdict =
        compatibility::recorded(data, release).map(|report| Standard::Usable.judge(&report));
    match (failure, verdict) {
        (_, Some(Ok(()))) if install::entry(data, release).is_file() => None,
        (Failure::Rehearsal, verdict) => verdict?.err(),
        (Failure::Install, _) if occasion == Occasion::FirstStart => None,
        (Failure::Install, _) => Some(anyhow!(message!("release-failed-to-install-lately"))),
    }
}
