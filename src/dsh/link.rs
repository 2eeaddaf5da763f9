//! Where dsh is, our login there, and which wire it speaks.

use std::{
    path::PathBuf,
    sync::{Arc, PoisonError, RwLock},
    time::Duration,
};

use http::{HeaderValue, Method, StatusCode, header};
use serde_json::Value;
use tokio::sync::watch;
use url::Url;

use super::{
    client::{Call, Client, Wire},
    rpc::{Error, Rpc, http_client},
};
use crate::{config::values::is_loopback_name, platform};

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// A listening dsh, from the URL that it prints.
#[derive(Clone)]
pub struct Address {
    pub authority: String,
    /// The `Host` that makes a request look local to dsh and its plugins.
    local_host: String,
    token: Option<String>,
}

impl Address {
    pub fn from_url(url: &Url) -> Self {
        let (name, port) = (url.host_str().unwrap_or_default(), url.port().unwrap_or(80));
        Self {
            authority: format!("{name}:{port}"),
            local_host: format!("{}:{port}", if is_loopback_name(name) { name } else { "127.0.0.1" }),
            token: url.query_pairs().find(|(key, _)| key == "token").map(|(_, token)| token.into_owned()),
        }
    }

    /// Reads the line that dsh prints once it listens.
    pub fn from_output(line: &str) -> Option<Self> {
        let url = line.split_once("dsh web: ")?.1.split_whitespace().next()?;
        Url::parse(url).ok().filter(|url| url.scheme() == "http").map(|url| Self::from_url(&url))
    }

    /// A line of dsh's output, fit for a log.
    pub fn redact(line: &str) -> String {
        line.split_once("token=").map_or_else(|| line.to_owned(), |(before, _)| format!("{before}token=…"))
    }
}

/// All that a request needs in order to be accepted by dsh.
pub struct Route {
    pub address: Address,
    pub host: HeaderValue,
    pub origin: HeaderValue,
    cookie: RwLock<Option<HeaderValue>>,
}

impl Route {
    /// dsh closes an idle connection after 5 s. Letting go first means never writing to one as it closes.
    pub const IDLE_LIMIT: Duration = Duration::from_secs(3);

    pub fn can_log_in(&self) -> bool {
        self.address.token.is_some()
    }

    pub fn cookie(&self) -> Option<HeaderValue> {
        self.cookie.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

pub enum Probe {
    /// `version` is the release, where dsh's page names it.
    Known { client: Arc<Client>, version: Option<String> },
    /// Something answers, but not in a way that we can observe.
    Unknown(String),
}

/// The one handle through which everything else reaches dsh.
pub struct Link {
    http: reqwest::Client,
    route: watch::Sender<Option<Arc<Route>>>,
    client: watch::Sender<Option<Arc<Client>>>,
    /// An attached dsh forgets its token when it restarts but still honours the cookie, so that is kept on disk.
    cookie_file: PathBuf,
}

impl Link {
    pub fn new(cookie_file: PathBuf) -> Self {
        Self { http: http_client(), route: watch::Sender::new(None), client: watch::Sender::new(None), cookie_file }
    }

    pub fn point_at(&self, address: Option<Address>) {
        let route = address.and_then(|address| {
            let saved = std::fs::read_to_string(&self.cookie_file).unwrap_or_default();
            let cookie = saved.split_once(' ').filter(|(authority, _)| *authority == address.authority);
            Some(Arc::new(Route {
                host: address.local_host.parse().ok()?,
                origin: format!("http://{}", address.local_host).parse().ok()?,
                cookie: RwLock::new(cookie.and_then(|(_, cookie)| sensitive(cookie))),
                address,
            }))
        });
        self.client.send_replace(None);
        self.route.send_replace(route);
    }

    pub fn route(&self) -> Option<Arc<Route>> {
        self.route.borrow().clone()
    }

    pub fn routes(&self) -> watch::Receiver<Option<Arc<Route>>> {
        self.route.subscribe()
    }

    /// The client, while dsh is observed.
    pub fn client(&self) -> Option<Arc<Client>> {
        self.client.borrow().clone()
    }

    pub fn set_client(&self, client: Option<Arc<Client>>) {
        self.client.send_replace(client);
    }

    pub async fn client_within(&self, patience: Duration) -> Option<Arc<Client>> {
        let mut clients = self.client.subscribe();
        tokio::time::timeout(patience, clients.wait_for(Option::is_some)).await.ok()?.ok()?.clone()
    }

    fn rpc(&self, route: &Arc<Route>) -> Rpc {
        Rpc { http: self.http.clone(), route: route.clone() }
    }

    /// Trades the launch token for a new cookie. Returns whether dsh gave one.
    pub async fn log_in(&self, route: &Route) -> Result<bool, Error> {
        let Some(token) = &route.address.token else { return Ok(false) };
        let request = self.http.get(format!("http://{}/", route.address.authority)).query(&[("token", token)]);
        let response = request.header(header::HOST, &route.host).timeout(PROBE_TIMEOUT).send().await?;
        let given = response.headers().get_all(header::SET_COOKIE).iter();
        let given = given.filter_map(|value| cookie::Cookie::parse(value.to_str().ok()?).ok());
        let cookie = given.map(|cookie| cookie.stripped().to_string()).collect::<Vec<_>>().join("; ");
        if cookie.is_empty() {
            return Ok(false);
        }
        *route.cookie.write().unwrap_or_else(PoisonError::into_inner) = sensitive(&cookie);
        if let Err(error) = platform::write_private(&self.cookie_file, format!("{} {cookie}", route.address.authority))
        {
            tracing::warn!(%error, "cannot keep dsh's cookie for the next start");
        }
        Ok(true)
    }

    /// Logs in if dsh wants it, and finds out which wire it speaks.
    pub async fn probe(&self, route: &Arc<Route>) -> Result<Probe, Error> {
        self.log_in(route).await?;
        let index = self.rpc(route).request(Method::GET, "/").timeout(PROBE_TIMEOUT).send().await?;
        match index.status() {
            StatusCode::OK => {}
            StatusCode::UNAUTHORIZED => return Err(Error::Unauthorized),
            status => return Ok(Probe::Unknown(format!("its page answers {status}"))),
        }
        let version = release_in(&index.text().await?);
        for wire in Wire::ALL {
            let client = Client::new(wire, self.rpc(route));
            match tokio::time::timeout(PROBE_TIMEOUT, client.call::<Value>(Call::Ping)).await {
                Ok(Ok(_)) => return Ok(Probe::Known { client: Arc::new(client), version }),
                Ok(Err(error)) if error.is_outage() => return Err(error),
                _ => {}
            }
        }
        Ok(Probe::Unknown("it speaks neither events.mux nor remote.mux".to_owned()))
    }
}

fn sensitive(cookie: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(cookie).ok()?;
    value.set_sensitive(true);
    Some(value)
}

fn release_in(index: &str) -> Option<String> {
    let version = index.split_once(r#""release":{"version":""#)?.1.split('"').next()?;
    semver::Version::parse(version).ok().map(|version| version.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_launch_line_gives_the_address_and_never_reaches_a_log() {
        let line = "dsh web: http://127.0.0.1:4201/?token=kw_0-h (LAN: http://10.0.0.2:4201/?token=kw_0-h)";
        let address = Address::from_output(line).unwrap();
        assert_eq!((address.authority.as_str(), address.token.as_deref()), ("127.0.0.1:4201", Some("kw_0-h")));
        assert!(!Address::redact(line).contains("kw_0"));
        assert!(Address::from_output("dsh web: opening the browser").is_none());
    }
}
