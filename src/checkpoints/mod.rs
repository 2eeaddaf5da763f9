//! Takes a snapshot before and after each op that may write, and makes worktrees.

mod housekeeping;
#[cfg(test)]
mod tests;
mod undo;

use std::path::{Path, PathBuf};

use tokio::sync::OwnedMutexGuard;

pub use self::undo::Direction;
use crate::{
    books,
    changes::{self, Store},
    config::DataDir,
    dsh::home,
    health::Status,
    ledger::Ledger,
    lifecycle::{OpHead, OpKey, order::Workplace},
    model::{Changes, ErrorCode, Message, OpId, OpStatus, Problem, Standing, secret},
    platform,
    platform::{Locks, blocking},
};

const WORKTREES: &str = "worktrees";
const LISTED_FILES: usize = 1000;

/// The labels of an op's two snapshots.
fn labels(op: &OpId) -> [String; 2] {
    ["before", "after"].map(|when| format!("{op}-{when}"))
}

/// The label of the snapshot from which a worktree was made.
fn base_of(worktree: &Path) -> String {
    worktree
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

pub fn unrecorded(why: Message, place: &Workplace) -> Changes {
    let state = if place.worktree.is_some() {
        Standing::InWorktree
    } else {
        Standing::InProject
    };
    Changes {
        detail: Some(why),
        state,
        ..Changes::default()
    }
}

pub struct Checkpoints {
    data: DataDir,
    ledger: Ledger,
    status: Status,
    /// Held while a project's store is in use.
    store_locks: Locks<String>,
    /// Held through a project's undo or apply, which may remove a worktree.
    move_locks: Locks<String>,
}

impl Checkpoints {
    pub fn new(data: DataDir, ledger: Ledger, status: Status) -> Self {
        Self {
            data,
            ledger,
            status,
            store_locks: Locks::default(),
            move_locks: Locks::default(),
        }
    }

    /// The place's worktree, if it has one, is not removed until this is dropped.
    pub async fn hold_worktree(&self, place: &Workplace) -> Option<OwnedMutexGuard<()>> {
        place.worktree.as_ref()?;
        Some(self.move_locks.lock(&place.project).await)
    }

    async fn with_store<T: Send + 'static>(
        &self,
        project: &str,
        work: impl FnOnce(Store) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let alone = self.store_locks.lock(&project.to_owned()).await;
        let (data, project) = (self.data.clone(), PathBuf::from(project));
        let private: Vec<_> = self
            .status
            .get()
            .dsh_home
            .into_iter()
            .chain([home::users_own()])
            .collect();
        let done = blocking(move || {
            // It moves here, so that it is held even if the caller goes away.
            let _alone = alone;
            work(Store::open(&data, &project, &private)?)
        });
        done.await?
            .map_err(|error| Problem::new(ErrorCode::GitFailed, &error))
    }

    fn worktrees(&self) -> Result<PathBuf, Problem> {
        let folder = self.data.join(WORKTREES);
        let real =
            platform::create_private_dir(&folder).and_then(|()| dunce::canonicalize(&folder));
        real.map_err(|error| {
            Problem::new(
                ErrorCode::Internal,
                message!("worktrees-folder-failed", folder = folder.display(), error),
            )
        })
    }

    /// A folder in a worktree belongs to the project that the worktree copies.
    pub async fn workplace_of(&self, cwd: &str) -> Result<Workplace, Problem> {
        let worktrees = self.worktrees()?;
        let worktree = Path::new(cwd)
            .ancestors()
            .find(|folder| folder.parent() == Some(&worktrees));
        if let Some(worktree) = worktree.and_then(Path::to_str).map(str::to_owned) {
            let known = worktree.clone();
            if let Some(project) = self
                .ledger
                .read(move |db| db.folders().project_of(&known))
                .await?
            {
                return Ok(Workplace {
                    project,
                    worktree: Some(worktree),
                });
            }
        }
        let cwd = cwd.to_owned();
        Ok(Workplace {
            project: blocking(move || changes::project_of(&cwd)).await?,
            worktree: None,
        })
    }

    /// It stays empty until its op is sent. Also returns the folder in it that stands for `cwd`.
    pub async fn new_worktree(&self, cwd: &str) -> Result<(Workplace, String), Problem> {
        let Workplace {
            project,
            worktree: None,
        } = self.workplace_of(cwd).await?
        else {
            return Err(Problem::new(ErrorCode::BadRequest, t!("worktree-nested")));
        };
        let root = self.worktrees()?.join(secret::new_id("copy"));
        let inside: PathBuf = root
            .iter()
            .chain(
                Path::new(cwd)
                    .strip_prefix(&project)
                    .unwrap_or(Path::new("")),
            )
            .collect();
        let made = tokio::fs::create_dir_all(&inside).await;
        made.map_err(|error| {
            Problem::new(
                ErrorCode::Internal,
                message!("worktree-creation-failed", error),
            )
        })?;
        let [root, inside] = [root, inside].map(|path| path.to_string_lossy().into_owned());
        Ok((
            Workplace {
                project,
                worktree: Some(root),
            },
            inside,
        ))
    }

    pub async fn fill_worktree(&self, place: &Workplace) -> Result<(), Problem> {
        let Some(root) = place.worktree.clone().map(PathBuf::from) else {
            return Ok(());
        };
        let project = PathBuf::from(&place.project);
        let filled = self.with_store(&place.project, move |store| {
            if store.has(&base_of(&root)) {
                return Ok(());
            }
            let base = store.folder(&project).baseline()?;
            store.folder(&root).fill(&project, &base)?;
            store.save(&base_of(&root), &base)
        });
        filled.await.map_err(|why| {
            Problem::new(why.code, message!("worktree-creation-failed", error = why))
        })
    }

    /// Returns why there is no snapshot, if there is none. The op runs all the same.
    pub async fn snapshot_before(&self, op: &OpId, place: &Workplace) -> Option<Message> {
        let ([label, _], root) = (labels(op), place.root().to_owned());
        let taken = self.with_store(&place.project, move |store| {
            store.save(&label, &store.folder(&root).baseline()?)
        });
        taken
            .await
            .err()
            .map(|why| message!("changes-no-snapshot", why))
    }

    pub async fn close(&self, op: OpKey) -> Result<(), Problem> {
        let head = self.ledger.read(move |db| db.ops().head(op)).await?;
        let place = head
            .order
            .clone()
            .map(|order| order.workplace)
            .unwrap_or_default();
        let ([first, second], root) = (labels(&head.id), place.root().to_owned());
        let compared = self.with_store(&place.project, move |store| {
            let (before, now) = (store.load(&first)?, store.folder(&root).snapshot([])?);
            let after = store.comparable(&before, now)?;
            store.save(&second, &after)?;
            Ok((
                store.changed_files(&before, &after)?,
                after.uncovered_since(&before),
            ))
        });
        let changes = match compared.await {
            Err(why) => unrecorded(message!("changes-no-snapshot", why), &place),
            Ok((mut files, uncovered)) => {
                let detail = self.doubts(&head, &place, &uncovered).await?;
                let file_count = files.len();
                files.truncate(LISTED_FILES);
                Changes {
                    files,
                    file_count,
                    complete: detail.is_none(),
                    detail,
                    ..unrecorded("".into(), &place)
                }
            }
        };
        Ok(self
            .ledger
            .write(move |db| match db.changes().get(op)? {
                None => books::ops::close(db, op, changes),
                Some(_) => Ok(()),
            })
            .await?)
    }

    /// Why the difference between an op's snapshots may not be just what it did.
    async fn doubts(
        &self,
        op: &OpHead,
        place: &Workplace,
        uncovered: &[String],
    ) -> Result<Option<Message>, Problem> {
        let (key, place) = (op.key, place.clone());
        let rivals = self
            .ledger
            .read(move |db| {
                db.changes()
                    .rivals(key, &place.project, place.worktree.as_deref())
            })
            .await?;
        let mut doubts = Vec::new();
        if !uncovered.is_empty() {
            let names = crate::text::cut(&uncovered.join(", "), 500);
            doubts.push(message!("changes-files-left-out", names));
        }
        if !rivals.is_empty() {
            doubts.push(message!(
                "changes-mixed-with-other-ops",
                rivals = rivals.join(", ")
            ));
        }
        let has_outlived_dsh = self
            .status
            .get()
            .dsh_started_at
            .is_none_or(|at| at > op.started_at);
        if op.state.status() == OpStatus::Interrupted && has_outlived_dsh {
            doubts.push(message!("changes-mixed-while-dsh-away"));
        }
        Ok(doubts
            .into_iter()
            .reduce(|first, second| message!("two-doubts", first, second)))
    }
}
