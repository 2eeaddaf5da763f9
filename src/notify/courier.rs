//! Takes one target's notices from the outbox, and delivers them or tries again.

use std::{sync::Arc, time::Duration};

use super::{
    Audience, Target,
    approval_url::{ApprovalUrlSigner, Grant},
    verdict::{Failure, Retry},
};
use crate::{
    health::{Backoff, Status},
    ledger::{self, Delivery, Ledger},
    model::{Notice, NoticeType, Time},
};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(600);
const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 3600);
/// Whoever began an op that took less than this is most likely still there.
const BRIEF_OP_MS: i64 = 20_000;

#[derive(Clone)]
pub struct Courier {
    pub target: Arc<Target>,
    pub ledger: Ledger,
    pub status: Status,
    pub audience: Audience,
    pub signer: ApprovalUrlSigner,
    /// The address at which other devices reach the gateway.
    pub base: Arc<dyn Fn() -> String + Send + Sync>,
}

impl Courier {
    pub async fn run(self) {
        loop {
            match self.deliver_next().await {
                Ok(()) => {}
                // The ledger has logged it. It lasts until the notice is settled or forgotten.
                Err(ledger::Error::Statement(_)) => tokio::time::sleep(LAST_RETRY).await,
                Err(error) => {
                    tracing::debug!("the outbox is out of reach: {error}");
                    tokio::time::sleep(Duration::from_secs(5)).await;
                }
            }
        }
    }

    async fn deliver_next(&self) -> Result<(), ledger::Error> {
        let mut changes = self.ledger.changes();
        let name = self.target.name();
        let next = self
            .ledger
            .read(move |db| db.notices().next_delivery(&name))
            .await?;
        let wait = next
            .as_ref()
            .map_or(LAST_RETRY, |next| next.due_at - Time::now());
        let Some(delivery) = next.filter(|_| wait.is_zero()) else {
            // Either way it is time to look again.
            let _ = tokio::time::timeout(wait, changes.changed()).await;
            return Ok(());
        };
        let failure = self.attempt(&delivery).await.err();
        let retry_at = failure
            .as_ref()
            .and_then(|failure| retry_time(failure.retry, &delivery, Time::now()));
        if let Some(Failure { error, .. }) = &failure {
            let outlook = if retry_at.is_some() {
                t!("delivery-will-retry")
            } else {
                t!("delivery-abandoned")
            };
            let detail = t!("delivery-failed", target = self.target, outlook, error);
            self.status.warn(
                &self.target.name(),
                "notifier",
                detail,
                &t!("remedy-check-notifier"),
            );
        }
        let name = self.target.name();
        self.ledger
            .write(move |db| db.notices().reschedule(&name, delivery.seq, retry_at))
            .await?;
        // A service that asks for a pause means all of our notices.
        if let Some(Failure {
            retry: Retry::After(pause),
            ..
        }) = failure
        {
            tokio::time::sleep(pause.min(GIVE_UP_AFTER)).await;
        }
        Ok(())
    }

    async fn attempt(&self, delivery: &Delivery) -> Result<(), Failure> {
        if self.is_needless(&delivery.notice) {
            return Ok(());
        }
        let notice = Notice {
            link: self.link(&delivery.notice),
            ..delivery.notice.clone().worded()
        };
        self.target.send(notice).await?;
        self.status.withdraw_warning(&self.target.name());
        Ok(())
    }

    /// A push for every reply in a chat would use up a free quota, and annoy the owner.
    fn is_needless(&self, notice: &Notice) -> bool {
        let op = &notice.data;
        let is_brief = op["durationMs"].as_i64().is_some_and(|ms| ms < BRIEF_OP_MS);
        let is_watched = |field: &str| {
            op[field]
                .as_str()
                .is_some_and(|id| self.audience.is_watching(id))
        };
        notice.kind == NoticeType::OpFinished
            && self.target.notifier.skips_needless_endings
            && (is_brief || is_watched("opId") || is_watched("sessionId"))
    }

    fn link(&self, notice: &Notice) -> Option<String> {
        let base = (self.base)();
        if notice.kind == NoticeType::OpFinished {
            let op_id = notice.data["opId"].as_str()?.as_bytes();
            let op_id: String = url::form_urlencoded::byte_serialize(op_id).collect();
            return Some(format!("{base}/gateway/#ops/{op_id}"));
        }
        if matches!(
            notice.kind,
            NoticeType::BudgetReached | NoticeType::BalanceLow
        ) {
            return Some(format!("{base}/gateway/#spend"));
        }
        let notifier = &self.target.notifier;
        let grant = Grant {
            approval_id: notice.data["approvalId"].as_str()?.into(),
            via: notifier.service,
            sees_details: notifier.details,
            may_allow: notifier.allow_from_link,
        };
        Some(self.signer.link(&base, &grant, notice.timestamp))
    }
}

fn retry_time(retry: Retry, delivery: &Delivery, now: Time) -> Option<Time> {
    let backoff = Backoff::new(FIRST_RETRY, LAST_RETRY).after_failures(delivery.attempts);
    let pause = match retry {
        Retry::Never => return None,
        Retry::Soon => backoff,
        Retry::After(asked) => asked.clamp(backoff, GIVE_UP_AFTER),
    };
    Some(now + pause).filter(|at| *at - delivery.notice.timestamp < GIVE_UP_AFTER)
}
