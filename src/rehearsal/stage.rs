//! A scratch folder, and a dsh in it that can reach only the scripted model.

use std::{
    ffi::OsString,
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::Context;

use crate::{
    config::DataDir,
    platform,
    supervisor::{Launch, Program, RunningDsh, free_port},
};

/// Variables that could point dsh at the user's own data, accounts or network.
const WITHHELD_PREFIXES: [&str; 4] = ["DSH_", "DEEPSEEK_", "XDG_", "OTEL_"];
const WITHHELD_WORDS: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "PROXY"];

/// Removed when it is dropped. What a kill leaves behind is removed by the next rehearsal.
pub struct Stage {
    root: PathBuf,
    /// Of the gateway that takes part.
    pub data: DataDir,
    /// Where the agent works.
    pub project: PathBuf,
    /// By which the command line tells that a gateway runs there.
    _gateway_lock: File,
    _lock: File,
}

impl Stage {
    /// In the data folder, since dsh's sandbox hides the system's temporary one.
    pub fn set(within: &DataDir) -> anyhow::Result<Self> {
        within.create()?;
        let lock = platform::create_private_file(&within.join("stage.lock"))?;
        lock.lock()?;
        let root = within.join("stage");
        if root.exists() {
            fs::remove_dir_all(&root)
                .with_context(|| t!("removal-failed", path = root.display()))?;
        }
        // With a `.git` of its own, dsh does not take a repository above it for the project.
        for folder in ["gateway", "project/.git", "user", "temp"] {
            platform::create_private_dir(&root.join(folder))?;
        }
        let data = DataDir::new(Some(root.join("gateway")))?;
        Ok(Self {
            _gateway_lock: data.lock()?,
            data,
            project: root.join("project"),
            root,
            _lock: lock,
        })
    }

    pub async fn boot(&self, program: &Program, model_url: &str) -> anyhow::Result<RunningDsh> {
        let (home, user) = (self.root.join("home"), self.root.join("user"));
        let withheld = std::env::vars_os()
            .map(|(name, _)| name)
            .filter(is_withheld);
        let mut environment: Vec<_> = withheld.map(|name| (name, None)).collect();
        let mut set =
            |name: &str, value: &Path| environment.push((name.into(), Some(value.into())));
        for (name, value) in [
            ("DEEPSEEK_API_KEY", "sk-rehearsal"),
            ("DEEPSEEK_BASE_URL", model_url),
            ("DEEPSEEK_SEARCH_BASE_URL", model_url),
            ("DSH_TELEMETRY_DISABLED", "1"),
            // Whatever else dsh would fetch goes to the model too, which refuses it.
            ("HTTP_PROXY", model_url),
            ("HTTPS_PROXY", model_url),
            ("NO_PROXY", "127.0.0.1,localhost"),
            ("NODE_USE_ENV_PROXY", "1"),
        ] {
            set(name, Path::new(value));
        }
        set("DSH_HOME", &home);
        set("GIT_CEILING_DIRECTORIES", &self.root);
        for name in ["TMPDIR", "TEMP", "TMP"] {
            set(name, &self.root.join("temp"));
        }
        let scratch_user = [("HOME", user.as_path()), ("USERPROFILE", user.as_path())];
        if program.runs_with(&home, &scratch_user).await {
            scratch_user
                .into_iter()
                .for_each(|(name, value)| set(name, value));
        }
        Launch {
            program,
            data: &self.data,
            home: &home,
            port: free_port(None)?,
            hana_home: &user.join(".hanako"),
            layers_off: &[],
            places: Default::default(),
            environment,
        }
        .boot()
        .await
    }
}

fn is_withheld(name: &OsString) -> bool {
    let name = name.to_string_lossy().to_uppercase();
    WITHHELD_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
        || WITHHELD_WORDS.iter().any(|word| name.contains(word))
}

impl Drop for Stage {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.root);
    }
}
