//! Keeps one dsh running: installs it, launches it, has it rehearsed, restarts it and moves it to
//! another release. It may use the settings and `dsh`, and reports through `Status`.

mod backup;
mod candidates;
mod child;
mod choice;
mod compile_cache;
mod failures;
mod install;
pub mod keeper;
mod launch;
mod node;
mod offer;
mod program;
mod selection;
mod switch;
pub mod tunnel;
mod vetting;

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context;
use semver::Version;
use tokio_util::sync::CancellationToken;

use self::{
    backup::{Backup, Unfinished},
    choice::Choice,
    selection::Occasion,
};
pub use self::{
    child::{Child, this_program},
    launch::{Launch, RunningDsh, free_port},
    node::{Node, Requirement, advice as node_advice},
    program::{Program, Source},
};
use crate::{
    config::{DataDir, Settings, values::WantedRelease},
    dsh::{Upstream, home, releases},
    health::{Backoff, ReleaseSwitch, Status, compatibility},
    model::{LockedRelease, Message, State},
    platform,
};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(30);

/// What a start would launch.
pub struct Plan {
    /// `None` if that is yet to be chosen from npm's releases.
    pub release: Option<Version>,
    pub description: String,
}

/// Says why no dsh could be launched, if so. Installs and starts nothing.
pub async fn plan(
    data: &DataDir,
    settings: &Settings,
    home_must_be_free: bool,
) -> anyhow::Result<Plan> {
    let choice = Choice::make(data, settings)?;
    if home_must_be_free {
        choice.refuse_shared_home()?;
    }
    let home = choice.home.display();
    let (release, place) = match &choice.source {
        None => {
            let description = t!("plan-latest-release", home);
            return Ok(Plan {
                release: None,
                description,
            });
        }
        Some(Source::Release(release)) if install::entry(data, release).is_file() => {
            (release.clone(), t!("plan-release-installed"))
        }
        Some(Source::Release(release)) => (release.clone(), t!("plan-release-not-installed")),
        Some(Source::Program(path)) => (
            Program::find(data, path).await?.release,
            format!("({})", path.display()),
        ),
    };
    choice.refuse_newer_home(&release)?;
    Ok(Plan {
        description: t!("plan-description", release, place, home),
        release: Some(release),
    })
}

/// The home that a start would use.
pub fn dsh_home(data: &DataDir, settings: &Settings) -> Option<std::path::PathBuf> {
    Choice::make(data, settings).ok().map(|choice| choice.home)
}

/// The Node that the dsh of a start would need.
pub fn node_requirement(data: &DataDir, settings: &Settings) -> Requirement {
    let source = Choice::make(data, settings)
        .ok()
        .and_then(|choice| choice.source);
    source.map_or_else(Requirement::lowest, |source| source.requirement(data))
}

/// The dsh that `settings` name, or else the one that the data folder uses.
pub async fn source(
    data: &DataDir,
    settings: &Settings,
    progress: impl Fn(Message),
) -> anyhow::Result<Source> {
    let chosen = match (&settings.dsh, &settings.dsh_version) {
        (Some(named), _) => Some(Source::named(named)?),
        (_, Some(WantedRelease::Exact(release))) => Some(Source::Release(release.clone())),
        (_, Some(WantedRelease::Latest)) => None,
        (None, None) => Choice::make(data, settings)?.source,
    };
    match chosen {
        Some(source) => Ok(source),
        None => Ok(Source::Release(
            install::look_up(data, "latest", progress).await?.version,
        )),
    }
}

pub struct Supervisor {
    data: DataDir,
    choice: Choice,
    settings: Settings,
    upstream: Arc<Upstream>,
    status: Status,
    /// Kept here so that it is stopped in good order wherever the work was cancelled.
    dsh: Option<RunningDsh>,
}

impl Supervisor {
    /// Refuses at once what waiting would not mend.
    pub fn new(
        data: &DataDir,
        settings: &Settings,
        upstream: Arc<Upstream>,
        status: Status,
    ) -> anyhow::Result<Self> {
        let choice = Choice::make(data, settings)?;
        // The dsh of a gateway that was just killed is on its way out, and is no rival.
        platform::create_private_file(&data.join(launch::LOCK))?.lock()?;
        choice.refuse_shared_home()?;

        Ok(Self {
            data: data.clone(),
            choice,
            settings: settings.clone(),
            upstream,
            status,
            dsh: None,
        })
    }

    pub async fn run(&mut self, stop: CancellationToken) {
        stop.run_until_cancelled(self.keep_running()).await;
        self.stop_dsh().await;
    }

    async fn keep_running(&mut self) {
        let mut backoff = Backoff::new(FIRST_RETRY, LAST_RETRY);
        loop {
            let started = Instant::now();
            let Err(error) = self.run_once().await;
            self.upstream.point_at(None);
            let pause = backoff.after_run(started.elapsed());
            let cause = Message::from(&error);
            let detail = message!(
                "dsh-restart-pending",
                cause,
                seconds = format!("{:.1}", pause.as_secs_f32())
            );
            self.status.set(State::Failed, detail);
            tokio::time::sleep(pause).await;
        }
    }

    async fn run_once(&mut self) -> anyhow::Result<Infallible> {
        self.finish_upgrade().await?;
        let source = match self.choice.source.clone() {
            Some(source) => source,
            None => Source::Release(self.first_release().await),
        };
        let progress = |step| self.status.set(State::Installing, step);
        let program = Program::prepare(&self.data, &source, progress).await?;
        self.choice.source = Some(source.clone());
        let home = self.choice.home.display();
        self.status.set(
            State::Starting,
            message!("dsh-launching", release = program.release, home),
        );
        match self.boot_carefully(&program).await {
            Ok(dsh) => {
                self.choice.remember(source.clone());
                self.adopt(dsh, &program);
            }
            // The release that the settings want may be the cure.
            Err(error) if self.choice.switch_to.is_some() => tracing::warn!("{error:#}"),
            Err(error) => return Err(error),
        }
        if let Some(dsh) = &mut self.dsh {
            tokio::select! {
                () = rehearse_if_untried(&self.data, &source, &program.release) => {}
                () = dsh.follow(&self.upstream) => {}
            }
        }
        if let Some(wanted) = self.choice.switch_to.take() {
            self.switch(wanted, &program.release).await?;
        }
        // A move that the old dsh's end cut short is left for the next run.
        while let Some(dsh) = &mut self.dsh
            && self.choice.switch_to.is_none()
        {
            let accepted = tokio::select! {
                release = offer::accepted(&self.data, &self.status) => release,
                () = dsh.follow(&self.upstream) => break,
            };
            self.switch(WantedRelease::Exact(accepted), &program.release)
                .await?;
        }
        Err(self
            .dsh
            .take()
            .with_context(|| message!("dsh-not-running"))?
            .exit()
            .await)
    }

    async fn finish_upgrade(&mut self) -> anyhow::Result<()> {
        match Backup::unfinished_upgrade(&self.data)? {
            Some(Unfinished::Undo(backup)) => {
                let detail = message!("upgrade-rolling-back");
                self.status.set(State::Starting, detail);
                self.restore(backup).await?;
            }
            Some(Unfinished::Stands(release)) if install::entry(&self.data, &release).is_file() => {
                self.choice.remember(Source::Release(release));
            }
            _ => {}
        }
        Ok(())
    }

    /// A dsh that was upgraded behind our back converts the home too, so that is backed up first.
    async fn boot_carefully(&mut self, program: &Program) -> anyhow::Result<RunningDsh> {
        if home::stamped(&self.choice.home).is_none_or(|last| last >= program.release) {
            return self.boot(program).await;
        }
        self.choice.refuse_shared_home()?;
        let backup = self.back_up(program).await?;
        let booted = self.boot(program).await;
        self.conclude_upgrade(backup, booted).await
    }

    /// The newest of npm's releases that will do, and else the locked one.
    async fn first_release(&self) -> Version {
        let progress = |step| self.status.set(State::Installing, step);
        let selection = selection::best(&self.data, Occasion::FirstStart, progress).await;
        let release = selection.release.unwrap_or_else(install::locked_release);
        let detail = selection
            .why_not_latest
            .map(|why| message!("latest-release-passed-over", release, why));
        if let Some(detail) = &detail {
            progress(detail.clone());
        }
        let switch = detail.map(|detail| ReleaseSwitch {
            detail,
            failed: false,
        });
        self.status.update(|facts| facts.release_switch = switch);
        release
    }

    async fn boot(&mut self, program: &Program) -> anyhow::Result<RunningDsh> {
        self.choice.refuse_newer_home(&program.release)?;
        self.choice.refuse_shared_home()?;
        let port = *self.choice.port.insert(free_port(self.choice.port)?);
        let home = &self.choice.home;
        // Before the boot, since that alone can convert the home.
        home::stamp(home, &program.release)
            .with_context(|| message!("home-not-writable", home = home.display()))?;
        // dsh's native folder dialog opens on this machine's screen, where nobody on a phone sees it.
        let wants_dialog_in_page =
            self.settings.has_remote_users() && std::env::var_os("SSH_CONNECTION").is_none();
        let as_if_over_ssh = (
            "SSH_CONNECTION".into(),
            Some("127.0.0.1 0 127.0.0.1 0".into()),
        );
        let environment = wants_dialog_in_page
            .then_some(as_if_over_ssh)
            .into_iter()
            .collect();
        Launch {
            program,
            data: &self.data,
            home,
            port,
            hana_home: &self.settings.hana_home(),
            layers_off: &self.settings.guard_off,
            places: crate::config::HiddenPlaces::of(&self.settings),
            environment,
        }
        .boot()
        .await
    }

    fn adopt(&mut self, dsh: RunningDsh, program: &Program) {
        let advisories = releases::advisories(&program.release).len();
        if advisories > 0 {
            let release = &program.release;
            tracing::warn!(
                "dsh {release} has {advisories} known advisories; see `dsh-gateway doctor`"
            );
        }
        self.status.update(|facts| {
            facts.locked_release = self.locked_release();
            facts.dsh_version = Some(program.release.clone());
            facts.dsh_home = Some(self.choice.home.clone());
            facts.dsh_started_at = Some(crate::model::Time::now());
        });
        self.upstream.point_at(Some(dsh.address()));
        self.dsh = Some(dsh);
    }

    /// `None` on any other release, and on a dsh that the user installed.
    fn locked_release(&self) -> Option<LockedRelease> {
        let locked = install::locked_release();
        let is_in_use = self.choice.source == Some(Source::Release(locked.clone()));
        is_in_use.then(|| LockedRelease {
            pinned: self.settings.dsh_version == Some(WantedRelease::Exact(locked)),
            offer: None,
            moving_to: None,
        })
    }

    async fn stop_dsh(&mut self) {
        self.upstream.point_at(None);
        if let Some(dsh) = self.dsh.take() {
            dsh.stop().await;
        }
    }
}

/// Returns once the release is a tested one, or has a rehearsal on record.
async fn rehearse_if_untried(data: &DataDir, source: &Source, release: &Version) {
    while !releases::is_tested(release) && compatibility::recorded(data, release).is_none() {
        tracing::info!("rehearsing dsh {release}, which this gateway was not tested with");
        match vetting::rehearse(data, source, release).await {
            Ok(report) if report.ok => tracing::info!("{}", report.summary()),
            Ok(report) => tracing::warn!("{}", report.summary()),
            Err(error) => {
                tracing::warn!("{error:#}");
                tokio::time::sleep(LAST_RETRY).await;
            }
        }
    }
}
