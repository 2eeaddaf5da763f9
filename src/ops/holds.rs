//! Answers the guard, which holds each request to the model and each tool call until we do.

use std::{convert::Infallible, sync::Arc, time::Duration};

use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};

use super::Ops;
use crate::{
    books,
    dsh::{Guard, Hold, Release},
    lifecycle::{
        Cause, Stop,
        limits::{self, UNRECORDED_LIMIT},
        permit,
    },
    model::{ErrorCode, PermissionMode, Session, Time},
    problem::Problem,
};

const RETRY: Duration = Duration::from_millis(200);
/// As long as an op may be out of sight.
const CATCH_UP_TIMEOUT: Duration = limits::BLINDNESS_LIMIT;

impl Ops {
    pub async fn release_holds(self: Arc<Self>) {
        let mut endpoints = self.upstream.endpoints();
        loop {
            endpoints.mark_unchanged();
            tokio::select! {
                _ = endpoints.changed() => {}
                never = self.serve(self.upstream.guard()) => match never {},
            }
        }
    }

    async fn serve(self: &Arc<Self>, guard: Option<Guard>) -> Infallible {
        let Some(guard) = guard else {
            return std::future::pending().await;
        };
        let mut answers = JoinSet::new();
        let mut last_id = 0;
        loop {
            while let Some(answered) = answers.try_join_next() {
                match answered {
                    Ok(Ok(())) => {}
                    // The guard still has that hold, and gives it again.
                    Ok(Err(_)) => last_id = 0,
                    Err(failure) => std::panic::resume_unwind(failure.into_panic()),
                }
            }
            let Ok(holds) = guard.holds(last_id).await else {
                sleep(RETRY).await;
                continue;
            };
            for hold in holds {
                last_id = last_id.max(hold.id);
                let (ops, guard) = (self.clone(), guard.clone());
                answers.spawn(async move { guard.release(hold.id, &ops.judge(&hold).await).await });
            }
        }
    }

    async fn judge(&self, hold: &Hold) -> Release {
        let relatives: Vec<_> = [&hold.session_id]
            .into_iter()
            .chain(&hold.parent_id)
            .cloned()
            .collect();
        let has_delegated_work = self.ledger.read(move |db| {
            relatives.iter().try_fold(false, |found, id| {
                Ok(found || db.orders().any_in_lineage(id)?)
            })
        });
        // With no ledger to read, no op can have been sent either.
        if !has_delegated_work.await.unwrap_or(false) {
            return Release::default();
        }
        let judged = async {
            self.catch_up_with(hold).await?;
            self.judge_turn(hold).await
        };
        match judged.await {
            Ok(release) => release,
            Err(problem) => self.judge_blindly(hold, problem).await,
        }
    }

    /// Returns once the ledger has all that the session has logged, and so knows whose turn it is.
    async fn catch_up_with(&self, hold: &Hold) -> Result<(), Problem> {
        let session = Session {
            parent: hold.parent_id.clone(),
            is_subagent: hold.is_subagent,
            ..Session::with_id(hold.session_id.clone())
        };
        let catch_up = async {
            loop {
                if let Some((lasted, fault)) = self.ledger.lasting_fault()
                    && (lasted > UNRECORDED_LIMIT || self.is_a_persons(hold).await)
                {
                    return Err(Problem::new(ErrorCode::LedgerUnavailable, fault));
                }
                if let Ok(Ok(true)) = timeout(CATCH_UP_TIMEOUT / 4, self.until_read(&session)).await
                {
                    return Ok(());
                }
                sleep(RETRY).await;
            }
        };
        let too_slow = Problem::new(ErrorCode::DshNotReady, "the session's log cannot be read");
        timeout(CATCH_UP_TIMEOUT, catch_up)
            .await
            .unwrap_or(Err(too_slow))
    }

    /// Gives up, with `false`, if the ledger cannot be written.
    async fn until_read(&self, session: &Session) -> Result<bool, Problem> {
        let client = self.client()?;
        let Some(last) = self.unread(session, &client).await?.pop() else {
            return Ok(true);
        };
        let id = session.id.clone();
        let ledger = self.ledger.clone();
        let has_read_it = self.ledger.until(move |db| {
            if ledger.fault().is_some() {
                return Ok(Some(false));
            }

            let mark = db.sessions().mark(&id)?;
            Ok(mark
                .filter(|mark| mark.seq >= last.seq && mark.time >= last.time)
                .map(|_| true))
        });
        Ok(has_read_it.await?)
    }

    async fn judge_turn(&self, hold: &Hold) -> Result<Release, Problem> {
        let (id, budget, now) = (hold.session_id.clone(), self.daily_budget, Time::now());
        let read = self.ledger.read(move |db| {
            let state = db.sessions().state(&id)?;
            let head = state.current_op().map(|op| db.ops().head(op)).transpose()?;
            let op = head.map(|head| books::live_op(db, head, &db.turns().open()?, now));
            Ok((state, op.transpose()?, books::daily(db, budget, now)?))
        });
        let (state, op, daily) = read.await?;
        let mode = permit::lowered_mode(&state, op.as_ref().and_then(|op| op.head.mode()));
        let Some(op) = op else {
            return Ok(Release {
                mode,
                ..Release::default()
            });
        };
        let key = op.head.key;
        let env = op
            .head
            .order
            .as_ref()
            .map(|order| self.environments.of(key, order))
            .transpose();
        let stop = match (permit::refusal(&op, daily, now), env) {
            (None, Ok(env)) => {
                return Ok(Release {
                    refusal: None,
                    mode,
                    env: env.unwrap_or_default(),
                });
            }
            (Some(stop), _) => stop,
            (None, Err(why)) => Stop::new(Cause::Error, why),
        };
        // First, so that the op ends for this reason and not as a turn that dsh blocked.
        if op.head.halted_by().is_none() {
            self.stop(key, stop.clone()).await?;
        }
        Ok(Release::refusing(stop.why))
    }

    /// Whether a prompt that we did not send began the turn.
    async fn is_a_persons(&self, hold: &Hold) -> bool {
        let Some(prompt_id) = hold.prompt_id.clone().filter(|_| !hold.is_subagent) else {
            return false;
        };
        matches!(
            self.ledger.read(move |db| db.ops().find(&prompt_id)).await,
            Ok(None)
        )
    }

    /// A person's own prompt goes on. Anything else may be a delegated op's, and does not.
    async fn judge_blindly(&self, hold: &Hold, cause: Problem) -> Release {
        if self.is_a_persons(hold).await {
            let loans = self
                .ledger
                .read(|db| db.orders().loans())
                .await
                .unwrap_or_default();
            let mut relatives = [&hold.session_id].into_iter().chain(&hold.parent_id);
            let is_lent = relatives.any(|id| loans.iter().any(|loan| loan.session_id == *id));
            return Release {
                mode: is_lent.then(PermissionMode::default),
                ..Release::default()
            };
        }
        let id = hold.session_id.clone();
        let unended = self
            .ledger
            .read(move |db| db.ops().unended_in(&id))
            .await
            .unwrap_or_default();
        for op in unended.iter().filter(|op| op.order.is_some()) {
            let _ = self.stop(op.key, limits::unobserved(&cause.detail)).await;
        }
        Release::refusing(cause.detail)
    }
}
