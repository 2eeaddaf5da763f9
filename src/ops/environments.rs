//! The values of ops' variables, which are kept in memory only.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::timeout;

use super::Ops;
use crate::{
    health::{Feature, GuardCheck},
    lifecycle::{OpKey, Order},
    model::{Environment, ErrorCode, Problem},
};

/// dsh's plugins have loaded well within this.
const GUARD_TIMEOUT: Duration = Duration::from_secs(15);
/// One shell serves all of a session's turns there, so it cannot have one op's variables.
const PRESET_WITH_ONE_SHELL: &str = "minimal";

#[derive(Default)]
pub struct Environments(Mutex<HashMap<OpKey, Environment>>);

impl Environments {
    fn all(&self) -> MutexGuard<'_, HashMap<OpKey, Environment>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn remember(&self, op: OpKey, order: &Order, environment: Environment) {
        if !order.variables.names.is_empty() {
            self.all().insert(op, environment);
        }
    }

    pub fn of(&self, op: OpKey, order: &Order) -> Result<Environment, String> {
        order.variables.with(self.all().get(&op))
    }

    /// Drops those of older ops that are not `live`. A newer one may not be stored yet.
    pub fn keep_only(&self, live: &[OpKey], newest_known: OpKey) {
        self.all()
            .retain(|op, _| *op > newest_known || live.contains(op));
    }
}

impl Ops {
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
                t!("env-cannot-be-set", why),
            ))
        };
        if self.upstream.guard().is_none() {
            return refusal(t!("attached-dsh-has-no-way"));
        }
        if preset == Some(PRESET_WITH_ONE_SHELL) {
            return refusal(t!("preset-minimal-shares-one-shell"));
        }
        self.compatibility.permit(Feature::Guarding).await?;
        let checked = self
            .status
            .until(|facts| facts.guard != GuardCheck::Pending);
        match timeout(GUARD_TIMEOUT, checked)
            .await
            .map(|()| self.status.get().guard)
        {
            Ok(GuardCheck::Present { report, .. }) if report.environment => Ok(()),
            _ => refusal(t!("this-dsh-has-no-hook-for")),
        }
    }
}
