//! `skill`: installs the skill that teaches Claude Code to delegate to dsh.

use std::{fs, path::PathBuf};

use anyhow::Context;

use super::{BadUsage, print};
use crate::config::{path_from_env, user_home};

const SKILL: &str = include_str!("../../adapters/claude-code/SKILL.md");

#[derive(clap::Args)]
pub struct Skill {
    /// Install for this project only [default: for the user]
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = ".")]
    project: Option<PathBuf>,
}

impl Skill {
    pub fn run(self) -> anyhow::Result<()> {
        let claude = match self.project {
            Some(project) if !project.is_dir() => {
                return Err(BadUsage(t!("workdir-missing", folder = project.display())).into());
            }
            Some(project) => project.join(".claude"),
            None => {
                path_from_env("CLAUDE_CONFIG_DIR").unwrap_or_else(|| user_home().join(".claude"))
            }
        };
        let folder = claude.join("skills").join("dsh-gateway");
        let file = folder.join("SKILL.md");
        fs::create_dir_all(&folder)
            .with_context(|| t!("folder-create-failed", folder = folder.display()))?;
        // The user may have edited it.
        if fs::read(&file).is_ok_and(|present| present != SKILL.as_bytes()) {
            let backup_name = jiff::Timestamp::now().strftime("SKILL.md.%Y%m%dT%H%M%SZ.bak");
            let kept = folder.join(backup_name.to_string());
            fs::rename(&file, &kept)?;
            print::line(&t!("skill-previous-kept", kept = kept.display()))?;
        }
        fs::write(&file, SKILL).with_context(|| t!("file-write-failed", file = file.display()))?;
        print::line(&t!("skill-installed", file = file.display()))?;
        if which::which("dsh-gateway").is_err() {
            print::aside(&t!("skill-command-not-on-path"));
        }
        Ok(())
    }
}
