//! Takes the files and the conversation back to just before an op.
//!
//! The files are moved last, since a new session is easier to take back than they are. A dry run
//! comes first, so that a conflict is found before anything is done.

use std::{sync::Arc, time::Duration};

use serde_json::json;

use super::{
    edges::Edges,
    models::Models,
    placement::{Placer, real_folder},
    stop::Stopper,
};
use crate::{
    books::{self, rewind::Targets},
    checkpoints::{Checkpoints, Direction, Scope},
    dsh::{self, Client},
    ledger::Db,
    lifecycle::{
        Cause, OpHead, OpKey, Stop, TurnKey,
        rewind::{self, Cut},
    },
    model::{
        ErrorCode, MoveRequest, Problem, Receipt, RewindRequest, Rewound, Session, SessionId,
        log::{Event, Kind},
        secret,
    },
};

/// A dsh that was started for this very command is worth a wait.
const START_TIMEOUT: Duration = Duration::from_secs(20);
/// dsh gives a job a few seconds to end before it kills it.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Rewinder {
    pub(super) edges: Edges,
    pub(super) placer: Arc<Placer>,
    pub(super) models: Arc<Models>,
    pub(super) stopper: Stopper,
    pub(super) checkpoints: Arc<Checkpoints>,
}

/// A rewind that nothing in dsh or in the ledger stands in the way of.
struct Plan {
    /// The op's own.
    session: Session,
    targets: Targets,
    cut: Cut,
}

impl Rewinder {
    pub async fn rewind(
        &self,
        op: OpKey,
        request: RewindRequest,
        by: String,
    ) -> Result<Rewound, Problem> {
        let head = self.edges.head(op).await?;
        let (session_id, cwd) = (head.session_id.as_ref())
            .zip(head.cwd.as_ref())
            .ok_or_else(never_ran)?;
        self.placer.ensure_usable(session_id, cwd).await?;
        let cwd = real_folder(cwd).await?;
        let client = self.edges.client_within(START_TIMEOUT).await?;
        let _alone = self.placer.hold_folder(&cwd).await;
        let plan = self.plan(&client, &head, session_id, &cwd).await?;

        let (mut receipt, mut plan_id) = self.preview(&plan, &request, &by).await?;
        let mut new_session_id = None;
        if !request.dry_run {
            let running = &plan.targets.with_background;
            if !running.is_empty() {
                self.end_background(running, &by).await?;
                // A job's last writes can be in the way.
                (receipt, plan_id) = self.preview(&plan, &request, &by).await?;
            }
            let undo = MoveRequest {
                all: request.all,
                plan_id: request.plan_id.is_some().then_some(receipt.plan_id),
                ..MoveRequest::default()
            };
            let (session, moved) = self.carry_out(&client, &plan, &cwd, &undo, &by).await?;
            new_session_id = Some(session.id.clone());
            receipt = moved;
            let undone = plan.targets.span.undone.clone();
            let record = move |db: Db| {
                books::rewind::mark_rewound(db, &undone)?;
                books::rewind::record(db, &session, &cwd, &head.id, &by)
            };
            self.edges.ledger.write(record).await?;
        }
        Ok(Rewound {
            session_id: new_session_id,
            undone: plan.targets.ids,
            prompt: self.edges.ledger.read(move |db| db.ops().task(op)).await?,
            selection: plan.cut.selection,
            permission_mode: plan.cut.mode,
            notes: plan.targets.notes,
            receipt: Receipt { plan_id, ..receipt },
        })
    }

    async fn plan(
        &self,
        client: &Client,
        op: &OpHead,
        session_id: &SessionId,
        cwd: &str,
    ) -> Result<Plan, Problem> {
        let listed = client.sessions().await?;
        let find = |id: &SessionId| listed.iter().find(|session| session.id == *id).cloned();
        let Some(session) = find(session_id).filter(|session| !session.is_subagent) else {
            let detail = message!("session-unknown-to-dsh", session_id);
            return Err(Problem::new(ErrorCode::UnknownSession, detail));
        };
        let mut line = vec![session.clone()];
        self.ensure_idle(client, &line).await?;
        let mut targets = self.targets(op.key, &line).await?;
        let first_turn = targets.span.first_turn;

        // After an earlier rewind to a later op, this conversation goes on in a fork.
        let (id, folder) = (session_id.clone(), cwd.to_owned());
        let forks = self
            .edges
            .ledger
            .read(move |db| db.sessions().forks_to_current(&id, &folder))
            .await?;
        let forks: Vec<_> = forks.iter().filter_map(find).collect();
        if let Some(current) = forks.last()
            && has_turn(&whole_log(client, current).await?, first_turn)
        {
            self.ensure_idle(client, &forks).await?;
            line.extend(forks);
            targets = self.targets(op.key, &line).await?;
        }

        let log = whole_log(client, &session).await?;
        let mut cut = rewind::cut_before(first_turn, &log).ok_or_else(never_ran)?;
        if let Some(ordered) = op.order.as_ref().and_then(|order| order.selection.clone()) {
            cut.selection = Some(ordered);
        }
        let id = session_id.clone();
        let (state, is_lent) = self
            .edges
            .ledger
            .read(move |db| Ok((db.sessions().state(&id)?, db.loans().is_lent(&id)?)))
            .await?;
        cut.mode = rewind::mode_after(cut.mode, state.mode, is_lent);
        Ok(Plan {
            session,
            targets,
            cut,
        })
    }

    async fn targets(&self, op: OpKey, sessions: &[Session]) -> Result<Targets, Problem> {
        let ids = ids_of(sessions);
        let targets = self
            .edges
            .ledger
            .read(move |db| books::rewind::targets(db, op, &ids));
        targets.await?.ok_or_else(never_ran)
    }

    async fn ensure_idle(&self, client: &Client, sessions: &[Session]) -> Result<(), Problem> {
        let ids = ids_of(sessions);
        let at_work = self
            .edges
            .ledger
            .read(move |db| books::rewind::op_at_work(db, &ids))
            .await?;
        if let Some(id) = at_work {
            return Err(busy(t!("rewind-op-at-work", id)));
        }
        for session in sessions {
            // The ledger would not know the op of such a turn, and so would leave its changes.
            let unread = self.edges.unread(session, client).await?;
            let is_start = |event: &Event| matches!(event.kind, Kind::TurnStarted(_));
            if unread.iter().any(is_start) {
                return Err(busy(t!("rewind-turn-begun")));
            }
        }
        Ok(())
    }

    /// Also returns the plan's id. Fails if the caller was shown another plan.
    async fn preview(
        &self,
        plan: &Plan,
        request: &RewindRequest,
        by: &str,
    ) -> Result<(Receipt, String), Problem> {
        let dry_run = MoveRequest {
            all: request.all,
            dry_run: true,
            ..MoveRequest::default()
        };
        let receipt = self.move_files(plan, &dry_run, by).await?;
        let id = plan.id(&receipt);
        if request.plan_id.as_ref().is_some_and(|shown| *shown != id) {
            return Err(Problem::new(
                ErrorCode::Conflict,
                t!("rewind-plan-outdated"),
            ));
        }
        Ok((receipt, id))
    }

    async fn carry_out(
        &self,
        client: &Client,
        plan: &Plan,
        cwd: &str,
        undo: &MoveRequest,
        by: &str,
    ) -> Result<(Session, Receipt), Problem> {
        let session = plan.new_session(client, cwd).await?;
        let moved = match self.prepare(client, plan, &session).await {
            Ok(()) => self.move_files(plan, undo, by).await,
            Err(problem) => Err(problem),
        };
        if moved.is_err()
            && let Err(error) = client.archive_session(&session.id).await
        {
            tracing::warn!(session = %session.id, "the session of a failed rewind stays: {error}");
        }
        let receipt = moved?;
        let earlier = &plan.targets.undone_earlier;
        if let Err(error) = self.checkpoints.tell_again(earlier, &session.id).await {
            tracing::warn!(session = %session.id, "its agent is not told of earlier undos: {error}");
        }
        // An undo removes a worktree that it has emptied, and the new session's first turn fills it.
        if let Err(error) = self.checkpoints.reopen_worktree(cwd).await {
            tracing::warn!(session = %session.id, "a rewound session has no folder: {error}");
        }
        Ok((session, receipt))
    }

    /// It would go on writing, and waking the old session, for work that is gone.
    async fn end_background(&self, ops: &[OpKey], by: &str) -> Result<(), Problem> {
        for &op in ops {
            let why = message!("op-rewound-by", name = by);
            self.stopper
                .stop(op, Stop::new(Cause::Aborted, why))
                .await?;
        }
        let ops = ops.to_vec();
        let at_rest = self
            .edges
            .ledger
            .until(move |db| Ok(books::rewind::are_at_rest(db, &ops)?.then_some(())));
        match tokio::time::timeout(STOP_TIMEOUT, at_rest).await {
            Ok(read) => Ok(read?),
            Err(_) => Err(busy(t!("rewind-background-not-ended"))),
        }
    }

    /// Gives the new session the op's mode and model, and nothing else of the turns that go.
    async fn prepare(
        &self,
        client: &Client,
        plan: &Plan,
        session: &Session,
    ) -> Result<(), Problem> {
        if let Some(mode) = plan.cut.mode {
            client.set_permission_mode(&session.id, mode).await?;
        }
        let log = whole_log(client, session).await?;
        if has_turn(&log, plan.targets.span.first_turn) {
            return Err(Problem::new(
                ErrorCode::DshFailed,
                t!("rewind-fork-too-long"),
            ));
        }
        for message_id in rewind::queued_messages(&log) {
            client.unqueue_inherited(&session.id, &message_id).await?;
        }
        match &plan.cut.selection {
            Some(selection) => {
                self.models
                    .select_model(client, &session.id, selection)
                    .await
            }
            None => Ok(()),
        }
    }

    async fn move_files(
        &self,
        plan: &Plan,
        undo: &MoveRequest,
        by: &str,
    ) -> Result<Receipt, Problem> {
        let ops = &plan.targets.recorded;
        if ops.is_empty() {
            return Ok(Receipt {
                dry_run: undo.dry_run,
                ..Receipt::default()
            });
        }
        self.checkpoints
            .move_changes(
                ops,
                (Direction::Undo, Scope::OpsAlone),
                undo.clone(),
                by.to_owned(),
            )
            .await
    }
}

impl Plan {
    /// It covers the ops too, since one that changed no file is still lost to the conversation.
    fn id(&self, files: &Receipt) -> String {
        secret::digest(json!([self.targets.ids, files.plan_id]).to_string())
    }

    async fn new_session(&self, client: &Client, cwd: &str) -> Result<Session, dsh::Error> {
        let Session { id, preset, .. } = &self.session;
        let (new_id, parent) = match self.cut.turn_end_seq {
            Some(seq) => (client.fork_session(id, seq).await?, Some(id.clone())),
            None => (client.create_session(cwd, preset.as_deref()).await?, None),
        };
        Ok(Session {
            parent,
            ..Session::with_id(new_id)
        })
    }
}

async fn whole_log(client: &Client, session: &Session) -> Result<Vec<Event>, dsh::Error> {
    Ok(client.history(session, None).await?.events)
}

fn has_turn(log: &[Event], turn: TurnKey) -> bool {
    rewind::cut_before(turn, log).is_some()
}

fn ids_of(sessions: &[Session]) -> Vec<SessionId> {
    sessions.iter().map(|session| session.id.clone()).collect()
}

fn busy(detail: String) -> Problem {
    Problem::new(ErrorCode::SessionBusy, detail)
}

fn never_ran() -> Problem {
    Problem::new(ErrorCode::NoSnapshot, t!("rewind-op-never-ran"))
}
