//! Delivers notices from the ledger's outbox. Each target has a task of its own, so none holds up another.

pub mod approval_url;
mod message;
mod services;

use std::{fmt, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use reqwest::redirect;
use serde_json::json;

use self::{
    approval_url::{ApprovalUrlSigner, Grant},
    message::{Message, without_details},
};
use crate::{
    config::{DataDir, Notifier, Settings, WebhookKey, values::is_loopback_name},
    ledger::{self, Delivery, Ledger, Subscription},
    model::{Language, Notice, NoticeType, Service, Time},
    platform, secret, text,
};

const SEND_TIMEOUT: Duration = Duration::from_secs(15);
const LAST_RETRY_MS: i64 = 10 * 60_000;
const GIVE_UP_AFTER_MS: i64 = 24 * 3_600_000;

pub struct Target {
    notifier: Notifier,
    /// For webhooks only.
    key: Option<WebhookKey>,
    language: Language,
}

/// Makes the links in notices.
#[derive(Clone)]
pub struct NoticeUrls {
    pub signer: ApprovalUrlSigner,
    /// The address at which other devices reach the gateway.
    pub base: Arc<dyn Fn() -> String + Send + Sync>,
}

/// Its URL may hold a secret, so only the origin is shown.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {:?}", self.notifier.service, self.notifier.url)
    }
}

impl Target {
    pub fn all(settings: &Settings, data: &DataDir) -> anyhow::Result<Vec<Arc<Self>>> {
        let notifiers = settings
            .webhook
            .iter()
            .cloned()
            .map(Notifier::webhook)
            .chain(settings.notifier.iter().cloned());
        let language = settings.lang.unwrap_or_else(Language::of_system);
        let mut targets = Vec::<Arc<Self>>::new();
        for notifier in notifiers {
            let key = match (notifier.service, &notifier.secret) {
                (Service::Webhook, Some(own)) => Some(own.0.parse().map_err(anyhow::Error::msg)?),
                (Service::Webhook, None) => Some(shared_webhook_key(data)?),
                _ => None,
            };
            let target = Self {
                notifier,
                key,
                language,
            };
            ensure!(
                targets.iter().all(|other| other.name() != target.name()),
                "the notifier {target} is set twice"
            );
            targets.push(target.into());
        }
        Ok(targets)
    }

    /// Its name in the outbox.
    fn name(&self) -> String {
        secret::digest(self.notifier.url.0.as_str())
    }

    pub fn subscription(&self) -> Subscription {
        Subscription {
            target: self.name(),
            types: self.notifier.types.clone(),
        }
    }

    pub async fn run(self: Arc<Self>, ledger: Ledger, links: NoticeUrls) {
        loop {
            if let Err(error) = self.deliver_next(&ledger, &links).await {
                tracing::debug!("the outbox is out of reach: {error}");
                tokio::time::sleep(Duration::from_secs(5)).await;
            }
        }
    }

    async fn deliver_next(&self, ledger: &Ledger, links: &NoticeUrls) -> Result<(), ledger::Error> {
        let mut changes = ledger.changes();
        let name = self.name();
        let next = ledger
            .read(move |db| db.notices().next_delivery(&name))
            .await?;
        let wait_ms = next
            .as_ref()
            .map_or(LAST_RETRY_MS, |next| next.due_at.0 - Time::now().0);
        let Some(Delivery {
            seq,
            mut notice,
            attempts,
            ..
        }) = next.filter(|_| wait_ms <= 0)
        else {
            // Either way it is time to look again.
            let _ = tokio::time::timeout(
                Duration::from_millis(wait_ms.unsigned_abs()),
                changes.changed(),
            )
            .await;
            return Ok(());
        };
        notice.link = self.link(&notice, links);
        let retry_at = self.send(notice.clone()).await.err().and_then(|error| {
            let retry_at = Time(Time::now().0 + (1000_i64 << attempts.min(20)).min(LAST_RETRY_MS));
            let retries = retry_at.0 - notice.timestamp.0 < GIVE_UP_AFTER_MS;
            tracing::warn!(
                "cannot notify {self}, {}: {error:#}",
                if retries { "will retry" } else { "giving up" }
            );
            retries.then_some(retry_at)
        });
        let name = self.name();
        ledger
            .write(move |db| db.notices().reschedule(&name, seq, retry_at))
            .await
    }

    fn link(&self, notice: &Notice, links: &NoticeUrls) -> Option<String> {
        let base = (links.base)();
        if notice.kind == NoticeType::OpFinished {
            let op_id: String =
                url::form_urlencoded::byte_serialize(notice.data["opId"].as_str()?.as_bytes())
                    .collect();
            return Some(format!("{base}/gateway/#ops/{op_id}"));
        }
        let Notifier {
            service: via,
            details: sees_details,
            allow_from_link: may_allow,
            ..
        } = self.notifier;
        let grant = Grant {
            approval_id: notice.data["approvalId"].as_str()?.into(),
            via,
            sees_details,
            may_allow,
        };
        Some(links.signer.link(&base, &grant, notice.timestamp))
    }

    async fn send(&self, mut notice: Notice) -> anyhow::Result<()> {
        let Notifier {
            details,
            allow_from_link,
            ..
        } = self.notifier;
        let message = Message::of(&notice, details, allow_from_link, self.language)?;
        if !details {
            notice.data = without_details(&notice.data);
        }
        self.post(&message, &notice.id, serde_json::to_string(&notice)?)
            .await
    }

    pub async fn send_test(&self) -> anyhow::Result<()> {
        let (title, body) = self.language.pick(
            ("dsh-gateway 测试", "通知可以送达。"),
            ("dsh-gateway test", "Notices get through."),
        );
        let id = secret::new_id("msg");
        let notice = json!({"id": id, "type": "test", "timestamp": Time::now(), "data": {}});
        self.post(
            &Message::new(title, body.to_owned(), self.language),
            &id,
            notice.to_string(),
        )
        .await
    }

    /// A webhook gets `notice`, and a push service `message`.
    async fn post(&self, message: &Message, id: &str, notice: String) -> anyhow::Result<()> {
        let (http, notifier) = (self.client()?, &self.notifier);
        let request = match notifier.service {
            Service::Ntfy => services::ntfy(&http, notifier, message)?,
            Service::Bark => services::bark(&http, notifier, message)?,
            Service::Feishu => services::feishu(&http, notifier, message),
            Service::Webhook => services::webhook(
                &http,
                notifier,
                self.key.as_ref().context("no signing key")?,
                id,
                notice,
            ),
        };
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        ensure!(
            response.status().is_success(),
            "it answered {}",
            response.status()
        );
        if notifier.service == Service::Feishu {
            services::check_feishu(&response.json().await.map_err(reqwest::Error::without_url)?)?;
        }
        Ok(())
    }

    /// Made for each notice: they are rare, and a client holds the system's certificates in memory.
    fn client(&self) -> anyhow::Result<reqwest::Client> {
        let url = &self.notifier.url.0;
        // A followed 301 becomes a GET with no body, which looks delivered.
        let mut client = reqwest::Client::builder()
            .timeout(SEND_TIMEOUT)
            .redirect(redirect::Policy::none());
        if url.host_str().is_some_and(is_loopback_name) {
            client = client.no_proxy();
            if url.scheme() == "http" {
                client = client.tls_certs_only([]);
            }
        }
        client.build().context("cannot set up TLS")
    }
}

/// Made at first use and kept in `<data>/webhook-secret`.
fn shared_webhook_key(data: &DataDir) -> anyhow::Result<WebhookKey> {
    let path = data.join("webhook-secret");
    if !path.exists() {
        data.create()?;
        platform::write_private(&path, WebhookKey(secret::random_bytes().into()).to_string())?;
    }
    text::read(&path)?
        .parse()
        .map_err(anyhow::Error::msg)
        .with_context(|| format!("{} is damaged", path.display()))
}
