//! `serve` and `open`.

use std::io::Write;

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{BadUsage, client::Client, logging, print, progress::Progress};
use crate::{
    config::{DataDir, Settings},
    health::Status,
    model::{LinkRequest, LoginLink, Message, State},
    platform, server,
    supervisor::keeper,
};

#[derive(clap::Args, Debug, Default)]
pub struct Serve {
    #[command(flatten)]
    flags: Settings,
    /// Stop when standard input closes, as it does when the program that started the gateway dies
    #[arg(long)]
    exit_with_stdin: bool,
}

impl Serve {
    pub fn is_given(&self) -> bool {
        format!("{self:?}") != format!("{:?}", Self::default())
    }

    pub async fn run(self, data: DataDir) -> anyhow::Result<()> {
        let settings =
            Settings::load(&data, self.flags).map_err(|error| BadUsage(format!("{error:#}")))?;
        let progress = logging::start();
        platform::raise_open_file_limit();
        platform::return_large_blocks();

        let stop = CancellationToken::new();
        let (signal, stopper) = (platform::stop_signal()?, stop.clone());
        tokio::spawn(async move {
            tokio::select! {
                () = signal => {}
                _ = async { keeper::stdin_closed().await }, if self.exit_with_stdin => {}
            }
            stopper.cancel();
        });
        let background = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let announce = |login: LoginLink, status| {
            // Nobody may be reading, as under a service manager.
            let _ = writeln!(std::io::stdout(), "dsh-gateway: {}", login.url);
            if let Some(progress) = progress {
                tokio::spawn(show_start(progress, status, stop.clone()));
            }
        };
        let workers = background.handle().clone();
        let served = server::run(data, settings, stop.clone(), workers, announce).await;
        // Every ledger write is its own transaction, on disk or not at all.
        background.shutdown_background();
        if let (Err(error), true) = (&served, self.exit_with_stdin) {
            report_advice(error);
        }
        served
    }
}

/// A gateway that could not start has no API, so the program that started it is told in this way.
fn report_advice(error: &anyhow::Error) {
    let line = json!({"advice": Message::from(error).advice()});
    // That program may be gone.
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// Follows the start until dsh is ready. The log tells of any later one.
async fn show_start(progress: Progress, status: Status, stop: CancellationToken) {
    let mut is_release_explained = false;
    let follow = status.until(|facts| {
        if let Some(switch) = facts
            .release_switch
            .as_ref()
            .filter(|_| !is_release_explained)
        {
            progress.note(&switch.detail.to_string());
            is_release_explained = true;
        }
        let is_ready = facts.state == State::Ready;
        if let Some(step) = facts.detail.as_ref().filter(|_| !is_ready) {
            progress.step(&step.to_string());
        }
        is_ready
    });
    let followed = stop.run_until_cancelled(follow).await;
    progress.finish();
    if followed.is_some() {
        print::aside(&t!("serve-ready"));
    }
}

pub async fn open(client: &Client) -> anyhow::Result<()> {
    let link: LoginLink = client
        .json(client.post("links").json(&LinkRequest { remote: false }))
        .await?;
    print::line(&link.url)
}
