//! Runs git with none of the user's configuration, and with a time limit.

use std::{
    ffi::OsStr,
    io::{Read, Seek, Write},
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};

const TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(1);
const NOWHERE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };
const SETTINGS: [&str; 6] = [
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.longpaths=true",
    "core.looseCompression=1",
    "user.name=dsh-gateway",
    "user.email=dsh-gateway@localhost",
];

pub struct Git {
    command: Command,
    input: Vec<u8>,
}

impl Git {
    pub fn within(folder: &Path) -> anyhow::Result<Self> {
        let program = which::which_global("git").with_context(|| message!("git-not-installed"))?;
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("GIT_") {
                command.env_remove(name);
            }
        }
        command
            .current_dir(folder)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_GLOBAL", NOWHERE);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        Ok(Self {
            command,
            input: Vec::new(),
        })
    }

    pub fn env(mut self, name: &str, path: &Path) -> Self {
        self.command.env(name, path);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// For `-z`.
    pub fn given(mut self, records: impl IntoIterator<Item: AsRef<str>>) -> Self {
        for record in records {
            self.input.extend(record.as_ref().bytes().chain([0]));
        }
        self
    }

    /// The output, or else the complaint of a git that did not exit with 0.
    pub fn attempt(mut self) -> anyhow::Result<Result<Vec<u8>, String>> {
        // Files, since a pipe would need a thread for each direction.
        let [mut input, mut output, mut errors] = [
            tempfile::tempfile()?,
            tempfile::tempfile()?,
            tempfile::tempfile()?,
        ];
        input.write_all(&self.input)?;
        input.rewind()?;
        self.command
            .stdin(input)
            .stdout(output.try_clone()?)
            .stderr(errors.try_clone()?);
        let mut git = self
            .command
            .spawn()
            .with_context(|| message!("git-spawn-failed"))?;
        let deadline = Instant::now() + TIMEOUT;
        let status = loop {
            if let Some(status) = git.try_wait()? {
                break status;
            }
            if Instant::now() > deadline {
                git.kill()?;
                git.wait()?;
                bail!(message!("git-timed-out", seconds = TIMEOUT.as_secs()));
            }
            std::thread::sleep(POLL);
        };
        let said = if status.success() {
            &mut output
        } else {
            &mut errors
        };
        let mut bytes = Vec::new();
        said.rewind()?;
        said.read_to_end(&mut bytes)?;
        Ok(if status.success() {
            Ok(bytes)
        } else {
            Err(String::from_utf8_lossy(&bytes).trim().to_owned())
        })
    }

    pub fn bytes(self) -> anyhow::Result<Vec<u8>> {
        self.attempt()?.map_err(|complaint| {
            anyhow::anyhow!(message!(
                "git-failed",
                complaint = crate::text::one_line(&complaint, 300)
            ))
        })
    }

    pub fn run(self) -> anyhow::Result<()> {
        self.bytes().map(drop)
    }

    pub fn line(self) -> anyhow::Result<String> {
        let line = String::from_utf8(self.bytes()?)?.trim_end().to_owned();
        ensure!(!line.is_empty(), message!("git-output-empty"));
        Ok(line)
    }

    /// For `-z`. A name that is not Unicode comes with U+FFFD, and then names no file.
    pub fn records(self) -> anyhow::Result<Vec<String>> {
        let output = self.bytes()?;
        Ok(String::from_utf8_lossy(&output)
            .split_terminator('\0')
            .map(str::to_owned)
            .collect())
    }
}
