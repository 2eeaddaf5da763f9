//! Finds, or makes, a Node that a release of dsh runs on.

mod requirement;

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, anyhow, bail};
use semver::Version;

pub use self::requirement::{Manifest, Requirement};
use super::child::Child;
use crate::{
    config::{DataDir, path_from_env, user_home},
    model::{Hint, Message},
    platform, text,
};

pub const NPM_SCRIPT: &str = "bin/npm-cli.js";
/// A conda environment cannot be moved into place, so this file marks one as whole.
const COMPLETE: &str = "complete";
const VERSION_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Node {
    pub path: PathBuf,
    pub version: Version,
}

pub fn advice(needed: &Requirement) -> Message {
    Hint::NoNode.after(message!("node-required", needed))
}

impl Node {
    /// A `DSH_NODE` that will not do is an error, not a reason to use another.
    pub async fn find(data: &DataDir, needed: &Requirement) -> anyhow::Result<Option<Self>> {
        if let Some(named) = path_from_env("DSH_NODE") {
            let node = Self::at(which::which(&named).unwrap_or(named.clone()), needed).await;
            return node.map(Some).map_err(|error| {
                anyhow!(Hint::BadNode.after(message!(
                    "node-unusable",
                    named = named.display(),
                    error = Message::from(&error)
                )))
            });
        }
        for path in candidates(data) {
            if let Ok(node) = Self::at(path, needed).await {
                return Ok(Some(node));
            }
        }
        Ok(None)
    }

    pub async fn find_or_make(
        data: &DataDir,
        needed: &Requirement,
        progress: impl Fn(Message),
    ) -> anyhow::Result<Self> {
        if let Some(node) = Self::find(data, needed).await? {
            return Ok(node);
        }
        let named = ["MAMBA_EXE", "CONDA_EXE"]
            .into_iter()
            .filter_map(path_from_env);
        let on_path = ["micromamba", "mamba", "conda"]
            .map(which::which)
            .into_iter()
            .flatten();
        let conda = on_path.chain(named).next();
        let Some((conda, major)) = conda.zip(needed.major_to_install()) else {
            bail!(Hint::NoNode.after(message!("node-missing", needed)));
        };
        progress(message!("node-installing", major, conda = conda.display()));

        // A whole one that does not fit stays, since an older dsh may be running on it.
        let mut prefixes = private_prefixes(data);
        let prefix = prefixes.find(|prefix| !prefix.join(COMPLETE).exists());
        let prefix = prefix.with_context(|| message!("node-folders-exhausted"))?;
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        let mut create = Command::new(&conda);
        create.args([
            "create",
            "-y",
            "-q",
            "--override-channels",
            "-c",
            "conda-forge",
        ]);
        create.arg(format!("nodejs={major}")).arg("-p").arg(&prefix);
        let made = Child::spawn(&create, &data.join("install.lock"))?
            .finish()
            .await;
        let failure = |error: anyhow::Error| {
            message!(
                "node-install-failed",
                conda = conda.display(),
                needed,
                error
            )
        };
        made.map_err(|error| anyhow!(Hint::NoNode.after(failure(error))))?;
        match Self::at(platform::conda_bin(&prefix).join(platform::NODE), needed).await {
            Ok(node) => {
                fs::write(prefix.join(COMPLETE), "")?;
                Ok(node)
            }
            Err(error) => {
                fs::remove_dir_all(&prefix)?;
                Err(error.context(message!("node-installed-unfit")))
            }
        }
    }

    async fn at(path: PathBuf, needed: &Requirement) -> anyhow::Result<Self> {
        let version = version_of(Command::new(&path)).await?;
        if !needed.allows(&version) {
            let fault = if needed.is_above(&version) {
                message!("node-too-old", version, needed)
            } else {
                message!("node-wrong-line", version, needed)
            };
            bail!(fault);
        }
        Ok(Self {
            path: std::path::absolute(path)?,
            version,
        })
    }

    pub fn command(&self) -> Command {
        Command::new(&self.path)
    }

    /// The folder of the npm that was installed with this Node.
    pub fn own_npm(&self) -> Option<PathBuf> {
        let real = dunce::canonicalize(&self.path).ok()?;
        let roots = real.ancestors().skip(1).take(2);
        let mut folders = roots.flat_map(|root| {
            [
                root.join("node_modules/npm"),
                root.join("lib/node_modules/npm"),
            ]
        });
        folders.find(|npm| npm.join(NPM_SCRIPT).is_file())
    }

    /// `PATH` with this Node first, for launchers that look it up by name.
    pub fn search_path(&self) -> OsString {
        let current = env::var_os("PATH").unwrap_or_default();
        if which::which("node").is_ok_and(|first| first == self.path) {
            return current;
        }
        let own = self.path.parent().map(Path::to_owned);
        let folders = own.into_iter().chain(env::split_paths(&current));
        env::join_paths(folders).unwrap_or_else(|_| current.clone())
    }
}

/// Runs `program --version`.
pub async fn version_of(program: Command) -> anyhow::Result<Version> {
    let name = program.get_program().display().to_string();
    let mut program = tokio::process::Command::from(program);
    let run = program
        .arg("--version")
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output();
    let output = tokio::time::timeout(VERSION_TIMEOUT, run).await;
    let output = output.with_context(|| message!("version-check-timed-out", name))?;
    let output = output.with_context(|| message!("program-spawn-failed", program = name))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let mut words = printed.split_whitespace();
    words
        .find_map(|word| word.trim_start_matches('v').parse().ok())
        .with_context(|| {
            let complaint = text::cut(String::from_utf8_lossy(&output.stderr).trim(), 1000);
            message!(
                "version-check-failed",
                name,
                status = output.status,
                complaint
            )
        })
}

fn private_prefixes(data: &DataDir) -> impl Iterator<Item = PathBuf> {
    let later = (2..10).map(|number| data.join(&format!("node-{number}")));
    [data.join("node")].into_iter().chain(later)
}

fn candidates(data: &DataDir) -> Vec<PathBuf> {
    let home = user_home();
    let or_home = |variable, folder| path_from_env(variable).unwrap_or_else(|| home.join(folder));
    let volta = or_home("VOLTA_HOME", ".volta");
    let mut folders = vec![volta.join("bin")];
    for brew in ["/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew"].map(Path::new) {
        folders.push(brew.join("bin"));
        let formulae = ["node", "node@26", "node@24", "node@22"];
        folders.extend(formulae.map(|formula| brew.join("opt").join(formula).join("bin")));
    }
    let stores = [
        or_home("NVM_DIR", ".nvm").join("versions/node"),
        volta.join("tools/image/node"),
    ];
    for store in stores.into_iter().chain(path_from_env("NVM_HOME")) {
        let entries = fs::read_dir(store).into_iter().flatten().flatten();
        let mut versions: Vec<_> = entries.map(|entry| entry.path()).collect();
        versions.sort();
        let newest_first = versions.into_iter().rev();
        folders.extend(newest_first.flat_map(|version| [version.join("bin"), version]));
    }
    folders.extend(path_from_env("ProgramFiles").map(|programs| programs.join("nodejs")));
    let private = private_prefixes(data).filter(|prefix| prefix.join(COMPLETE).exists());
    folders.extend(private.map(|prefix| platform::conda_bin(&prefix)));
    let usual = folders
        .into_iter()
        .map(|folder| folder.join(platform::NODE));
    let on_path = which::which_all("node").into_iter().flatten();
    on_path.chain(usual.filter(|path| path.is_file())).collect()
}
