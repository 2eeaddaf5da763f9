//! Keeps the store within its room and its time, gives memory back, and finds the project of each
//! folder that dsh has worked in.

use std::{collections::BTreeSet, fs, path::Path, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, timeout};

use super::{Checkpoints, recorder::Recorder};
use crate::{
    changes::{self, format_2, store::Holder},
    model::{OpId, Problem, SessionId, Time},
    platform::{self, blocking},
};

pub const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);
const PAUSE: Duration = Duration::from_secs(5);
/// Between two rounds of bringing the ledger up to date, and before the first, so that the ledger
/// has read whose turn it is.
const RECORDING_PAUSE: Duration = Duration::from_millis(300);
/// After this, a project's files are no longer held in memory, or watched.
const IDLE_LIFE: Duration = Duration::from_secs(300);
const IDLE_CHECK: Duration = Duration::from_secs(30);
/// Not at once, since a start has better things to do.
const FIRST_SWEEP: Duration = Duration::from_secs(600);
const SWEEP_EVERY: Duration = Duration::from_secs(86_400);
/// A sweep reads the whole store, so each round drops this share of what is there.
const ROUNDS_TO_EMPTY: usize = 20;

impl Checkpoints {
    pub async fn keep_house(self: Arc<Self>) {
        let mut changes = self.ledger.changes();
        let mut sweep_at = Instant::now() + FIRST_SWEEP;
        if let Err(problem) = self.tidy_unfilled_later().await {
            tracing::debug!("cannot look for empty worktrees: {problem}");
        }
        loop {
            // A ledger that fails says so in health.
            let _ = self.place_folders().await;
            if Instant::now() >= sweep_at {
                sweep_at = Instant::now() + SWEEP_EVERY;
                if let Err(error) = self.drop_old().await {
                    tracing::warn!("cannot drop old checkpoints: {error}");
                }
            }
            // Not at once, since the op for which one was made may not be stored yet.
            let untidy = self.untidy.lock().clone();
            sleep(PAUSE).await;
            if let Err(problem) = self.tidy_worktrees(&untidy).await {
                tracing::debug!("cannot remove a worktree: {problem}");
            }
            if self.untidy.lock().iter().any(|it| !untidy.contains(it)) {
                continue;
            }
            let _ = timeout(FIRST_SWEEP, changes.changed()).await;
        }
    }

    /// Runs whenever the store has gained something.
    pub async fn keep_records(self: Arc<Self>) {
        let since = self.are_on().then_some(self.started_at);
        // On a full disk, typed ops get their record only after their end has been told.
        let _ = self
            .ledger
            .write(move |db| db.meta().set_recording_since(since))
            .await;
        loop {
            let tidied = self.tidy().await;
            if let Err(problem) = &tidied {
                tracing::debug!("will see to the checkpoints again: {problem}");
            }
            let recorder = self.recorder.clone();
            let is_in_use = blocking(move || give_memory_back(&recorder)).await;
            tokio::select! {
                () = self.written.notified() => sleep(RECORDING_PAUSE).await,
                () = sleep(IDLE_CHECK), if tidied.is_err() || is_in_use.unwrap_or(true) => {}
            }
        }
    }

    async fn tidy(self: &Arc<Self>) -> Result<(), Problem> {
        self.migrate().await?;
        self.with_recorder(|recorder| {
            recorder.catch_up();
            Ok(())
        })
        .await?;
        self.record_late_changes().await?;
        let space = self.space;
        match self.are_on() {
            true => {
                self.with_recorder(move |recorder| keep_within(space, recorder))
                    .await
            }
            false => Ok(()),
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

    /// Deletes all that the store has of some sessions and their ops.
    pub async fn forget(&self, sessions: Vec<SessionId>, ops: Vec<OpId>) -> Result<(), Problem> {
        self.migrate().await?;
        self.assign_writers().await?;
        self.with_recorder(move |recorder| forget(&sessions, &ops, recorder))
            .await
    }

    async fn drop_old(&self) -> Result<(), Problem> {
        let data = self.data.clone();
        let now = Time::now();
        self.with_recorder(move |recorder| {
            let is_old = |entry: &fs::DirEntry| {
                let modified = entry.metadata().and_then(|found| found.modified());
                modified.ok().and_then(|time| time.elapsed().ok()) > Some(KEPT_FOR)
            };
            for folder in [data.attachments(), data.join(format_2::FOLDER)] {
                for old in entries(&folder).filter(is_old) {
                    let _ = fs::remove_dir_all(old.path());
                }
            }
            expire(now, recorder)
        })
        .await?;
        self.watched_turns
            .lock()
            .retain(|_, at| now - *at < KEPT_FOR);
        self.written.notify_one();
        Ok(())
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Returns whether anything is still held.
fn give_memory_back(recorder: &Recorder) -> bool {
    let is_in_use = recorder.let_go(IDLE_LIFE) || recorder.is_at_work();
    if !is_in_use {
        recorder.store.close();
        platform::return_free_memory();
    }
    is_in_use
}

fn drop_holder(holder: &Holder, recorder: &Recorder) -> anyhow::Result<()> {
    match holder {
        Holder::Op(op) => recorder.store.write(|tables| tables.remove_writers_of(op)),
        Holder::Writer(id) => recorder.store.write(|tables| tables.remove_writer(*id)),
        Holder::Tree(root) => recorder.remove_tree(root),
    }
}

pub fn expire(now: Time, recorder: &Recorder) -> anyhow::Result<()> {
    let store = &recorder.store;
    if !store.exists() {
        return Ok(());
    }
    let holders = store.read(|tables| tables.holders())?;
    for (_, holder) in holders.iter().filter(|(at, _)| now - *at > KEPT_FOR) {
        drop_holder(holder, recorder)?;
    }
    for gone in store
        .read(|tables| tables.worktrees())?
        .iter()
        .filter(|root| !root.exists())
    {
        store.write(|tables| tables.remove_worktree(gone))?;
    }
    store.sweep()
}

/// The oldest go first. The latest op stays, and so do those that are not in the ledger yet.
pub fn keep_within(space: u64, recorder: &Recorder) -> anyhow::Result<()> {
    let store = &recorder.store;
    if store.space_used()? <= space {
        return Ok(());
    }
    store.sweep()?;
    let (mut holders, new) = store.read(|tables| Ok((tables.holders()?, tables.new_writers()?)))?;
    let latest = holders
        .iter()
        .rposition(|(_, it)| matches!(it, Holder::Op(_)));
    holders.truncate(latest.unwrap_or(0));
    holders.retain(|(_, holder)| match holder {
        Holder::Op(op) => new.iter().all(|writer| writer.op.as_ref() != Some(op)),
        Holder::Writer(_) | Holder::Tree(_) => true,
    });
    for oldest in holders.chunks((holders.len() / ROUNDS_TO_EMPTY).max(1)) {
        if store.space_used()? <= space {
            break;
        }
        oldest
            .iter()
            .try_for_each(|(_, holder)| drop_holder(holder, recorder))?;
        store.sweep()?;
    }
    Ok(())
}

pub fn forget(sessions: &[SessionId], ops: &[OpId], recorder: &Recorder) -> anyhow::Result<()> {
    let store = &recorder.store;
    if !store.exists() {
        return Ok(());
    }
    let projects = store.write(|tables| {
        let mut projects = BTreeSet::new();
        for op in ops {
            projects.extend(
                tables
                    .writers_of(op)?
                    .into_iter()
                    .map(|it| it.tree.unwrap_or(it.project)),
            );
            tables.remove_writers_of(op)?;
        }
        sessions
            .iter()
            .try_for_each(|id| tables.take_news(id).map(drop))?;
        Ok(projects)
    })?;
    // A last scan may hold what the ops wrote and has since been deleted.
    for root in projects {
        recorder.remove_tree(&root)?;
    }
    store.sweep()
}
