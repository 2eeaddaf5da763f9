//! Takes one target's notices from the outbox, and delivers them or tries again.

use std::{sync::Arc, time::Duration};

use serde::Deserialize;
use tokio::time::sleep;

use super::{
    Audience, Target,
    address::{Address, AddressSource, AddressWatch},
    approval_url::{ApprovalUrlSigner, Grant},
    verdict::{Failure, Retry},
};
use crate::{
    health::{Backoff, Status},
    ledger::{self, Db, Delivery, Ledger},
    lifecycle::pushes,
    model::{Notice, NoticeType, Op, Service, Time},
};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(600);
const LEDGER_RETRY: Duration = Duration::from_secs(5);
const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 3600);

pub struct Courier {
    pub target: Arc<Target>,
    pub ledger: Ledger,
    pub status: Status,
    pub audience: Audience,
    pub signer: ApprovalUrlSigner,
    pub address: AddressSource,
}

impl Courier {
    pub async fn run(self) {
        let mut watch = AddressWatch::new(self.address.clone());
        let mut last_address = None;
        loop {
            match self.step(&mut watch, &mut last_address).await {
                Ok(()) => {}
                // The ledger has logged it. It lasts until the notice is settled or forgotten.
                Err(ledger::Error::Statement(_)) => sleep(LAST_RETRY).await,
                Err(error) => {
                    tracing::debug!("the outbox is out of reach: {error}");
                    sleep(LEDGER_RETRY).await;
                }
            }
        }
    }

    /// Makes the delivery that is due, or waits until one may be.
    async fn step(
        &self,
        watch: &mut AddressWatch,
        last_address: &mut Option<Address>,
    ) -> Result<(), ledger::Error> {
        let address = watch.settled().await;
        if last_address.as_ref() != Some(&address) {
            self.resend_requests(&address).await?;
            *last_address = Some(address.clone());
        }
        let mut changes = self.ledger.changes();
        let name = self.target.name();
        let next = self
            .ledger
            .read(move |db| db.notices().next_delivery(&name))
            .await?;
        let wait = next
            .as_ref()
            .map_or(LAST_RETRY, |next| time_until(next, Time::now()));
        if let Some(delivery) = next.filter(|_| wait.is_zero()) {
            return self.deliver(&delivery, address.base()).await;
        }
        tokio::select! {
            _ = changes.changed() => {}
            () = sleep(wait) => {}
            () = watch.moved_from(&address) => {}
        }
        Ok(())
    }

    /// A link to a former address opens nothing, so a decision that is still pending is asked for
    /// again.
    async fn resend_requests(&self, address: &Address) -> Result<(), ledger::Error> {
        let Address::Known(base) = address.clone() else {
            return Ok(());
        };
        let (name, since) = (self.target.name(), Time::now().before(GIVE_UP_AFTER));
        self.ledger
            .write_routine(move |db| db.notices().resend_requests(&name, &base, since))
            .await
    }

    async fn deliver(&self, delivery: &Delivery, base: Option<&str>) -> Result<(), ledger::Error> {
        let Some(together) = self.sent_with(delivery).await? else {
            return Ok(());
        };
        let failure = self.attempt(&together, base).await.err();
        let retry = failure.as_ref().map(|failure| failure.retry);
        if let Some(failure) = &failure {
            self.warn(failure, retry_time(failure.retry, delivery, Time::now()));
        }
        self.record(together, retry, base).await?;
        // A service that asks for a pause means all of our notices.
        if let Some(Retry::After(pause)) = retry {
            sleep(pause.min(GIVE_UP_AFTER)).await;
        }
        Ok(())
    }

    fn warn(&self, Failure { error, .. }: &Failure, retry_at: Option<Time>) {
        let outlook = if retry_at.is_some() {
            message!("delivery-will-retry")
        } else {
            message!("delivery-abandoned")
        };
        let detail = message!("delivery-failed", target = self.target, outlook, error);
        self.status.warn(
            &self.target.name(),
            "notifier",
            detail,
            message!("remedy-check-notifier"),
        );
    }

    /// Stores how an attempt went; `retry` is `None` if it succeeded. It waits out a full disk,
    /// since the outbox would otherwise have the notice sent again and again.
    async fn record(
        &self,
        deliveries: Vec<Delivery>,
        retry: Option<Retry>,
        base: Option<&str>,
    ) -> Result<(), ledger::Error> {
        let (name, base, now) = (self.target.name(), base.map(str::to_owned), Time::now());
        let store = move |db: Db| {
            for delivery in &deliveries {
                if retry.is_none() && delivery.notice.kind == NoticeType::ApprovalRequested {
                    db.notices()
                        .note_sent_request(&name, delivery.seq, base.as_deref())?;
                }
                let retry_at = retry.and_then(|retry| retry_time(retry, delivery, now));
                db.notices().reschedule(&name, delivery.seq, retry_at)?;
            }
            Ok(())
        };
        loop {
            match self.ledger.write(store.clone()).await {
                Err(ledger::Error::Unavailable(_)) => sleep(LEDGER_RETRY).await,
                outcome => return outcome,
            }
        }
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

    async fn attempt(&self, deliveries: &[Delivery], base: Option<&str>) -> Result<(), Failure> {
        let notices = deliveries.iter().map(|delivery| &delivery.notice);
        let needed = notices.filter(|notice| !self.is_needless(notice));
        let mut worded =
            Vec::from_iter(needed.map(|notice| notice.clone().worded_without_output()));
        if worded.len() > 1 {
            let link = base.map(|base| format!("{base}/gateway/#ops"));
            self.target.send_burst(&worded, link).await?;
        } else if let Some(notice) = worded.pop() {
            let link = base.and_then(|base| self.link(base, &notice));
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

    fn link(&self, base: &str, notice: &Notice) -> Option<String> {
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
        Some(self.signer.link(base, &grant, notice.timestamp))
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
