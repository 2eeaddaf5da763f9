//! Makes dsh do what the ledger says should be happening. It keeps no state of its own, so a restart loses nothing.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::task::JoinHandle;
use tracing::{Instrument, Span};

use super::{
    Decider,
    limits::{self, Daily},
    placement::ensure_usable,
};
use crate::{
    compatibility::{CompatibilityGate, Feature},
    dsh::{Client, Kind, Session, Upstream},
    ledger::{self, Ledger, Queued, Stopping},
    model::{Approval, ErrorCode, Money, Op, OpStatus, PermissionMode, StopReason, Time},
    problem::Problem,
    status::Status,
};

/// How often deadlines are looked at, and the least time between two tries of one job.
const TICK: Duration = Duration::from_millis(200);

/// How long an op may be out of sight. It covers a reconnect, and a few tries of its history.
const BLIND_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Dispatcher {
    pub upstream: Arc<Upstream>,
    pub ledger: Ledger,
    pub status: Status,
    pub compatibility: CompatibilityGate,
    pub decider: Arc<Decider>,
    pub daily_budget: Option<Money>,
}

enum Job {
    Send(Queued),
    Stop(Stopping),
    Expire(Box<Approval>),
    Lower { op: i64, session_id: String },
}

impl Job {
    fn op_id(&self) -> Option<&String> {
        match self {
            Job::Send(Queued { op_id, .. }) | Job::Stop(Stopping { op_id, .. }) => Some(op_id),
            Job::Expire(approval) => approval.op_id.as_ref(),
            Job::Lower { .. } => None,
        }
    }

    fn key(&self) -> String {
        match self {
            Job::Send(queued) => format!("send {}", queued.op_id),
            Job::Stop(stopping) => format!("stop {}", stopping.op),
            Job::Expire(approval) => format!("expire {}", approval.approval_id),
            Job::Lower { op, .. } => format!("lower {op}"),
        }
    }
}

impl Dispatcher {
    pub async fn run(self) {
        let mut changes = self.ledger.changes();
        let mut in_hand = HashMap::<String, JoinHandle<()>>::new();
        let mut spans = HashMap::new();
        loop {
            in_hand.retain(|_, task| !task.is_finished());
            // A ledger that fails says so in health, and is tried again.
            let (jobs, has_deadlines) = self.look().await.unwrap_or((Vec::new(), true));
            self.trace(&mut spans).await.unwrap_or_default();
            let waiting = has_deadlines || !jobs.is_empty();
            if let Some(client) = self.upstream.client() {
                for job in jobs {
                    let span = job
                        .op_id()
                        .and_then(|op_id| spans.get(op_id))
                        .map_or(Span::none(), |(_, span)| span.clone());
                    in_hand.entry(job.key()).or_insert_with(|| {
                        tokio::spawn(self.clone().perform(job, client.clone()).instrument(span))
                    });
                }
            }
            tokio::select! {
                _ = changes.changed() => {}
                () = tokio::time::sleep(TICK), if waiting => {}
            }
        }
    }

    /// Keeps one span open for each running op, whoever sent it. Its task stays out of the log.
    async fn trace(&self, spans: &mut HashMap<String, (i64, Span)>) -> Result<(), ledger::Error> {
        let running = self.ledger.read(|db| db.running_ops()).await?;
        let ended: Vec<_> = spans
            .extract_if(|_, (op, _)| running.iter().all(|(other, _)| other != op))
            .collect();
        for (_, (op, span)) in ended {
            let Op {
                status,
                duration_ms,
                usage,
                ..
            } = self.ledger.read(move |db| db.op(op)).await?;
            tracing::info!(parent: &span, %status, duration_ms, requests = usage.requests, "ended");
        }
        for (op, id) in running {
            spans
                .entry(id)
                .or_insert_with_key(|id| (op, tracing::info_span!("op", id)));
        }
        Ok(())
    }

    /// Tells ops that have reached a limit to stop. Returns what there is to do, and whether any clock is running.
    async fn look(&self) -> Result<(Vec<Job>, bool), ledger::Error> {
        let budget = self.daily_budget;
        let (orders, daily) = self
            .ledger
            .read(move |db| {
                Ok((
                    db.orders()?,
                    budget
                        .map(|budget| {
                            db.delegated_spend_today()
                                .map(|spent| Daily { budget, spent })
                        })
                        .transpose()?,
                ))
            })
            .await?;
        let facts = self.status.get();
        for order in &orders {
            let blind = order
                .sent_to
                .as_ref()
                .and_then(|id| Some((id, facts.blind_to(id)?)));
            if let Some((id, (_, cause))) =
                blind.filter(|(_, (since, _))| since.elapsed() > BLIND_TIMEOUT)
            {
                self.give_up(order.op, id, cause).await?;
            }
            if let Some((reason, why)) = limits::reached(order, daily) {
                let op = order.op;
                self.ledger
                    .write(move |db| db.stop_op(op, reason, &why))
                    .await?;
            }
        }
        // Only ops whose limits were just looked at may be sent.
        let checked: Vec<_> = orders.iter().map(|order| order.op).collect();
        let jobs = self.ledger.read(move |db| {
            let elevated = db.left_elevated()?;
            let mut sends = db.next_in_queues()?;
            sends.retain(|queued| {
                checked.contains(&queued.op)
                    && elevated.iter().all(|(_, id)| *id != queued.session_id)
            });
            let lowerings = elevated
                .into_iter()
                .map(|(op, session_id)| Job::Lower { op, session_id });
            let sends = sends.into_iter().map(Job::Send).chain(lowerings);
            let overdue = db
                .pending_approvals()?
                .into_iter()
                .filter(|it| it.expires_at.is_some_and(|at| at <= Time::now()));
            Ok(sends
                .chain(db.ops_to_stop()?.into_iter().map(Job::Stop))
                .chain(overdue.map(|it| Job::Expire(it.into())))
                .collect())
        });
        Ok((jobs.await?, !orders.is_empty()))
    }

    /// An op that cannot be observed cannot be held to its limits. Its turn is cancelled now if dsh
    /// answers, and else once it is seen again.
    async fn give_up(&self, op: i64, session_id: &str, cause: &str) -> Result<(), ledger::Error> {
        if let Some(client) = self.upstream.client() {
            let session = Session {
                id: session_id.to_owned(),
                ..Session::default()
            };
            let _ = tokio::time::timeout(TICK * 5, client.cancel_turn(&session)).await;
        }
        let why = format!("the op cannot be observed, so it is stopped: {cause}");
        let fail = self.ledger.write(move |db| {
            db.stop_op(op, StopReason::Error, &why)?;
            db.finish_op(
                op,
                OpStatus::Error,
                Some(StopReason::Error),
                Some(&why),
                Time::now(),
            )
        });
        fail.await
    }

    async fn perform(self, job: Job, client: Arc<Client>) {
        let done = match job {
            Job::Send(queued) => self.send(&queued, &client).await,
            Job::Lower { op, session_id } => self.lower(op, &session_id, &client).await,
            Job::Stop(stopping) => self.stop(stopping, &client).await,
            Job::Expire(approval) => self
                .decider
                .decide(
                    &approval.approval_id,
                    limits::answer_of_silence(&approval),
                    "timeout",
                )
                .await
                .map(drop),
        };
        if let Err(problem) = done {
            tracing::debug!("will look again: {problem}");
        }
        tokio::time::sleep(TICK).await;
    }

    /// An outage leaves the op queued or, once the prompt may have gone, for dsh's log to account for.
    async fn send(&self, queued: &Queued, client: &Client) -> Result<(), Problem> {
        match self.prepare_and_prompt(queued, client).await {
            Err(problem)
                if !matches!(
                    problem.code,
                    ErrorCode::DshUnreachable | ErrorCode::LedgerUnavailable
                ) =>
            {
                let op = queued.op;
                let fail = move |db: &ledger::Db| {
                    db.finish_op(
                        op,
                        OpStatus::Error,
                        Some(StopReason::Error),
                        Some(&problem.detail),
                        Time::now(),
                    )
                };
                Ok(self.ledger.write(fail).await?)
            }
            sent => sent,
        }
    }

    async fn prepare_and_prompt(&self, queued: &Queued, client: &Client) -> Result<(), Problem> {
        let Queued {
            op,
            op_id,
            session_id,
            cwd,
            task,
            selection,
            permission_mode,
        } = queued;
        self.compatibility.permit(Feature::Delegating).await?;
        ensure_usable(&self.ledger, session_id, cwd).await?;
        let session = Session {
            id: session_id.clone(),
            ..Session::default()
        };
        if !self.knows_every_turn(client, &session).await? {
            return Ok(());
        }
        // Always, since the session keeps the last op's choice.
        if let Some(selection) = selection {
            client.select_model(session_id, selection).await?;
        }
        // Choosing can take a while, and a person's turn must never run under this op's permission mode.
        let op = *op;
        if !self.knows_every_turn(client, &session).await?
            || !self
                .ledger
                .read(move |db| Ok(db.next_in_queues()?.iter().any(|next| next.op == op)))
                .await?
        {
            return Ok(());
        }
        if *permission_mode == PermissionMode::DangerFullAccess {
            self.ledger
                .write(move |db| db.set_elevated(op, true))
                .await?;
        }
        client
            .set_permission_mode(session_id, *permission_mode)
            .await?;
        if self.ledger.write(move |db| db.mark_sent(op)).await? {
            client.prompt(session_id, op_id, task).await?;
            tracing::info!(session = session_id, "sent");
        }
        Ok(())
    }

    /// Whoever uses the session next should not find that it asks for nothing.
    async fn lower(&self, op: i64, session_id: &str, client: &Client) -> Result<(), Problem> {
        match client
            .set_permission_mode(session_id, PermissionMode::default())
            .await
        {
            Err(error) if error.is_outage() => return Err(error.into()),
            Err(error) => tracing::warn!(
                session = session_id,
                "cannot take full access back: {error}"
            ),
            Ok(()) => {}
        }
        Ok(self
            .ledger
            .write(move |db| db.set_elevated(op, false))
            .await?)
    }

    /// dsh cancels whatever turn is current, so each is first checked to be still this op's.
    async fn stop(
        &self,
        Stopping {
            op,
            working,
            in_dsh_queue,
            ..
        }: Stopping,
        client: &Client,
    ) -> Result<(), Problem> {
        if let Some((session_id, message_id)) = in_dsh_queue {
            client.unqueue(&session_id, &message_id).await?;
            return Ok(self.ledger.write(move |db| db.finish_unqueued(op)).await?);
        }
        for session in working {
            let id = session.id.clone();
            let is_still_ours = move |db: &ledger::Db| {
                Ok(db
                    .ops_to_stop()?
                    .iter()
                    .any(|it| it.op == op && it.working.iter().any(|it| it.id == id)))
            };
            if self.knows_every_turn(client, &session).await?
                && self.ledger.read(is_still_ours).await?
                && let Err(error) = client.cancel_turn(&session).await
            {
                // A foreground subagent refuses, and ends with its parent's turn.
                tracing::debug!(session = session.id, "cannot cancel: {error}");
            }
        }
        Ok(())
    }

    /// Whether no turn has begun or ended in the session that the ledger has yet to hear of.
    async fn knows_every_turn(&self, client: &Client, session: &Session) -> Result<bool, Problem> {
        let id = session.id.clone();
        let unread = client
            .history(session, self.ledger.read(move |db| db.mark(&id)).await?)
            .await?
            .events;
        Ok(!unread
            .iter()
            .any(|event| matches!(event.kind, Kind::TurnStarted(_) | Kind::TurnEnded(_))))
    }
}
