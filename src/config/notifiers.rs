//! A `[[notifier]]` entry: where notices are pushed, and how much they may tell.

use std::{fmt, str::FromStr};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;

use super::values::{HttpUrl, word};
use crate::model::{NoticeType, Service};

/// The least that the Standard Webhooks spec allows.
const MIN_WEBHOOK_KEY_BYTES: usize = 24;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Entry")]
pub struct Notifier {
    pub service: Service,
    pub url: HttpUrl,
    /// ntfy's access token, Feishu's or DingTalk's signing secret, or a webhook's `whsec_…`.
    pub secret: Option<Secret>,
    /// Telegram's chat.
    pub chat: Option<String>,
    pub types: Vec<NoticeType>,
    /// Whether the end of an op that was brief, or that somebody watched, is left out.
    pub skips_needless_endings: bool,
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
    chat: Option<Chat>,
    types: Option<Vec<String>>,
    details: Option<bool>,
    #[serde(default)]
    allow_from_link: bool,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected a chat's number, or a channel's \"@name\""
)]
enum Chat {
    Number(i64),
    Name(String),
}

impl Notifier {
    /// With every notice in full.
    pub fn webhook(url: HttpUrl) -> Self {
        let types = <NoticeType as clap::ValueEnum>::value_variants().to_vec();
        Self {
            service: Service::Webhook,
            url,
            secret: None,
            chat: None,
            types,
            skips_needless_endings: false,
            details: true,
            allow_from_link: false,
        }
    }

    /// ntfy's topic or Bark's device key, and the server's own address.
    pub fn channel(&self) -> Option<(url::Url, &str)> {
        let path = self.url.0.path();
        let segments: Vec<_> = path
            .split('/')
            .filter(|segment| !segment.is_empty())
            .collect();
        let place = match self.service {
            Service::Bark => place_of_bark_key(&segments)?,
            _ => segments.len().checked_sub(1)?,
        };
        let prefix: String = segments[..place]
            .iter()
            .map(|segment| format!("/{segment}"))
            .collect();
        let mut server = self.url.0.clone();
        server.set_path(&format!("{prefix}/"));
        Some((server, segments[place]))
    }
}

/// Bark's app copies its URL with a sample title and text after the key, and a server of one's own
/// may have a prefix before it. The keys that Bark makes have 22 letters and digits.
fn place_of_bark_key(segments: &[&str]) -> Option<usize> {
    let is_made_by_bark = |segment: &&str| {
        segment.len() == 22 && segment.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    let before_text = segments
        .iter()
        .take_while(|segment| !segment.contains('%'))
        .count();
    segments
        .iter()
        .position(is_made_by_bark)
        .or(before_text.checked_sub(1))
}

impl TryFrom<Entry> for Notifier {
    type Error = String;

    fn try_from(entry: Entry) -> Result<Self, String> {
        let service = word(&entry.kind)?;
        let mut notifier = Self {
            service,
            secret: entry.secret,
            chat: entry.chat.map(|chat| match chat {
                Chat::Number(number) => number.to_string(),
                Chat::Name(name) => name,
            }),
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
            None if service != Service::Webhook => {
                notifier.types = vec![
                    NoticeType::ApprovalRequested,
                    NoticeType::OpFinished,
                    NoticeType::BudgetReached,
                    NoticeType::BalanceLow,
                ];
                notifier.skips_needless_endings = true;
            }
            None => {}
        }
        match (service, &notifier.secret) {
            _ if notifier.allow_from_link && !notifier.details => {
                Err(t!("allow-from-link-needs-details"))
            }
            (Service::Ntfy | Service::Bark, _) if notifier.channel().is_none() => {
                Err(t!("notifier-url-needs-topic", service))
            }
            (Service::Bark | Service::Wecom | Service::Telegram, Some(_)) => {
                Err(t!("notifier-takes-no-secret", service))
            }
            _ if notifier.chat.is_some() != (service == Service::Telegram) => {
                Err(t!("notifier-chat-misplaced"))
            }
            (Service::Webhook, Some(secret)) => secret.0.parse::<WebhookKey>().map(|_| notifier),
            _ => Ok(notifier),
        }
    }
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("…")
    }
}

/// A signing key as the Standard Webhooks spec writes it.
#[derive(Clone, PartialEq)]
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
            _ => Err(t!("webhook-secret-malformed")),
        }
    }
}

impl fmt::Display for WebhookKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "whsec_{}", STANDARD.encode(&self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bark_url_is_read_as_its_app_copies_it() {
        const KEY: &str = "ynJ5Ft4atkMkWeo2PAvFhF";
        for (path, server, key) in [
            (format!("{KEY}/"), "/", KEY),
            (format!("{KEY}/sample text"), "/", KEY),
            (format!("{KEY}/Title/Body?sound=minuet"), "/", KEY),
            (
                format!("bark/{KEY}/这里改成你自己的推送内容"),
                "/bark/",
                KEY,
            ),
            ("bark/mine".to_owned(), "/bark/", "mine"),
            ("mine/sample text".to_owned(), "/", "mine"),
        ] {
            let url = format!("https://bark.test/{path}").parse().unwrap();
            let notifier = Notifier {
                service: Service::Bark,
                ..Notifier::webhook(url)
            };
            let (found_server, found_key) = notifier.channel().unwrap();
            assert_eq!((found_server.path(), found_key), (server, key));
        }
    }
}
