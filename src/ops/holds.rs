//! Answers the guard, which holds each request to the model and each tool call until we do.

use std::{sync::atomic::Ordering, time::Duration};

use tokio::time::{sleep, timeout};

use super::Ops;
use crate::{
    books,
    dsh::Answer,
    lifecycle::{
        Cause, Stop,
        limits::{self, UNRECORDED_LIMIT},
        permit,
    },
    model::{ErrorCode, PermissionMode, Problem, Session, Time, step::Step},
};

/// Of one op. The gateway's log has any further ones.
const MAX_NOTES: usize = 50;
const RETRY: Duration = Duration::from_millis(200);
/// As long as an op may be out of sight.
const CATCH_UP_TIMEOUT: Duration = limits::BLINDNESS_LIMIT;

impl Ops {
    pub async fn judge(&self, hold: &Step) -> Answer {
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
        let has_delegated_work = has_delegated_work.await;
        if !has_delegated_work.unwrap_or_else(|_| self.has_sent_an_op.load(Ordering::SeqCst)) {
            return Answer::default();
        }
        let judged = async {
            if let Some(parents) = self.parents_in_place_of(hold).await? {
                self.catch_up_with(&parents).await?;
                // It has just been given its parent's mode.
                return Ok(Answer {
                    mode: None,
                    ..self.judge_turn(&parents).await?
                });
            }
            self.catch_up_with(hold).await?;
            self.judge_turn(hold).await
        };
        match judged.await {
            Ok(release) => release,
            Err(problem) => self.judge_blindly(hold, problem).await,
        }
    }

    /// On the op whose turn the session is in, or was in last.
    pub async fn add_notes(&self, session: &Session, notes: Vec<String>) -> Result<(), Problem> {
        // Should the log be out of reach, the op that the ledger knows of is the best guess.
        let _ = timeout(CATCH_UP_TIMEOUT / 4, self.until_read(session)).await;
        let id = session.id.clone();
        let noted = self.ledger.write(move |db| {
            let state = db.sessions().state(&id)?;
            let Some(op) = state.current_op().or(state.last_op()) else {
                return Ok(());
            };
            db.ops().update_details(op, |details| {
                let new = notes
                    .into_iter()
                    .filter(|note| !details.notes.contains(note));
                let room = MAX_NOTES.saturating_sub(details.notes.len());
                details.notes.extend(Vec::from_iter(new.take(room)));
            })
        });
        Ok(noted.await?)
    }

    /// dsh 0.1.5 does not give a foreground subagent's log before its first step, so that step is
    /// judged as its parent's.
    async fn parents_in_place_of(&self, hold: &Step) -> Result<Option<Step>, Problem> {
        let (Some(parent_id), Some(client)) = (
            hold.parent_id.clone().filter(|_| hold.is_subagent),
            self.upstream.client(),
        ) else {
            return Ok(None);
        };
        let id = hold.session_id.clone();
        let stored = self
            .ledger
            .read(move |db| Ok((db.sessions().mark(&id)?, db.sessions().get(&parent_id)?)));
        let (None, Some(parent)) = stored.await? else {
            return Ok(None);
        };
        let is_refused = self
            .unread(&hold.session(), &client)
            .await
            .is_err_and(|why| why.code == ErrorCode::RefusedByDsh);
        let Session {
            id: session_id,
            parent: parent_id,
            is_subagent,
            ..
        } = parent.session;
        Ok(is_refused.then_some(Step {
            session_id,
            parent_id,
            is_subagent,
            prompt_id: None,
            ..hold.clone()
        }))
    }

    /// Returns once the ledger has all that the session has logged, and so knows whose turn it is.
    async fn catch_up_with(&self, hold: &Step) -> Result<(), Problem> {
        let session = hold.session();
        let catch_up = async {
            loop {
                let cause = match self.ledger.lasting_fault() {
                    Some((lasted, fault)) if lasted > UNRECORDED_LIMIT => {
                        return Err(Problem::new(ErrorCode::LedgerUnavailable, fault));
                    }
                    Some((_, fault)) => Problem::new(ErrorCode::LedgerUnavailable, fault),
                    None => match timeout(CATCH_UP_TIMEOUT / 4, self.until_read(&session)).await {
                        Ok(Ok(true)) => return Ok(()),
                        Ok(Err(cause)) => cause,
                        _ => continue,
                    },
                };
                // A person is not kept waiting. A new subagent's log is unreadable for a moment.
                if !hold.is_subagent && self.is_a_persons(hold).await {
                    return Err(cause);
                }
                sleep(RETRY).await;
            }
        };
        let too_slow = Problem::new(ErrorCode::DshNotReady, t!("session-log-cannot-be-read"));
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

    async fn judge_turn(&self, hold: &Step) -> Result<Answer, Problem> {
        let (id, budget, now) = (hold.session_id.clone(), self.daily_budget, Time::now());
        let is_unprompted = hold.prompt_id.is_none();
        let read = self.ledger.read(move |db| {
            let state = db.sessions().state(&id)?;
            // A turn that nothing accounts for continues the op before it.
            let op = state
                .current_op()
                .or(state.last_op().filter(|_| is_unprompted));
            let head = op.map(|op| db.ops().head(op)).transpose()?;
            let op = head.map(|head| books::live_op(db, head, &db.turns().open()?, now));
            Ok((state, op.transpose()?, books::daily(db, budget, now)?))
        });
        let (state, op, daily) = read.await?;
        let mode = permit::lowered_mode(&state, op.as_ref().and_then(|op| op.head.mode()));
        let Some(op) = op else {
            return Ok(Answer {
                mode,
                ..Answer::default()
            });
        };
        let key = op.head.key;
        let is_its_prompt = hold.prompt_id.as_ref() == Some(&op.head.id);
        let mode = mode.or(permit::opening_mode(
            &state,
            op.head.mode().filter(|_| is_its_prompt),
        ));
        let env = op
            .head
            .order
            .as_ref()
            .map(|order| self.environments.of(key, order))
            .transpose();
        let stop = match (permit::refusal(&op, daily, now), env) {
            (None, Ok(env)) => {
                return Ok(Answer {
                    refusal: None,
                    mode,
                    env: env.unwrap_or_default(),
                    ..Answer::default()
                });
            }
            (Some(stop), _) => stop,
            (None, Err(why)) => Stop::new(Cause::Error, why),
        };
        // First, so that the op ends for this reason and not as a turn that dsh blocked.
        if op.head.halted_by().is_none() {
            self.stop(key, stop.clone()).await?;
        }
        Ok(Answer::refusing(stop.why))
    }

    /// Whether the turn is surely not a delegated op's: a person's prompt began it, or no such op
    /// has work in its session.
    async fn is_a_persons(&self, hold: &Step) -> bool {
        if let Some(prompt_id) = hold.prompt_id.as_ref().filter(|_| !hold.is_subagent) {
            let op_id = prompt_id.op();
            let is_ours = op_id.starts_with("op_");
            let found = self.ledger.read(move |db| db.ops().find(&op_id)).await;
            return !found.map_or(is_ours, |found| found.is_some());
        }
        let session_id = hold
            .parent_id
            .clone()
            .filter(|_| hold.is_subagent)
            .unwrap_or(hold.session_id.clone());
        let is_free = self.ledger.read(move |db| {
            let is_nested = db
                .sessions()
                .get(&session_id)?
                .is_none_or(|stored| stored.session.is_subagent);
            let ops = books::world(db, None, Time::now())?.ops;
            Ok(!ops
                .iter()
                .any(|op| op.head.order.is_some() && (is_nested || op.session_id == session_id)))
        });
        is_free.await.unwrap_or(false)
    }

    /// A person's own prompt goes on. Anything else may be a delegated op's, and does not.
    async fn judge_blindly(&self, hold: &Step, cause: Problem) -> Answer {
        if self.is_a_persons(hold).await {
            let loans = self
                .ledger
                .read(|db| db.orders().loans())
                .await
                .unwrap_or_default();
            let mut relatives = [&hold.session_id].into_iter().chain(&hold.parent_id);
            let is_lent = relatives.any(|id| loans.iter().any(|loan| loan.session_id == *id));
            return Answer {
                mode: is_lent.then(PermissionMode::default),
                ..Answer::default()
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
        Answer::refusing(cause.detail)
    }
}
