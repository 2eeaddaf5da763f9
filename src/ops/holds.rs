//! Answers the guard, which holds each request to the model and each tool call until we do.

use std::{convert::Infallible, sync::Arc, time::Duration};

use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};

use super::Ops;
use crate::{
    dsh::{Guard, Hold, Release},
    model::{ErrorCode, Session},
    problem::Problem,
};

const RETRY: Duration = Duration::from_millis(200);
/// As long as an op may be out of sight.
const CATCH_UP_TIMEOUT: Duration = crate::lifecycle::limits::BLINDNESS_LIMIT;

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
                if let Some(fault) = self.ledger.fault() {
                    return Err(Problem::new(ErrorCode::LedgerUnavailable, fault));
                }
                if let Ok(Ok(())) = timeout(CATCH_UP_TIMEOUT / 4, self.until_read(&session)).await {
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

    async fn until_read(&self, session: &Session) -> Result<(), Problem> {
        let client = self
            .upstream
            .client()
            .ok_or_else(|| self.status.not_ready())?;
        let Some(last) = self.unread(session, &client).await?.pop() else {
            return Ok(());
        };
        let id = session.id.clone();
        let has_read_it = self.ledger.until(move |db| {
            Ok(db
                .sessions()
                .mark(&id)?
                .filter(|mark| mark.seq >= last.seq && mark.time >= last.time))
        });
        Ok(has_read_it.await.map(drop)?)
    }

    async fn judge_turn(&self, hold: &Hold) -> Result<Release, Problem> {
        let id = hold.session_id.clone();
        let head = self.ledger.read(move |db| {
            db.sessions()
                .state(&id)?
                .current_op()
                .map(|op| db.ops().head(op))
                .transpose()
        });
        let Some((op, order)) = head.await?.and_then(|head| Some((head.key, head.order?))) else {
            return Ok(Release::default());
        };
        Ok(match self.environments.of(op, &order) {
            Ok(env) => Release {
                env,
                ..Release::default()
            },
            Err(why) => Release {
                refusal: Some(why),
                ..Release::default()
            },
        })
    }

    /// A person's own prompt goes on. Anything else may be a delegated op's, and does not.
    async fn judge_blindly(&self, hold: &Hold, cause: Problem) -> Release {
        let Some(prompt_id) = hold.prompt_id.clone().filter(|_| !hold.is_subagent) else {
            return Release {
                refusal: Some(cause.detail),
                ..Release::default()
            };
        };
        match self.ledger.read(move |db| db.ops().find(&prompt_id)).await {
            Ok(None) => Release::default(),
            _ => Release {
                refusal: Some(cause.detail),
                ..Release::default()
            },
        }
    }
}
