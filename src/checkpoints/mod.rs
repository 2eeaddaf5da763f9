//! Records what each step of every op changes, takes that back, and makes worktrees.
//!
//! | Part | Does |
//! |---|---|
//! | `recorder` | Scans around each writer, and gives it its edits |
//! | `closing` | Finds each writer's op, and keeps the ledger's record of that op's changes |
//! | `recording`, `summary` | Folds an op's edits into its changes and its patch |
//! | `undo`, `selection`, `mover`, `part`, `receipt` | Admits an undo or an apply, picks its files, makes it, records it and tells of it |
//! | `worktrees`, `unit` | Makes and removes copies of projects; lands one as a branch, or resolves it |
//! | `housekeeping` | Keeps the store within its room and its time |

mod closing;
mod housekeeping;
mod migration;
mod mover;
mod news;
mod part;
mod receipt;
mod recorder;
mod recording;
mod selection;
mod summary;
#[cfg(test)]
mod tests;
mod undo;
mod unit;
mod worktrees;
mod writing;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use tokio::sync::{Notify, OnceCell};

pub use self::{recorder::Recorder, selection::Direction, undo::Scope};
use crate::{
    changes::{Limits, Store, Transaction},
    config::{DEFAULT_CHECKPOINT_SPACE, DataDir},
    dsh::home,
    health::Status,
    ledger::Ledger,
    lifecycle::{OpKey, files::ownership::WriterId, order::Workplace},
    model::{ErrorCode, Problem, SessionId, Time},
    platform::{Locks, blocking},
};

pub struct Checkpoints {
    data: DataDir,
    ledger: Ledger,
    recorder: Arc<Recorder>,
    /// In bytes. With 0 no step is recorded.
    space: u64,
    started_at: Time,
    /// Set once what an earlier gateway left half done has been seen to.
    recovered: OnceCell<()>,
    /// Set once the snapshots of format 2 are in the store.
    migrated: OnceCell<()>,
    /// When the guard last told of a turn that may write, in each session.
    watched_turns: Mutex<HashMap<SessionId, Time>>,
    /// The ops that are recorded from start to end, for want of a guard.
    whole_ops: Mutex<HashMap<OpKey, WriterId>>,
    sessions_with_news: Mutex<HashSet<SessionId>>,
    /// Tells the housekeeper that the store has gained something.
    written: Notify,
    /// Held through a project's undo or apply, which may remove a worktree.
    move_locks: Locks<String>,
    /// By their roots. Held while one is filled or removed.
    worktree_locks: Locks<String>,
    /// With no link in it.
    worktrees_folder: OnceLock<PathBuf>,
    /// Worktrees that may hold nothing once their work is over.
    untidy: Mutex<Vec<Workplace>>,
    worktree_removed: Notify,
    /// What the user has hidden from the agent, and no worktree may have.
    hidden: Arc<[PathBuf]>,
    /// Held while files are moved, since each move first looks for others that were cut short.
    moving: tokio::sync::Mutex<()>,
    /// Held from reading an op's recording until the ledger has it.
    record_locks: Locks<OpKey>,
}

impl Checkpoints {
    pub fn new(data: DataDir, ledger: Ledger, status: Status, space: u64) -> Self {
        let own_folder = data.path().to_owned();
        let limits = move || {
            let homes = status.get().dsh_home.into_iter().chain([home::users_own()]);
            let private = homes
                .chain([own_folder.clone()])
                .flat_map(dunce::canonicalize);
            // Worktrees need the store even so.
            let room = if space == 0 {
                DEFAULT_CHECKPOINT_SPACE.as_u64()
            } else {
                space
            };
            Limits::within(room, private.collect())
        };
        Self {
            recorder: Arc::new(Recorder::new(Store::new(&data), limits)),
            data,
            ledger,
            space,
            started_at: Time::now(),
            recovered: OnceCell::new(),
            migrated: OnceCell::new(),
            watched_turns: Mutex::default(),
            whole_ops: Mutex::default(),
            sessions_with_news: Mutex::default(),
            written: Notify::new(),
            move_locks: Locks::default(),
            worktree_locks: Locks::default(),
            worktrees_folder: OnceLock::new(),
            untidy: Mutex::default(),
            worktree_removed: Notify::new(),
            hidden: Arc::default(),
            moving: tokio::sync::Mutex::default(),
            record_locks: Locks::default(),
        }
    }

    pub fn hiding(self, paths: &[PathBuf]) -> Self {
        let real = paths
            .iter()
            .filter_map(|path| crate::changes::real_path(path));
        Self {
            hidden: real.collect(),
            ..self
        }
    }

    pub fn are_on(&self) -> bool {
        self.space > 0
    }

    async fn with_recorder<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Recorder) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        self.recover().await;
        let recorder = self.recorder.clone();
        let language = crate::text::messages::language();
        let done =
            blocking(move || crate::text::messages::with_language(language, || work(&recorder)))
                .await?;
        done.map_err(|error| match error.downcast() {
            Ok(refusal) => refusal,
            Err(error) => Problem::new(ErrorCode::GitFailed, &error),
        })
    }

    /// If it fails, the next use of the store tries again.
    async fn recover(&self) {
        let (recorder, data) = (self.recorder.clone(), self.data.clone());
        let recover = move || {
            if !recorder.store.exists() {
                return Ok(Vec::new());
            }
            for stuck in Transaction::recover(&data, &recorder.store)? {
                tracing::warn!("{:#}", stuck.error);
            }
            recorder.recover()?;
            recorder.store.read(|tables| tables.sessions_with_news())
        };
        let recovered = self.recovered.get_or_try_init(|| async {
            let sessions = blocking(recover).await??;
            self.sessions_with_news.lock().extend(sessions);
            anyhow::Ok(())
        });
        if let Err(error) = recovered.await {
            tracing::debug!("cannot open the checkpoints: {error:#}");
        }
    }
}
