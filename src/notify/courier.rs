//! Takes one target's notices from the outbox, and delivers them or tries again.

use std::{sync::Arc, time::Duration};

use serde::Deserialize;

use super::{
    Audience, Target,
    approval_url::{ApprovalUrlSigner, Grant},
    verdict::{Failure, Retry},
};
use crate::{
    health::{Backoff, Status},
    ledger::{self, Delivery, Ledger},
    lifecycle::pushes,
    model::{Notice, NoticeType, Op, Service, Time},
};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(600);
const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 3600);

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
            .map_or(LAST_RETRY, |next| time_until(next, Time::now()));
        let Some(delivery) = next.filter(|_| wait.is_zero()) else {
            // Either way it is time to look again.
            let _ = tokio::time::timeout(wait, changes.changed()).await;
            return Ok(());
        };
        let Some(together) = self.sent_with(&delivery).await? else {
            return Ok(());
        };
        let failure = self.attempt(&together).await.err();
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
            .write(move |db| {
                together
                    .iter()
                    .try_for_each(|it| db.notices().reschedule(&name, it.seq, retry_at))
            })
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

    /// It, and the other failures that one push tells of. `None` if it has been put off for more.
    async fn sent_with(&self, delivery: &Delivery) -> Result<Option<Vec<Delivery>>, ledger::Error> {
        let is_failure =
            |it: &Delivery| ended_op(&it.notice).is_some_and(|op| pushes::is_failure(&op));
        // A program wants each notice by itself.
        if self.target.notifier.service == Service::Webhook || !is_failure(delivery) {
            return Ok(Some(vec![delivery.clone()]));
        }
        let (name, seq) = (self.target.name(), delivery.seq);
        let target = name.clone();
        let mut burst = self
            .ledger
            .read(move |db| db.notices().undelivered_failures(&target))
            .await?;
        burst.retain(|it| it.seq != seq && is_failure(it));
        burst.insert(0, delivery.clone());
        let first = delivery.notice.timestamp;
        let latest = burst.iter().map(|it| it.notice.timestamp).max();
        let (now, end) = (
            Time::now(),
            pushes::end_of_burst(first, latest.unwrap_or(first)),
        );
        // A notice from the future is from before the clock was set back.
        if (first..end).contains(&now) {
            self.ledger
                .write(move |db| db.notices().put_off(&name, seq, end))
                .await?;
            return Ok(None);
        }
        Ok(Some(burst))
    }

    async fn attempt(&self, deliveries: &[Delivery]) -> Result<(), Failure> {
        let notices = deliveries.iter().map(|delivery| &delivery.notice);
        let needed = notices.filter(|notice| !self.is_needless(notice));
        let mut worded = Vec::from_iter(needed.map(|notice| notice.clone().worded()));
        if worded.len() > 1 {
            let link = format!("{}/gateway/#ops", (self.base)());
            self.target.send_burst(&worded, link).await?;
        } else if let Some(notice) = worded.pop() {
            let link = self.link(&notice);
            self.target.send(Notice { link, ..notice }).await?;
        } else {
            return Ok(());
        }
        self.target.forget_failure(&self.status);
        Ok(())
    }

    fn is_needless(&self, notice: &Notice) -> bool {
        let Some(op) = ended_op(notice).filter(|_| self.target.notifier.skips_needless_endings)
        else {
            return false;
        };
        let mut ids = op.session_id.as_deref().into_iter().chain([&*op.op_id]);
        pushes::is_needless(&op, ids.any(|id| self.audience.is_watching(id)))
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

/// A new notice from the future was made before the clock was set back, and is due.
fn time_until(delivery: &Delivery, now: Time) -> Duration {
    match delivery.attempts == 0 && delivery.notice.timestamp > now {
        true => Duration::ZERO,
        false => delivery.due_at - now,
    }
}

fn ended_op(notice: &Notice) -> Option<Op> {
    let worded = (notice.kind == NoticeType::OpFinished).then(|| notice.clone().worded())?;
    Op::deserialize(&worded.data).ok()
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
