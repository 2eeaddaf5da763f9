//! Finds the project of each folder that dsh has worked in, and drops old snapshots and attachments.

use std::{fs, path::Path, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, timeout};

use super::{Checkpoints, WORKTREES, base_of};
use crate::{
    changes::{self, Store},
    model::Problem,
    platform::blocking,
};

const PAUSE: Duration = Duration::from_secs(5);
/// Not at once, since a start has better things to do.
const FIRST_SWEEP: Duration = Duration::from_secs(600);
const SWEEP_EVERY: Duration = Duration::from_secs(86_400);

impl Checkpoints {
    pub async fn keep_house(self: Arc<Self>) {
        let mut changes = self.ledger.changes();
        let mut sweep_at = Instant::now() + FIRST_SWEEP;
        loop {
            // A ledger that fails says so in health.
            let _ = self.place_folders().await;
            if Instant::now() >= sweep_at {
                sweep_at = Instant::now() + SWEEP_EVERY;
                if let Err(error) = self.sweep().await {
                    tracing::warn!("cannot drop old snapshots: {error}");
                }
            }
            sleep(PAUSE).await;
            let _ = timeout(FIRST_SWEEP, changes.changed()).await;
        }
    }

    pub async fn place_folders(&self) -> Result<(), Problem> {
        let folders = self.ledger.read(|db| db.folders().unplaced()).await?;
        if folders.is_empty() {
            return Ok(());
        }
        let place = |folder: String| {
            let project = if Path::new(&folder).is_absolute() {
                changes::project_of(&folder)
            } else {
                folder.clone()
            };
            (folder, project)
        };
        let placed: Vec<_> = blocking(move || folders.into_iter().map(place).collect()).await?;
        let stored = self.ledger.write(move |db| {
            placed
                .iter()
                .try_for_each(|(folder, project)| db.folders().set_project(folder, project))
        });
        Ok(stored.await?)
    }

    async fn sweep(&self) -> Result<(), Problem> {
        for project in self.ledger.read(|db| db.folders().projects()).await? {
            if !Store::exists(&self.data, Path::new(&project)) {
                continue;
            }
            let worktrees = self.data.join(WORKTREES);
            let swept = self.with_store(&project, move |store| {
                // A worktree can be applied for as long as it is there.
                let in_use: Vec<_> = entries(&worktrees)
                    .map(|entry| base_of(&entry.path()))
                    .collect();
                store.expire(&in_use)
            });
            swept.await?;
        }
        let data = self.data.clone();
        blocking(move || {
            let is_old = |entry: &fs::DirEntry| {
                let age = entry
                    .metadata()
                    .and_then(|found| found.modified())
                    .ok()
                    .and_then(|time| time.elapsed().ok());
                age > Some(changes::KEPT_FOR)
            };
            for old in entries(&data.attachments()).filter(is_old) {
                let _ = fs::remove_dir_all(old.path());
            }
            // Only one that was never filled is empty.
            for old in entries(&data.join(WORKTREES)).filter(is_old) {
                let _ = fs::remove_dir(old.path());
            }
        })
        .await
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
