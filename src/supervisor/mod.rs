//! Keeps one dsh running: installs it, launches it, restarts it and moves it to another release.

mod backup;
mod child;
mod choice;
mod install;
pub mod keeper;
mod launch;
mod node;

use std::{
    fs::File,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context;
use semver::Version;
use tokio_util::sync::CancellationToken;

pub use self::node::Node;
use self::{
    backup::Backup,
    child::Child,
    choice::{Choice, Source},
    launch::Launcher,
};
use crate::{
    config::{DataDir, Settings},
    dsh::{Address, Link},
    records::State,
    status::Status,
};

const LOCK: &str = "dsh.lock";
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(30);
/// A dsh that ran this long was not crashing at start, so the backoff begins again.
const HEALTHY_RUN: Duration = Duration::from_secs(30);

/// Which dsh would be launched and on which home, or why it could not be. Installs and starts nothing.
pub async fn describe_choice(data: &DataDir, settings: &Settings, home_must_be_free: bool) -> anyhow::Result<String> {
    let choice = Choice::make(data, settings)?;
    let (release, place) = match &choice.source {
        Source::Release(release) if install::entry(data, release).is_file() => {
            (release.clone(), "in the data folder".to_owned())
        }
        Source::Release(release) => (release.clone(), "to be installed at the next start".to_owned()),
        Source::Program(path) => (launch::release_at(data, path).await?, format!("at {}", path.display())),
    };
    choice.refuse_newer_home(&release)?;
    if home_must_be_free {
        choice.refuse_shared_home()?;
    }
    Ok(format!("{release} {place}, with the home {}", choice.home.display()))
}

pub struct Supervisor {
    data: DataDir,
    choice: Choice,
    remote_users: bool,
    link: Arc<Link>,
    status: Status,
    /// Kept here so that it is stopped in good order wherever the work was cancelled.
    dsh: Option<Child>,
}

impl Supervisor {
    /// Refuses at once what waiting would not mend.
    pub fn new(data: &DataDir, settings: &Settings, link: Arc<Link>, status: Status) -> anyhow::Result<Self> {
        let choice = Choice::make(data, settings)?;
        // The dsh of a gateway that was just killed is on its way out, and is no rival.
        File::create(data.join(LOCK))?.lock()?;
        choice.refuse_shared_home()?;
        Ok(Self { data: data.clone(), choice, remote_users: settings.has_remote_users(), link, status, dsh: None })
    }

    pub async fn run(mut self, stop: CancellationToken) {
        stop.run_until_cancelled(self.keep_running()).await;
        self.stop_dsh().await;
    }

    async fn keep_running(&mut self) {
        let mut pause = FIRST_RETRY;
        loop {
            let started = Instant::now();
            let Err(error) = self.run_once().await;
            self.link.point_at(None);
            if started.elapsed() > HEALTHY_RUN {
                pause = FIRST_RETRY;
            }
            self.status.set(
                State::Failed,
                format!("{}\nTrying again in {:.1} s.", format!("{error:#}").trim(), pause.as_secs_f32()),
            );
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LAST_RETRY);
        }
    }

    async fn run_once(&mut self) -> anyhow::Result<std::convert::Infallible> {
        let progress = |step| self.status.set(State::Installing, step);
        let launcher = Launcher::prepare(&self.data, &self.choice.source, &self.status, progress).await?;
        let outgrown = self.choice.refuse_newer_home(&launcher.release).is_err();
        let launcher = match self.choice.switch_to.take_if(|_| outgrown) {
            // A move was cut short after the new dsh had converted the home, so the only way is forward.
            Some(release) => {
                self.choice.source = Source::Release(release);
                Launcher::prepare(&self.data, &self.choice.source, &self.status, progress).await?
            }
            None => launcher,
        };
        self.start(launcher.serve_remote_users(self.remote_users)).await?;
        if let Some(release) = self.choice.switch_to.take() {
            self.switch(release).await?;
        }
        if let Some(dsh) = &mut self.dsh {
            launch::log_to_end(dsh).await;
        }
        Err(launch::exit_of(self.dsh.take().context("dsh is not running")?).await)
    }

    async fn start(&mut self, launcher: Launcher) -> anyhow::Result<()> {
        self.choice.refuse_newer_home(&launcher.release)?;
        self.choice.refuse_shared_home()?;
        self.status
            .set(State::Starting, format!("starting dsh {} on {}", launcher.release, self.choice.home.display()));
        let booted = launcher.boot(&self.choice.home, LOCK).await?;
        self.adopt(booted, &launcher.release);
        Ok(())
    }

    fn adopt(&mut self, (dsh, address): (Child, Address), release: &Version) {
        self.dsh = Some(dsh);
        self.choice.remember(release);
        self.status.update(|facts| facts.dsh_version = Some(release.to_string()));
        self.link.point_at(Some(address));
    }

    async fn stop_dsh(&mut self) {
        self.link.point_at(None);
        if let Some(dsh) = self.dsh.take() {
            dsh.stop().await;
        }
    }

    /// Moves to `release` once it has booted on a scratch home and no session is running. An error means that no
    /// dsh is running any more, and the old one is to be started again.
    async fn switch(&mut self, release: Version) -> anyhow::Result<()> {
        let status = self.status.clone();
        let report = |step: String| {
            tracing::info!("{step}");
            status.update(|facts| facts.release_switch = Some(step));
        };
        let failed = |error: &anyhow::Error| {
            report(format!("the move to dsh {release} failed, and the old dsh stays: {error:#}"))
        };

        let rehearsal = async {
            self.choice.refuse_newer_home(&release)?;
            let launcher = Launcher::prepare(&self.data, &Source::Release(release.clone()), &status, report).await?;
            report(format!("trying dsh {release} on a scratch home"));
            let scratch = tempfile::tempdir_in(self.data.path())?;
            launcher.boot_and_check(scratch.path(), "install.lock").await.context("it does not boot")?.0.stop().await;
            report(format!("dsh {release} takes over when no session is running"));
            status.until(|facts| !facts.busy).await;
            anyhow::Ok(launcher.serve_remote_users(self.remote_users))
        };
        let Some(old) = &mut self.dsh else { return Ok(()) };
        let launcher = tokio::select! {
            rehearsed = rehearsal => match rehearsed {
                Ok(launcher) => launcher,
                Err(error) => {
                    failed(&error);
                    return Ok(());
                }
            },
            () = launch::log_to_end(old) => {
                self.choice.switch_to = Some(release.clone());
                return Ok(());
            }
        };
        self.take_over(&launcher).await.inspect_err(failed)?;
        status.update(|facts| facts.release_switch = None);
        Ok(())
    }

    async fn take_over(&mut self, launcher: &Launcher) -> anyhow::Result<()> {
        self.status.set(State::Starting, format!("moving to dsh {}", launcher.release));
        self.stop_dsh().await;
        let (data, home) = (self.data.clone(), self.choice.home.clone());
        let backup = tokio::task::spawn_blocking(move || Backup::take(&data, &home)).await?;
        let backup = backup.context("cannot back up dsh's home")?;
        tracing::info!("dsh's home is backed up in {}", backup.path.display());
        match launcher.boot_and_check(&self.choice.home, LOCK).await {
            Ok(booted) => {
                self.choice.source = Source::Release(launcher.release.clone());
                self.adopt(booted, &launcher.release);
                Ok(())
            }
            Err(error) => {
                backup
                    .restore()
                    .with_context(|| format!("{error:#}; restore the home from {}", backup.path.display()))?;
                Err(error.context("it does not boot on the real home, which was put back as it was"))
            }
        }
    }
}
