//! Starts one dsh process and waits until it listens.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::{Context, anyhow, bail};
use semver::Version;

use super::{
    child::Child,
    choice::Source,
    install,
    node::{Node, version_of},
};
use crate::{
    config::DataDir,
    dsh::{Address, Link, Probe},
    platform,
    status::Status,
};

const SCRIPTS: [&str; 3] = ["js", "mjs", "cjs"];
const SEARCH_PATCH: &str = include_str!("../../patches/session-query.patch.yml");
/// A first start on Windows, under a virus scanner, is reported to take a minute.
const BOOT_LIMIT: Duration = Duration::from_secs(180);
/// dsh can crash just after it prints its address.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// A dsh that is on disk and runs.
pub struct Launcher {
    pub release: Version,
    /// See [`Launcher::serve_remote_users`].
    remote_users: bool,
    program: Program,
    data: DataDir,
}

enum Program {
    Script(Node, PathBuf),
    /// It may bring its own Node, or look one up.
    Executable(Option<Node>, PathBuf),
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    dunce::canonicalize(path).is_ok_and(|real| {
        real.extension().is_some_and(|it| extensions.iter().any(|name| it.eq_ignore_ascii_case(name)))
    })
}

/// npm's launcher on Windows is a `.cmd`.
fn needs_node(path: &Path) -> bool {
    has_extension(path, &SCRIPTS) || has_extension(path, &["cmd"])
}

pub async fn release_at(data: &DataDir, path: &Path) -> anyhow::Result<Version> {
    Program::at(path, Node::find(data).await?)?.release(data).await
}

impl Program {
    fn at(path: &Path, node: Option<Node>) -> anyhow::Result<Self> {
        Ok(match node {
            Some(node) if has_extension(path, &SCRIPTS) => Self::Script(node, dunce::canonicalize(path)?),
            node => Self::Executable(node, path.to_owned()),
        })
    }

    async fn release(&self, data: &DataDir) -> anyhow::Result<Version> {
        let release = version_of(self.command(&data.join("dsh-start"))).await;
        release.context("dsh does not run; it needs Node 22.19 or later (see DSH_NODE)")
    }

    fn command(&self, home: &Path) -> Command {
        let mut command;
        match self {
            Program::Script(node, script) => {
                command = node.command();
                command.arg(script);
            }
            Program::Executable(node, path) => {
                command = Command::new(path);
                command.envs(node.iter().map(|node| ("PATH", node.search_path())));
            }
        }
        command.env("DSH_HOME", home);
        command
    }
}

impl Launcher {
    /// Installs whatever `source` still lacks.
    pub async fn prepare(
        data: &DataDir,
        source: &Source,
        status: &Status,
        progress: impl Fn(String),
    ) -> anyhow::Result<Self> {
        let program = match source {
            Source::Release(release) => {
                let node = Node::find_or_make(data, status).await?;
                install::ensure(data, &node, release, progress).await?;
                Program::Script(node, install::entry(data, release))
            }
            Source::Program(path) if needs_node(path) => {
                Program::at(path, Some(Node::find_or_make(data, status).await?))?
            }
            Source::Program(path) => Program::at(path, Node::find(data).await?)?,
        };
        let release = program.release(data).await?;
        Ok(Self { release, remote_users: false, program, data: data.clone() })
    }

    /// dsh's native folder dialog opens on this machine's screen, where someone on a phone cannot see it.
    pub fn serve_remote_users(self, remote_users: bool) -> Self {
        Self { remote_users, ..self }
    }

    pub async fn boot(&self, home: &Path, lock: &str) -> anyhow::Result<(Child, Address)> {
        // dsh reads `.env` from where it starts, for every session, so that is an empty folder.
        let (start, patch) = (self.data.join("dsh-start"), self.data.join("session-query.patch.yml"));
        fs::create_dir_all(&start)?;
        platform::create_private_dir(home).with_context(|| format!("cannot create {}", home.display()))?;
        if fs::read_to_string(&patch).ok().as_deref() != Some(SEARCH_PATCH) {
            platform::write_private(&patch, SEARCH_PATCH)?;
        }
        let mut dsh = self.program.command(home);
        dsh.args(["--profile", "web", "--patch"]).arg(patch).args(["--no-open", "--port", "0"]).current_dir(start);
        let mut default_env = |name, value| {
            if std::env::var_os(name).is_none() {
                dsh.env(name, value);
            }
        };
        default_env("DSH_TELEMETRY_DISABLED", "1");
        if self.remote_users {
            default_env("SSH_CONNECTION", "127.0.0.1 0 127.0.0.1 0");
        }

        let mut child = Child::spawn(&dsh, &self.data.join(lock))?;
        let listening = async {
            while let Some(line) = child.line().await {
                match Address::from_output(&line) {
                    Some(address) => return Some(address),
                    None => log_output(&line),
                }
            }
            None
        };
        match tokio::time::timeout(BOOT_LIMIT, listening).await {
            Ok(Some(address)) => Ok((child, address)),
            Ok(None) => Err(exit_of(child).await),
            Err(_) => bail!("dsh printed no address within {} s", BOOT_LIMIT.as_secs()),
        }
    }

    /// Boots, and makes sure that dsh stays up and can be observed.
    pub async fn boot_and_check(&self, home: &Path, lock: &str) -> anyhow::Result<(Child, Address)> {
        let (mut child, address) = self.boot(home, lock).await?;
        if tokio::time::timeout(SETTLING_TIME, log_to_end(&mut child)).await.is_ok() {
            return Err(exit_of(child).await);
        }
        let scratch = tempfile::tempdir_in(self.data.path())?;
        let link = Link::new(scratch.path().join("cookie"));
        link.point_at(Some(address.clone()));
        let failure = match link.probe(&link.route().context("dsh printed an unusable address")?).await {
            Ok(Probe::Known { .. }) => return Ok((child, address)),
            Ok(Probe::Unknown(why)) => anyhow!("this gateway cannot observe it: {why}"),
            Err(error) => error.into(),
        };
        child.stop().await;
        Err(failure)
    }
}

pub async fn log_to_end(child: &mut Child) {
    while let Some(line) = child.line().await {
        log_output(&line);
    }
}

fn log_output(line: &str) {
    tracing::info!(target: "dsh", "{}", Address::redact(line));
}

pub async fn exit_of(child: Child) -> anyhow::Error {
    match child.finish().await {
        Ok(output) => anyhow!("dsh ended by itself\n{output}"),
        Err(error) => anyhow!("dsh ended with {error}"),
    }
}
