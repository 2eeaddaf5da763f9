//! Carries out the plan, again after every change. It keeps no state that a restart could lose.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{
    task::{self, JoinSet},
    time::Instant,
};
use tracing::{Instrument, Span};

use super::{
    decide::Approvals, edges::Edges, environments::Environments, models::Models, planner::Planner,
    prompter::Prompter, stop::Stopper,
};
use crate::{
    books,
    checkpoints::Checkpoints,
    ledger::Db,
    lifecycle::{
        OpKey, approval, clock,
        plan::{self, Action},
        world::{LiveOp, World},
    },
    model::{Op, Problem, SessionId, Time, Verdict},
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

pub struct Dispatcher {
    pub(super) edges: Edges,
    pub(super) planner: Planner,
    pub(super) stopper: Stopper,
    pub(super) prompter: Arc<Prompter>,
    pub(super) approvals: Arc<Approvals>,
    pub(super) models: Arc<Models>,
    pub(super) environments: Arc<Environments>,
    pub(super) checkpoints: Arc<Checkpoints>,
}

impl Dispatcher {
    pub async fn run(self: Arc<Self>) {
        let mut changes = self.edges.ledger.changes();
        let mut in_flight = InFlight::default();
        let mut spans = HashMap::new();
        let mut dsh_seen_at = Instant::now();
        loop {
            in_flight.reap();
            // A ledger that fails says so in health, and is tried again.
            let mut has_clock_running = true;
            if let Ok(mut world) = self.planner.world().await {
                match self.edges.client() {
                    Ok(_) => dsh_seen_at = Instant::now(),
                    Err(why) => world.dsh_fault = Some((dsh_seen_at.elapsed(), why.detail)),
                }
                world.whole_ops = self.checkpoints.whole_ops();
                self.trace(&world, &mut spans).await;
                let live: Vec<_> = world.ops.iter().map(|op| op.head.key).collect();
                self.environments.keep_only(&live, world.newest_op);
                let actions = plan::plan(&world, world.read_at);
                let is_needed = clock::needs_the_machine(&world, world.read_at);
                self.planner.clock.keep_awake(is_needed);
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

    fn forget_settled_lowerings(&self, actions: &[Action]) {
        let is_wanted = |id: &SessionId| {
            actions
                .iter()
                .any(|action| matches!(action, Action::Lower(wanted, _) if wanted == id))
        };
        if !self.edges.status.get().unlowered.keys().all(is_wanted) {
            self.edges
                .status
                .update(|facts| facts.unlowered.retain(|id, _| is_wanted(id)));
        }
    }

    /// Keeps one span open for each op that has not ended. Its task stays out of the log.
    async fn trace(&self, world: &World, spans: &mut HashMap<OpKey, Span>) {
        let unended = world
            .ops
            .iter()
            .filter(|op| op.is_closing || !op.head.state.has_ended())
            .map(|op| &op.head);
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
            }) = self
                .edges
                .ledger
                .read(move |db| books::view::op(db, op))
                .await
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
            Action::Stop(op, stop) => self.stopper.stop(op, stop).await,
            Action::Abandon(op, session_id, stop) => {
                self.stopper.abandon(op, &session_id, stop).await
            }
            Action::Send(op) => self.prompter.send(op, &*self.edges.client()?).await,
            Action::CancelTurn(session) => self.stopper.cancel_turn(&session).await,
            Action::Unqueue(op, session_id, prompt) => {
                self.edges.client()?.unqueue(&session_id, &prompt).await?;
                Ok(self
                    .edges
                    .ledger
                    .write(move |db| books::ops::end_unqueued(db, op, Time::now()))
                    .await?)
            }
            Action::EndBackground(work) => self.stopper.end_background(work).await,
            Action::Lower(session_id, mode) => self.prompter.lower(&session_id, mode).await,
            Action::BeginWholeOp(op) => self.checkpoints.begin_whole_op(op).await,
            Action::Close(op) => self.checkpoints.close(op).await,
            Action::WarnOfBudget(period) => {
                let budgets = self.planner.budgets();
                let warn = move |db: Db| books::budget::warn(db, budgets, period, Time::now());
                Ok(self.edges.ledger.write(warn).await?)
            }
            Action::ProbeLedger => Ok(self.edges.ledger.write(|db| db.meta().probe()).await?),
            Action::Grant(id, by) => self
                .approvals
                .decide(
                    &id,
                    Verdict::AllowedOnce.into(),
                    &format!("{by}, beforehand"),
                )
                .await
                .map(drop),
            Action::RestoreDefaultModel => {
                self.models
                    .restore_default_model(&*self.edges.client()?)
                    .await
            }
            Action::Expire(id, decision) => self
                .approvals
                .decide(&id, decision, approval::BY_TIMEOUT)
                .await
                .map(drop),
        }
    }
}
