//! Keeps the user's tunnel running, and reads its public address from what it prints.

use std::{convert::Infallible, path::PathBuf, time::Duration};

use tokio::time::Instant;

use crate::{
    config::values::Origin,
    health::{Backoff, Status},
    model::Message,
    platform,
    supervisor::Child,
};

const PRESET: &str = "cloudflared";
const PRESET_COMMAND: &str = "cloudflared tunnel --no-autoupdate --url {url}";
const PRESET_DOMAIN: &str = ".trycloudflare.com";
/// The hosts of a tunnel's own site, which its greeting links to.
const SITE_LABELS: [&str; 10] = [
    "admin",
    "api",
    "app",
    "blog",
    "console",
    "dash",
    "dashboard",
    "docs",
    "login",
    "www",
];
const FIRST_RESTART: Duration = Duration::from_secs(1);
const LAST_RESTART: Duration = Duration::from_secs(60);
const ADDRESS_TIMEOUT: Duration = Duration::from_secs(30);
const WARNING: &str = "tunnel";

#[derive(Clone)]
pub struct Tunnel {
    pub command: String,
    pub local_url: String,
    pub port: u16,
    /// A named tunnel prints no address, and has it in `public-url` instead.
    pub needs_address: bool,
    pub lock: PathBuf,
    pub status: Status,
}

impl Tunnel {
    /// `announce` is told each address, and `None` when that is lost.
    pub async fn run(self, announce: impl Fn(Option<&Origin>)) -> Infallible {
        let mut backoff = Backoff::new(FIRST_RESTART, LAST_RESTART);
        loop {
            let began = Instant::now();
            let ending = self
                .run_once(&announce)
                .await
                .unwrap_or_else(|error| format!("{error:#}"));
            announce(None);
            self.warn(message!("tunnel-restarting", ending));
            let pause = backoff.after_run(began.elapsed());
            tokio::time::sleep(pause).await;
        }
    }

    fn warn(&self, detail: Message) {
        self.status
            .warn(WARNING, WARNING, detail, message!("remedy-debug-tunnel"));
    }

    /// Returns its last output.
    async fn run_once(&self, announce: &impl Fn(Option<&Origin>)) -> anyhow::Result<String> {
        let is_preset = self.command.trim() == PRESET;
        let command = if is_preset {
            PRESET_COMMAND
        } else {
            &self.command
        };
        let command = command
            .replace("{url}", &self.local_url)
            .replace("{port}", &self.port.to_string());
        let mut tunnel = Child::spawn(&platform::shell(&command), &self.lock)?;
        tunnel.let_through_the_gate();

        let is_wanted = |origin: &Origin| !is_preset || origin.host().ends_with(PRESET_DOMAIN);
        let mut overdue = std::pin::pin!(tokio::time::sleep(ADDRESS_TIMEOUT));
        // Only the first address counts, and only at the start: later lines may quote what a visitor sent.
        let (mut has_address, mut is_overdue) = (false, false);
        loop {
            tokio::select! {
                line = tunnel.line() => {
                    let Some(line) = line else { break };
                    let is_looking = is_preset || (self.needs_address && !is_overdue);
                    let found = addresses_in(&line).find(is_wanted);
                    if let Some(origin) = found.filter(|_| is_looking && !has_address) {
                        tracing::info!("the tunnel serves other machines at {origin}");
                        has_address = true;
                        announce(Some(&origin));
                        self.status.withdraw_warning(WARNING);
                    }
                }
                () = &mut overdue, if !has_address && !is_overdue => {
                    is_overdue = true;
                    if self.needs_address {
                        self.warn(message!("tunnel-address-missing"));
                    } else {
                        self.status.withdraw_warning(WARNING);
                    }
                }
            }
        }
        tunnel.finish().await
    }
}

/// An address with a path is a link to some page, and not a tunnel's.
fn addresses_in(line: &str) -> impl Iterator<Item = Origin> {
    let is_in_url =
        |character: char| character.is_ascii_alphanumeric() || "-._:/?#@%=&".contains(character);
    let words = line.split(move |character| !is_in_url(character));
    let urls =
        words.filter_map(|word| Some(word[word.find("https://")?..].trim_end_matches(['.', ':'])));
    urls.filter_map(|url| url.parse::<Origin>().ok())
        .filter(|origin| {
            let label = origin.host().split('.').next().unwrap_or_default();
            !SITE_LABELS.contains(&label)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tunnels_address_is_told_from_the_links_around_it() {
        for (line, expected) in [
            (
                "INF |  https://a-b.trycloudflare.com     |",
                Some("https://a-b.trycloudflare.com"),
            ),
            (
                "t=1 addr=http://localhost:3090 url=https://x.ngrok.test",
                Some("https://x.ngrok.test"),
            ),
            (
                r#"{"url":"https://x.test:8443/"}"#,
                Some("https://x.test:8443"),
            ),
            (
                r"地址：\u001b[32mhttps://x.test\u001b[0m。",
                Some("https://x.test"),
            ),
            ("Your address is https://x.test.", Some("https://x.test")),
            ("terms (https://cloudflare.test/website-terms/)", None),
            ("manage it at https://admin.tunnel.test/", None),
            ("http://x.test", None),
        ] {
            let found = addresses_in(line).next().map(|origin| origin.to_string());
            assert_eq!(found.as_deref(), expected, "{line}");
        }
    }
}
