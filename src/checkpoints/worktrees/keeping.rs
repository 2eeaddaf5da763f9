//! Finds, fills, lists and removes worktrees, in turn with the ops and moves that use them.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use tokio::sync::OwnedMutexGuard;

use super::{
    copy::{FOLDER, PARTS_FOLDER, Worktree, parts_of},
    making::Origin,
    pending::Pending,
};
use crate::{
    books,
    changes::{self, below, copy},
    checkpoints::{Checkpoints, recorder::Recorder, recording::Recording},
    lifecycle::{OpKey, files::plan::Versions, order::Workplace},
    model::{Budgets, ErrorCode, Note, OpId, Problem, Time, WorktreeInfo, secret},
    platform::{self, blocking},
};

const OBSTACLE_CHARS: usize = 500;

/// Of the ops whose work is still only in the worktree. `None` if there are none.
fn recording_of(
    ops: &[OpId],
    place: &Workplace,
    recorder: &Recorder,
) -> anyhow::Result<Option<Recording>> {
    let load = |first| Recording::of_unit(&recorder.store, first, ops, place);
    ops.first().map(load).transpose()
}

impl Checkpoints {
    /// The place's worktree, if it has one, is not removed until this is dropped.
    pub async fn hold_worktree(&self, place: &Workplace) -> Option<OwnedMutexGuard<()>> {
        place.worktree.as_ref()?;
        Some(self.move_locks.lock(&place.project).await)
    }

    fn worktrees_folder(&self) -> Result<PathBuf, Problem> {
        if let Some(known) = self.worktrees_folder.get() {
            return Ok(known.clone());
        }
        let folder = self.data.join(FOLDER);
        let real =
            platform::create_private_dir(&folder).and_then(|()| dunce::canonicalize(&folder));
        let real = real.map_err(|error| {
            let detail = message!("worktrees-folder-failed", folder = folder.display(), error);
            Problem::new(ErrorCode::Internal, detail)
        })?;
        Ok(self.worktrees_folder.get_or_init(|| real).clone())
    }

    /// The worktree that a folder is in, or was in until that was removed.
    pub async fn worktree_at(&self, folder: &Path) -> Result<Option<Workplace>, Problem> {
        let worktrees = self.worktrees_folder()?;
        let root = folder
            .ancestors()
            .find(|it| it.parent() == Some(&worktrees));
        let Some(root) = root.and_then(Path::to_str).map(str::to_owned) else {
            return Ok(None);
        };
        let known = root.clone();
        let project = self.ledger.read(move |db| db.folders().project_of(&known));
        Ok(project.await?.map(|project| Workplace {
            project,
            worktree: Some(root),
        }))
    }

    /// A folder in a worktree belongs to the project that the worktree copies.
    pub async fn workplace_of(&self, cwd: &str) -> Result<Workplace, Problem> {
        if let Some(place) = self.worktree_at(Path::new(cwd)).await? {
            return Ok(place);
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
        let root = self.worktrees_folder()?.join(secret::new_id("copy"));
        let relative = Path::new(cwd).strip_prefix(&project);
        let inside = below(&root, relative.unwrap_or(Path::new("")));
        make_folder(&inside).await?;
        let [root, inside] = [root, inside].map(|path| path.to_string_lossy().into_owned());
        let worktree = Some(root);
        Ok((Workplace { project, worktree }, inside))
    }

    /// A session goes on in the folder of a worktree that was removed, which its next turn fills.
    pub async fn reopen_worktree(&self, cwd: &str) -> Result<(), Problem> {
        let cwd = Path::new(cwd);
        if let Ok(Some(place)) = self.worktree_at(cwd).await {
            self.tidy_later(&place);
            make_folder(cwd).await?;
        }
        Ok(())
    }

    pub(in crate::checkpoints) async fn with_worktree<T: Send + 'static>(
        &self,
        place: &Workplace,
        work: impl FnOnce(Worktree, Option<Recording>) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        self.migrate().await?;
        let (ops, place) = (self.ops_in(place).await?, place.clone());
        self.with_recorder(move |recorder| {
            let worktree = Worktree::of(&place, recorder)
                .ok_or_else(|| Problem::new(ErrorCode::BadRequest, t!("worktree-needed")))?;
            work(worktree, recording_of(&ops, &place, recorder)?)
        })
        .await
    }

    /// Those whose work is only there.
    pub(in crate::checkpoints) async fn ops_in(
        &self,
        place: &Workplace,
    ) -> Result<Vec<OpId>, Problem> {
        let Some(root) = place.worktree.clone() else {
            return Ok(Vec::new());
        };
        let ops = self.ledger.read(move |db| db.changes().in_worktree(&root));
        let unapplied = ops
            .await?
            .into_iter()
            .filter(|(.., is_only_there)| *is_only_there);
        Ok(unapplied.map(|(_, id, _)| id).collect())
    }

    /// Fills it if it is empty, from the work in `after` if that is another worktree of its project.
    /// Returns `None` if it was filled already, and else whether it has been lent any dependencies.
    pub async fn fill_worktree(
        &self,
        place: &Workplace,
        after: Option<Workplace>,
    ) -> Result<Option<bool>, Problem> {
        let Some(root) = &place.worktree else {
            return Ok(None);
        };
        let _alone = self.worktree_locks.lock(root).await;
        let after = after.filter(|it| it.project == place.project && it != place);
        let origin_ops = self.ops_in(&after.clone().unwrap_or_default()).await?;
        let hidden = self.hidden.clone();
        let filled = self.with_worktree(place, move |worktree, _| {
            if worktree.is_filled()? {
                // git then works as it did, which is no reason to fail a turn.
                let _ = worktree.refresh_refs();
                return Ok(None);
            }
            let _blobs = worktree.store().keep_blobs();
            let mut origin = None;
            if let Some(after) = &after
                && let Some(earlier) = Worktree::of(after, worktree.recorder)
                && let Some(recording) = recording_of(&origin_ops, after, worktree.recorder)?
                && earlier.is_filled()?
            {
                let Pending { work, in_doubt, .. } = earlier.pending(Some(&recording))?;
                origin = Some(Origin {
                    worktree: earlier,
                    work,
                    in_doubt,
                });
            }
            worktree.fill(origin, &hidden).map(Some)
        });
        let filled = filled.await.map_err(|why| {
            Problem::new(why.code, message!("worktree-creation-failed", error = why))
        })?;
        if filled.is_some() {
            self.tidy_later(place);
            self.note_worktree(root.clone(), None, false).await?;
        }
        Ok(filled)
    }

    /// What it holds, if its `setup` is to run now: always if that is `asked` for, and otherwise
    /// once for each time that it is made.
    pub async fn before_setup(
        &self,
        place: &Workplace,
        is_asked: bool,
    ) -> Result<Option<Versions>, Problem> {
        self.with_worktree(place, move |worktree, _| {
            if worktree.record()?.is_set_up && !is_asked {
                return Ok(None);
            }
            Ok(Some(worktree.everything(&worktree.base()?)?.versions))
        })
        .await
    }

    pub async fn after_setup(
        &self,
        place: &Workplace,
        before: Versions,
        has_succeeded: bool,
    ) -> Result<(), Problem> {
        self.with_worktree(place, move |worktree, _| {
            worktree.take_in_setup(&before, has_succeeded)
        })
        .await
    }

    /// Whether any op but `except` is queued or at work there, or has left something running.
    async fn is_in_use(&self, root: &str, except: Option<OpKey>) -> Result<bool, Problem> {
        let world = self
            .ledger
            .read(|db| books::world(db, Budgets::default(), Time::now()));
        let is_inside = |cwd: &String| Path::new(cwd).starts_with(root);
        let mut live = world.await?.ops.into_iter().filter(|op| {
            let is_at_rest = op.working.is_empty() && op.background.is_empty();
            !(Some(op.head.key) == except && is_at_rest)
        });
        Ok(live.any(|op| op.head.cwd.as_ref().is_some_and(is_inside)))
    }

    /// Removes it, unless it holds something that is nowhere else or something still runs there.
    /// Returns what keeps it. The caller holds the project's lock on moves.
    pub(in crate::checkpoints) async fn remove_worktree(
        &self,
        place: &Workplace,
        closing: Option<OpKey>,
    ) -> Result<Option<Note>, Problem> {
        let Some(root) = &place.worktree else {
            return Ok(None);
        };
        let _alone = self.worktree_locks.lock(root).await;
        if self.is_in_use(root, closing).await? {
            self.tidy_later(place);
            let obstacles = message!("worktree-in-use");
            return Ok(Some(Note::WorktreeKept { obstacles }));
        }
        self.untidy.lock().retain(|it| it != place);
        let unsaved = self.with_worktree(place, |worktree, recording| {
            let unsaved = worktree.unsaved(recording.as_ref())?;
            if unsaved.is_empty() {
                worktree.remove()?;
            }
            Ok(unsaved)
        });
        let unsaved = unsaved.await?;
        if unsaved.is_empty() {
            self.note_worktree(root.clone(), None, true).await?;
            self.worktree_removed.notify_one();
            return Ok(None);
        }
        let obstacles = crate::text::cut(&unsaved.join(", "), OBSTACLE_CHARS).into();
        Ok(Some(Note::WorktreeKept { obstacles }))
    }

    /// On each of its ops. Only one of them says why it is kept.
    pub(in crate::checkpoints) async fn note_worktree(
        &self,
        root: String,
        kept: Option<(OpKey, Note)>,
        is_removed: bool,
    ) -> Result<(), Problem> {
        let noted = self.ledger.write(move |db| {
            for (sibling, ..) in db.changes().in_worktree(&root)? {
                db.ops().update_details(sibling, |details| {
                    details.is_worktree_removed = is_removed;
                    details
                        .notes
                        .retain(|note| !matches!(note, Note::WorktreeKept { .. }));
                    let own = kept.iter().filter(|(op, _)| *op == sibling);
                    details.notes.extend(own.map(|(_, note)| note.clone()));
                })?;
            }
            Ok(())
        });
        Ok(noted.await?)
    }

    /// The housekeeper looks at it once nothing runs there.
    pub fn tidy_later(&self, place: &Workplace) {
        let mut untidy = self.untidy.lock();
        if !untidy.contains(place) {
            untidy.push(place.clone());
        }
    }

    pub(in crate::checkpoints) async fn tidy_worktrees(
        &self,
        due: &[Workplace],
    ) -> Result<(), Problem> {
        for place in due {
            let _held = self.hold_worktree(place).await;
            self.remove_worktree(place, None).await?;
        }
        Ok(())
    }

    /// Returns after each removal, and at once if there has been one since it last returned.
    pub async fn until_a_worktree_is_removed(&self) {
        self.worktree_removed.notified().await;
    }

    /// Of one whose folder has been deleted by hand, the parts are left.
    async fn places(&self) -> Result<Vec<Workplace>, Problem> {
        let worktrees = self.worktrees_folder()?;
        let folders = [worktrees.clone(), self.data.join(PARTS_FOLDER)];
        let names = blocking(move || {
            let entries = folders
                .iter()
                .flat_map(std::fs::read_dir)
                .flatten()
                .flatten();
            BTreeSet::from_iter(entries.map(|entry| entry.file_name()))
        });
        let mut places = Vec::new();
        for name in names.await? {
            places.extend(self.worktree_at(&worktrees.join(name)).await?);
        }
        Ok(places)
    }

    /// For a start, which does not know which of them the last run meant to look at.
    pub(in crate::checkpoints) async fn tidy_unfilled_later(&self) -> Result<(), Problem> {
        let is_unfilled = |place: &Workplace| {
            let root = place.worktree.as_deref().map(Path::new);
            root.is_some_and(|root| !parts_of(root).exists() && !copy::has_files(root))
        };
        let places = self.places().await?;
        let unfilled = blocking(move || Vec::from_iter(places.into_iter().filter(is_unfilled)));
        for place in unfilled.await? {
            self.tidy_later(&place);
        }
        Ok(())
    }

    /// The newest first.
    pub async fn worktrees(&self) -> Result<Vec<WorktreeInfo>, Problem> {
        let mut all = Vec::new();
        for Workplace { project, worktree } in self.places().await? {
            let path = worktree.unwrap_or_default();
            let (root, folder) = (path.clone(), PathBuf::from(&path));
            let ops = self
                .ledger
                .read(move |db| books::view::ends_of_worktree(db, &root));
            let Some((first, latest)) = ops.await? else {
                continue;
            };
            let size = blocking(move || copy::size_of(&folder) + copy::size_of(&parts_of(&folder)));
            let (size, is_in_use) = (size.await?, self.is_in_use(&path, None).await?);
            // An op that was cancelled while it waited has left only the folder's name.
            if size == 0 && !is_in_use && latest.changes.is_none() {
                continue;
            }
            all.push(WorktreeInfo {
                is_in_use,
                size,
                task: first.task,
                started_at: first.started_at,
                op_id: latest.op_id,
                state: latest.changes.as_ref().map(|it| it.state),
                file_count: latest.changes.map_or(0, |it| it.file_count),
                project,
                path,
            });
        }
        all.sort_by_key(|worktree| std::cmp::Reverse(worktree.started_at));
        Ok(all)
    }

    /// Removes those that hold nothing, and returns their paths.
    pub async fn prune_worktrees(&self) -> Result<Vec<String>, Problem> {
        let mut removed = Vec::new();
        for place in self.places().await? {
            let _held = self.hold_worktree(&place).await;
            match self.remove_worktree(&place, None).await {
                Ok(None) => removed.extend(place.worktree),
                Ok(Some(_)) => {}
                // It stays on the list, and does not keep the others.
                Err(problem) => tracing::warn!("cannot tell what a worktree holds: {problem}"),
            }
        }
        Ok(removed)
    }
}

async fn make_folder(folder: &Path) -> Result<(), Problem> {
    let made = tokio::fs::create_dir_all(folder).await;
    made.map_err(|error| {
        Problem::new(
            ErrorCode::Internal,
            message!("worktree-creation-failed", error),
        )
    })
}
