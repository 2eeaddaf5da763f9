//! Acts on dsh for callers of the API: takes tasks in, sends them, holds them to their limits, and
//! answers for them. The rules are `lifecycle`'s. It may use that, `books` and `dsh`.
//!
//! | Part | The lock that it owns | So that |
//! |---|---|---|
//! | [`Intake`] | One for each idempotency key | Of two tasks with one key, one is made |
//! | `Placer` | One for each folder | A folder gets one current session |
//! | `Models` | The user's default model | No op takes another's choice for the default |
//! | [`Prompter`] | One for each session | A session's mode is set by one at a time |
//! | [`Approvals`] | One for each approval | The second answer finds it decided |
//! | [`Ops`] | One for each session | A typed op that is resumed twice goes on once |

pub mod attachments;
mod clock;
mod decide;
mod dispatch;
mod edges;
mod environments;
mod follow_up;
mod intake;
mod models;
mod placement;
mod planner;
mod prompter;
mod resolve;
mod resume;
mod rewind;
pub mod servers;
mod sidebar;
mod stop;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use self::{clock::Clock, models::Models, placement::Placer};
pub use self::{
    decide::Approvals, dispatch::Dispatcher, edges::Edges, environments::Environments,
    intake::Intake, planner::Planner, prompter::Prompter, resolve::resolve, rewind::Rewinder,
    sidebar::Sidebar, stop::Stopper,
};
use crate::{checkpoints::Checkpoints, config::LiveSettings, model::SessionId, platform::Locks};

#[derive(Clone)]
pub struct Ops {
    pub edges: Edges,
    pub checkpoints: Arc<Checkpoints>,
    pub planner: Planner,
    pub stopper: Stopper,
    pub environments: Arc<Environments>,
    pub intake: Arc<Intake>,
    pub prompter: Arc<Prompter>,
    pub approvals: Arc<Approvals>,
    pub rewinder: Arc<Rewinder>,
    pub sidebar: Sidebar,
    pub dispatcher: Arc<Dispatcher>,
    placer: Arc<Placer>,
    resume_locks: Arc<Locks<SessionId>>,
}

impl Ops {
    pub fn new(edges: Edges, checkpoints: Arc<Checkpoints>, settings: LiveSettings) -> Self {
        let planner = Planner {
            edges: edges.clone(),
            clock: Arc::new(Clock::new(edges.ledger.clone())),
            settings,
        };
        let stopper = Stopper {
            edges: edges.clone(),
            planner: planner.clone(),
        };
        let environments = Arc::new(Environments::new(edges.clone()));
        let models = Arc::new(Models::new(edges.clone()));
        let placer = Arc::new(Placer::new(edges.clone(), checkpoints.clone()));
        let approvals = Arc::new(Approvals::new(edges.clone()));
        let sidebar = Sidebar {
            edges: edges.clone(),
            checkpoints: checkpoints.clone(),
        };
        let intake = Arc::new(Intake::new(
            &planner,
            placer.clone(),
            models.clone(),
            environments.clone(),
            sidebar.clone(),
        ));
        let rewinder = Arc::new(Rewinder {
            edges: edges.clone(),
            placer: placer.clone(),
            models: models.clone(),
            stopper: stopper.clone(),
            checkpoints: checkpoints.clone(),
        });
        let prompter = Arc::new(Prompter::new(
            &planner,
            placer.clone(),
            models.clone(),
            environments.clone(),
            checkpoints.clone(),
        ));
        let dispatcher = Arc::new(Dispatcher {
            edges: edges.clone(),
            planner: planner.clone(),
            stopper: stopper.clone(),
            prompter: prompter.clone(),
            approvals: approvals.clone(),
            environments: environments.clone(),
            models,
            checkpoints: checkpoints.clone(),
        });
        Self {
            edges,
            checkpoints,
            planner,
            stopper,
            environments,
            intake,
            prompter,
            approvals,
            rewinder,
            sidebar,
            dispatcher,
            placer,
            resume_locks: Arc::default(),
        }
    }
}
