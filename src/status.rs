//! What the supervisor and the observer currently know about dsh.

use tokio::sync::watch;

use crate::{
    problem::Problem,
    records::{Backfill, State},
};

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub state: State,
    pub detail: Option<String>,
    pub wire: Option<&'static str>,
    pub dsh_version: Option<String>,
    pub backfill: Option<Backfill>,
    /// Progress or failure of a move to another dsh release.
    pub release_switch: Option<String>,
    pub unreadable_sessions: usize,
    /// Whether any session is running.
    pub busy: bool,
}

#[derive(Clone, Default)]
pub struct Status(watch::Sender<Facts>);

impl Status {
    pub fn get(&self) -> Facts {
        self.0.borrow().clone()
    }

    pub fn update(&self, change: impl FnOnce(&mut Facts)) {
        self.0.send_modify(change);
    }

    /// Logs the change too, unless it is a repeat.
    pub fn set(&self, state: State, detail: impl Into<Option<String>>) {
        let detail = detail.into();
        self.update(|facts| {
            if (facts.state, &facts.detail) != (state, &detail) {
                let said = detail.as_deref().unwrap_or("dsh is ready");
                match state {
                    State::Installing | State::Starting | State::Ready => tracing::info!("{said}"),
                    _ => tracing::warn!("{said}"),
                }
            }
            (facts.state, facts.detail) = (state, detail);
        });
    }

    /// Why a request that needs dsh cannot be served now.
    pub fn not_ready(&self) -> Problem {
        Problem::unavailable("dsh_not_ready", self.get().detail.unwrap_or_else(|| "dsh is starting".to_owned()))
    }

    pub async fn until(&self, holds: impl FnMut(&Facts) -> bool) {
        // The sender is `self`, so the channel cannot close.
        let _ = self.0.subscribe().wait_for(holds).await;
    }
}
