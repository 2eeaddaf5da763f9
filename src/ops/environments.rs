//! The values of ops' variables, which are kept in memory only.

use std::{collections::BTreeMap, time::Duration};

use parking_lot::Mutex;
use tokio::time::timeout;

use super::edges::Edges;
use crate::{
    health::{Feature, GuardCheck},
    lifecycle::{OpKey, Order},
    model::{Environment, ErrorCode, Message, Problem},
};

/// dsh's plugins have loaded well within this.
const GUARD_TIMEOUT: Duration = Duration::from_secs(15);
/// One shell serves all of a session's turns there, so it cannot have one op's variables.
const PRESET_WITH_ONE_SHELL: &str = "minimal";
/// The latest ops keep their values after their end, so that they can be resumed.
const KEPT_FOR_RESUMING: usize = 200;

pub struct Environments {
    edges: Edges,
    values: Mutex<BTreeMap<OpKey, Environment>>,
}

impl Environments {
    pub(super) fn new(edges: Edges) -> Self {
        Self {
            edges,
            values: Mutex::default(),
        }
    }

    pub fn remember(&self, op: OpKey, order: &Order, environment: Environment) {
        if !order.variables.names.is_empty() {
            self.values.lock().insert(op, environment);
        }
    }

    /// Takes the values of its variables again, if `given` has them all.
    pub(super) fn renew(&self, op: OpKey, order: &Order, given: &Environment) {
        if let Some(environment) = order.variables.renewed(given) {
            self.remember(order.parent.unwrap_or(op), order, environment);
        }
    }

    /// A scheduled run has those of its parent.
    pub fn of(&self, op: OpKey, order: &Order) -> Result<Environment, Message> {
        let owner = order.parent.unwrap_or(op);
        order.variables.with(self.values.lock().get(&owner))
    }

    /// Drops those of old ops that are not `live`. A newer one than is known may not be stored yet.
    pub fn keep_only(&self, live: &[OpKey], newest_known: OpKey) {
        let mut values = self.values.lock();
        if let Some(&old) = values.keys().nth_back(KEPT_FOR_RESUMING) {
            values.retain(|op, _| *op > old.min(newest_known) || live.contains(op));
        }
    }

    /// A `PATH` alone is never refused, since every client sends one unasked.
    pub(super) async fn ensure_variables_can_be_set(
        &self,
        order: &Order,
        preset: Option<&str>,
    ) -> Result<(), Problem> {
        if order.variables.names.is_empty() {
            return Ok(());
        }
        let refusal = |why| {
            Err(Problem::new(
                ErrorCode::UnsupportedByDsh,
                t!("env-unsupported", why),
            ))
        };
        if self.edges.upstream.guard().is_none() {
            return refusal(t!("env-needs-launched-dsh"));
        }
        if preset == Some(PRESET_WITH_ONE_SHELL) {
            return refusal(t!("env-needs-own-shell"));
        }
        self.edges.compatibility.permit(Feature::Guarding).await?;
        let checked = self
            .edges
            .status
            .until(|facts| facts.guard != GuardCheck::Pending);
        match timeout(GUARD_TIMEOUT, checked)
            .await
            .map(|()| self.edges.status.get().guard)
        {
            Ok(GuardCheck::Present { report, .. }) if report.environment => Ok(()),
            _ => refusal(t!("env-hook-missing")),
        }
    }
}
