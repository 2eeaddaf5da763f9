//! Keeps a survey of git's control files for each folder in which sandboxed commands are running,
//! and repairs by it. Between commands there is none, so what the user does then is left alone.

mod area;
mod look;
mod report;

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::Notify,
    task::spawn_blocking,
    time::{Instant, sleep},
};

pub use self::{
    area::Area,
    look::Look,
    report::{Report, refusal},
};
use self::{
    area::Window,
    look::{Inspection, Outcome},
};
use crate::{
    config::{DataDir, path_from_env, user_home},
    git_control::{Finder, Findings, Moment, Repair, Scope, Survey, Use},
    model::{Session, SessionId, Time, secret},
    platform,
};

/// Between looks at the known repositories while a command runs.
const GLANCE_EVERY: Duration = Duration::from_millis(500);
/// A search for new ones takes the place of one look in this many.
const GLANCES_PER_SEARCH: u64 = 20;
/// A killed gateway's commands are dead by this long after its last look.
const DYING_TIME: Duration = Duration::from_secs(5);
/// After this, a folder's listings are let go.
const IDLE_LIFE: Duration = Duration::from_secs(600);
const SURVEYS: &str = "git-watch";
const QUARANTINE: &str = "quarantine";

pub struct GitWatch {
    data: DataDir,
    areas: Mutex<HashMap<PathBuf, Arc<Area>>>,
    opened: Notify,
}

/// On disk while a window is open, for a start after a kill.
#[derive(Serialize, Deserialize)]
struct Saved {
    before: Survey,
    session_id: Option<SessionId>,
}

impl GitWatch {
    pub fn new(data: &DataDir) -> Self {
        Self {
            data: data.clone(),
            areas: Mutex::default(),
            opened: Notify::new(),
        }
    }

    pub fn area(&self, workspace: &Path) -> Arc<Area> {
        let new = || Area {
            root: workspace.to_owned(),
            state: Mutex::default(),
            finder: Arc::default(),
        };
        let mut areas = self.areas.lock();
        let area = areas.entry(workspace.to_owned());
        let area = area.or_insert_with(|| Arc::new(new())).clone();
        area.state.lock().last_used = Some(Instant::now());
        area
    }

    pub fn open_areas(&self) -> Vec<Arc<Area>> {
        let areas = self.areas.lock();
        let open = areas.values().filter(|area| area.before().is_some());
        open.cloned().collect()
    }

    /// Returns once the area has a survey from before its commands.
    pub async fn open(&self, area: &Arc<Area>) {
        let mut finder = area.finder.clone().lock_owned().await;
        if area.before().is_some() || area.state.lock().is_idle() {
            return;
        }
        let mut overlapping = self.surveys_beside(area);
        let (data, root) = (self.data.clone(), area.root.clone());
        let survey = move || (Survey::take(scope(&data, &root), &mut finder), finder);
        let Ok((mut before, _finder)) = spawn_blocking(survey).await else {
            return;
        };
        overlapping.extend(self.surveys_beside(area));
        for other in overlapping {
            before.defer_to(&other);
        }
        let session_id = area.state.lock().session.clone().map(|session| session.id);
        let saved = Saved { before, session_id };
        if let Err(error) = self.save(&area.root, &saved) {
            tracing::debug!("a kill would lose the survey of git's control files: {error}");
        }
        area.state.lock().window = Some(Window {
            before: Arc::new(saved.before),
            quarantine: self.new_quarantine(),
            reported: Findings::default(),
            is_width_reported: false,
            last_look: Default::default(),
        });
        self.opened.notify_one();
    }

    /// Waits until some are due.
    pub async fn next_looks(&self) -> Vec<(Arc<Area>, Look)> {
        while self.open_areas().is_empty() {
            let _ = tokio::time::timeout(IDLE_LIFE, self.opened.notified()).await;
            self.areas.lock().retain(|_, area| {
                let state = area.state.lock();
                let is_recent = state.last_used.is_some_and(|at| at.elapsed() < IDLE_LIFE);
                is_recent || state.window.is_some() || !state.is_idle()
            });
        }
        sleep(GLANCE_EVERY).await;
        let with_look = |area: Arc<Area>| {
            let mut state = area.state.lock();
            state.glances += 1;
            let look = match state.glances % GLANCES_PER_SEARCH {
                _ if state.is_idle() => Look::Last,
                0 => Look::Search,
                _ => Look::Glance,
            };
            drop(state);
            (area, look)
        };
        self.open_areas().into_iter().map(with_look).collect()
    }

    /// Repairs the area, and closes its window if nothing is at work there.
    pub async fn look(&self, area: &Arc<Area>, look: Look) -> Option<Report> {
        let mut finder = area.finder.clone().lock_owned().await;
        let (inspection, idle_after) = {
            let state = area.state.lock();
            let window = state.window.as_ref()?;
            let inspection = Inspection {
                area: area.clone(),
                look,
                before: window.before.clone(),
                quarantine: window.quarantine.clone(),
                last_look: window.last_look.clone(),
            };
            (inspection, state.is_idle().then_some(state.beginnings))
        };
        let inspect = move || (inspection.run(&mut finder), finder);
        let ((outcome, last_look), _finder) = spawn_blocking(inspect).await.ok()?;
        let findings = match outcome {
            Outcome::Repaired(findings) => findings,
            Outcome::Accepted(users) => {
                self.adopt(area, *users);
                Findings::default()
            }
        };

        let mut state = area.state.lock();
        state.window.as_mut()?.last_look = last_look;
        state.untold.extend(findings.taken_back.iter().cloned());
        let session = state.session.clone();
        let report = state.window.as_mut()?.report(findings, session);
        let saved = self.file_of(&area.root);
        if look == Look::Last && idle_after == Some(state.beginnings) {
            state.window = None;
            let _ = fs::remove_file(saved);
        } else if let Ok(file) = fs::File::options().write(true).open(saved) {
            let _ = file.set_modified(SystemTime::now());
        }
        report
    }

    /// Makes what the user has changed, while the area's commands slept, the state to go back to.
    fn adopt(&self, area: &Arc<Area>, mut before: Survey) {
        for other in self.surveys_beside(area) {
            before.defer_to(&other);
        }
        let is_changed = area
            .before()
            .is_some_and(|it| !it.has_same_controls(&before));
        let session_id = area.state.lock().session.clone().map(|session| session.id);
        let saved = Saved { before, session_id };
        if is_changed {
            // A start after a kill would then take the user's change back, and keep it.
            let _ = self.save(&area.root, &saved);
        }
        if let Some(window) = &mut area.state.lock().window {
            window.before = Arc::new(saved.before);
        }
    }

    /// Those of the other areas in which commands are running.
    fn surveys_beside(&self, area: &Arc<Area>) -> Vec<Arc<Survey>> {
        let others = self.open_areas().into_iter();
        let others = others.filter(|other| !Arc::ptr_eq(other, area));
        others.filter_map(|other| other.before()).collect()
    }

    /// The workspace's area, if commands are running there.
    pub fn open_area(&self, workspace: &Path) -> Option<Arc<Area>> {
        let area = self.areas.lock().get(workspace).cloned();
        area.filter(|area| area.before().is_some())
    }

    /// Repairs the areas in which commands were running when an earlier gateway was killed.
    pub async fn recover(&self) -> Vec<Report> {
        let (folder, quarantine) = (self.data.join(SURVEYS), self.new_quarantine());
        let recover = move |file: PathBuf| {
            let last_look = fs::metadata(&file).ok()?.modified().ok()?;
            let saved = serde_json::from_slice::<Saved>(&fs::read(&file).ok()?);
            let report = saved.ok().map(|Saved { before, session_id }| {
                let repair = Repair {
                    before: &before,
                    finder: Some(&mut Finder::default()),
                    moment: Moment::Until(last_look + DYING_TIME),
                    quarantine: &quarantine,
                };
                Report {
                    session: session_id.map(Session::with_id),
                    findings: repair.run(),
                    quarantine: quarantine.clone(),
                    is_too_wide: false,
                }
            });
            let _ = fs::remove_file(file);
            report
        };
        let recovered = spawn_blocking(move || {
            let files = fs::read_dir(folder).into_iter().flatten().flatten();
            files.filter_map(|file| recover(file.path())).collect()
        });
        recovered.await.unwrap_or_default()
    }

    pub async fn uses_of(&self, paths: &[PathBuf]) -> Vec<(PathBuf, Use)> {
        let (data, paths) = (self.data.clone(), paths.to_vec());
        let unknown = paths
            .iter()
            .map(|path| (path.clone(), Use::Control))
            .collect();
        let uses = spawn_blocking(move || {
            let scope = scope(&data, Path::new(""));
            let with_use = |path: PathBuf| (path.clone(), Survey::use_of(&path, scope.clone()));
            paths.into_iter().map(with_use).collect()
        });
        uses.await.unwrap_or(unknown)
    }

    fn save(&self, root: &Path, saved: &Saved) -> anyhow::Result<()> {
        platform::create_private_dir(&self.data.join(SURVEYS))?;
        // It has to outlive this process and not the machine, so it is not synced.
        let mut file = platform::create_private_file(&self.file_of(root))?;
        Ok(std::io::Write::write_all(
            &mut file,
            &serde_json::to_vec(saved)?,
        )?)
    }

    fn file_of(&self, root: &Path) -> PathBuf {
        let name = secret::digest(root.as_os_str().as_encoded_bytes());
        self.data.join(SURVEYS).join(name)
    }

    fn new_quarantine(&self) -> PathBuf {
        let day = crate::tariff::in_beijing(Time::now()).date().to_string();
        self.data.join(QUARANTINE).join(secret::new_id(&day))
    }
}

fn scope(data: &DataDir, root: &Path) -> Scope {
    let real = |path: &Path| dunce::canonicalize(path).unwrap_or(path.to_owned());
    let home = real(&user_home());
    let settings = path_from_env("XDG_CONFIG_HOME").unwrap_or(home.join(".config"));
    let mut global_configs = vec![home.join(".gitconfig"), settings.join("git/config")];
    global_configs.extend(path_from_env("GIT_CONFIG_GLOBAL"));
    // Linux gives each command a temporary folder of its own, which goes when it ends.
    let temporary = [std::env::temp_dir(), "/tmp".into()];
    let temporary = temporary.iter().filter(|_| !cfg!(target_os = "linux"));
    let unwatched = temporary.map(PathBuf::as_path).chain([data.path()]);
    Scope {
        root: real(root),
        unwatched: unwatched.map(real).collect(),
        home,
        global_configs,
    }
}
