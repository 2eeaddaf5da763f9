//! Which dsh to launch and on which home. The first choice is remembered, so that sessions never seem to vanish.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, bail};
use semver::Version;
use serde::{Deserialize, Serialize};

use super::install::locked_release;
use crate::{
    config::{DataDir, Settings, path_from_env},
    dsh::home,
    platform, text,
};

const FILE: &str = "dsh.json";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    Program(PathBuf),
    /// Installed in the data folder.
    Release(Version),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Remembered {
    source: Source,
    private_home: bool,
    /// The newest release that has run on each home.
    homes: BTreeMap<PathBuf, Version>,
}

pub struct Choice {
    pub source: Source,
    pub home: PathBuf,
    /// A release that the settings want in place of `source`.
    pub switch_to: Option<Version>,
    data: DataDir,
    remembered: Remembered,
}

impl Choice {
    pub fn make(data: &DataDir, settings: &Settings) -> anyhow::Result<Self> {
        let named = settings.dsh.as_ref().map(|path| {
            let found = if path.is_file() { std::path::absolute(path).ok() } else { which::which(path).ok() };
            found.map(Source::Program).with_context(|| format!("there is no dsh at {}", path.display()))
        });
        let named = named.transpose()?;
        let on_path = || which::which("dsh").ok().map(Source::Program);
        let file = data.join(FILE);
        let remembered = if file.exists() {
            serde_json::from_str(&text::read(&file)?).with_context(|| format!("{} is damaged", file.display()))?
        } else {
            let source = named.clone().or(settings.dsh_version.clone().map(Source::Release)).or_else(on_path);
            let source = source.unwrap_or_else(|| Source::Release(locked_release()));
            Remembered { private_home: matches!(source, Source::Release(_)), source, homes: BTreeMap::new() }
        };
        let source = match (named, &remembered.source, &settings.dsh_version) {
            (Some(named), ..) => named,
            // Nothing has run yet, so there is nothing to move from.
            (None, _, Some(wanted)) if remembered.homes.is_empty() => Source::Release(wanted.clone()),
            (None, Source::Program(path), _) if !path.is_file() => on_path().with_context(|| {
                format!("the dsh that this data folder uses, {}, is gone; reinstall it or pass --dsh", path.display())
            })?,
            (None, source, _) => source.clone(),
        };
        let usual = if remembered.private_home { data.join("dsh-home") } else { home::users_own() };
        let home =
            std::path::absolute(settings.dsh_home.clone().or_else(|| path_from_env("DSH_HOME")).unwrap_or(usual))?;
        let switch_to = settings.dsh_version.clone().filter(|wanted| source != Source::Release(wanted.clone()));
        Ok(Self { source, home, switch_to, data: data.clone(), remembered })
    }

    pub fn refuse_shared_home(&self) -> anyhow::Result<()> {
        let Some(pid) = home::other_user_of(&self.home) else { return Ok(()) };
        bail!(
            "another dsh (process {pid}) is using {}, and two processes damage a home. Quit it; or attach to it with \
             `--upstream <the URL that it printed>`; or give the gateway a private home with `--dsh-home <an empty folder>`",
            self.home.display()
        )
    }

    pub fn refuse_newer_home(&self, release: &Version) -> anyhow::Result<()> {
        let needed = home::oldest_reader(&self.home).max(self.remembered.homes.get(&self.home).cloned());
        let Some(needed) = needed.filter(|needed| needed > release) else { return Ok(()) };
        bail!(
            "{} was written by a newer dsh, and dsh {release} would fail on it or damage it. \
             Use dsh {} or later, or another home with --dsh-home",
            self.home.display(),
            needed.to_string().trim_end_matches("-0")
        )
    }

    /// Records that `release` has booted on the home.
    pub fn remember(&mut self, release: &Version) {
        self.remembered.source = self.source.clone();
        self.remembered.homes.insert(self.home.clone(), release.clone());
        let write = || {
            anyhow::Ok(platform::write_private(&self.data.join(FILE), serde_json::to_vec_pretty(&self.remembered)?)?)
        };
        if let Err(error) = write() {
            tracing::warn!(%error, "cannot write {FILE}");
        }
    }
}
