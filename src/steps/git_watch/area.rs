//! What is at work in one workspace, and the survey from before that began.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::time::Instant;

use super::report::{self, Report};
use crate::{
    git_control::{Finder, Findings, Survey},
    model::Session,
    platform::sandboxes::{self, Activity},
};

/// A workspace.
pub struct Area {
    pub(super) root: PathBuf,
    pub(super) state: Mutex<State>,
    /// Held while the area is surveyed or repaired.
    pub(super) finder: Arc<tokio::sync::Mutex<Finder>>,
}

#[derive(Default)]
pub(super) struct State {
    /// With whether a command has started since each began.
    tools: HashMap<u64, bool>,
    has_commands: bool,
    /// Grows whenever a tool or command begins.
    pub(super) beginnings: u64,
    /// The latest to write here.
    pub(super) session: Option<Session>,
    pub(super) window: Option<Window>,
    pub(super) glances: u64,
    pub(super) last_used: Option<Instant>,
    /// What the agent has yet to hear.
    pub(super) untold: BTreeSet<String>,
}

/// From the first command's start to the last one's end.
pub(super) struct Window {
    pub(super) before: Arc<Survey>,
    pub(super) quarantine: PathBuf,
    pub(super) reported: Findings,
    pub(super) is_width_reported: bool,
    pub(super) last_look: LastLook,
}

/// While this stays the same, the agent has done nothing here, and so every change is the user's.
#[derive(Clone, PartialEq)]
pub(super) struct Rest {
    activity: Activity,
    pub(super) beginnings: u64,
}

#[derive(Clone, Default)]
pub(super) struct LastLook {
    /// As it began.
    pub rest: Option<Rest>,
    /// Whether it left nothing of the agent's.
    pub is_clean: bool,
}

impl State {
    pub(super) fn is_idle(&self) -> bool {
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
        (!untold.is_empty()).then(|| report::notice(&untold))
    }

    /// It blocks. `None` if that cannot be told, or a tool is about to start a command.
    pub(super) fn rest(&self) -> Option<Rest> {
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

    pub(super) fn before(&self) -> Option<Arc<Survey>> {
        Some(self.state.lock().window.as_ref()?.before.clone())
    }
}

impl Window {
    /// What is new in `findings`, if anything is.
    pub(super) fn report(
        &mut self,
        mut findings: Findings,
        session: Option<Session>,
    ) -> Option<Report> {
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
