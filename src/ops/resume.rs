//! Goes on with an op that has failed, run out of time or been interrupted.

use std::time::Duration;

use tokio::time::timeout;

use super::Ops;
use crate::{
    books,
    dsh::Prompt,
    ledger::Db,
    lifecycle::{OpHead, OpKey, Order, budget, rounds},
    model::{ErrorCode, Problem, ResumeRequest, Time, secret},
};

/// For dsh to log a prompt that it has taken.
const LOG_TIMEOUT: Duration = Duration::from_secs(15);

impl Ops {
    /// Returns the op that goes on: a delegated one itself, and for a typed one the next.
    pub async fn resume(&self, op: OpKey, request: ResumeRequest) -> Result<OpKey, Problem> {
        let head = self.edges.head(op).await?;
        let asked = head.clone();
        let obstacle = self
            .edges
            .ledger
            .read(move |db| books::ending::obstacle_to_resuming(db, &asked));
        if let Some(why) = obstacle.await? {
            return Err(Problem::new(ErrorCode::Conflict, why));
        }
        let (session_id, cwd) = head
            .session_id
            .clone()
            .zip(head.cwd.clone())
            .unwrap_or_default();
        let place = head.order.as_ref().map(|it| it.workplace.clone());
        let _worktree = self
            .checkpoints
            .hold_worktree(&place.unwrap_or_default())
            .await;
        self.placer.ensure_usable(&session_id, &cwd).await?;
        match head.order.clone() {
            Some(order) => self.requeue(head, order, request).await.map(|()| op),
            None => self.prompt_again(head).await,
        }
    }

    async fn requeue(
        &self,
        head: OpHead,
        order: Order,
        request: ResumeRequest,
    ) -> Result<(), Problem> {
        let (op, order) = (head.key, order.amended(&request, Time::now())?);
        self.environments.renew(op, &order, &request.env);
        let environment = self.environments.of(op, &order);
        environment.map_err(|why| Problem::new(ErrorCode::BadRequest, why))?;
        let periods = self.planner.world().await?.periods;
        let amended = OpHead {
            order: Some(order.clone()),
            ..head
        };
        let live = move |db: Db| books::live_op(db, amended, &[], Time::now());
        let spend = self.edges.ledger.read(live).await?.spend;
        if let Some(limit) = budget::reached(order.max_cost, &periods, spend).first() {
            let why = message!("resume-at-budget", why = budget::stop_at(limit).why);
            return Err(Problem::new(ErrorCode::Conflict, why));
        }
        let environments = self.environments.clone();
        let resumed = self.edges.ledger.write(move |db| {
            let resumed = books::rounds::resume(db, op, Time::now())?;
            for head in &resumed {
                match &head.order {
                    Some(_) if head.key == op => db.orders().set(op, order.clone())?,
                    Some(order) => environments.renew(head.key, order, &request.env),
                    None => {}
                }
            }
            Ok(!resumed.is_empty())
        });
        let resumed_elsewhere = || Problem::new(ErrorCode::Conflict, t!("resume-still-running"));
        resumed.await?.then_some(()).ok_or_else(resumed_elsewhere)
    }

    /// As if its person had typed it, so that it keeps their mode and has no timeout.
    async fn prompt_again(&self, head: OpHead) -> Result<OpKey, Problem> {
        let (session_id, ledger) = (head.session_id.unwrap_or_default(), &self.edges.ledger);
        let _alone = self.resume_locks.lock(&session_id).await;
        let id = session_id.clone();
        let look = move |db: Db| Ok((db.ops().next_key()?, db.ops().unended_in(&id)?));
        let (first_new, unended) = ledger.read(look).await?;
        if let Some(other) = unended.first() {
            return Err(Problem::new(
                ErrorCode::ProjectBusy,
                t!("resume-session-busy", id = other.id),
            ));
        }
        let (op, id) = (head.key, session_id.clone());
        let recall = move |db: Db| {
            books::rounds::with_task_recalled(db, op, &id, rounds::AFTER_STOP.to_owned())
        };
        let text = ledger.read(recall).await?;
        let prompt = Prompt {
            text: &text,
            ..Prompt::default()
        };
        let sent_as = secret::new_id("resume").into();
        self.edges
            .client()?
            .prompt(&session_id, &sent_as, prompt)
            .await?;
        let begun = ledger.until(move |db| {
            Ok(db
                .sessions()
                .state(&session_id)?
                .last_op()
                .filter(|op| *op >= first_new))
        });
        let late = |_| Problem::new(ErrorCode::DshFailed, message!("op-never-started"));
        Ok(timeout(LOG_TIMEOUT, begun).await.map_err(late)??)
    }
}
