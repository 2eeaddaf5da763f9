//! Which dsh to launch, on which home and at which port. All three are remembered, so that
//! sessions never seem to vanish.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, bail};
use semver::Version;
use serde::{Deserialize, Serialize};

use super::program::Source;
use crate::{
    config::{DataDir, Settings, path_from_env, values::WantedRelease},
    dsh::home,
    model::Hint,
    platform, text,
};

const FILE: &str = "dsh.json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Remembered {
    source: Source,
    /// Whether the usual home is the one in the data folder.
    private_home: bool,
    /// The home in use, where that is not the usual one.
    home: Option<PathBuf>,
    /// `DSH_HOME` at the last start. Only a change to it overrides `home`.
    home_variable: Option<PathBuf>,
    /// dsh 0.1.0 puts its URL in the system prompt, so a new port would empty every prompt cache.
    port: Option<u16>,
    /// Format 1 kept each home's newest release here. They move into the homes at the first save.
    #[serde(default, skip_serializing)]
    homes: BTreeMap<PathBuf, Version>,
}

pub struct Choice {
    /// `None` until a first start has settled on one of npm's releases.
    pub source: Option<Source>,
    pub home: PathBuf,
    pub port: Option<u16>,
    /// A release that the settings want in place of `source`.
    pub switch_to: Option<WantedRelease>,
    data: DataDir,
    private_home: bool,
    home_variable: Option<PathBuf>,
    unstamped_homes: BTreeMap<PathBuf, Version>,
}

fn dsh_on_path() -> Option<Source> {
    which::which("dsh").ok().map(Source::Program)
}

fn usual_home(data: &DataDir, private: bool) -> PathBuf {
    if private {
        data.join("dsh-home")
    } else {
        home::users_own()
    }
}

impl Choice {
    pub fn make(data: &DataDir, settings: &Settings) -> anyhow::Result<Self> {
        Self::make_with(data, settings, path_from_env("DSH_HOME"))
    }

    fn make_with(
        data: &DataDir,
        settings: &Settings,
        home_variable: Option<PathBuf>,
    ) -> anyhow::Result<Self> {
        let remembered = Remembered::read(data)?;
        let source = Self::source(settings, remembered.as_ref())?;
        let private_home = match &remembered {
            Some(remembered) => remembered.private_home,
            None => !matches!(source, Some(Source::Program(_))),
        };
        let usual = usual_home(data, private_home);
        let kept = remembered
            .as_ref()
            .and_then(|remembered| remembered.home(&usual));
        let is_new = |variable: &PathBuf| {
            let former = remembered
                .as_ref()
                .and_then(|before| before.home_variable.as_ref());
            former != Some(variable)
        };
        let overridden = settings
            .dsh_home
            .clone()
            .or(home_variable.clone().filter(is_new));
        let switch_to = settings
            .dsh_version
            .clone()
            .filter(|wanted| match (wanted, &source) {
                (WantedRelease::Exact(wanted), Some(Source::Release(release))) => wanted != release,
                (_, source) => source.is_some(),
            });
        Ok(Self {
            source,
            home: std::path::absolute(overridden.or(kept).unwrap_or(usual))?,
            port: remembered.as_ref().and_then(|remembered| remembered.port),
            switch_to,
            data: data.clone(),
            private_home,
            home_variable,
            unstamped_homes: remembered
                .map(|remembered| remembered.homes)
                .unwrap_or_default(),
        })
    }

    fn source(
        settings: &Settings,
        remembered: Option<&Remembered>,
    ) -> anyhow::Result<Option<Source>> {
        if let Some(named) = &settings.dsh {
            return Source::named(named).map(Some);
        }
        Ok(
            match (
                remembered.map(|remembered| &remembered.source),
                &settings.dsh_version,
            ) {
                (None, Some(WantedRelease::Exact(release))) => {
                    Some(Source::Release(release.clone()))
                }
                (None, Some(WantedRelease::Latest)) => None,
                (None, None) => dsh_on_path(),
                (Some(Source::Program(path)), _) if !path.is_file() => {
                    let gone = message!("remembered-dsh-missing", path = path.display());
                    Some(dsh_on_path().context(Hint::DshMissing.after(gone))?)
                }
                (Some(source), _) => Some(source.clone()),
            },
        )
    }

    pub fn refuse_shared_home(&self) -> anyhow::Result<()> {
        let Some(pid) = home::other_user_of(&self.home) else {
            return Ok(());
        };
        let home = self.home.display();
        bail!(Hint::HomeInUse.after(message!("home-in-use", pid, home)))
    }

    pub fn refuse_newer_home(&self, release: &Version) -> anyhow::Result<()> {
        let unstamped = self.unstamped_homes.get(&self.home).cloned();
        let needed = home::oldest_reader(&self.home).max(unstamped);
        let Some(needed) = needed.filter(|needed| needed > release) else {
            return Ok(());
        };
        let (home, needed) = (self.home.display(), needed.to_string());
        let needed = needed.trim_end_matches("-0");
        bail!(Hint::HomeTooNew.after(message!("home-too-new", home, release, needed)))
    }

    /// Records that `source` has booted.
    pub fn remember(&mut self, source: Source) {
        self.source = Some(source.clone());
        if let Err(error) = self.save(source) {
            tracing::warn!("cannot write {FILE}: {error}");
        }
    }

    fn save(&mut self, source: Source) -> anyhow::Result<()> {
        for (home, release) in self
            .unstamped_homes
            .iter()
            .filter(|(home, _)| home.is_dir())
        {
            home::stamp(home, release)?;
        }
        self.unstamped_homes.clear();
        let usual = usual_home(&self.data, self.private_home);
        let remembered = Remembered {
            source,
            private_home: self.private_home,
            home: Some(self.home.clone()).filter(|home| *home != usual),
            home_variable: self.home_variable.clone(),
            port: self.port,
            homes: BTreeMap::new(),
        };
        Ok(platform::write_private(
            &self.data.join(FILE),
            serde_json::to_vec_pretty(&remembered)?,
        )?)
    }
}

impl Remembered {
    fn read(data: &DataDir) -> anyhow::Result<Option<Self>> {
        let file = data.join(FILE);
        if !file.exists() {
            return Ok(None);
        }
        let damaged = || message!("dsh-choice-file-damaged", file = file.display());
        serde_json::from_str(&text::read(&file)?).with_context(damaged)
    }

    fn home(&self, usual: &PathBuf) -> Option<PathBuf> {
        // Format 1 did not say which home was in use, unless there was only ever one.
        let only = self
            .homes
            .keys()
            .next()
            .filter(|only| self.homes.len() == 1 && only.is_dir());
        self.home
            .clone()
            .or(only.filter(|only| *only != usual).cloned())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    /// Starts with a flag and a variable, and returns the name of the home that is used.
    fn start(data: &DataDir, flag: Option<&str>, variable: Option<&str>) -> String {
        let release = Version::new(0, 2, 1);
        let settings = Settings {
            dsh_home: flag.map(|name| data.join(name)),
            dsh_version: Some(WantedRelease::Exact(release.clone())),
            ..Settings::default()
        };
        let variable = variable.map(|name| data.join(name));
        let mut choice = Choice::make_with(data, &settings, variable).unwrap();
        choice.remember(Source::Release(release));
        choice
            .home
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned()
    }

    fn data_in(folder: &Path) -> DataDir {
        DataDir::new(Some(folder.to_owned())).unwrap()
    }

    #[test]
    fn a_home_stays_until_another_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let data = data_in(folder.path());
        for (flag, variable, expected) in [
            (None, None, "dsh-home"),
            (Some("flag"), None, "flag"),
            (None, None, "flag"),
            (None, Some("variable"), "variable"),
            (Some("flag"), Some("variable"), "flag"),
            (None, Some("variable"), "flag"),
            (None, Some("changed"), "changed"),
            (Some("dsh-home"), None, "dsh-home"),
            (None, None, "dsh-home"),
        ] {
            assert_eq!(
                start(&data, flag, variable),
                expected,
                "{flag:?} {variable:?}"
            );
        }
    }

    #[test]
    fn the_home_and_its_release_survive_from_format_1() {
        let folder = tempfile::tempdir().unwrap();
        let data = data_in(folder.path());
        let home = data.join("chosen");
        std::fs::create_dir(&home).unwrap();
        let homes = BTreeMap::from([(&home, "0.3.0")]);
        let source = serde_json::json!({"release": "0.2.1"});
        let format_1 = serde_json::json!({"source": source, "privateHome": true, "homes": homes});
        std::fs::write(data.join(FILE), format_1.to_string()).unwrap();
        assert_eq!(start(&data, None, None), "chosen");
        assert_eq!(home::oldest_reader(&home), Some(Version::new(0, 3, 0)));
    }
}
