//! The gateway's log on standard error, which makes room for the progress of a start.

use std::io::{self, IsTerminal, Write};

use tracing::{Level, Metadata, level_filters::LevelFilter};
use tracing_subscriber::{filter::Targets, fmt::MakeWriter, prelude::*};

use super::progress::Progress;

/// These log the steps of a start, and the ops of its rehearsal. The progress line stands for them.
const LOGGERS_OF_STEPS: [&str; 3] = [
    "dsh_gateway::health::status",
    "dsh_gateway::ops",
    "dsh_gateway::supervisor::selection",
];

/// Returns the progress line, unless this is no terminal or a level of logging was asked for.
pub fn start() -> Option<Progress> {
    let chosen = std::env::var("DSH_GATEWAY_LOG")
        .ok()
        .filter(|level| !level.is_empty());
    let progress = Some(Progress::new()).filter(|it| it.is_one_line() && chosen.is_none());
    let level = chosen
        .and_then(|level| level.parse().ok())
        .unwrap_or(LevelFilter::INFO);
    // Libraries log URLs and frames at their lower levels, and those can hold credentials.
    let filter = Targets::new()
        .with_default(LevelFilter::WARN)
        .with_target("dsh", level);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(Log(progress.clone()))
        .log_internal_errors(false)
        .with_target(false)
        .with_ansi(io::stderr().is_terminal());
    tracing_subscriber::registry()
        .with(lines)
        .with(filter)
        .init();
    progress
}

struct Log(Option<Progress>);

impl<'a> MakeWriter<'a> for Log {
    type Writer = Box<dyn Write + 'a>;

    fn make_writer(&'a self) -> Self::Writer {
        match &self.0 {
            Some(progress) => Box::new(Above(progress)),
            None => Box::new(io::stderr()),
        }
    }

    fn make_writer_for(&'a self, event: &Metadata) -> Self::Writer {
        let is_starting = self.0.as_ref().is_some_and(Progress::is_one_line);
        let is_from = |logger: &&str| event.target().starts_with(logger);
        let is_step = *event.level() == Level::INFO && LOGGERS_OF_STEPS.iter().any(is_from);
        if is_starting && is_step {
            Box::new(io::sink())
        } else {
            self.make_writer()
        }
    }
}

struct Above<'a>(&'a Progress);

impl Write for Above<'_> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.above(|| io::stderr().write_all(line))?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
