//! Carries out the plan, again after every change. It keeps no state that a restart could lose.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::task::{self, JoinSet};
use tracing::{Instrument, Span};

use super::Ops;
use crate::{
    books,
    dsh::Client,
    health::GuardCheck,
    ledger,
    lifecycle::{
        OpKey, approval,
        plan::{self, Action},
        world::{LiveOp, World},
    },
    model::{Op, Problem, Session, SessionId, Time, Verdict, log::Kind},
};

/// How often deadlines are looked at, and the least time between two tries of one action.
const TICK: Duration = Duration::from_millis(200);

/// The actions under way.
#[derive(Default)]
struct InFlight {
    tasks: JoinSet<()>,
    actions: HashMap<task::Id, Action>,
}

impl InFlight {
    fn start(&mut self, action: Action, task: impl Future<Output = ()> + Send + 'static) {
        if self.actions.values().all(|running| *running != action) {
            self.actions.insert(self.tasks.spawn(task).id(), action);
        }
    }

    /// A panic in an action is the dispatcher's own.
    fn reap(&mut self) {
        while let Some(ended) = self.tasks.try_join_next_with_id() {
            match ended {
                Ok((id, ())) => drop(self.actions.remove(&id)),
                Err(failure) if failure.is_panic() => {
                    std::panic::resume_unwind(failure.into_panic())
                }
                Err(cancelled) => drop(self.actions.remove(&cancelled.id())),
            }
        }
    }
}

/// Whether time alone can change the plan.
fn has_deadline(world: &World) -> bool {
    let is_awake = |op: &LiveOp| {
        !op.head.state.has_ended()
            || op.is_closing
            || !op.working.is_empty()
            || world.ledger_fault.is_some()
    };
    world
        .ops
        .iter()
        .any(|op| (op.head.order.is_some() || op.head.halted_by().is_some()) && is_awake(op))
}

impl Ops {
    pub async fn dispatch(self: Arc<Self>) {
        let mut changes = self.ledger.changes();
        let mut in_flight = InFlight::default();
        let mut spans = HashMap::new();
        let mut dsh_seen_at = Instant::now();
        loop {
            in_flight.reap();
            // A ledger that fails says so in health, and is tried again.
            let mut has_clock_running = true;
            if let Ok(mut world) = self.world().await {
                match self.client() {
                    Ok(_) => dsh_seen_at = Instant::now(),
                    Err(why) => world.dsh_fault = Some((dsh_seen_at.elapsed(), why.detail)),
                }
                self.trace(&world, &mut spans).await;
                let live: Vec<_> = world.ops.iter().map(|op| op.head.key).collect();
                self.environments.keep_only(&live, world.newest_op);
                let actions = plan::plan(&world, Time::now());
                self.forget_settled_lowerings(&actions);
                has_clock_running = !actions.is_empty() || has_deadline(&world);
                for action in actions {
                    let span = action.op().and_then(|op| spans.get(&op)).cloned();
                    let task = self.clone().perform(action.clone());
                    in_flight.start(action, task.instrument(span.unwrap_or_else(Span::none)));
                }
            }
            tokio::select! {
                _ = changes.changed() => {}
                () = tokio::time::sleep(TICK), if has_clock_running || !in_flight.tasks.is_empty() => {}
            }
        }
    }

    async fn world(&self) -> Result<World, ledger::Error> {
        let daily_budget = self.daily_budget;
        let mut world = self
            .ledger
            .read(move |db| books::world(db, daily_budget, Time::now()))
            .await?;
        let facts = self.status.get();
        world.ledger_fault = self.ledger.lasting_fault();
        world.is_guarded = self.is_guarded();
        for op in &mut world.ops {
            let blindness = facts.blind_to(&op.session_id);
            op.blindness = blindness.map(|(since, cause)| (since.elapsed(), cause.to_owned()));
        }
        Ok(world)
    }

    pub(super) fn is_guarded(&self) -> bool {
        self.upstream.guard().is_some() && !matches!(self.status.get().guard, GuardCheck::Absent(_))
    }

    fn forget_settled_lowerings(&self, actions: &[Action]) {
        let is_wanted = |id: &SessionId| {
            actions
                .iter()
                .any(|action| matches!(action, Action::Lower(wanted, _) if wanted == id))
        };
        if !self.status.get().unlowered.keys().all(is_wanted) {
            self.status
                .update(|facts| facts.unlowered.retain(|id, _| is_wanted(id)));
        }
    }

    /// Keeps one span open for each op that has not ended. Its task stays out of the log.
    async fn trace(&self, world: &World, spans: &mut HashMap<OpKey, Span>) {
        let unended = world
            .ops
            .iter()
            .map(|op| &op.head)
            .filter(|head| !head.state.has_ended());
        let ended: Vec<_> = spans
            .extract_if(|op, _| unended.clone().all(|head| head.key != *op))
            .collect();
        for head in unended {
            spans
                .entry(head.key)
                .or_insert_with(|| tracing::info_span!("op", id = &*head.id));
        }
        for (op, span) in ended {
            if let Ok(Op {
                status,
                duration_ms,
                usage,
                ..
            }) = self.ledger.read(move |db| books::view::op(db, op)).await
            {
                tracing::info!(parent: &span, %status, duration_ms, requests = usage.requests, "ended");
            }
        }
    }

    async fn perform(self: Arc<Self>, action: Action) {
        if let Err(problem) = self.try_perform(action).await {
            tracing::debug!("will look again: {problem}");
        }
        tokio::time::sleep(TICK).await;
    }

    async fn try_perform(&self, action: Action) -> Result<(), Problem> {
        match action {
            Action::Stop(op, stop) => self.stop(op, stop).await,
            Action::Abandon(op, session_id, stop) => self.abandon(op, &session_id, stop).await,
            Action::Send(op) => self.send(op, &*self.client()?).await,
            Action::CancelTurn(session) => self.cancel_turn(&session).await,
            Action::Unqueue(op, session_id, prompt) => {
                self.client()?.unqueue(&session_id, &prompt).await?;
                Ok(self
                    .ledger
                    .write(move |db| books::ops::end_unqueued(db, op, Time::now()))
                    .await?)
            }
            Action::EndBackground(work) => self.end_background(work).await,
            Action::Lower(session_id, mode) => self.lower(&session_id, mode).await,
            Action::Close(op) => self.close(op).await,
            Action::ProbeLedger => Ok(self.ledger.write(|db| db.meta().probe()).await?),
            Action::Grant(id, by) => self
                .decide(
                    &id,
                    Verdict::AllowedOnce.into(),
                    &format!("{by}, beforehand"),
                )
                .await
                .map(drop),
            Action::RestoreDefaultModel => self.restore_default_model(&*self.client()?).await,
            Action::Expire(id, decision) => self
                .decide(&id, decision, approval::BY_TIMEOUT)
                .await
                .map(drop),
        }
    }

    /// Whether the plan still has an action on a session, and was made knowing of every turn that
    /// has begun or ended there. dsh acts on whatever turn is current, which may be a person's.
    pub(super) async fn is_still_due(
        &self,
        action: &Action,
        session: &Session,
        client: &Client,
    ) -> Result<bool, Problem> {
        let unread = self.unread(session, client).await?;
        if unread.iter().any(|event| {
            matches!(
                event.kind,
                Kind::TurnStarted(_) | Kind::TurnEnded(_) | Kind::ModeChanged(_)
            )
        }) {
            return Ok(false);
        }
        Ok(plan::plan(&self.world().await?, Time::now()).contains(action))
    }
}
