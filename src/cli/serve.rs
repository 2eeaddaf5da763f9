//! `serve` and `open`.

use std::io::{IsTerminal, Write};

use serde_json::json;
use tokio_util::sync::CancellationToken;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, prelude::*};

use super::{BadUsage, client::Client, print};
use crate::{
    config::{DataDir, Settings},
    model::{LinkRequest, LoginLink, Message},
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
        start_logging();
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
        let served = server::run(data, settings, stop, background.handle().clone()).await;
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

fn start_logging() {
    let chosen = std::env::var("DSH_GATEWAY_LOG")
        .ok()
        .filter(|level| !level.is_empty());
    let level = chosen
        .and_then(|level| level.parse().ok())
        .unwrap_or(LevelFilter::INFO);
    // Libraries log URLs and frames at their lower levels, and those can hold credentials.
    let filter = Targets::new()
        .with_default(LevelFilter::WARN)
        .with_target("dsh", level);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .log_internal_errors(false)
        .with_target(false)
        .with_ansi(std::io::stderr().is_terminal());
    tracing_subscriber::registry()
        .with(lines)
        .with(filter)
        .init();
}

pub async fn open(client: &Client) -> anyhow::Result<()> {
    let link: LoginLink = client
        .json(client.post("links").json(&LinkRequest { remote: false }))
        .await?;
    print::line(&link.url)
}
