//! A program run under a keeper, with its output as lines.

use std::{
    collections::VecDeque,
    path::Path,
    process::{Command, Stdio},
    sync::LazyLock,
    time::Duration,
};

use anyhow::{Context, anyhow};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader},
    process::ChildStdin,
    sync::mpsc,
    task::JoinSet,
    time::timeout,
};

use crate::{dsh::Address, platform::keepers, text};

const MAX_LINE: u64 = 16 * 1024;
const TAIL_LINES: usize = 20;
const TAIL_LINE_CHARS: usize = 300;
/// With this many lines unread, the program waits.
const QUEUED_LINES: usize = 256;
/// How long output is awaited once the keeper has ended. A descendant that escaped could hold the
/// pipes open for ever.
const LAST_OUTPUT_TIMEOUT: Duration = Duration::from_millis(200);

/// Read once: after the binary is replaced on disk, Linux reports its path as deleted.
static THIS_PROGRAM: LazyLock<Option<std::path::PathBuf>> =
    LazyLock::new(|| std::env::current_exe().ok());

pub fn this_program() -> anyhow::Result<&'static Path> {
    THIS_PROGRAM
        .as_deref()
        .with_context(|| t!("own-executable-unknown"))
}

/// Dropping it ends the program and all that it started.
pub struct Child {
    keeper: tokio::process::Child,
    /// Closing it tells the keeper to end the program.
    keeper_stdin: Option<ChildStdin>,
    lines: mpsc::Receiver<String>,
    tail: VecDeque<String>,
    _readers: JoinSet<()>,
}

impl Child {
    /// Programs that share `lock` run one after another.
    pub fn spawn(program: &Command, lock: &Path) -> anyhow::Result<Self> {
        let mut keeper = Command::new(this_program()?);
        keeper
            .arg("keep")
            .arg(lock)
            .arg("--")
            .arg(program.get_program())
            .args(program.get_args());
        for (name, value) in program.get_envs() {
            match value {
                Some(value) => keeper.env(name, value),
                None => keeper.env_remove(name),
            };
        }
        if let Some(folder) = program.get_current_dir() {
            keeper.current_dir(folder);
        }
        keeper
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut keeper = keepers::spawn(keeper).with_context(|| t!("keeper-spawn-failed"))?;
        let (sender, lines) = mpsc::channel(QUEUED_LINES);
        let mut readers = JoinSet::new();
        if let Some(stdout) = keeper.stdout.take() {
            readers.spawn(read_lines(stdout, sender.clone()));
        }
        if let Some(stderr) = keeper.stderr.take() {
            readers.spawn(read_lines(stderr, sender));
        }
        Ok(Self {
            keeper_stdin: keeper.stdin.take(),
            keeper,
            lines,
            tail: VecDeque::new(),
            _readers: readers,
        })
    }

    /// The gate takes the connections of every other child for dsh's.
    pub fn let_through_the_gate(&self) {
        if let Some(id) = self.keeper.id() {
            keepers::forget(id);
        }
    }

    /// The next line of output, or `None` once the program has ended.
    pub async fn line(&mut self) -> Option<String> {
        let line = tokio::select! {
            biased;
            line = self.lines.recv() => line,
            _ = self.keeper.wait() => timeout(LAST_OUTPUT_TIMEOUT, self.lines.recv()).await.ok()?,
        }?;
        if self.tail.len() == TAIL_LINES {
            self.tail.pop_front();
        }
        let redacted = Address::redact(&line);
        self.tail.push_back(text::cut(&redacted, TAIL_LINE_CHARS));
        Some(line)
    }

    /// Waits for the end. An error holds the exit status and the last output.
    pub async fn finish(mut self) -> anyhow::Result<String> {
        while self.line().await.is_some() {}
        let status = self.keeper.wait().await?;
        let tail = Vec::from(self.tail).join("\n");
        if status.success() {
            Ok(tail)
        } else {
            Err(anyhow!("{status}\n{tail}"))
        }
    }

    pub async fn stop(mut self) {
        drop(self.keeper_stdin.take());
        // Its exit status means nothing once it was told to stop.
        let _ = self.finish().await;
    }
}

async fn read_lines(pipe: impl AsyncRead + Unpin, lines: mpsc::Sender<String>) {
    let mut pipe = BufReader::new(pipe);
    let mut line = Vec::new();
    loop {
        let read = (&mut pipe)
            .take(MAX_LINE)
            .read_until(b'\n', &mut line)
            .await;
        if matches!(read, Ok(0) | Err(_)) {
            return;
        }
        let shown = text::visible(String::from_utf8_lossy(&line).trim_end());
        // The receiver outlives this task.
        let _ = lines.send(shown).await;
        line.clear();
    }
}
