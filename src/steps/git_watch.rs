//! Keeps a survey of git's control files for each folder in which sandboxed commands are running,
//! and repairs by it. Between commands there is none, so what the user does then is left alone.

use std::{
    collections::{BTreeSet, HashMap},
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

use crate::{
    config::{DataDir, path_from_env, user_home},
    git_control::{Finder, Findings, MAX_FOLDERS, Moment, Repair, Scope, Survey, Use},
    model::{Note, Session, SessionId, Time, secret},
    platform,
    platform::sandboxes::{self, Activity},
    text,
};

/// Between looks at the known repositories while a command runs.
const GLANCE_EVERY: Duration = Duration::from_millis(500);
/// A search for new ones takes the place of one look in this many.
const GLANCES_PER_SEARCH: u64 = 20;
/// A killed gateway's commands are dead by this long after its last look.
const DYING_TIME: Duration = Duration::from_secs(5);
/// After this, a folder's listings are let go.
const IDLE_LIFE: Duration = Duration::from_secs(600);
const LISTED_CHARS: usize = 500;
const SURVEYS: &str = "git-watch";
const QUARANTINE: &str = "quarantine";

pub struct GitWatch {
    data: DataDir,
    areas: Mutex<HashMap<PathBuf, Arc<Area>>>,
    opened: Notify,
}

/// A workspace.
pub struct Area {
    root: PathBuf,
    state: Mutex<State>,
    /// Held while the area is surveyed or repaired.
    finder: Arc<tokio::sync::Mutex<Finder>>,
}

#[derive(Default)]
struct State {
    /// With whether a command has started since each began.
    tools: HashMap<u64, bool>,
    has_commands: bool,
    /// Grows whenever a tool or command begins.
    beginnings: u64,
    /// The latest to write here.
    session: Option<Session>,
    window: Option<Window>,
    glances: u64,
    last_used: Option<Instant>,
    /// What the agent has yet to hear.
    untold: BTreeSet<String>,
}

/// From the first command's start to the last one's end.
struct Window {
    before: Arc<Survey>,
    quarantine: PathBuf,
    reported: Findings,
    is_width_reported: bool,
    /// As the last look began.
    seen: Option<Rest>,
    /// Whether that look left nothing of the agent's.
    is_clean: bool,
}

/// While this stays the same, the agent has done nothing here, and so every change is the user's.
#[derive(Clone, PartialEq)]
struct Rest {
    activity: Activity,
    beginnings: u64,
}

/// On disk while a window is open, for a start after a kill.
#[derive(Serialize, Deserialize)]
struct Saved {
    before: Survey,
    session_id: Option<SessionId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    Glance,
    Search,
    /// A tool or the last command has ended.
    Last,
}

/// What the user has yet to hear.
pub struct Report {
    pub session: Option<Session>,
    findings: Findings,
    quarantine: PathBuf,
    is_too_wide: bool,
}

impl State {
    fn is_idle(&self) -> bool {
        self.tools.is_empty() && !self.has_commands
    }
}

impl Area {
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn begin_tool(&self, id: u64, session: Session) {
        let mut state = self.state.lock();
        state.tools.insert(id, false);
        state.beginnings += 1;
        state.session = Some(session);
    }

    pub fn end_tool(&self, id: u64) {
        self.state.lock().tools.remove(&id);
    }

    /// Returns whether nothing is at work here any more.
    pub fn set_commands(&self, are_running: bool, session: Option<Session>) -> bool {
        let mut state = self.state.lock();
        if state.is_idle() && session.is_some() {
            state.session = session;
        }
        state.has_commands = are_running;
        state.tools.values_mut().for_each(|it| *it |= are_running);
        state.beginnings += u64::from(are_running);
        state.is_idle()
    }

    pub fn end_all(&self) {
        let mut state = self.state.lock();
        state.tools.clear();
        state.has_commands = false;
    }

    pub fn take_notice(&self) -> Option<String> {
        let untold = std::mem::take(&mut self.state.lock().untold);
        (!untold.is_empty()).then(|| {
            format!(
                "[dsh-gateway has taken back these changes, since git would run them outside the \
                 sandbox: {}. {HOW_TO_ASK} Stop your background jobs first.]",
                listed(&untold)
            )
        })
    }

    /// It blocks. `None` if that cannot be told, or a tool is about to start a command.
    fn rest(&self) -> Option<Rest> {
        let activity = sandboxes::activity(&self.root)?;
        let state = self.state.lock();
        let beginnings = state.beginnings;
        state
            .tools
            .values()
            .all(|has_started| *has_started)
            .then_some(Rest {
                activity,
                beginnings,
            })
    }

    fn before(&self) -> Option<Arc<Survey>> {
        Some(self.state.lock().window.as_ref()?.before.clone())
    }
}

const HOW_TO_ASK: &str = "If the task needs that, ask for sandbox_permissions \
    \"danger-full-access\", and the user will decide.";

/// For the agent.
pub fn refusal(path: &Path) -> String {
    format!(
        "{} is one of git's control files, which dsh-gateway keeps file tools from changing, since \
         they can make git run a program outside the sandbox. Use git's own commands. {HOW_TO_ASK}",
        path.display()
    )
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
        let others = || Vec::from_iter(self.open_areas().iter().filter_map(|it| it.before()));
        let mut overlapping = others();
        let (data, root) = (self.data.clone(), area.root.clone());
        let survey = move || (Survey::take(scope(&data, &root), &mut finder), finder);
        let Ok((mut before, _finder)) = spawn_blocking(survey).await else {
            return;
        };
        overlapping.extend(others());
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
            seen: None,
            is_clean: false,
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
        let (before, quarantine, idle_after, seen, is_clean) = {
            let state = area.state.lock();
            let window = state.window.as_ref()?;
            let idle_after = state.is_idle().then_some(state.beginnings);
            let (before, quarantine) = (window.before.clone(), window.quarantine.clone());
            (
                before,
                quarantine,
                idle_after,
                window.seen.clone(),
                window.is_clean,
            )
        };
        let watched = area.clone();
        let work = move || {
            let rest = watched.rest();
            let is_asleep = rest.is_some() && rest == seen;
            if is_asleep && is_clean {
                let users = before.take_again((look != Look::Glance).then_some(&mut *finder));
                if watched.rest() == rest {
                    return (Some(users), Findings::default(), rest, true, finder);
                }
            }
            let is_thorough = look == Look::Last || is_asleep;
            let repair = Repair {
                before: &before,
                finder: (is_thorough || look == Look::Search).then_some(&mut *finder),
                moment: if is_thorough {
                    Moment::After
                } else {
                    Moment::During
                },
                quarantine: &quarantine,
            };
            let findings = repair.run();
            let is_clean = is_thorough && findings.left.is_empty();
            (None, findings, rest, is_clean, finder)
        };
        let (users, findings, rest, is_clean, _finder) = spawn_blocking(work).await.ok()?;
        if let Some(users) = users {
            self.adopt(area, users);
        }

        let mut state = area.state.lock();
        let window = state.window.as_mut()?;
        (window.seen, window.is_clean) = (rest, is_clean);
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
        let others = self.open_areas().into_iter();
        let others = others.filter(|other| !Arc::ptr_eq(other, area));
        for other in others.filter_map(|other| other.before()) {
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

impl Window {
    /// What is new in `findings`, if anything is.
    fn report(&mut self, mut findings: Findings, session: Option<Session>) -> Option<Report> {
        for (found, reported) in [
            (&mut findings.taken_back, &mut self.reported.taken_back),
            (&mut findings.left, &mut self.reported.left),
            (
                &mut findings.working_hooks,
                &mut self.reported.working_hooks,
            ),
        ] {
            found.retain(|name| reported.insert(name.clone()));
        }
        let is_too_wide = self.before.is_partial && !self.is_width_reported;
        self.is_width_reported = true;
        (is_too_wide || findings != Findings::default()).then(|| Report {
            session,
            findings,
            quarantine: self.quarantine.clone(),
            is_too_wide,
        })
    }
}

impl Report {
    pub fn of_working_hooks(session: Option<Session>, hooks: Vec<String>) -> Self {
        Self {
            session,
            findings: Findings {
                working_hooks: hooks.into_iter().collect(),
                ..Findings::default()
            },
            quarantine: PathBuf::new(),
            is_too_wide: false,
        }
    }

    pub fn notes(&self) -> Vec<Note> {
        let Findings {
            taken_back,
            left,
            working_hooks,
        } = &self.findings;
        let mut notes = Vec::new();
        if self.is_too_wide {
            notes.push(message!("git-watch-folder-too-wide", limit = MAX_FOLDERS));
        }
        if !working_hooks.is_empty() {
            notes.push(message!(
                "working-hooks-changed",
                files = listed(working_hooks)
            ));
        }
        if !left.is_empty() {
            notes.push(message!("git-control-not-repaired", files = listed(left)));
        }
        if !taken_back.is_empty() {
            let (files, folder) = (listed(taken_back), self.quarantine.display());
            notes.push(message!("git-control-repaired", files, folder));
        }
        notes.into_iter().map(Note::Remark).collect()
    }
}

fn listed(names: &BTreeSet<String>) -> String {
    text::cut(
        &Vec::from_iter(names.iter().cloned()).join(", "),
        LISTED_CHARS,
    )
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
