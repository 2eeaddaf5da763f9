//! Delivers notices from the ledger's outbox. Each target has a task of its own, so none holds up another.

use std::time::Duration;

use anyhow::{Context, ensure};

use crate::{
    config::{Settings, values::HttpUrl},
    ledger::{self, Delivery, Ledger, Subscription},
    records::{Notice, NoticeType, Time},
    secret,
};

const SEND_TIMEOUT: Duration = Duration::from_secs(15);
const LAST_RETRY_MS: i64 = 10 * 60_000;
const GIVE_UP_AFTER_MS: i64 = 24 * 3_600_000;

pub struct Target {
    url: HttpUrl,
}

impl Target {
    pub fn all(settings: &Settings) -> Vec<Self> {
        settings.webhook.iter().map(|url| Self { url: url.clone() }).collect()
    }

    pub fn subscription(&self) -> Subscription {
        Subscription {
            target: secret::digest(self.url.0.as_str()),
            types: <NoticeType as clap::ValueEnum>::value_variants().to_vec(),
        }
    }

    pub async fn run(self, ledger: Ledger) {
        loop {
            if let Err(error) = self.deliver_next(&ledger).await {
                tracing::debug!("the outbox is out of reach: {error}");
                tokio::time::sleep(Duration::from_secs(5)).await;
            }
        }
    }

    async fn deliver_next(&self, ledger: &Ledger) -> Result<(), ledger::Error> {
        let mut changes = ledger.changes();
        let target = self.subscription().target;
        let key = target.clone();
        let next = ledger.read(move |db| db.next_delivery(&key)).await?;
        let wait_ms = next.as_ref().map_or(LAST_RETRY_MS, |next| next.due_at.0 - Time::now().0);
        let Some(Delivery { seq, notice, attempts, .. }) = next.filter(|_| wait_ms <= 0) else {
            // Either way it is time to look again.
            let _ = tokio::time::timeout(Duration::from_millis(wait_ms.unsigned_abs()), changes.changed()).await;
            return Ok(());
        };
        let retry_at = self.send(&notice).await.err().and_then(|error| {
            let retry_at = Time(Time::now().0 + (1000_i64 << attempts.min(20)).min(LAST_RETRY_MS));
            let retries = retry_at.0 - notice.timestamp.0 < GIVE_UP_AFTER_MS;
            tracing::warn!(
                "cannot notify {:?}, {}: {error:#}",
                self.url,
                if retries { "will retry" } else { "giving up" }
            );
            retries.then_some(retry_at)
        });
        ledger.write(move |db| db.reschedule_delivery(&target, seq, retry_at)).await
    }

    async fn send(&self, notice: &Notice) -> anyhow::Result<()> {
        let http = reqwest::Client::builder().timeout(SEND_TIMEOUT).build().context("cannot set up TLS")?;
        let response = http.post(self.url.0.clone()).json(notice).send().await.map_err(reqwest::Error::without_url)?;
        ensure!(response.status().is_success(), "it answered {}", response.status());
        Ok(())
    }
}
