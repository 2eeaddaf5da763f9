//! Scans a project whenever the set of those who can write there changes, and gives what differs
//! to the ones that were at work. All of it blocks.

mod claims;
mod file_tools;
mod scanning;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use self::{
    claims::{Claims, Held, Phase},
    scanning::Project,
};
use crate::{
    changes::{
        Depth, HeadLogs, Limits, Store, TooWide,
        store::{Gap, Role, Writer},
    },
    lifecycle::files::ownership::{Reach, WriterId},
    lifecycle::files::plan::Versions,
    model::SessionId,
};

pub struct Recorder {
    pub store: Store,
    /// It is asked each time, since dsh's home is not known at the start.
    limits: Box<dyn Fn() -> Limits + Send + Sync>,
    /// Never held while a project's lock is awaited.
    claims: Mutex<Claims>,
    projects: Mutex<BTreeMap<PathBuf, Arc<Mutex<Project>>>>,
}

impl Recorder {
    pub fn new(store: Store, limits: impl Fn() -> Limits + Send + Sync + 'static) -> Self {
        Self {
            store,
            limits: Box::new(limits),
            claims: Mutex::default(),
            projects: Mutex::default(),
        }
    }

    /// Takes up the writers that were at work when an earlier gateway was killed.
    pub fn recover(&self) -> anyhow::Result<()> {
        for writer in self.store.read(|tables| tables.open_writers())? {
            let mut held = Held::new(writer, Phase::Unscanned);
            held.is_blind = true;
            self.claims.lock().add(held);
        }
        self.catch_up();
        Ok(())
    }

    /// Looks at every file of a project, or of the folder in it if the project's scan leaves that out.
    pub fn look_at(&self, project: &Path, folder: &Path) {
        for root in roots_for(project, folder) {
            let project = self.project(root);
            let mut project = project.lock();
            let scanned = self.scan(&mut project, Depth::Fresh);
            if !scanned.is_err_and(|error| error.is::<TooWide>()) && !project.leaves_out(folder) {
                return;
            }
        }
    }

    /// Finds what the watcher has missed, and what jobs have written.
    pub fn verify(&self, root: &Path) {
        // The writers there have been marked if it fails.
        let _ = self.scan(&mut self.project(root).lock(), Depth::Full);
    }

    /// All that is in a folder now.
    pub fn versions_in(&self, root: &Path) -> anyhow::Result<Versions> {
        let project = self.project(root);
        let mut project = project.lock();
        self.scan(&mut project, Depth::Fresh)?;
        Ok(project
            .tree
            .iter()
            .flat_map(|tree| tree.versions())
            .collect())
    }

    /// Returns once what is there before it is known. It is a command, a job or a whole op.
    pub fn begin(&self, writer: Writer) {
        let (id, project, folder) = (writer.id, writer.project.clone(), writer.folder.clone());
        let held = Held::new(writer, Phase::Starting);
        let reach = held.reach.clone();
        self.claims.lock().add(held);
        let nested =
            roots_for(&project, &folder).find_map(|root| self.start_in(root, id, &reach, &folder));
        let repositories = BTreeSet::from_iter(nested.iter().flatten().chain([&project]));
        let head_logs = HeadLogs::mark(repositories.into_iter().map(PathBuf::as_path));
        self.change(id, |held| {
            held.head_logs = head_logs;
            if nested.is_none() {
                held.phase = Phase::Active;
                held.writer.tree = None;
                held.writer.gap = Some(Gap::TooWide);
            }
        });
        self.save_open(id);
    }

    /// Returns the repositories in the tree, or `None` if its scan does not cover the folder.
    fn start_in(
        &self,
        root: &Path,
        id: WriterId,
        reach: &Reach,
        folder: &Path,
    ) -> Option<Vec<PathBuf>> {
        self.change(id, |held| held.writer.tree = Some(root.to_owned()));
        self.at_boundary(reach, |projects| {
            let project = projects
                .iter()
                .find(|it| it.root == root && !it.leaves_out(folder))?;
            // A scan that finds its project too wide takes the writer's tree away.
            let mut claims = self.claims.lock();
            claims.get_mut(id).filter(|held| held.is_in(root))?.phase = Phase::Active;
            Some(
                project
                    .tree
                    .iter()
                    .flat_map(|tree| tree.repositories())
                    .collect(),
            )
        })
    }

    /// `next` takes its place with nothing in between, as a job takes its command's.
    pub fn end(&self, id: WriterId, next: Option<Writer>) {
        let Some(held) = self.claims.lock().get(id).cloned() else {
            return;
        };
        let (phase, commits) = match held.writer.role {
            Role::FileTool => (self.record_file_tool(&held.writer, None), Vec::new()),
            // What the person commits beside a job is not the job's.
            Role::Job => (Phase::Unsaved, Vec::new()),
            _ => (Phase::Unsaved, held.head_logs.moves_since()),
        };
        let next_id = next.as_ref().map(|next| next.id);
        self.at_boundary(&held.reach, |projects| {
            let mut claims = self.claims.lock();
            let Some(held) = claims.get_mut(id) else {
                return;
            };
            held.writer.commits = commits;
            held.phase = if held.is_blind {
                Phase::Unscanned
            } else {
                phase
            };
            let own = projects
                .iter_mut()
                .find(|it| Some(&it.root) == held.writer.tree.as_ref());
            if let Some(project) = own {
                project.note_end_of(&held.writer);
            }
            if let Some(next) = next {
                let successor = held.successor(next);
                claims.add(successor);
                let jobs = claims.job_folders();
                for project in projects {
                    project.note_activity(&jobs);
                }
            }
        });
        next_id.into_iter().for_each(|id| self.save_open(id));
        self.save_ended();
    }

    /// For one whose end was not seen when it came.
    pub fn abandon(&self, id: WriterId) {
        self.change(id, |held| held.is_blind = held.writer.tree.is_some());
        self.end(id, None);
    }

    /// What `work` writes to these paths is given to no writer.
    pub fn apart<T>(&self, paths: HashSet<PathBuf>, work: impl FnOnce() -> T) -> T {
        let mut held = Held::new(Writer::new(Role::FileTool), Phase::Active);
        held.reach = Arc::new(Reach::Paths(paths));
        let (id, reach) = (held.writer.id, held.reach.clone());
        self.at_boundary(&reach, |_| self.claims.lock().add(held));
        let outcome = work();
        self.at_boundary(&reach, |_| self.claims.lock().remove(id));
        outcome
    }

    /// Records what could not be recorded at the time, as on a full disk.
    pub fn catch_up(&self) {
        let unscanned = self.claims.lock().in_phase(Phase::Unscanned);
        for Held { writer, .. } in unscanned {
            match (&writer.tree, writer.role) {
                (Some(root), _) => self.verify(root),
                (None, Role::FileTool) => {
                    let phase =
                        self.record_file_tool(&writer, Some(crate::model::Doubt::Unobserved));
                    self.change(writer.id, |held| held.phase = phase);
                }
                (None, _) => self.change(writer.id, |held| held.phase = Phase::Unsaved),
            }
        }
        self.save_ended();
    }

    /// Whether the store lacks something that was done in one of these sessions.
    pub fn is_behind_on(&self, sessions: &[SessionId]) -> bool {
        let claims = self.claims.lock();
        let mut theirs = claims
            .iter()
            .filter(|it| sessions.contains(&it.writer.session_id));
        theirs.any(|it| it.is_blind || matches!(it.phase, Phase::Unscanned | Phase::Unsaved))
    }

    pub fn is_active(&self, id: WriterId) -> bool {
        self.claims.lock().get(id).is_some()
    }

    pub fn is_at_work(&self) -> bool {
        self.claims.lock().iter().next().is_some()
    }

    /// Lets go of the projects that nobody has written in for that long. Returns whether any is left.
    pub fn let_go(&self, idle_for: Duration) -> bool {
        let mut projects = self.projects.lock();
        projects.retain(|root, project| {
            let is_in_use = Arc::strong_count(project) > 1 || self.claims.lock().any_in(root);
            is_in_use || project.lock().used_at.elapsed() < idle_for
        });
        !projects.is_empty()
    }

    /// Drops a project's last scan from the store too, unless a writer is at work there.
    pub fn remove_tree(&self, root: &Path) -> anyhow::Result<()> {
        let project = self.project(root);
        let mut project = project.lock();
        if self.claims.lock().any_in(root) {
            return Ok(());
        }
        *project = Project::new(root);
        self.store.write(|tables| tables.remove_tree(root))
    }

    fn project(&self, root: &Path) -> Arc<Mutex<Project>> {
        let mut projects = self.projects.lock();
        let new = || Arc::new(Mutex::new(Project::new(root)));
        projects.entry(root.to_owned()).or_insert_with(new).clone()
    }

    /// Scans each project in `reach` that has a writer, and runs `change` before any other scan.
    fn at_boundary<T>(&self, reach: &Reach, change: impl FnOnce(&mut [&mut Project]) -> T) -> T {
        // They come in order, so two callers never wait for each other.
        let roots = self.claims.lock().roots_in(reach);
        let projects = Vec::from_iter(roots.iter().map(|root| self.project(root)));
        let mut locked = Vec::from_iter(projects.iter().map(|project| project.lock()));
        let mut projects = Vec::from_iter(locked.iter_mut().map(|project| &mut **project));
        for project in &mut projects {
            // The writers there have been marked for it.
            let _ = self.scan(project, Depth::Reported);
            project.used_at = Instant::now();
        }
        change(&mut projects)
    }

    fn change(&self, id: WriterId, change: impl FnOnce(&mut Held)) {
        self.claims.lock().get_mut(id).map(change);
    }

    /// So that a start after a kill knows of it. If this fails, its end saves it.
    fn save_open(&self, id: WriterId) {
        let writer = self.claims.lock().get(id).map(|held| held.writer.clone());
        if let Some(writer) = writer {
            let _ = self.store.write(|tables| tables.save_writer(&writer, true));
        }
    }

    fn save_ended(&self) {
        let ended = self.claims.lock().in_phase(Phase::Unsaved);
        for Held { writer, .. } in ended {
            if self
                .store
                .write(|tables| tables.save_writer(&writer, false))
                .is_ok()
            {
                self.claims.lock().remove(writer.id);
            }
        }
    }
}

fn roots_for<'a>(project: &'a Path, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
    [project]
        .into_iter()
        .chain((folder != project).then_some(folder))
}
