//! What the supervisor and the observer currently know about dsh.

use std::collections::BTreeMap;

use tokio::{sync::watch, time::Instant};

use crate::model::{
    Backfill, Check, Crash, ErrorCode, Grade, GuardReport, LockedRelease, Message, Problem,
    SessionId, State,
};

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Of dsh's process, and of our connection to it.
    pub state: State,
    pub detail: Option<Message>,
    /// Since when dsh has been up but out of our sight.
    pub lost_at: Option<Instant>,
    /// What the heartbeat finds wrong with a dsh that is still connected.
    pub heartbeat_fault: Option<Fault>,
    pub wire: Option<&'static str>,
    pub dsh_version: Option<semver::Version>,
    pub backfill: Option<Backfill>,
    pub release_switch: Option<ReleaseSwitch>,
    pub locked_release: Option<LockedRelease>,
    pub unreadable_sessions: usize,
    /// Families that are at work while their history cannot be read, by root session.
    pub unreadable_work: BTreeMap<SessionId, Fault>,
    /// Sessions whose permission mode dsh will not lower, and why.
    pub unlowered: BTreeMap<SessionId, Message>,
    /// Known only for a dsh that we launched.
    pub dsh_started_at: Option<crate::model::Time>,
    pub dsh_home: Option<std::path::PathBuf>,
    /// Whether any session is running.
    pub busy: bool,
    /// What was found out from outside about the guard of the dsh that is running.
    pub guard: GuardCheck,
    /// What keeps failing in the background, by who reports it.
    pub warnings: BTreeMap<String, Check>,
    /// Each task's latest crash, and until when the task counts as unwell.
    pub crashes: BTreeMap<String, (Crash, Instant)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// What health shows while it lasts.
    pub state: State,
    pub cause: Message,
    pub since: Instant,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum GuardCheck {
    #[default]
    Pending,
    /// dsh only warns when a plugin fails to load.
    Absent(String),
    Present {
        refuses_strangers: bool,
        report: GuardReport,
    },
}

/// Progress or failure of a move to another dsh release.
#[derive(Clone, Debug)]
pub struct ReleaseSwitch {
    pub detail: Message,
    pub failed: bool,
}

impl Facts {
    /// What is wrong with a dsh that is connected.
    pub fn fault(&self) -> Option<&Fault> {
        let fault = self
            .heartbeat_fault
            .as_ref()
            .or(self.unreadable_work.values().next());
        fault.filter(|_| self.state == State::Ready)
    }

    /// Since when, and why, we cannot tell what a session is doing.
    pub fn blind_to(&self, session_id: &SessionId) -> Option<(Instant, &Message)> {
        if let Some(since) = self.lost_at {
            let unanswered = self.heartbeat_fault.as_ref().map(|fault| &fault.cause);
            return Some((since, self.detail.as_ref().or(unanswered)?));
        }
        self.unreadable_work
            .get(session_id)
            .map(|fault| (fault.since, &fault.cause))
    }

    /// Whether the ledger has all that dsh has logged, but for the last moment.
    pub fn is_caught_up(&self) -> bool {
        self.state == State::Ready && self.backfill.is_none() && self.fault().is_none()
    }

    /// A task that crashed and has not run for long since.
    pub fn recent_crash(&self) -> Option<Message> {
        let mut crashes = self.crashes.values();
        let (crash, _) = crashes.find(|(_, unwell_until)| Instant::now() < *unwell_until)?;
        Some(message!(
            "task-crashed",
            task = crash.task,
            detail = crash.detail
        ))
    }

    fn note_whether_lost(&mut self) {
        let state = match (&self.heartbeat_fault, self.state) {
            (Some(fault), State::Ready) => fault.state,
            (_, state) => state,
        };
        let is_lost = matches!(
            state,
            State::Unreachable | State::Unauthorized | State::Unobserved
        );
        self.lost_at = is_lost.then(|| self.lost_at.unwrap_or_else(Instant::now));
    }
}

#[derive(Clone, Default)]
pub struct Status(watch::Sender<Facts>);

impl Status {
    pub fn get(&self) -> Facts {
        self.0.borrow().clone()
    }

    pub fn update(&self, change: impl FnOnce(&mut Facts)) {
        self.0.send_modify(|facts| {
            change(facts);
            facts.note_whether_lost();
        });
    }

    /// Logs the change too, unless it is a repeat.
    pub fn set(&self, state: State, detail: impl Into<Option<Message>>) {
        let detail = detail.into();
        self.update(|facts| {
            if (facts.state, &facts.detail) != (state, &detail) {
                let said = detail.clone().unwrap_or("dsh is ready".into());
                match state {
                    State::Installing | State::Starting | State::Ready => tracing::info!("{said}"),
                    _ => tracing::warn!("{said}"),
                }
            }
            (facts.state, facts.detail) = (state, detail);
        });
    }

    /// Shows in health and `doctor` until [`Self::withdraw_warning`] is called with the same key.
    pub fn warn(&self, key: &str, check_name: &str, detail: Message, remedy: Message) {
        tracing::warn!("{detail}");
        let warning = Check {
            name: check_name.to_owned(),
            grade: Grade::Failed,
            detail,
            remedy: Some(remedy),
        };
        self.update(|facts| drop(facts.warnings.insert(key.to_owned(), warning)));
    }

    pub fn withdraw_warning(&self, key: &str) {
        self.update(|facts| drop(facts.warnings.remove(key)));
    }

    /// Tells the supervisor to move to `release`. Returns `false` if that is not on offer.
    pub fn accept_offer(&self, release: &str) -> bool {
        let mut is_accepted = false;
        self.update(|facts| {
            let Some(locked) = &mut facts.locked_release else {
                return;
            };
            if let Some(offer) = locked.offer.take_if(|offer| offer == release) {
                locked.moving_to = Some(offer);
            }
            is_accepted = locked.moving_to.as_deref() == Some(release);
        });
        is_accepted
    }

    /// Why a request that needs dsh cannot be served now.
    pub fn not_ready(&self) -> Problem {
        let facts = self.get();
        let cause = facts
            .detail
            .or(facts.heartbeat_fault.map(|fault| fault.cause));
        Problem::new(
            ErrorCode::DshNotReady,
            cause.unwrap_or_else(|| message!("dsh-starting")),
        )
    }

    pub async fn until(&self, holds: impl FnMut(&Facts) -> bool) {
        // The sender is `self`, so the channel cannot close.
        let _ = self.0.subscribe().wait_for(holds).await;
    }
}
