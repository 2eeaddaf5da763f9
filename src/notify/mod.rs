//! Delivers notices from the ledger's outbox. Each target has a task of its own, so none holds up another.

mod address;
pub mod approval_url;
mod audience;
mod balance;
mod courier;
mod message;
mod services;
mod verdict;

use std::{fmt, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use reqwest::redirect;
use serde_json::json;

pub use self::{
    address::Address,
    audience::{Audience, Watcher},
    balance::BalanceWatch,
    courier::Courier,
};
use self::{
    message::{Message, without_details},
    verdict::Failure,
};
use crate::{
    config::{DataDir, Notifier, Settings, WebhookKey, outbound, values::is_loopback_name},
    health::Status,
    ledger::Subscription,
    model::{Notice, Service, Time, secret},
    platform, text,
};

const SEND_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(PartialEq)]
pub struct Target {
    notifier: Notifier,
    /// For webhooks only.
    key: Option<WebhookKey>,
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
        let mut targets = Vec::<Arc<Self>>::new();
        for notifier in notifiers {
            let key = match (notifier.service, &notifier.secret) {
                (Service::Webhook, Some(own)) => Some(own.0.parse().map_err(anyhow::Error::msg)?),
                (Service::Webhook, None) => Some(shared_webhook_key(data)?),
                _ => None,
            };
            let target = Self { notifier, key };
            ensure!(
                targets.iter().all(|other| other.name() != target.name()),
                t!("notifier-repeated", target)
            );
            targets.push(target.into());
        }
        Ok(targets)
    }

    /// Its name in the outbox.
    fn name(&self) -> String {
        let chat = self.notifier.chat.as_deref().unwrap_or_default();
        secret::digest(format!("{}{chat}", self.notifier.url.0))
    }

    pub fn subscription(&self) -> Subscription {
        Subscription {
            target: self.name(),
            types: self.notifier.types.clone(),
        }
    }

    pub fn is_failing(&self, status: &Status) -> bool {
        status.get().warnings.contains_key(&self.name())
    }

    pub fn forget_failure(&self, status: &Status) {
        status.withdraw_warning(&self.name());
    }

    /// One push for the failures of several ops.
    async fn send_burst(&self, notices: &[Notice], link: Option<String>) -> Result<(), Failure> {
        let message = Message {
            link,
            ..Message::of_failures(notices, self.notifier.details)?
        };
        self.post(&message, "", String::new()).await
    }

    async fn send(&self, mut notice: Notice) -> Result<(), Failure> {
        let Notifier {
            details,
            allow_from_link,
            ..
        } = self.notifier;
        let message = Message::of(&notice, details, allow_from_link)?;
        if !details {
            notice.data = without_details(&notice.data);
        }
        self.post(&message, &notice.id, serde_json::to_string(&notice)?)
            .await
    }

    pub async fn send_test(&self, status: &Status) -> anyhow::Result<()> {
        let (title, body) = (t!("push-test-title"), t!("push-test-body"));
        let id = secret::new_id("msg");
        let notice = json!({"id": id, "type": "test", "timestamp": Time::now(), "data": {}});
        let message = Message::new(&title, body.to_owned());
        self.post(&message, &id, notice.to_string())
            .await
            .map_err(|failure| failure.error)?;
        self.forget_failure(status);
        Ok(())
    }

    /// A webhook gets `notice`, and a push service `message`.
    async fn post(&self, message: &Message, id: &str, notice: String) -> Result<(), Failure> {
        let (http, notifier) = (self.client()?, &self.notifier);
        let request = match notifier.service {
            Service::Ntfy => services::ntfy(&http, notifier, message)?,
            Service::Bark => services::bark(&http, notifier, message)?,
            Service::Feishu => services::feishu(&http, notifier, message),
            Service::Wecom => services::wecom(&http, notifier, message),
            Service::Dingtalk => services::dingtalk(&http, notifier, message),
            Service::Telegram => services::telegram(&http, notifier, message),
            Service::Webhook => services::webhook(
                &http,
                notifier,
                self.key
                    .as_ref()
                    .with_context(|| t!("webhook-key-missing"))?,
                id,
                notice,
            ),
        };
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        let (status, headers) = (response.status(), response.headers().clone());
        // A webhook's reply may be anything, of any length.
        let body = match notifier.service {
            Service::Webhook => None,
            _ => response.json().await.ok(),
        };
        verdict::judge(
            notifier.service,
            status,
            &headers,
            &body.unwrap_or_default(),
        )
    }

    /// Made for each notice: they are rare, and a client holds the system's certificates in memory.
    fn client(&self) -> anyhow::Result<reqwest::Client> {
        let url = &self.notifier.url.0;
        // A followed 301 becomes a GET with no body, which looks delivered.
        let mut client = outbound::client_for(url)?
            .timeout(SEND_TIMEOUT)
            .redirect(redirect::Policy::none());
        if url.scheme() == "http" && url.host_str().is_some_and(is_loopback_name) {
            client = client.tls_certs_only([]);
        }
        client.build().with_context(|| t!("notifier-tls-failed"))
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
        .with_context(|| t!("webhook-secret-file-damaged", path = path.display()))
}
