//! Shows an op's changes, takes them back, and brings them into its project.

use std::path::Path;

use super::{Checkpoints, base_of, labels};
use crate::{
    books,
    changes::{Conflicts, Overlap, Store},
    lifecycle::{OpKey, OpState, order::Workplace},
    model::{Changes, ErrorCode, Note, OpId, Problem, Standing, Time},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Undo,
    Apply,
}

type Moved = anyhow::Result<Result<(), Conflicts>>;

/// The project before and after an `apply`, which may have merged.
fn landing_labels(op: &OpId) -> [String; 2] {
    labels(op).map(|label| format!("{label}-landing"))
}

/// The worktree, if the op's changes are still there and only there.
fn worktree_holding(place: &Workplace, state: Standing) -> Option<&Path> {
    place
        .worktree
        .as_deref()
        .map(Path::new)
        .filter(|root| state == Standing::InWorktree && root.exists())
}

fn undo(store: &Store, op: &OpId, place: &Workplace, state: Standing) -> Moved {
    let landing = landing_labels(op);
    let [before, after] = if store.has(&landing[1]) {
        landing
    } else {
        labels(op)
    };
    let root = worktree_holding(place, state).unwrap_or(Path::new(&place.project));
    Ok(store
        .folder(root)
        .transplant(&store.load(&after)?, &store.load(&before)?, Overlap::Refuse)?
        .map(drop))
}

/// From a worktree it brings all that is there, follow-ups and a person's edits included.
fn apply(store: &Store, op: &OpId, place: &Workplace, state: Standing) -> Moved {
    let [first, second] = labels(op);
    let (from, to) = match worktree_holding(place, state) {
        Some(root) => {
            let base = store.load(&base_of(root))?;
            let now = store.comparable(&base, store.folder(root).snapshot([])?)?;
            (base, now)
        }
        None if store.has(&landing_labels(op)[1]) => {
            let [before, after] = landing_labels(op);
            (store.load(&before)?, store.load(&after)?)
        }
        None => (store.load(&first)?, store.load(&second)?),
    };
    let landed =
        match store
            .folder(Path::new(&place.project))
            .transplant(&from, &to, Overlap::Merge)?
        {
            Ok(landed) => landed,
            Err(conflicts) => return Ok(Err(conflicts)),
        };
    landing_labels(op)
        .iter()
        .zip(&landed)
        .try_for_each(|(label, snapshot)| store.save(label, snapshot))?;
    // The project now has all that the worktree has.
    if let Some(root) = worktree_holding(place, state) {
        store.save(&base_of(root), &to)?;
    }
    Ok(Ok(()))
}

impl Checkpoints {
    async fn recorded(&self, op: OpKey) -> Result<(OpId, Workplace, Changes), Problem> {
        let (head, changes) = self
            .ledger
            .read(move |db| Ok((db.ops().head(op)?, db.changes().get(op)?)))
            .await?;
        match (head.order, changes) {
            (Some(order), Some(changes)) => Ok((head.id, order.workplace, changes)),
            _ if !head.state.has_ended() => Err(Problem::new(
                ErrorCode::ProjectBusy,
                t!("undo-op-still-running"),
            )),
            _ => Err(Problem::new(
                ErrorCode::NoSnapshot,
                t!("undo-changes-not-recorded"),
            )),
        }
    }

    pub async fn diff(&self, op: OpKey) -> Result<Vec<u8>, Problem> {
        let (id, place, changes) = self.recorded(op).await?;
        let patch = self.with_store(&place.project, move |store| {
            let [before, after] = labels(&id);
            store
                .has(&after)
                .then(|| store.patch(&store.load(&before)?, &store.load(&after)?))
                .transpose()
        });
        patch.await?.ok_or_else(|| no_snapshot(&changes))
    }

    /// Doing it twice changes nothing.
    pub async fn move_changes(
        &self,
        op: OpKey,
        direction: Direction,
        by: String,
    ) -> Result<(), Problem> {
        let (_, place, _) = self.recorded(op).await?;
        let _alone = self.move_locks.lock(&place.project).await;
        let (id, place, mut changes) = self.recorded(op).await?;
        let (was, wanted) = (
            changes.state,
            if direction == Direction::Undo {
                Standing::Undone
            } else {
                Standing::InProject
            },
        );
        if was != wanted {
            self.ensure_nobody_writes(
                &place,
                direction == Direction::Apply || was == Standing::InProject,
            )
            .await?;
            let (op_id, moved_place) = (id.clone(), place.clone());
            let moved = self.with_store(&place.project, move |store| {
                let is_possible = store.has(&labels(&op_id)[1])
                    || direction == Direction::Apply
                        && worktree_holding(&moved_place, was).is_some();
                let work = if direction == Direction::Undo {
                    undo
                } else {
                    apply
                };
                is_possible
                    .then(|| work(&store, &op_id, &moved_place, was))
                    .transpose()
            });
            moved
                .await?
                .ok_or_else(|| no_snapshot(&changes))?
                .map_err(conflict)?;
            changes.state = wanted;
            let worktree = place
                .worktree
                .clone()
                .filter(|_| was == Standing::InWorktree && direction == Direction::Apply);
            let recorded = self.ledger.write(move |db| {
                for sibling in
                    worktree.map_or(Ok(Vec::new()), |root| db.orders().in_worktree(&root))?
                {
                    if let Some(theirs) = db
                        .changes()
                        .get(sibling)?
                        .filter(|theirs| theirs.state == was)
                    {
                        db.changes().set(
                            sibling,
                            Changes {
                                state: wanted,
                                ..theirs
                            },
                        )?;
                    }
                }
                db.changes().set(op, changes)?;
                db.audit().add(
                    if direction == Direction::Undo {
                        "undo"
                    } else {
                        "apply"
                    },
                    &by,
                    &id,
                )
            });
            recorded.await?;
        }
        self.remove_worktree(op, &place).await
    }

    /// Another op's snapshots would take our writes for its own.
    async fn ensure_nobody_writes(
        &self,
        place: &Workplace,
        in_project_too: bool,
    ) -> Result<(), Problem> {
        let project = Workplace {
            worktree: None,
            ..place.clone()
        };
        for op in self
            .ledger
            .read(|db| books::world(db, None, Time::now()))
            .await?
            .ops
        {
            let is_at_work =
                op.is_closing || op.head.state.running_since().is_some() || !op.working.is_empty();
            let Some(order) = op.head.order.filter(|order| order.may_write()) else {
                continue;
            };
            let is_in_worktree = place.worktree.is_some() && order.workplace.overlaps(place);
            let is_in_the_way = is_in_worktree && (is_at_work || op.head.state == OpState::Queued)
                || is_at_work && in_project_too && order.workplace.overlaps(&project);
            if is_in_the_way {
                let detail = t!("undo-project-busy", id = op.head.id);
                return Err(Problem::new(ErrorCode::ProjectBusy, detail));
            }
        }
        Ok(())
    }

    /// Unless it holds something that is nowhere else, or something still runs there.
    async fn remove_worktree(&self, op: OpKey, place: &Workplace) -> Result<(), Problem> {
        let Some(root) = place
            .worktree
            .clone()
            .filter(|root| Path::new(root).exists())
        else {
            return Ok(());
        };
        let live = self
            .ledger
            .read(|db| books::world(db, None, Time::now()))
            .await?
            .ops;
        let is_in_use = live
            .iter()
            .filter_map(|op| op.head.order.as_ref())
            .any(|order| order.workplace.overlaps(place));
        let folder = root.clone();
        let obstacles = match is_in_use {
            true => Vec::new(),
            false => {
                self.with_store(&place.project, move |store| {
                    let root = Path::new(&folder);
                    store
                        .folder(root)
                        .remove_if_saved(&store.load(&base_of(root))?)
                })
                .await?
            }
        };
        let note = Note::WorktreeKept {
            obstacles: match is_in_use {
                true => message!("worktree-in-use"),
                false => crate::text::cut(&obstacles.join(", "), 500).into(),
            },
        };
        let is_kept = is_in_use || !obstacles.is_empty();
        let recorded = self.ledger.write(move |db| {
            for sibling in db.orders().in_worktree(&root)? {
                db.ops().update_details(sibling, |details| {
                    details.is_worktree_removed = !is_kept;
                    details
                        .notes
                        .retain(|note| !matches!(note, Note::WorktreeKept { .. }));
                    details
                        .notes
                        .extend((sibling == op && is_kept).then(|| note.clone()));
                })?;
            }
            Ok(())
        });
        Ok(recorded.await?)
    }
}

fn no_snapshot(changes: &Changes) -> Problem {
    let why = changes.detail.clone().filter(|_| changes.files.is_empty());
    Problem::new(
        ErrorCode::NoSnapshot,
        why.unwrap_or_else(|| message!("undo-snapshots-expired")),
    )
}

fn conflict(Conflicts(paths): Conflicts) -> Problem {
    let detail = t!(
        "undo-conflict",
        paths = crate::text::cut(&paths.join(", "), 2000)
    );
    Problem {
        paths,
        ..Problem::new(ErrorCode::Conflict, detail)
    }
}
