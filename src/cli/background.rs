//! Starts a gateway in the background for commands that should just work.

use std::{
    net::TcpListener,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, bail};

use super::{
    BadUsage,
    client::{Client, Unreachable},
    environment, print,
    progress::Progress,
};
use crate::{
    config::{DataDir, Settings},
    model::{Health, State},
    platform, text,
};

/// A task waits this long for nothing, on average half of it, when its gateway has to start.
const POLL: Duration = Duration::from_millis(10);
/// An install takes minutes, and needs the processor more than we do.
const INSTALL_POLL: Duration = Duration::from_millis(250);
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// A gateway listens within a moment of locking its folder.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const HEALTH_TIMEOUT: Duration = Duration::from_secs(10);
/// A dsh in trouble gets this long to come back by itself, not counting the time of its tries.
const TROUBLE_TIMEOUT: Duration = Duration::from_secs(5);

/// A client of the running gateway, or of one started now, in which case it comes with a sentence
/// that says so.
pub async fn connect_or_start(data: &DataDir) -> anyhow::Result<(Client, Option<String>)> {
    if let Ok(client) = Client::connect(data)
        && client.is_remote()
    {
        return Ok((client, None));
    }
    // A damaged connection must not turn into a gateway on this machine.
    super::connect::Remote::load(data)?;
    let mut started = None;
    let log = data.join("gateway.log");
    if !data.is_locked() {
        let settings = Settings::load(data, Settings::default())
            .map_err(|error| BadUsage(format!("{error:#}")))?;
        data.create()?;
        let mut serve = Command::new(std::env::current_exe()?);
        serve
            .arg("serve")
            .arg("--data-dir")
            .arg(data.path())
            .current_dir(data.path());
        let dsh_home = crate::supervisor::dsh_home(data, &settings);
        serve
            .env_clear()
            .envs(environment::for_gateway(dsh_home.as_deref())?);
        // Clients find any port through the data folder.
        if settings.listen.is_none() && TcpListener::bind(settings.listen().0).is_err() {
            serve.args(["--listen", "127.0.0.1:0"]);
        }
        // Standard output would hold a login link.
        serve
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(platform::create_private_file(&log)?);
        platform::detach(&mut serve);
        let gateway = tokio::process::Command::from(serve).spawn();
        started = Some(gateway.with_context(|| t!("background-spawn-failed"))?);
    }
    let mut unreachable_since = None;
    let began = Instant::now();
    while began.elapsed() < START_TIMEOUT {
        let asked_at = Instant::now();
        if let Ok(client) = Client::connect(data)
            && match health(&client).await {
                Err(error) if error.is::<Unreachable>() => {
                    let since = unreachable_since.get_or_insert(asked_at);
                    anyhow::ensure!(since.elapsed() < CONNECT_TIMEOUT, error);
                    false
                }
                answer => answer.is_ok(),
            }
        {
            let note = t!("background-gateway-started", command = client.command());
            return Ok((client, started.map(|_| note)));
        }
        // If another command started one at the same moment, ours ends and that one serves.
        let ours_is_running = started
            .as_mut()
            .is_some_and(|gateway| matches!(gateway.try_wait(), Ok(None)));
        if !ours_is_running && !data.is_locked() {
            break;
        }
        tokio::time::sleep(POLL).await;
    }
    bail!(t!(
        "background-gateway-failed",
        log = text::read(&log).unwrap_or_default().trim()
    ))
}

/// The same, saying on standard error if it started one.
pub async fn client(data: &DataDir) -> anyhow::Result<Client> {
    let (client, started) = connect_or_start(data).await?;
    started.inspect(|note| print::aside(note));
    Ok(client)
}

pub async fn health(client: &Client) -> anyhow::Result<Health> {
    client
        .json(client.get("/webui/health").timeout(HEALTH_TIMEOUT))
        .await
}

/// What there is to say while dsh gets ready.
pub enum News {
    /// The next one takes its place.
    Step(String),
    /// It still matters afterwards: which dsh was chosen and why, a failure, or a fault in
    /// `config.toml`.
    Note(String),
}

/// [`until_ready`] for a command, which shows the news on standard error.
pub async fn show_until_ready(client: &Client) -> anyhow::Result<()> {
    let progress = Progress::new();
    let show = |news| match news {
        News::Step(step) => progress.step(&step),
        News::Note(note) => progress.note(&note),
    };
    let ready = until_ready(client, show).await;
    progress.finish();
    ready
}

/// Waits while dsh installs or starts.
pub async fn until_ready(client: &Client, mut tell: impl FnMut(News)) -> anyhow::Result<()> {
    let (mut last_detail, mut is_release_explained) = (None, false);
    let mut time_in_trouble = Duration::ZERO;
    loop {
        let asked_at = Instant::now();
        let Health {
            ok,
            state,
            detail,
            warnings,
            release_switch,
            ..
        } = health(client).await?;
        // If a dsh that is connected cannot do what is asked, the API says why.
        if ok || matches!(state, State::Ready) {
            // Whoever has just saved the file expects this command to follow it.
            let on_config = warnings.into_iter().filter(|it| it.name == "config");
            on_config.for_each(|warning| tell(News::Note(warning.detail.to_string())));
            return Ok(());
        }
        if let Some(why) = release_switch.as_ref().filter(|_| !is_release_explained) {
            tell(News::Note(why.to_string()));
            is_release_explained = true;
        }
        let is_trying = matches!(state, State::Installing | State::Starting);
        if is_trying {
            let is_new = detail != last_detail && detail != release_switch;
            if let Some(step) = detail.as_ref().filter(|_| is_new) {
                tell(News::Step(step.to_string()));
            }
        } else {
            let cause = detail.clone().unwrap_or("".into());
            if time_in_trouble.is_zero() && state == State::Failed {
                // The next try may take minutes to fail in the same way.
                tell(News::Note(cause.to_string()));
            }
            if time_in_trouble > TROUBLE_TIMEOUT {
                if state == State::Unobserved {
                    return Ok(());
                }
                bail!(t!("dsh-not-ready", detail = cause));
            }
        }
        last_detail = detail;
        let pause = match state {
            State::Installing => INSTALL_POLL,
            _ => POLL,
        };
        tokio::time::sleep(pause).await;
        if !is_trying {
            time_in_trouble += asked_at.elapsed();
        }
    }
}
