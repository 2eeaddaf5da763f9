//! Makes the copies that ops work in, compares them with what they began as, and removes them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tokio::sync::OwnedMutexGuard;

use super::{Checkpoints, recorder::Recorder};
use crate::{
    books,
    changes::{
        self, Present, Rules, below,
        copy::{self, Versions},
    },
    lifecycle::{
        OpKey,
        files::{
            Span, UnstoredKind, Version,
            plan::{Files, Spans},
        },
        order::Workplace,
    },
    model::{Budgets, ErrorCode, Note, Problem, Time, secret},
    platform::{self, blocking},
};

pub const FOLDER: &str = "worktrees";

/// What is in a folder now, without what git ignores unless `base` has it, and apart from that the
/// files that it ignores. The caller keeps the store's blobs.
fn contents(
    root: &Path,
    base: &Versions,
    recorder: &Recorder,
) -> anyhow::Result<(Versions, Vec<PathBuf>)> {
    let (mut rules, mut present) = (Rules::of(root), Present::new(&recorder.store));
    let (mut kept, mut ignored) = (Versions::new(), Vec::new());
    for (path, version) in recorder.versions_in(root)? {
        let (absolute, kind) = (below(root, &path), version.unstored().map(|it| it.kind));
        if matches!(kind, Some(UnstoredKind::Remade | UnstoredKind::Cache))
            || path == Path::new(".git")
        {
            continue;
        }
        let is_folder = version.is_folder() || kind == Some(UnstoredKind::Folder);
        if !base.contains_key(&path) && rules.ignores(&absolute, is_folder) {
            ignored.extend(version.is_listed().then_some(path));
        } else if kind == Some(UnstoredKind::File) {
            // The room that a scan may take is no limit for a copy.
            kept.insert(path, present.version(&absolute, None)?);
        } else {
            kept.insert(path, version);
        }
    }
    Ok((kept, ignored))
}

/// What differs between `base` and a folder, by paths from its root, and its ignored files.
pub fn compare(
    base: &Versions,
    root: &Path,
    recorder: &Recorder,
) -> anyhow::Result<(Spans, Vec<PathBuf>)> {
    let (now, ignored) = contents(root, base, recorder)?;
    let at = |versions: &Versions, path| versions.get(path).copied().unwrap_or(Version::Absent);
    let paths = base
        .keys()
        .chain(now.keys())
        .filter(|path| path.parent().is_some());
    let spans = paths.map(|path| {
        (
            path,
            Span {
                before: at(base, path),
                after: at(&now, path),
            },
        )
    });
    let changed = spans.filter(|(_, span)| !span.is_empty());
    Ok((
        changed.map(|(path, span)| (path.clone(), span)).collect(),
        ignored,
    ))
}

fn since_base(root: &Path, recorder: &Recorder) -> anyhow::Result<(Spans, Vec<PathBuf>)> {
    let base = recorder.store.read(|tables| tables.base_of(root))?;
    anyhow::ensure!(
        !base.is_empty(),
        Problem::new(ErrorCode::NoSnapshot, t!("undo-checkpoints-gone"))
    );
    compare(&base, root, recorder)
}

/// All that an apply would bring into the project. The caller keeps the store's blobs.
pub fn changes_in(root: &Path, recorder: &Recorder) -> anyhow::Result<Spans> {
    Ok(since_base(root, recorder)?.0)
}

pub fn fill(root: &Path, project: &Path, recorder: &Recorder) -> anyhow::Result<()> {
    let store = &recorder.store;
    if store.read(|tables| tables.has_base(root))? {
        return Ok(());
    }
    let _blobs = store.keep_blobs();
    let (mut base, _) = contents(project, &Versions::new(), recorder)?;
    base.retain(|_, version| version.unstored().is_none());
    copy::fill(root, project, &base, store)?;
    store.write(|tables| {
        base.iter()
            .try_for_each(|(path, version)| tables.set_in_base(root, path, *version))
    })
}

/// Unless it has files that are nowhere else. Those are returned.
pub fn remove_if_saved(root: &Path, recorder: &Recorder) -> anyhow::Result<Vec<String>> {
    let blobs = recorder.store.keep_blobs();
    let (changed, mut unsaved) = since_base(root, recorder)?;
    drop(blobs);
    let is_litter = |path: &PathBuf| {
        path.ends_with(".DS_Store") || path.extension().is_some_and(|it| it == "pyc")
    };
    unsaved.retain(|path| !is_litter(path));
    unsaved.extend(
        changed
            .into_iter()
            .filter(|(_, span)| span.is_listed())
            .map(|(path, _)| path),
    );
    if unsaved.is_empty() {
        fs::remove_dir_all(root)?;
        recorder.store.write(|tables| tables.remove_base(root))?;
        recorder.remove_tree(root)?;
    }
    Ok(unsaved
        .iter()
        .map(|path| path.display().to_string())
        .collect())
}

impl Checkpoints {
    /// The place's worktree, if it has one, is not removed until this is dropped.
    pub async fn hold_worktree(&self, place: &Workplace) -> Option<OwnedMutexGuard<()>> {
        place.worktree.as_ref()?;
        Some(self.move_locks.lock(&place.project).await)
    }

    fn worktrees(&self) -> Result<PathBuf, Problem> {
        let folder = self.data.join(FOLDER);
        let real =
            platform::create_private_dir(&folder).and_then(|()| dunce::canonicalize(&folder));
        real.map_err(|error| {
            let detail = message!("worktrees-folder-failed", folder = folder.display(), error);
            Problem::new(ErrorCode::Internal, detail)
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
        let inside = below(
            &root,
            Path::new(cwd)
                .strip_prefix(&project)
                .unwrap_or(Path::new("")),
        );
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
        self.migrate().await?;
        let project = PathBuf::from(&place.project);
        let filled = self.with_recorder(move |recorder| fill(&root, &project, recorder));
        filled.await.map_err(|why| {
            Problem::new(why.code, message!("worktree-creation-failed", error = why))
        })
    }

    /// Unless it holds something that is nowhere else, or something still runs there.
    pub(super) async fn remove_worktree(
        &self,
        op: OpKey,
        place: &Workplace,
    ) -> Result<(), Problem> {
        let Some(root) = place
            .worktree
            .clone()
            .filter(|root| Path::new(root).exists())
        else {
            return Ok(());
        };
        let live = self
            .ledger
            .read(|db| books::world(db, Budgets::default(), Time::now()))
            .await?
            .ops;
        let is_inside = |cwd: &String| Path::new(cwd).starts_with(&root);
        let is_in_use = live
            .iter()
            .any(|op| op.head.cwd.as_ref().is_some_and(is_inside));
        let folder = PathBuf::from(&root);
        let obstacles = match is_in_use {
            true => Some(message!("worktree-in-use")),
            false => {
                let unsaved = self
                    .with_recorder(move |recorder| remove_if_saved(&folder, recorder))
                    .await?;
                (!unsaved.is_empty()).then(|| crate::text::cut(&unsaved.join(", "), 500).into())
            }
        };
        let note = obstacles.map(|obstacles| Note::WorktreeKept { obstacles });
        let recorded = self.ledger.write(move |db| {
            for (sibling, ..) in db.changes().in_worktree(&root)? {
                db.ops().update_details(sibling, |details| {
                    details.is_worktree_removed = note.is_none();
                    details
                        .notes
                        .retain(|note| !matches!(note, Note::WorktreeKept { .. }));
                    details.notes.extend(note.clone().filter(|_| sibling == op));
                })?;
            }
            Ok(())
        });
        Ok(recorded.await?)
    }
}
