//! `backup` and `forget`.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::{
    BadUsage,
    client::{Client, segment},
    print,
};
use crate::{config::DataDir, ledger::file, model::Forgotten};

#[derive(clap::Args)]
pub struct Backup {
    /// Where to write the copy. An earlier backup there is replaced [default: ledger-backup.sqlite in the data folder, which dsh's agent cannot read]
    file: Option<PathBuf>,
}

impl Backup {
    /// It reads the ledger's file itself, so it needs no running gateway.
    pub fn run(self, data: &DataDir) -> anyhow::Result<()> {
        let file = self.file.unwrap_or(data.join("ledger-backup.sqlite"));
        let (ledger, copy) = (data.ledger(), std::path::absolute(file)?);
        ensure!(
            data.has_had_ledger(),
            t!("ledger-not-found", path = data.path().display())
        );
        let is_in_use = copy
            .metadata()
            .is_ok_and(|found| found.is_dir() || found.len() > 0);
        if is_in_use && !file::is_backup_of(&ledger, &copy) {
            let why = t!("backup-target-exists", copy = copy.display());
            return Err(BadUsage(why).into());
        }
        file::back_up(&ledger, &copy)
            .with_context(|| t!("file-write-failed", file = copy.display()))?;
        print::line(&t!("backup-written", copy = copy.display()))
    }
}

#[derive(clap::Args)]
pub struct Forget {
    /// The session's id, as `ops` and `search` show it
    session: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Forget {
    pub async fn run(self, client: &Client) -> anyhow::Result<()> {
        let route = format!("sessions/{}/forget", segment(&self.session));
        let forgotten: Forgotten = client.json(client.post(&route)).await?;
        if self.json {
            return print::json(&forgotten);
        }
        print::line(&t!("session-forgotten", ops = forgotten.ops))
    }
}
