//! Moves a running dsh to another release, or leaves it as it was.

use anyhow::Context;
use semver::Version;

use super::{
    RunningDsh, Supervisor,
    backup::Backup,
    choice::Choice,
    install,
    program::{Program, Source},
    vetting::{self, Standard},
};
use crate::{
    config::{DataDir, values::WantedRelease},
    health::{ReleaseSwitch, Status},
    model::{Message, State},
};

impl Supervisor {
    /// Moves once the release has passed its rehearsal and no session is running. An error means
    /// that no dsh is running any more, and the old one is to be started again.
    pub(super) async fn switch(
        &mut self,
        wanted: WantedRelease,
        current: &Version,
    ) -> anyhow::Result<()> {
        let old_dsh_ends = async {
            match &mut self.dsh {
                Some(old) => old.follow(&self.upstream).await,
                None => std::future::pending().await,
            }
        };
        let preparation = prepare(&self.data, &self.choice, &self.status, &wanted, current);
        let prepared = tokio::select! {
            prepared = preparation => Some(prepared),
            () = old_dsh_ends => None,
        };
        let status = self.status.clone();
        let report_failure = |error: &anyhow::Error| {
            let detail = message!("upgrade-failed", wanted, error = Message::from(error));
            tracing::warn!("{detail}");
            status.update(|facts| {
                facts.release_switch = Some(ReleaseSwitch {
                    detail,
                    failed: true,
                });
                if let Some(locked) = &mut facts.locked_release {
                    locked.moving_to = None;
                }
            });
        };
        match prepared {
            // The old dsh has ended. The move is tried again once it is back.
            None => self.choice.switch_to = Some(wanted),
            Some(Err(error)) => report_failure(&error),
            Some(Ok(program)) => {
                if let Some(program) = program {
                    self.take_over(&program).await.inspect_err(report_failure)?;
                }
                status.update(|facts| facts.release_switch = None);
            }
        }
        Ok(())
    }

    async fn take_over(&mut self, program: &Program) -> anyhow::Result<()> {
        self.status.set(
            State::Starting,
            message!("upgrade-switching", release = program.release),
        );
        self.stop_dsh().await;
        let backup = self.back_up(program).await?;
        let booted = async { self.boot(program).await?.checked(&self.data).await }.await;
        if booted.is_ok() {
            // First, so that a kill in between restores a home that either release reads.
            self.choice
                .remember(Source::Release(program.release.clone()));
        }
        let dsh = self.conclude_upgrade(backup, booted).await?;
        self.adopt(dsh, program);
        Ok(())
    }

    pub(super) async fn back_up(&self, program: &Program) -> anyhow::Result<Backup> {
        let (data, home) = (self.data.clone(), self.choice.home.clone());
        let release = program.release.clone();
        let backup = tokio::task::spawn_blocking(move || Backup::take(&data, &home, &release));
        let backup = backup
            .await?
            .with_context(|| message!("upgrade-backup-failed"))?;
        tracing::info!("dsh's home is backed up in {}", backup.path.display());
        Ok(backup)
    }

    pub(super) async fn conclude_upgrade(
        &self,
        backup: Backup,
        booted: anyhow::Result<RunningDsh>,
    ) -> anyhow::Result<RunningDsh> {
        match booted {
            Ok(dsh) => Ok(backup.keep_upgrade(&self.data).map(|()| dsh)?),
            Err(error) => {
                self.restore(backup)
                    .await
                    .with_context(|| Message::from(&error))?;
                Err(error.context(message!("upgrade-boot-failed")))
            }
        }
    }

    pub(super) async fn restore(&self, backup: Backup) -> anyhow::Result<()> {
        self.choice.refuse_shared_home()?;
        let failure = message!("upgrade-restore-failed", path = backup.path.display());
        let data = self.data.clone();
        tokio::task::spawn_blocking(move || backup.restore(&data))
            .await?
            .context(failure)
    }
}

/// `None` if there is nothing newer to move to.
async fn prepare(
    data: &DataDir,
    choice: &Choice,
    status: &Status,
    wanted: &WantedRelease,
    current: &Version,
) -> anyhow::Result<Option<Program>> {
    let progress = |detail: Message| {
        tracing::info!("{detail}");
        let switch = ReleaseSwitch {
            detail,
            failed: false,
        };
        status.update(|facts| facts.release_switch = Some(switch));
    };
    let release = match wanted {
        WantedRelease::Exact(release) => release.clone(),
        WantedRelease::Latest => install::look_up(data, "latest", progress).await?.version,
    };
    if *wanted == WantedRelease::Latest && release <= *current {
        return Ok(None);
    }
    choice.refuse_newer_home(&release)?;
    let standard = if *current == install::locked_release() {
        Standard::Usable
    } else {
        Standard::Flawless
    };
    vetting::install_and_vet(data, &release, standard, progress).await?;
    let program = Program::prepare(data, &Source::Release(release), progress).await?;
    progress(message!(
        "upgrade-waiting-for-idle",
        release = program.release
    ));
    status.until(|facts| !facts.busy).await;
    Ok(Some(program))
}
