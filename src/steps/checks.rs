//! Runs each op's check once its agent has answered, on the path of one of its own commands.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use tokio::{task::JoinSet, time::sleep};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Steps;
use crate::{
    books,
    dsh::{Answer, OwnCommand},
    lifecycle::{Cause, OpHead, OpKey, Order, Stop},
    model::{
        Problem, Time,
        step::{CommandOutcome, Effect, Phase, Step, ToolCall},
    },
};

/// Before a check that dsh did not see through is run again.
const RETRY: Duration = Duration::from_secs(1);
/// Counted down, since the guard counts its own steps up.
static NEXT_STEP_ID: AtomicU64 = AtomicU64::new(u64::MAX);

impl Steps {
    pub async fn keep_checking(self: Arc<Self>) {
        let ledger = &self.ops.edges.ledger;
        let (mut changes, mut tasks) = (ledger.changes(), JoinSet::new());
        // A check is ended by being taken out.
        let mut running = HashMap::<(OpKey, usize), DropGuard>::new();
        loop {
            if let Ok(due) = ledger.read(books::rounds::due_checks).await {
                running.retain(|key, _| due.iter().any(|(op, turns)| (op.key, *turns) == *key));
                for (op, turns) in due {
                    running.entry((op.key, turns)).or_insert_with(|| {
                        let unwanted = CancellationToken::new();
                        tasks.spawn(self.clone().check(op, turns, unwanted.clone()));
                        unwanted.drop_guard()
                    });
                }
            }
            tokio::select! {
                _ = changes.changed() => {}
                Some(Err(failure)) = tasks.join_next() => {
                    std::panic::resume_unwind(failure.into_panic())
                }
            }
        }
    }

    async fn check(self: Arc<Self>, op: OpHead, turns: usize, unwanted: CancellationToken) {
        while !unwanted.is_cancelled() {
            if let Err(problem) = self.try_check(&op, turns, &unwanted).await {
                tracing::debug!("will run a check again: {problem}");
            }
            unwanted.run_until_cancelled(sleep(RETRY)).await;
        }
    }

    async fn try_check(
        &self,
        op: &OpHead,
        turns: usize,
        unwanted: &CancellationToken,
    ) -> Result<(), Problem> {
        let (key, edges) = (op.key, &self.ops.edges);
        let Some(order) = &op.order else {
            return Ok(());
        };
        edges.client()?;
        let env = match self.ops.environments.of(key, order) {
            Ok(env) if edges.is_guarded() => env,
            lacking => {
                let why = lacking.err().unwrap_or(message!("check-needs-guard"));
                return self
                    .ops
                    .stopper
                    .stop(key, Stop::new(Cause::Error, why))
                    .await;
            }
        };
        let (id, step) = (
            NEXT_STEP_ID.fetch_sub(1, Ordering::SeqCst),
            step_of(op, order),
        );
        let answer = Answer {
            env,
            ..Answer::default()
        };
        let mut answer = self.preparation.amend(&step, answer).await;
        self.name_project(&step, &mut answer).await;
        answer.projects = Some(self.projects.all().await);
        let area = self.git.area(&step.workspace);
        area.begin_tool(id, step.session());
        self.git.open(&area).await;
        self.writers
            .admit(id, &step, step.mode, Some(op.id.clone()));
        self.writers.enter(id, Phase::Running).await;
        let outcome = unwanted
            .run_until_cancelled(self.run_in_dsh(&step, &answer))
            .await;
        area.end_tool(id);
        self.look(&area, super::Look::Last).await;
        self.writers.enter(id, Phase::Over).await;
        let Some(outcome) = outcome.transpose()? else {
            return Ok(());
        };
        let record = move |db: crate::ledger::Db| {
            books::rounds::record_check(db, key, turns, outcome, Time::now())
        };
        Ok(edges.ledger.write(record).await?)
    }

    async fn run_in_dsh(&self, step: &Step, answer: &Answer) -> Result<CommandOutcome, Problem> {
        let guard = self
            .upstream
            .guard()
            .ok_or_else(|| self.ops.edges.status.not_ready())?;
        let command = OwnCommand {
            session_id: &step.session_id,
            workspace: &step.workspace,
            mode: step.mode.unwrap_or_default(),
            command: step
                .tool
                .as_ref()
                .and_then(|it| it.command.as_deref())
                .unwrap_or_default(),
            verdict: answer,
        };
        Ok(guard.run(command).await?)
    }
}

fn step_of(op: &OpHead, order: &Order) -> Step {
    let tool = ToolCall {
        name: "check".to_owned(),
        call_id: None,
        paths: Vec::new(),
        effect: Effect::Commands,
        command: order.check.as_ref().map(|check| check.command.clone()),
        requested_mode: None,
        is_paid: false,
    };
    Step {
        session_id: op.session_id.clone().unwrap_or_default(),
        workspace: op.cwd.clone().unwrap_or_default().into(),
        mode: Some(order.permission_mode),
        tool: Some(tool),
        ..Step::default()
    }
}
