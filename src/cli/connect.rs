//! `connect`: makes a data folder a client of a gateway on another machine.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use http::header;
use serde::{Deserialize, Serialize};

use super::{BadUsage, print};
use crate::{
    config::{DataDir, outbound, values::is_loopback_name},
    model::{ErrorBody, secret},
    platform, text,
    text::messages,
    tls::pin,
};

const FILE: &str = "remote.json";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct Remote {
    pub url: String,
    /// The hash of the certificate or authority to trust. Without one, the system's are trusted.
    pin: Option<String>,
    pub cookie: String,
}

impl Remote {
    pub fn load(data: &DataDir) -> anyhow::Result<Option<Self>> {
        let file = data.join(FILE);
        if !file.exists() {
            return Ok(None);
        }
        let remote = serde_json::from_str(&text::read(&file)?);
        remote.with_context(|| t!("remote-login-file-damaged", file = file.display()))
    }

    pub fn http_client(&self) -> anyhow::Result<reqwest::Client> {
        let direct = reqwest::Client::builder().no_proxy();
        let http = match &self.pin {
            // Such a gateway is on the user's own network, which a proxy cannot reach.
            Some(pin) => direct.tls_backend_preconfigured(pin::client_config(pin)?),
            None if self.url.starts_with("http:") => direct,
            None => outbound::client_for(&self.url.parse()?)?,
        };
        Ok(http
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(reqwest::redirect::Policy::none())
            .build()?)
    }

    /// The link can be spent again until its cookie is first used.
    async fn claim(&self) -> anyhow::Result<()> {
        let url = format!("{}/gateway/v1/devices", self.url);
        let request = self.http_client()?.get(url);
        let response = request.header(header::COOKIE, &self.cookie).send().await?;
        response.error_for_status()?;
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Connect {
    /// What `dsh-gateway pair` printed on the other machine
    #[arg(required_unless_present = "unset")]
    link: Option<String>,
    /// Go back to a gateway on this machine
    #[arg(long, conflicts_with = "link")]
    unset: bool,
}

impl Connect {
    pub async fn run(self, data: &DataDir) -> anyhow::Result<()> {
        let Some(link) = self.link else {
            std::fs::remove_file(data.join(FILE)).with_context(|| t!("remote-not-connected"))?;
            return print::line(&t!("remote-disconnected"));
        };
        ensure!(!data.is_locked(), t!("connect-folder-in-use"));
        let (mut remote, code) =
            read_link(&link).ok_or_else(|| BadUsage(t!("pairing-link-malformed")))?;
        data.create()?;
        let machine = sysinfo::System::host_name()
            .ok()
            .filter(|name| name.is_ascii())
            .unwrap_or_default();
        let login = remote
            .http_client()?
            .post(format!("{}/gateway/login", remote.url));
        let login = login
            .header(header::USER_AGENT, format!("dsh-gateway on {machine}"))
            .header(header::ACCEPT_LANGUAGE, messages::language().as_str())
            .json(&serde_json::json!({"code": code}));
        let response = login
            .send()
            .await
            .with_context(|| t!("pairing-host-unreachable", url = remote.url))?;
        let cookie = response
            .headers()
            .get(header::SET_COOKIE)
            .and_then(|line| cookie::Cookie::parse(line.to_str().ok()?).ok());
        let Some(cookie) = cookie
            .map(|cookie| cookie.stripped().to_string())
            .filter(|_| response.status().is_success())
        else {
            bail!(
                response
                    .json::<ErrorBody>()
                    .await
                    .with_context(|| t!("pairing-host-not-gateway"))?
                    .detail
            );
        };
        remote.cookie = cookie;
        platform::write_private(&data.join(FILE), serde_json::to_vec(&remote)?)?;
        remote
            .claim()
            .await
            .with_context(|| t!("remote-login-unconfirmed"))?;
        print::line(&t!("remote-connected", url = remote.url))
    }
}

/// The link may come with the punctuation or words of a message around it.
fn read_link(pasted: &str) -> Option<(Remote, String)> {
    let link = url::Url::parse(&pasted[pasted.find("http")?..]).ok()?;
    let is_private = link.scheme() == "https" || link.host_str().is_some_and(is_loopback_name);
    let fragment = link.fragment().filter(|_| is_private)?;
    let code = secret::at_start_of(fragment);
    let pin = fragment[code.len()..].strip_prefix('.');
    let pin = pin.map(secret::at_start_of).filter(|pin| !pin.is_empty());
    let remote = Remote {
        url: link.origin().ascii_serialization(),
        pin: pin.map(str::to_owned),
        cookie: String::new(),
    };
    Some((remote, code.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_read_out_of_the_sentence_around_it() {
        let code = secret::random();
        for pin in [None, Some(secret::random())] {
            let suffix = pin.as_ref().map(|pin| format!(".{pin}"));
            let suffix = suffix.unwrap_or_default();
            for (before, after) in [(" ", "\n"), ("链接：", "。"), ("<", ">"), ("", ". Thanks")]
            {
                let pasted = format!("{before}https://gw.test/gateway/login#{code}{suffix}{after}");
                let (remote, read) = read_link(&pasted).unwrap();
                assert_eq!((&read, &remote.pin), (&code, &pin), "{pasted}");
            }
        }
    }
}
