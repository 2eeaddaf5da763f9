//! Budgets, and how much of them is used.

use super::{LimitKind, Money, Usage};

/// As the settings have them. Days and months are Beijing's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budgets {
    pub day: Option<Money>,
    pub month: Option<Money>,
    /// For each op that names none of its own.
    pub op: Option<Money>,
}

impl Budgets {
    pub fn any(&self) -> bool {
        self.day.or(self.month).or(self.op).is_some()
    }
}

records! {
    /// A limit that has been reached.
    #[derive(PartialEq)]
    pub struct Limit {
        pub kind: LimitKind,
        /// For `op`, `day` and `month`.
        pub limit: Option<Money>,
        pub spent: Option<Money>,
        /// For `unpriced` and `unmetered`.
        pub model: Option<String>,
    }

    /// The present day and month in Beijing, for all ops together.
    pub struct BudgetReport {
        pub day: BudgetUse,
        pub month: BudgetUse,
        /// Each op's limit, unless it names its own.
        pub max_cost: Option<Money>,
        /// When the peak hours end, if they are on.
        #[serde(default)]
        pub peak_until: Option<super::Time>,
    }

    pub struct BudgetUse {
        pub limit: Option<Money>,
        pub usage: Usage,
    }

    /// Most of a budget is spent.
    pub struct BudgetWarning {
        /// `day` or `month`.
        pub period: LimitKind,
        pub limit: Money,
        pub spent: Money,
    }

    pub struct BalanceWarning {
        /// In CNY. It can be below zero.
        pub balance: f64,
        pub low_balance: Money,
    }
}
