//! All that sends a prompt to a session, or sets its permission mode.

mod modes;
mod send;
mod steer;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use super::{
    edges::Edges, environments::Environments, models::Models, placement::Placer, planner::Planner,
};
use crate::{checkpoints::Checkpoints, model::SessionId, platform::Locks};

pub struct Prompter {
    edges: Edges,
    planner: Planner,
    placer: Arc<Placer>,
    models: Arc<Models>,
    environments: Arc<Environments>,
    checkpoints: Arc<Checkpoints>,
    /// Held from deciding on a session's mode until it is set.
    session_locks: Locks<SessionId>,
    has_sent_an_op: AtomicBool,
}

impl Prompter {
    pub(super) fn new(
        planner: &Planner,
        placer: Arc<Placer>,
        models: Arc<Models>,
        environments: Arc<Environments>,
        checkpoints: Arc<Checkpoints>,
    ) -> Self {
        Self {
            edges: planner.edges.clone(),
            planner: planner.clone(),
            placer,
            models,
            environments,
            checkpoints,
            session_locks: Locks::default(),
            has_sent_an_op: false.into(),
        }
    }

    /// Since this gateway started. Until it has, a ledger that cannot be read holds nobody up.
    pub fn has_sent_an_op(&self) -> bool {
        self.has_sent_an_op.load(Ordering::SeqCst)
    }
}
