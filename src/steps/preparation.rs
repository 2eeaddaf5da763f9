//! Gets a turn's folder ready before its first request: fills a worktree that has been removed, has
//! `setup` run, and gives each worktree a port of its own.

use std::{
    collections::HashMap,
    net::{Ipv4Addr, TcpListener},
    ops::Range,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::timeout;

use crate::{
    dsh::Answer,
    lifecycle::{Cause, OpHead, Stop, files::plan::Versions, order::Workplace},
    model::{
        ErrorCode, Problem, SessionId,
        step::{CommandOutcome, Step},
    },
    ops::Ops,
};

/// Below the ports that systems give to outgoing connections, and above those that servers ask for.
const PORTS: Range<u16> = 20_000..32_000;
const PORT_TRIES: usize = 100;
/// After this the guard is told to ask again, so that a step that is cancelled leaves no task behind.
const FILL_ROUND: Duration = Duration::from_secs(20);
const MADE_AGAIN: &str = "Your working folder is a copy of the project, and has been made again from \
    the project as it is now. Earlier work of yours is there if the user has applied it to the \
    project's files. Read files again before you rely on them.";

pub struct Preparation {
    ops: Ops,
    /// By the roots of worktrees.
    ports: Mutex<HashMap<String, u16>>,
    /// What the worktree of each session held when its `setup` began.
    before_setup: Mutex<HashMap<SessionId, Versions>>,
}

impl Preparation {
    pub fn new(ops: Ops) -> Self {
        Self {
            ops,
            ports: Mutex::default(),
            before_setup: Mutex::default(),
        }
    }

    /// Adds to the answer of a step that may run, or takes its place.
    pub async fn amend(&self, step: &Step, mut answer: Answer) -> Answer {
        let place = self.ops.checkpoints.worktree_at(&step.workspace).await;
        let place = place.ok().flatten();
        if let Some(port) = place.as_ref().and_then(|place| self.port_of(place)) {
            answer
                .env
                .entry("PORT".to_owned())
                .or_insert(port.to_string());
        }
        if !step.opens_turn || step.is_subagent {
            return answer;
        }
        let op = self.prompted_op(step).await;
        let prepared = match &step.setup {
            None => self.begin(step, place, op.as_ref(), &mut answer).await,
            Some(outcome) => self.finish(step, place, outcome).await,
        };
        let Err(why) = prepared.map_err(|problem| problem.detail) else {
            return answer;
        };
        let Some(op) = op else {
            // The person is there, and their agent can tell them.
            answer.notice = Some(format!("This copy of the project is not ready: {why}"));
            return answer;
        };
        let _ = self
            .ops
            .stopper
            .stop(op.key, Stop::new(Cause::Error, why.clone()))
            .await;
        Answer::refusing(why.to_string())
    }

    async fn prompted_op(&self, step: &Step) -> Option<OpHead> {
        let id = step
            .prompt_id
            .clone()
            .filter(|id| id.could_be_ours() && id.is_of_task())?
            .op();
        let edges = &self.ops.edges;
        let op = edges
            .ledger
            .read(move |db| db.ops().find(&id))
            .await
            .ok()??;
        edges.head(op).await.ok()
    }

    async fn begin(
        &self,
        step: &Step,
        place: Option<Workplace>,
        op: Option<&OpHead>,
        answer: &mut Answer,
    ) -> Result<(), Problem> {
        let asked_for = op.and_then(|op| op.order.as_ref()?.setup.clone());
        let Some(place) = place else {
            answer.setup = asked_for;
            return Ok(());
        };
        let checkpoints = self.ops.checkpoints.clone();
        let to_fill = place.clone();
        let filling = tokio::spawn(async move { checkpoints.fill_worktree(&to_fill, None).await });
        let Ok(Ok(filled)) = timeout(FILL_ROUND, filling).await else {
            answer.is_held = true;
            return Ok(());
        };
        if filled?.is_some() {
            answer.notice = Some(MADE_AGAIN.to_owned());
        }
        let is_asked = asked_for.is_some();
        let Some(setup) = asked_for.or(self.setup_of(&place).await?) else {
            return Ok(());
        };
        if let Some(before) = self.ops.checkpoints.before_setup(&place, is_asked).await? {
            self.before_setup
                .lock()
                .insert(step.session_id.clone(), before);
            answer.setup = Some(setup);
        }
        Ok(())
    }

    /// The latest that any of its ops was given.
    async fn setup_of(&self, place: &Workplace) -> Result<Option<String>, Problem> {
        let root = place.worktree.clone().unwrap_or_default();
        let setup = self.ops.edges.ledger.read(move |db| {
            let mut latest = None;
            for (op, ..) in db.changes().in_worktree(&root)? {
                let setup = db.ops().head(op)?.order.and_then(|order| order.setup);
                latest = latest.max(setup.map(|setup| (op, setup)));
            }
            Ok(latest.map(|(_, setup)| setup))
        });
        Ok(setup.await?)
    }

    async fn finish(
        &self,
        step: &Step,
        place: Option<Workplace>,
        CommandOutcome { exit_code, output }: &CommandOutcome,
    ) -> Result<(), Problem> {
        let before = self.before_setup.lock().remove(&step.session_id);
        if let Some((place, before)) = place.zip(before) {
            let has_succeeded = *exit_code == Some(0);
            self.ops
                .checkpoints
                .after_setup(&place, before, has_succeeded)
                .await?;
        }
        let why = match exit_code {
            Some(0) => return Ok(()),
            Some(code) => message!("setup-failed", code, output),
            None => message!("setup-did-not-finish", output),
        };
        Err(Problem::new(ErrorCode::DshFailed, why))
    }

    /// It stays the same for as long as the gateway runs, so a server and its tests agree on it.
    fn port_of(&self, place: &Workplace) -> Option<u16> {
        let (root, mut ports) = (place.worktree.clone()?, self.ports.lock());
        if let Some(port) = ports.get(&root) {
            return Some(*port);
        }
        ports.retain(|root, _| std::path::Path::new(root).exists());
        let width = u32::from(PORTS.end - PORTS.start);
        let random = || PORTS.start + (getrandom::u32().unwrap_or_default() % width) as u16;
        let is_free = |port: &u16| {
            !ports.values().any(|given| given == port)
                && TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok()
        };
        let port = std::iter::repeat_with(random)
            .take(PORT_TRIES)
            .find(is_free)?;
        ports.insert(root, port);
        Some(port)
    }
}
