//! Tells a job that serves from one that will end, by the port that it holds.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use crate::model::{Background, BackgroundKind, SessionId, Time};

/// A test run holds its ports for less.
const HELD_FOR: Duration = Duration::from_secs(5);

/// A port on which a process of one of dsh's commands listens.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Listener {
    pub session_id: SessionId,
    /// It tells the commands of a session apart.
    pub command_started_at: Time,
    pub port: u16,
}

/// For how long each has been seen.
#[derive(Default)]
pub struct Listeners(HashMap<Listener, Duration>);

impl Listeners {
    /// `passed` is the time since the last look.
    pub fn saw(&mut self, present: HashSet<Listener>, passed: Duration) {
        let age = |it: &Listener| self.0.get(it).map_or(Duration::ZERO, |age| *age + passed);
        self.0 = present
            .into_iter()
            .map(|it| (it.clone(), age(&it)))
            .collect();
    }

    /// Whether each of the jobs of an op that began at `since` is a server. dsh does not say which
    /// process is which job's, so they are counted.
    pub fn account_for(&self, background: &[Background], since: Time) -> bool {
        let jobs = Vec::from_iter(
            background
                .iter()
                .filter(|it| it.kind != BackgroundKind::Schedule),
        );
        let is_theirs = |listener: &Listener| {
            listener.command_started_at >= since
                && jobs.iter().any(|job| job.session_id == listener.session_id)
        };
        let lasting = self
            .0
            .iter()
            .filter(|(it, age)| **age >= HELD_FOR && is_theirs(it));
        let commands: HashSet<_> = lasting.map(|(it, _)| it.command_started_at).collect();
        !jobs.is_empty() && commands.len() >= jobs.len()
    }
}
