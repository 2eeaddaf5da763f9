//! Finds, or makes, a Node that is new enough for dsh.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use semver::Version;

use super::child::Child;
use crate::{
    config::{DataDir, path_from_env, user_home},
    platform,
    records::State,
    status::Status,
};

/// On anything older dsh prints nothing and exits 0.
const OLDEST: Version = Version::new(22, 19, 0);
pub const NPM_SCRIPT: &str = "bin/npm-cli.js";
const ADVICE: &str = "Install Node 22.19 or later (https://nodejs.org, or `brew install node`, \
                      `winget install OpenJS.NodeJS.LTS`), or set DSH_NODE to one";

#[derive(Clone)]
pub struct Node {
    pub path: PathBuf,
    pub version: Version,
}

impl Node {
    /// A `DSH_NODE` that will not do is an error, not a reason to use another.
    pub async fn find(data: &DataDir) -> anyhow::Result<Option<Self>> {
        if let Some(named) = path_from_env("DSH_NODE") {
            let node = Self::at(which::which(&named).unwrap_or(named.clone())).await;
            return node.map(Some).with_context(|| format!("DSH_NODE is {}", named.display()));
        }
        for path in candidates(data) {
            if let Ok(node) = Self::at(path).await {
                return Ok(Some(node));
            }
        }
        Ok(None)
    }

    pub async fn find_or_make(data: &DataDir, status: &Status) -> anyhow::Result<Self> {
        if let Some(node) = Self::find(data).await? {
            return Ok(node);
        }
        let named = ["MAMBA_EXE", "CONDA_EXE"].into_iter().filter_map(path_from_env);
        let on_path = ["micromamba", "mamba", "conda"].into_iter().filter_map(|name| which::which(name).ok());
        let Some(conda) = on_path.chain(named).next() else { bail!("dsh needs Node. {ADVICE}") };
        status.set(State::Installing, format!("installing a private Node with {}", conda.display()));

        // An environment cannot be moved into place, so a file marks it as whole.
        let prefix = data.join("node");
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        let mut create = Command::new(&conda);
        create.args(["create", "-y", "-q", "--override-channels", "-c", "conda-forge", "nodejs=24", "-p"]).arg(&prefix);
        let made = Child::spawn(&create, &data.join("install.lock"))?.finish().await;
        made.with_context(|| format!("{} could not install Node. {ADVICE}", conda.display()))?;
        let node = Self::at(platform::conda_bin(&prefix).join(platform::NODE)).await?;
        fs::write(prefix.join("complete"), "")?;
        Ok(node)
    }

    async fn at(path: PathBuf) -> anyhow::Result<Self> {
        let version = version_of(Command::new(&path)).await?;
        ensure!(version >= OLDEST, "Node {version} is too old for dsh. {ADVICE}");
        Ok(Self { path: std::path::absolute(path)?, version })
    }

    pub fn command(&self) -> Command {
        Command::new(&self.path)
    }

    /// The folder of the npm that was installed with this Node.
    pub fn own_npm(&self) -> Option<PathBuf> {
        let real = dunce::canonicalize(&self.path).ok()?;
        let folders = real
            .ancestors()
            .skip(1)
            .take(2)
            .flat_map(|it| [it.join("node_modules/npm"), it.join("lib/node_modules/npm")]);
        folders.into_iter().find(|npm| npm.join(NPM_SCRIPT).is_file())
    }

    /// `PATH` with this Node first, for launchers that look it up by name.
    pub fn search_path(&self) -> OsString {
        let current = env::var_os("PATH").unwrap_or_default();
        if which::which("node").is_ok_and(|first| first == self.path) {
            return current;
        }
        let folders = self.path.parent().map(Path::to_owned).into_iter().chain(env::split_paths(&current));
        env::join_paths(folders).unwrap_or_else(|_| current.clone())
    }
}

/// Runs `program --version`.
pub async fn version_of(program: Command) -> anyhow::Result<Version> {
    let name = program.get_program().display().to_string();
    let mut program = tokio::process::Command::from(program);
    let run = program.arg("--version").stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(Duration::from_secs(60), run).await;
    let output = output.with_context(|| format!("{name} hangs"))?.with_context(|| format!("cannot run {name}"))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let version = printed.split_whitespace().find_map(|word| word.trim_start_matches('v').parse().ok());
    version.with_context(|| {
        let complaint = crate::text::cut(String::from_utf8_lossy(&output.stderr).trim(), 1000);
        format!("{name} printed no version ({}). {complaint}", output.status)
    })
}

fn candidates(data: &DataDir) -> Vec<PathBuf> {
    let home = user_home();
    let or_home = |variable, folder| path_from_env(variable).unwrap_or_else(|| home.join(folder));
    let volta = or_home("VOLTA_HOME", ".volta");
    let mut folders = vec![volta.join("bin")];
    for brew in ["/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew"] {
        folders
            .extend(["bin", "opt/node/bin", "opt/node@24/bin", "opt/node@22/bin"].map(|it| Path::new(brew).join(it)));
    }
    let version_stores = [or_home("NVM_DIR", ".nvm").join("versions/node"), volta.join("tools/image/node")];
    for store in version_stores.into_iter().chain(path_from_env("NVM_HOME")) {
        let mut versions: Vec<_> = fs::read_dir(store).into_iter().flatten().flatten().map(|it| it.path()).collect();
        versions.sort();
        folders.extend(versions.into_iter().rev().flat_map(|version| [version.join("bin"), version]));
    }
    folders.extend(path_from_env("ProgramFiles").map(|programs| programs.join("nodejs")));
    if data.join("node").join("complete").exists() {
        folders.push(platform::conda_bin(&data.join("node")));
    }
    let usual = folders.into_iter().map(|folder| folder.join(platform::NODE)).filter(|path| path.is_file());
    which::which_all("node").into_iter().flatten().chain(usual).collect()
}
