//! A `[[notifier]]` entry: where notices are pushed, and how much they may tell.

use std::{fmt, str::FromStr};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;

use super::values::{HttpUrl, word};
use crate::model::{NoticeType, Service};

/// The least that the Standard Webhooks spec allows.
const MIN_WEBHOOK_KEY_BYTES: usize = 24;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Entry")]
pub struct Notifier {
    pub service: Service,
    pub url: HttpUrl,
    /// ntfy's access token, Feishu's signing secret, or a webhook's `whsec_…`.
    pub secret: Option<Secret>,
    pub types: Vec<NoticeType>,
    /// Whether commands, paths and other text may leave the machine.
    pub details: bool,
    pub allow_from_link: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Entry {
    kind: String,
    url: HttpUrl,
    secret: Option<Secret>,
    types: Option<Vec<String>>,
    details: Option<bool>,
    #[serde(default)]
    allow_from_link: bool,
}

impl Notifier {
    /// With every notice in full.
    pub fn webhook(url: HttpUrl) -> Self {
        let types = <NoticeType as clap::ValueEnum>::value_variants().to_vec();
        Self {
            service: Service::Webhook,
            url,
            secret: None,
            types,
            details: true,
            allow_from_link: false,
        }
    }

    /// ntfy's topic or Bark's device key, and the server's own address.
    pub fn channel(&self) -> Option<(url::Url, &str)> {
        let (prefix, channel) = self.url.0.path().trim_end_matches('/').rsplit_once('/')?;
        let mut server = self.url.0.clone();
        server.set_path(&format!("{prefix}/"));
        Some((server, channel))
    }
}

impl TryFrom<Entry> for Notifier {
    type Error = String;

    fn try_from(entry: Entry) -> Result<Self, String> {
        let service = word(&entry.kind)?;
        let mut notifier = Self {
            service,
            secret: entry.secret,
            details: entry.details.unwrap_or(true),
            allow_from_link: entry.allow_from_link,
            ..Self::webhook(entry.url)
        };
        match entry.types {
            Some(types) => {
                notifier.types = types
                    .iter()
                    .map(|name| word(name))
                    .collect::<Result<_, _>>()?
            }
            // A push for every reply in a chat would use up a free quota, and annoy the owner.
            None if service != Service::Webhook => {
                notifier.types = vec![NoticeType::ApprovalRequested]
            }
            None => {}
        }
        match (service, &notifier.secret) {
            _ if notifier.allow_from_link && !notifier.details => Err(
                "`allow-from-link` needs `details`: nobody should allow what they cannot see"
                    .into(),
            ),
            (Service::Ntfy | Service::Bark, _) if notifier.channel().is_none() => Err(format!(
                "the `url` of {service} ends in its topic or device key"
            )),
            (Service::Bark, Some(_)) => {
                Err("Bark takes no `secret`; its device key is in the `url`".into())
            }
            (Service::Webhook, Some(secret)) => secret.0.parse::<WebhookKey>().map(|_| notifier),
            _ => Ok(notifier),
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("…")
    }
}

/// A signing key as the Standard Webhooks spec writes it.
#[derive(Clone)]
pub struct WebhookKey(pub Vec<u8>);

impl FromStr for WebhookKey {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let key = text
            .trim()
            .strip_prefix("whsec_")
            .and_then(|encoded| STANDARD.decode(encoded).ok());
        match key {
            Some(key) if key.len() >= MIN_WEBHOOK_KEY_BYTES => Ok(Self(key)),
            _ => Err("a webhook's `secret` is `whsec_` and at least 24 bytes in base64".into()),
        }
    }
}

impl fmt::Display for WebhookKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "whsec_{}", STANDARD.encode(&self.0))
    }
}
