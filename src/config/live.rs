//! The settings as they are now. Some of them follow the file while the gateway runs.

use std::sync::Arc;

use parking_lot::RwLock;

use super::Settings;

#[derive(Clone, Default)]
pub struct LiveSettings(Arc<RwLock<Arc<Settings>>>);

impl LiveSettings {
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(RwLock::new(settings.into())))
    }

    pub fn get(&self) -> Arc<Settings> {
        self.0.read().clone()
    }

    pub fn set(&self, settings: Settings) {
        *self.0.write() = settings.into();
    }
}

impl Settings {
    /// These, with all that can change without a restart taken from `newer`.
    pub fn following(&self, newer: &Self) -> Self {
        let newer = newer.clone();
        Self {
            webhook: newer.webhook,
            notifier: newer.notifier,
            price: newer.price,
            holidays: newer.holidays,
            workdays: newer.workdays,
            daily_budget: newer.daily_budget,
            monthly_budget: newer.monthly_budget,
            max_cost: newer.max_cost,
            low_balance: newer.low_balance,
            project: newer.project,
            ..self.clone()
        }
    }

    pub fn needs_restart_for(&self, newer: &Self) -> bool {
        format!("{:?}", self.following(newer)) != format!("{newer:?}")
    }
}
