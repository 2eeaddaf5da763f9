//! Asks what is left on the account as it is spent, and has a low balance announced.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use tokio::time::{sleep, timeout};

use crate::{
    books,
    dsh::Upstream,
    health::Status,
    ledger::{self, Ledger},
    model::{Budgets, Money, Time},
};

/// The least time between two questions to the provider.
const PAUSE: Duration = Duration::from_secs(15);
/// Other programs may spend from the same account.
const IDLE_PAUSE: Duration = Duration::from_secs(3600);
const RETRY: Duration = Duration::from_secs(300);
const WARNING: &str = "low-balance";

#[derive(Clone)]
pub struct BalanceWatch {
    pub low_balance: Money,
    pub upstream: Arc<Upstream>,
    pub ledger: Ledger,
    pub status: Status,
}

impl BalanceWatch {
    pub fn forget_failure(status: &Status) {
        status.withdraw_warning(WARNING);
    }

    pub async fn run(self) {
        loop {
            while self.upstream.client().is_none() {
                sleep(Duration::from_secs(1)).await;
            }
            let requests = self.requests().await.ok();
            let longest_pause = match self.look().await {
                Ok(()) => {
                    self.status.withdraw_warning(WARNING);
                    IDLE_PAUSE
                }
                Err(error) => {
                    let detail = message!("balance-unwatched", error = format!("{error:#}"));
                    let remedy = message!("remedy-check-balance");
                    self.status.warn(WARNING, "balance", detail, remedy);
                    RETRY
                }
            };
            sleep(PAUSE).await;
            // Either way it is time to look again.
            let _ = timeout(longest_pause, self.until_more_than(requests)).await;
        }
    }

    async fn look(&self) -> anyhow::Result<()> {
        let client = self.upstream.client();
        let client = client.with_context(|| self.status.not_ready().detail)?;
        let account = client.account(self.upstream.guard()).await?;
        let account = account.with_context(|| t!("balance-needs-key"))?;
        let balances = account.balances().await?;
        let in_yuan = balances.iter().find(|balance| balance.currency == "CNY");
        let balance = in_yuan.with_context(|| t!("balance-not-in-yuan"))?.total;
        let low_balance = self.low_balance;
        let note = move |db: ledger::Db| books::budget::note_balance(db, balance, low_balance);
        Ok(self.ledger.write(note).await?)
    }

    /// Today's.
    async fn requests(&self) -> Result<i64, ledger::Error> {
        let report = |db: ledger::Db| books::budget::report(db, Budgets::default(), Time::now());
        Ok(self.ledger.read(report).await?.day.usage.all_requests())
    }

    async fn until_more_than(&self, requests: Option<i64>) {
        let mut changes = self.ledger.changes();
        while self.requests().await.ok() == requests {
            // The sender is in the ledger, which we hold.
            let _ = changes.changed().await;
        }
    }
}
