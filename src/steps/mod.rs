//! The path of every step, whoever sent the prompt: the guard tells of it, the rules give a verdict,
//! checkpoints are taken around it, its cost is booked, and what its commands do to git's control
//! files is watched.

mod caches;
mod checks;
mod git_watch;
mod judge;
mod meter;
mod preparation;
mod projects;
#[cfg(test)]
mod tests;
mod writers;

use std::{
    collections::HashMap,
    convert::Infallible,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::OwnedMutexGuard, task::JoinSet, time::sleep};

use self::{
    caches::Caches,
    git_watch::{Area, GitWatch, Look, Report},
    judge::Judge,
    meter::Meter,
    preparation::Preparation,
    projects::Projects,
    writers::Writers,
};
use crate::{
    checkpoints::Checkpoints,
    dsh::{Answer, Answers, Channel, Guard, Message, News, Upstream},
    git_control::Use,
    model::{
        self, PermissionMode, Session,
        step::{Phase, Step, Writes},
    },
    ops::{Edges, Ops},
};

const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

pub struct Steps {
    ops: Ops,
    upstream: Arc<Upstream>,
    judge: Judge,
    meter: Meter,
    preparation: Preparation,
    projects: Projects,
    caches: Caches,
    git: GitWatch,
    checkpoints: Arc<Checkpoints>,
    writers: Writers,
    /// By the id of their steps. Each is locked until its verdict is given.
    tools: Mutex<HashMap<u64, Arc<tokio::sync::Mutex<RunningTool>>>>,
}

/// What there is to do when a tool ends.
#[derive(Default)]
struct RunningTool {
    session: Option<Session>,
    area: Option<Arc<Area>>,
    /// Those that it writes by name.
    working_hooks: Vec<String>,
}

impl Steps {
    pub fn new(ops: &Ops, cache_space: u64) -> Self {
        let Edges {
            data,
            upstream,
            ledger,
            ..
        } = &ops.edges;
        let meter = Meter::new(ledger.clone(), data.clone());
        Self {
            ops: ops.clone(),
            upstream: upstream.clone(),
            judge: Judge::new(ops.clone(), meter.clone()),
            meter,
            preparation: Preparation::new(ops.clone()),
            projects: Projects::new(ledger.clone()),
            caches: Caches::new(data, cache_space),
            git: GitWatch::new(data),
            checkpoints: ops.checkpoints.clone(),
            writers: Writers::new(ops.checkpoints.clone()),
            tools: Mutex::default(),
        }
    }

    /// Answers the guard of each dsh in turn.
    pub async fn run(self: Arc<Self>) {
        let mut endpoints = self.upstream.endpoints();
        self.meter.recover().await;
        for report in self.git.recover().await {
            self.tell_user(report).await;
        }
        loop {
            endpoints.mark_unchanged();
            tokio::select! {
                _ = endpoints.changed() => {}
                never = self.serve(self.upstream.guard()) => match never {},
            }
            self.finish().await;
        }
    }

    /// For when dsh has ended, and its commands with it.
    pub async fn finish(&self) {
        self.tools.lock().clear();
        self.judge.forget_turns();
        self.meter.recover().await;
        for area in self.git.open_areas() {
            area.end_all();
            self.look(&area, Look::Last).await;
        }
        self.writers.end_all().await;
    }

    /// Looks at git's control files while commands run, so that nothing planted stays for long.
    pub async fn keep_watch(self: Arc<Self>) {
        loop {
            for (area, look) in self.git.next_looks().await {
                self.look(&area, look).await;
            }
        }
    }

    pub async fn keep_booking(self: Arc<Self>) {
        self.meter.clone().keep_booking().await;
    }

    pub async fn keep_caches_small(self: Arc<Self>) {
        let in_use = || {
            let areas = self.git.open_areas();
            let projects = areas
                .iter()
                .filter_map(|area| self.projects.known(area.root()));
            projects.collect()
        };
        self.caches.keep_small(in_use).await;
    }

    async fn serve(self: &Arc<Self>, guard: Option<Guard>) -> Infallible {
        let Some(guard) = guard else {
            return std::future::pending().await;
        };
        let mut tasks = JoinSet::new();
        loop {
            if let Ok(channel) = guard.channel().await {
                self.projects.forget_what_was_sent();
                self.listen(channel, &mut tasks).await;
            }
            sleep(RECONNECT_PAUSE).await;
        }
    }

    async fn listen(self: &Arc<Self>, mut channel: Channel, tasks: &mut JoinSet<()>) {
        loop {
            tokio::select! {
                message = channel.next() => match message {
                    Some(message) => self.receive(message, channel.answers.clone(), tasks).await,
                    None => return,
                },
                Some(Err(failure)) = tasks.join_next() => {
                    std::panic::resume_unwind(failure.into_panic())
                }
            }
        }
    }

    /// What must happen in the order of the messages happens here, and the rest in a task.
    async fn receive(
        self: &Arc<Self>,
        message: Message,
        answers: Answers,
        tasks: &mut JoinSet<()>,
    ) {
        let (steps, id) = (self.clone(), message.id);
        match message.news {
            News::Step(step) => {
                let tool = Arc::new(tokio::sync::Mutex::default());
                let running = tool.clone().lock_owned().await;
                if step.has_effect() {
                    self.tools.lock().insert(id, tool);
                }
                tasks.spawn(async move {
                    let answer = steps.begin(id, &step, running).await;
                    let mode = answer.mode.or(step.mode);
                    let opens_work = step.opens_turn
                        && answer.refusal.is_none()
                        && !answer.is_held
                        && mode != Some(PermissionMode::ReadOnly);
                    if opens_work {
                        steps.checkpoints.note_turn(&step.session_id);
                    }
                    answers.send(id, &answer).await;
                    if opens_work {
                        steps.checkpoints.scan_ahead(step.workspace).await;
                    }
                });
            }
            News::Charge(told) => {
                self.meter.add(told.into());
                let booked = self.meter.until_booked();
                tasks.spawn(async move {
                    booked.await;
                    answers.send(id, &Answer::default()).await;
                });
            }
            News::ToolPhase { step, phase } => {
                tasks.spawn(async move {
                    steps.writers.enter(step, phase).await;
                    answers.send(id, &Answer::default()).await;
                });
            }
            News::ToolEnded {
                step,
                has_failed,
                leaves_job,
            } => {
                tasks.spawn(async move {
                    // What is taken back from git's control files must not be recorded, and then applied.
                    let notice = steps.end(step, has_failed).await;
                    let phase = if leaves_job {
                        Phase::Background
                    } else {
                        Phase::Over
                    };
                    steps.writers.enter(step, phase).await;
                    let answer = Answer {
                        notice,
                        ..Answer::default()
                    };
                    answers.send(id, &answer).await;
                });
            }
            News::Commands {
                workspace,
                session_id,
                are_running,
            } => {
                let area = self.git.area(&workspace);
                let is_idle = area.set_commands(are_running, session_id.map(Session::with_id));
                tasks.spawn(async move {
                    if are_running {
                        steps.git.open(&area).await;
                    } else if is_idle {
                        steps.look(&area, Look::Last).await;
                    }
                    steps.caches.note_use();
                    answers.send(id, &Answer::default()).await;
                });
            }
        }
    }

    async fn begin(&self, id: u64, step: &Step, mut tool: OwnedMutexGuard<RunningTool>) -> Answer {
        let mut answer = self.judge.judge(step).await;
        if answer.refusal.is_some() || answer.is_held || step.model.is_some() {
            return answer;
        }
        answer = self.preparation.amend(step, answer).await;
        if answer.refusal.is_some() || answer.is_held {
            return answer;
        }
        tool.session = Some(step.session());
        match step.sandboxed_writes(answer.mode) {
            // Looking before and after it tells a change with full access from a sleeping job's.
            Writes::Nowhere if step.has_effect() => {
                tool.area = self.git.open_area(&step.workspace);
                if let Some(area) = &tool.area {
                    self.look(area, Look::Last).await;
                }
            }
            Writes::Nowhere => {}
            Writes::Workspace => {
                let area = self.git.area(&step.workspace);
                area.begin_tool(id, step.session());
                self.git.open(&area).await;
                tool.area = Some(area);
            }
            Writes::Paths(paths) => {
                for (path, used_as) in self.git.uses_of(paths).await {
                    match used_as {
                        Use::None => {}
                        Use::WorkingHook => tool.working_hooks.push(shown(&path, &step.workspace)),
                        Use::Control => return Answer::refusing(git_watch::refusal(&path)),
                    }
                }
            }
        }
        if step.tool.is_some() || answer.setup.is_some() {
            self.name_project(step, &mut answer).await;
        }
        if step.tool.is_some() {
            self.writers
                .admit(id, step, answer.mode.or(step.mode), None);
        } else if let Some(news) = self.checkpoints.take_news(&step.session_id).await {
            answer.notice = Some(
                answer
                    .notice
                    .map_or(news.clone(), |first| format!("{first}\n{news}")),
            );
        }
        answer.projects = self.projects.unsent().await;
        answer
    }

    async fn name_project(&self, step: &Step, answer: &mut Answer) {
        let project = self.projects.of(&step.workspace).await;
        answer.cache_folder = self.caches.folder_of(&project).to_str().map(str::to_owned);
        answer.has_caches = self.caches.have_room();
        answer.project = Some(project);
    }

    /// Returns what the agent is to be told.
    async fn end(&self, step: u64, has_failed: bool) -> Option<String> {
        let tool = self.tools.lock().remove(&step)?;
        let tool = std::mem::take(&mut *tool.lock().await);
        if !has_failed && !tool.working_hooks.is_empty() {
            let report = Report::of_working_hooks(tool.session, tool.working_hooks);
            self.tell_user(report).await;
        }
        let area = tool.area?;
        area.end_tool(step);
        self.look(&area, Look::Last).await;
        area.take_notice()
    }

    async fn look(&self, area: &Arc<Area>, look: Look) {
        if let Some(report) = self.git.look(area, look).await {
            self.tell_user(report).await;
        }
    }

    async fn tell_user(&self, report: Report) {
        let notes = report.notes();
        for note in notes.iter().cloned().map(model::Message::from) {
            tracing::warn!("{}", crate::text::visible(&note.to_string()));
        }
        if let Some(session) = &report.session
            && let Err(problem) = self.judge.add_notes(session, notes).await
        {
            tracing::warn!("cannot note that on its op: {problem}");
        }
    }
}

fn shown(path: &Path, workspace: &Path) -> String {
    let relative: PathBuf = path.strip_prefix(workspace).unwrap_or(path).into();
    relative.to_string_lossy().replace('\\', "/")
}
