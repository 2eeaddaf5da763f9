//! Has a dsh rehearsed before it is trusted.

use std::process::Command;

use anyhow::{Context, bail};
use semver::Version;

use super::{
    child::{self, Child},
    install,
    program::Source,
};
use crate::{
    config::DataDir, health::compatibility, model::Message, model::Rehearsal, text::messages,
};

/// Runs `dsh-gateway rehearse`. A process of its own keeps its memory and its log out of ours.
/// An error means that the rehearsal could not be held, which says nothing about that dsh.
pub async fn rehearse(
    data: &DataDir,
    source: &Source,
    release: &Version,
) -> anyhow::Result<Rehearsal> {
    compatibility::forget(data, release);
    let mut command = Command::new(child::this_program()?);
    command.arg("rehearse").arg("--data-dir").arg(data.path());
    match source {
        Source::Program(path) => command.arg("--dsh").arg(path),
        Source::Release(release) => command.arg("--dsh-version").arg(release.to_string()),
    };
    command.args(["--lang", messages::language().as_str()]);
    let ended = Child::spawn(&command, &data.join("vetting.lock"))?
        .finish()
        .await;
    let output = ended.unwrap_or_else(|error| error.to_string());
    let report = compatibility::recorded(data, release);
    report.with_context(|| message!("vetting-not-held", release, output))
}

/// How well a release must do in its rehearsal.
#[derive(Clone, Copy)]
pub enum Standard {
    /// Every step passes, so that a move from a good release loses nothing.
    Flawless,
    /// Tasks run and the guard holds, which is better than the locked release.
    Usable,
}

impl Standard {
    pub fn judge(self, report: &Rehearsal) -> anyhow::Result<()> {
        let failure = match self {
            Self::Flawless => report.first_failure(),
            Self::Usable => compatibility::disqualifying_step(report),
        };
        match failure {
            Some(step) => bail!(message!(
                "vetting-step-failed",
                name = step.name,
                detail = step.detail
            )),
            None => Ok(()),
        }
    }
}

/// Installs a release, and fails unless its rehearsal meets the standard.
pub async fn install_and_vet(
    data: &DataDir,
    release: &Version,
    standard: Standard,
    progress: impl Fn(Message),
) -> anyhow::Result<()> {
    install::ensure(data, release, &progress).await?;
    if compatibility::recorded(data, release).is_some_and(|report| standard.judge(&report).is_ok())
    {
        return Ok(());
    }
    progress(message!("vetting-started", release));
    let report = rehearse(data, &Source::Release(release.clone()), release).await?;
    standard.judge(&report)
}
