//! Shows an op's changes, takes them back, and brings them into its project.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use super::{
    Checkpoints, Direction, mover::Move, part::Target, recorder::Recorder, recording::Recording,
    selection::not_changed, worktrees::Worktree,
};
use crate::{
    books,
    changes::store::{Role, Writer},
    ledger::Db,
    lifecycle::{OpHead, OpKey, OpState, order::Workplace, world::LiveOp},
    model::{
        Budgets, ChangedFile, Changes, ErrorCode, MoveRequest, OpId, Problem, Receipt, SessionId,
        Standing, Time,
    },
};

/// How much of a worktree a move takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Whole,
    /// A rewind leaves the work of earlier ops there.
    OpsAlone,
}

/// An op that has ended, with what the ledger knows of its changes.
#[derive(Clone)]
pub(super) struct Recorded {
    pub head: OpHead,
    pub place: Workplace,
    pub changes: Changes,
    /// All the ops whose work is only in its worktree.
    siblings: Vec<OpId>,
    /// Its own, and the forks in which its conversation has gone on.
    sessions: Vec<SessionId>,
}

impl Recorded {
    /// Fails if the store has nothing of an op that has changed something, or may have. A worktree
    /// can be applied for as long as it is there.
    fn ensure_stored(&self, recording: &Recording) -> Result<(), Problem> {
        let has_files = self.changes.has_files();
        let is_in_worktree =
            self.changes.state == Standing::InWorktree && recording.worktree_holding().is_some();
        if recording.writers.is_empty() && !(recording.is_whole_worktree && is_in_worktree) {
            let why = self.changes.detail.clone().filter(|_| !has_files);
            if let Some(why) = why.or(has_files.then(|| message!("undo-checkpoints-gone"))) {
                return Err(Problem::new(ErrorCode::NoSnapshot, why));
            }
        }
        Ok(())
    }

    /// An apply would find nothing to do, and call the work landed.
    fn ensure_worktree_is_there(&self, recorder: &Recorder) -> anyhow::Result<()> {
        let is_inside = |file: &ChangedFile| Path::new(&file.path).is_relative();
        let has_work =
            self.changes.state == Standing::InWorktree && self.changes.files.iter().any(is_inside);
        if let Some(worktree) = Worktree::of(&self.place, recorder).filter(|_| has_work) {
            let gone = Problem::new(ErrorCode::NoSnapshot, t!("worktree-deleted"));
            anyhow::ensure!(worktree.is_filled()?, gone);
        }
        Ok(())
    }

    fn is_disturbed_by(&self, op: &LiveOp, direction: Direction) -> bool {
        let is_at_work =
            op.is_closing || op.head.state.running_since().is_some() || !op.working.is_empty();
        let is_inside = |(cwd, root): (&String, &String)| Path::new(cwd).starts_with(root);
        let folders = op.head.cwd.as_ref().zip(self.place.worktree.as_ref());
        if folders.is_some_and(is_inside) {
            return is_at_work || op.head.state == OpState::Queued;
        }
        let project = Workplace {
            worktree: None,
            ..self.place.clone()
        };
        let moves_in_project =
            direction == Direction::Apply || self.changes.state != Standing::InWorktree;
        let order = op.head.order.as_ref().filter(|order| order.may_write());
        let writes_in_project = order.is_some_and(|order| order.workplace.overlaps(&project));
        is_at_work && (op.head.key == self.head.key || moves_in_project && writes_in_project)
    }

    pub fn load(&self, recorder: &Recorder, scope: Scope) -> anyhow::Result<Recording> {
        // A job may have written since the last scan.
        let is_running_job = |it: &Writer| it.role == Role::Job && recorder.is_active(it.id);
        let siblings = if scope == Scope::Whole {
            &self.siblings[..]
        } else {
            &[]
        };
        let loaded = Recording::of_unit(&recorder.store, &self.head.id, siblings, &self.place)?;
        let mut recording = loaded.verified(recorder, is_running_job)?;
        recording.is_whole_worktree &= scope == Scope::Whole;
        Ok(recording)
    }
}

/// What the ledger has of an op, for a [`Recorded`].
struct LedgerEntry {
    head: OpHead,
    changes: Option<Changes>,
    is_over: bool,
    sessions: Vec<SessionId>,
}

impl LedgerEntry {
    fn of(db: Db, op: OpKey) -> rusqlite::Result<Self> {
        let head = db.ops().head(op)?;
        let mut sessions = Vec::new();
        if let (Some(own), Some(cwd)) = (&head.session_id, &head.cwd) {
            sessions = db.sessions().forks_to_current(own, cwd)?;
            sessions.push(own.clone());
        }
        Ok(Self {
            head,
            changes: db.changes().get(op)?,
            is_over: books::view::is_over(db, op)?,
            sessions,
        })
    }
}

impl Checkpoints {
    /// Leaves out those of which nothing was recorded, and fails if that is the only one.
    pub(super) async fn all_recorded(&self, ops: &[OpKey]) -> Result<Vec<Recorded>, Problem> {
        let keys = ops.to_vec();
        let entries = self.ledger.read(move |db| {
            let entries = keys.into_iter().map(|op| LedgerEntry::of(db, op));
            entries.collect::<rusqlite::Result<Vec<_>>>()
        });
        // The hundreds of typed ops that a rewind may take back are all in one folder.
        let mut places_of_typed = HashMap::<Option<String>, Workplace>::new();
        let mut all = Vec::new();
        for entry in entries.await? {
            if !entry.is_over {
                let detail = t!("undo-op-still-running");
                return Err(Problem::new(ErrorCode::ProjectBusy, detail));
            }
            let Some(changes) = entry.changes else {
                continue;
            };
            let head = entry.head;
            let is_typed = head.order.is_none();
            let place = match places_of_typed.get(&head.cwd).filter(|_| is_typed) {
                Some(place) => place.clone(),
                None => self.place_of(&head).await?,
            };
            if is_typed {
                places_of_typed.insert(head.cwd.clone(), place.clone());
            }
            all.push(Recorded {
                siblings: self.ops_in(&place).await?,
                head,
                place,
                changes,
                sessions: entry.sessions,
            });
        }
        if ops.len() == 1 && all.is_empty() {
            return Err(not_recorded());
        }
        Ok(all)
    }

    async fn recorded(&self, op: OpKey) -> Result<Recorded, Problem> {
        let mut found = self.all_recorded(&[op]).await?;
        found.pop().ok_or_else(not_recorded)
    }

    pub(super) async fn get_ready(&self) -> Result<(), Problem> {
        self.migrate().await?;
        self.assign_writers().await.map(drop)
    }

    /// A person may have edited a worktree since its list of changes was made.
    async fn look_again(&self, op: &Recorded) -> Result<(), Problem> {
        match op.changes.state {
            Standing::InWorktree => self.record_again(op.head.key).await,
            _ => Ok(()),
        }
    }

    /// With no limit on the number of files, and with a worktree as it is now.
    pub async fn all_changes(&self, op: OpKey) -> Result<Changes, Problem> {
        let recorded = self.recorded(op).await?;
        self.get_ready().await?;
        self.look_again(&recorded).await?;
        let changes = self.with_recorder(move |recorder| {
            let recording = recorded.load(recorder, Scope::Whole)?;
            recorded.ensure_stored(&recording)?;
            recording.changes_up_to(usize::MAX, recorder)
        });
        changes.await
    }

    /// With `path`, of that file or folder alone.
    pub async fn diff(&self, op: OpKey, path: Option<String>) -> Result<Vec<u8>, Problem> {
        let recorded = self.recorded(op).await?;
        self.get_ready().await?;
        // A review asks for each file in turn, and counting all files' lines for each would be slow.
        if path.is_none() {
            self.look_again(&recorded).await?;
        }
        let patch = self.with_recorder(move |recorder| {
            let recording = recorded.load(recorder, Scope::Whole)?;
            recorded.ensure_stored(&recording)?;
            let patch = recording.patch(recorder, path.as_deref())?;
            Ok(patch.ok_or_else(|| not_changed(&path.unwrap_or_default()))?)
        });
        patch.await
    }

    /// Moves the changes of `ops` in that order, all or none. Of several, one that has no record is
    /// passed over. Doing it twice changes nothing.
    pub async fn move_changes(
        &self,
        ops: &[OpKey],
        (direction, scope): (Direction, Scope),
        request: MoveRequest,
        by: String,
    ) -> Result<Receipt, Problem> {
        if direction == Direction::Undo && (request.branch.is_some() || request.resolve) {
            return Err(Problem::new(
                ErrorCode::BadRequest,
                t!("undo-takes-no-branch"),
            ));
        }
        let projects = self
            .all_recorded(ops)
            .await?
            .into_iter()
            .map(|it| it.place.project);
        let mut locks = Vec::new();
        for project in BTreeSet::from_iter(projects) {
            locks.push(self.move_locks.lock(&project).await);
        }
        let recorded = self.all_recorded(ops).await?;
        self.move_recorded(recorded, (direction, scope), request, by)
            .await
    }

    /// The caller holds their projects' locks on moves.
    pub(super) async fn move_recorded(
        &self,
        recorded: Vec<Recorded>,
        (direction, scope): (Direction, Scope),
        request: MoveRequest,
        by: String,
    ) -> Result<Receipt, Problem> {
        self.ensure_nobody_writes(&recorded, direction).await?;
        self.get_ready().await?;

        let (data, moved) = (self.data.clone(), recorded.clone());
        let (is_whole, is_single) = (
            request.paths.is_empty(),
            recorded.len() == 1 && scope == Scope::Whole,
        );
        let alone = self.moving.lock().await;
        let receipt = self.with_recorder(move |recorder| {
            let ids = Vec::from_iter(moved.iter().map(|op| op.head.id.clone()));
            let target = |op: Recorded| {
                if direction != Direction::Undo {
                    op.ensure_worktree_is_there(recorder)?;
                }
                let recording = op.load(recorder, scope)?;
                anyhow::ensure!(
                    scope == Scope::Whole
                        || recording.standing() != Standing::InProject
                        || recording.ops.iter().all(|id| ids.contains(id)),
                    Problem::new(ErrorCode::Conflict, t!("rewind-inside-applied-worktree"))
                );
                // One of which nothing is known does not keep the others from being undone.
                if is_single || op.changes.has_files() {
                    op.ensure_stored(&recording)?;
                }
                anyhow::Ok(Target {
                    recording,
                    sessions: op.sessions,
                })
            };
            let mut targets: Vec<_> = moved.into_iter().map(target).collect::<Result<_, _>>()?;
            targets.dedup_by(|one, other| one.recording.ops == other.recording.ops);
            Move {
                direction,
                request: &request,
                recorder,
                data: &data,
            }
            .make(&targets)
        });
        let mut receipt = receipt.await?;
        drop(alone);
        for op in recorded.iter().take(1).filter(|_| is_whole) {
            receipt.refs = self.land_refs(&op.place, receipt.dry_run).await;
        }
        if receipt.dry_run {
            for op in &recorded {
                self.look_again(op).await?;
            }
            return Ok(receipt);
        }
        let sessions = recorded.iter().flat_map(|op| op.sessions.clone());
        self.sessions_with_news.lock().extend(sessions);
        self.written.notify_one();
        for op in recorded {
            let has_moved = !receipt.moved.is_empty();
            // The files have moved, so this is no failure of the move. The housekeeper tries again.
            if let Err(problem) = self
                .after_move(op, direction, has_moved, is_whole, by.clone())
                .await
            {
                tracing::warn!("cannot record an undo or apply yet: {problem}");
            }
        }
        Ok(receipt)
    }

    async fn after_move(
        &self,
        op: Recorded,
        direction: Direction,
        has_moved: bool,
        is_whole: bool,
        by: String,
    ) -> Result<(), Problem> {
        let Recorded {
            head,
            place,
            changes: before,
            siblings,
            ..
        } = op;
        let key = head.key;
        self.record_again(key).await?;
        // After a rewind, the worktree's earlier ops are a unit without it.
        let others = self.ops_in(&place).await?;
        if let Some(other) = others
            .into_iter()
            .find(|id| siblings.contains(id) && *id != head.id)
            && let Some(other) = self.ledger.read(move |db| db.ops().find(&other)).await?
        {
            self.record_again(other).await?;
        }
        let state = self.ledger.write(move |db| {
            let state = db.changes().get(key)?.map(|it| it.state);
            if has_moved || state != Some(before.state) {
                let action = if direction == Direction::Undo {
                    "undo"
                } else {
                    "apply"
                };
                db.audit().add(action, &by, &head.id)?;
            }
            Ok(state)
        });
        let is_emptied = state.await? != Some(Standing::InWorktree) || is_whole;
        if let Some(root) = place.worktree.clone().filter(|_| is_emptied)
            && let Some(note) = self.remove_worktree(&place, None).await?
        {
            self.note_worktree(root, Some((key, note)), false).await?;
        }
        Ok(())
    }

    /// An agent at work there would go on from files that have changed under it.
    pub(super) async fn ensure_nobody_writes(
        &self,
        moved: &[Recorded],
        direction: Direction,
    ) -> Result<(), Problem> {
        let world = self
            .ledger
            .read(|db| books::world(db, Budgets::default(), Time::now()));
        let ops = world.await?.ops;
        let in_the_way = ops.iter().find(|op| {
            moved
                .iter()
                .any(|moved| moved.is_disturbed_by(op, direction))
        });
        match in_the_way {
            Some(op) => Err(Problem::new(
                ErrorCode::ProjectBusy,
                t!("undo-project-busy", id = op.head.id),
            )),
            None => Ok(()),
        }
    }
}

fn not_recorded() -> Problem {
    Problem::new(ErrorCode::NoSnapshot, t!("undo-changes-not-recorded"))
}
