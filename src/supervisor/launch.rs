//! Starts one dsh process, and follows it until it ends.

use std::{
    ffi::OsString,
    net::{Ipv4Addr, TcpListener},
    ops::Range,
    path::Path,
    time::Duration,
};

use anyhow::{Context, anyhow};
use http::StatusCode;
use tokio::time::{Instant, timeout};

use super::{child::Child, compile_cache, program::Program};
use crate::{
    config::{DataDir, HiddenPlaces},
    dsh::{
        self, Address, Announcement, Probe, Upstream, home,
        overlay::{self, GuardSettings},
    },
    model::{Layer, Message, secret},
    platform,
};

/// Held by a running dsh's keeper.
pub const LOCK: &str = "dsh.lock";
/// A first start on Windows, under a virus scanner, is reported to take a minute.
const BOOT_LIMIT: Duration = Duration::from_secs(180);
const BOOT_POLL: Duration = Duration::from_millis(100);
/// dsh answers a moment before all its plugins are up, and before it prints its token, if it does.
const ANNOUNCEMENT_TIMEOUT: Duration = Duration::from_secs(3);
/// dsh can crash just after it prints its address.
const SETTLING_TIME: Duration = Duration::from_secs(2);
/// Below those that systems hand to outgoing connections, so that ours is free at the next start.
const PORTS: Range<u16> = 20_000..30_000;

/// `kept` if it is free, and else another.
pub fn free_port(kept: Option<u16>) -> anyhow::Result<u16> {
    let random = std::iter::repeat_with(|| {
        let [low, high, ..] = secret::random_bytes();
        PORTS.start + u16::from_le_bytes([low, high]) % (PORTS.end - PORTS.start)
    });
    let mut candidates = kept.into_iter().chain(random.take(100));
    let free = candidates.find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok());
    free.with_context(|| message!("dsh-port-unavailable"))
}

pub struct Launch<'a> {
    pub program: &'a Program,
    pub data: &'a DataDir,
    pub home: &'a Path,
    pub port: u16,
    pub hana_home: &'a Path,
    pub layers_off: &'a [Layer],
    pub places: HiddenPlaces,
    /// Variables to set, or with `None` to remove.
    pub environment: Vec<(OsString, Option<OsString>)>,
}

/// Dropping it ends dsh and all that it started.
pub struct RunningDsh {
    child: Child,
    announcement: Announcement,
    secret: String,
}

impl Launch<'_> {
    pub async fn boot(self) -> anyhow::Result<RunningDsh> {
        let secret = secret::random();
        let mut dsh = RunningDsh {
            child: self.spawn(&secret)?,
            announcement: Announcement::expecting(self.port),
            secret,
        };
        let failure = match timeout(BOOT_LIMIT, dsh.until_listening()).await {
            Ok(true) => return Ok(dsh),
            Ok(false) => dsh.exit().await,
            Err(_) => anyhow!(message!("dsh-timed-out", seconds = BOOT_LIMIT.as_secs())),
        };
        Err(match self.program.node_advice() {
            Some(advice) => anyhow!(message!(
                "boot-failure-with-advice",
                failure = Message::from(&failure),
                advice
            )),
            None => failure,
        })
    }

    fn spawn(&self, secret: &str) -> anyhow::Result<Child> {
        // dsh reads `.env` from where it starts, for every session, so that is an empty folder.
        let start = self.data.join("dsh-start");
        platform::create_private_dir(&start)?;
        let created = platform::create_private_dir(self.home);
        created.with_context(|| message!("folder-create-failed", folder = self.home.display()))?;
        let patch = overlay::write(self.data).with_context(|| message!("overlay-write-failed"))?;
        let mut dsh = self.program.command(self.home);
        dsh.args(["--profile", "web", "--patch"]).arg(patch);
        dsh.args(["--no-open", "--port", &self.port.to_string()])
            .current_dir(start);
        if std::env::var_os("DSH_TELEMETRY_DISABLED").is_none() {
            dsh.env("DSH_TELEMETRY_DISABLED", "1");
        }
        compile_cache::enable(&mut dsh, self.data, &self.program.release);
        for (name, value) in &self.environment {
            match value {
                Some(value) => dsh.env(name, value),
                None => dsh.env_remove(name),
            };
        }
        let users_home = home::users_own();
        let launch_path = platform::search_path::at_launch();
        let trusted_path = std::env::var_os("PATH").unwrap_or_default();
        let guard = GuardSettings {
            secret_digest: secret::digest(secret),
            guards_port: !self.layers_off.contains(&Layer::Port),
            guards_secrets: !self.layers_off.contains(&Layer::Secrets),
            data_folder: self.data.path(),
            journal: &crate::dsh::charges::journal(self.data),
            dsh_homes: [self.home, &users_home],
            hana_home: &std::path::absolute(self.hana_home)?,
            hidden: &self.places.hidden,
            shown: &self.places.shown,
            programs: [super::this_program()?, self.program.path()],
            launch_path: &launch_path.to_string_lossy(),
            trusted_path: &trusted_path.to_string_lossy(),
        };
        dsh.env(overlay::SETTINGS_VARIABLE, serde_json::to_string(&guard)?);
        Child::spawn(&dsh, &self.data.join(LOCK))
    }
}

impl RunningDsh {
    pub fn address(&self) -> Address {
        self.announcement.address().with_secret(&self.secret)
    }

    /// Reads one line of output. Returns whether dsh still runs.
    async fn read_line(&mut self) -> bool {
        let Some(line) = self.child.line().await else {
            return false;
        };
        if !self.announcement.read(&line) {
            tracing::info!(target: "dsh", "{}", Address::redact(&line));
        }
        true
    }

    /// Returns false if dsh ends first.
    async fn until_listening(&mut self) -> bool {
        let http = dsh::http_client();
        let mut polls = tokio::time::interval(BOOT_POLL);
        let mut answering_since = None;
        while !self.address().has_token() {
            tokio::select! {
                biased;
                is_running = self.read_line() => if is_running { continue } else { return false },
                _ = polls.tick() => {}
            }
            let page = http.head(format!("http://{}/", self.address().authority));
            let status = page
                .headers(self.address().pass())
                .timeout(BOOT_POLL * 10)
                .send()
                .await
                .map(|reply| reply.status());
            match status {
                Ok(StatusCode::OK) if self.announcement.has_line() => break,
                Ok(StatusCode::NOT_FOUND) | Err(_) => {}
                Ok(_)
                    if answering_since.get_or_insert_with(Instant::now).elapsed()
                        > ANNOUNCEMENT_TIMEOUT =>
                {
                    break;
                }
                Ok(_) => {}
            }
        }
        true
    }

    /// Logs dsh's output until it ends. A token that comes late is passed on to `link`.
    pub async fn follow(&mut self, upstream: &Upstream) {
        let mut had_token = self.address().has_token();
        while self.read_line().await {
            if !had_token && self.address().has_token() {
                upstream.point_at(Some(self.address()));
                had_token = true;
            }
        }
    }

    /// Makes sure that dsh stays up and can be observed, and else stops it.
    pub async fn checked(mut self, data: &DataDir) -> anyhow::Result<Self> {
        let scratch = tempfile::tempdir_in(data.path())?;
        let upstream = Upstream::new(scratch.path().join("cookie"), None);
        upstream.point_at(Some(self.address()));
        if timeout(SETTLING_TIME, self.follow(&upstream)).await.is_ok() {
            return Err(self.exit().await);
        }
        let endpoint = upstream
            .endpoint()
            .with_context(|| message!("dsh-address-unusable"))?;
        let failure = match upstream.probe(&endpoint).await {
            Ok(Probe::Known { .. }) => return Ok(self),
            Ok(Probe::Unknown(why)) => anyhow!(message!("dsh-unobservable", why)),
            Err(error) => error.into(),
        };
        self.stop().await;
        Err(failure)
    }

    /// Waits for the end, and says how it came.
    pub async fn exit(self) -> anyhow::Error {
        match self.child.finish().await {
            Ok(output) => anyhow!(message!("dsh-exited", output)),
            Err(error) => anyhow!(message!("dsh-exited-with-error", error)),
        }
    }

    pub async fn stop(self) {
        self.child.stop().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_kept_unless_it_is_taken() {
        let port = free_port(None).unwrap();
        assert_eq!(free_port(Some(port)).unwrap(), port);
        let _taken = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).unwrap();
        assert_ne!(free_port(Some(port)).unwrap(), port);
    }
}
