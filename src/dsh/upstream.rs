//! The one handle through which everything else reaches dsh.

use std::{path::PathBuf, sync::Arc, time::Duration};

use http::{Method, StatusCode, header};
use tokio::{sync::watch, time::timeout};

use super::{
    address::{Address, Endpoint},
    anomalies::Anomalies,
    client::Client,
    dialect::Dialect,
    error::Error,
    guard::Guard,
    journal::Journal,
    prose::Phrase,
    rpc::{Rpc, http_client},
};
use crate::{model::Message, platform};

const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

pub enum Probe {
    /// `version` is the release, where dsh's page names it.
    Known {
        client: Arc<Client>,
        version: Option<semver::Version>,
    },
    /// Something answers, but not in a way that we can observe.
    Unknown(Message),
}

pub struct Upstream {
    http: reqwest::Client,
    endpoint: watch::Sender<Option<Arc<Endpoint>>>,
    client: watch::Sender<Option<Arc<Client>>>,
    last_probed: watch::Sender<Option<Arc<Client>>>,
    /// dsh forgets its token when it restarts but still honours the cookie, so that is kept on disk.
    cookie_file: PathBuf,
    pub anomalies: Arc<Anomalies>,
    journal: Option<Arc<Journal>>,
}

impl Upstream {
    pub fn new(cookie_file: PathBuf, journal: Option<Arc<Journal>>) -> Self {
        Self {
            http: http_client(),
            endpoint: watch::Sender::new(None),
            client: watch::Sender::new(None),
            last_probed: watch::Sender::new(None),
            cookie_file,
            anomalies: Arc::default(),
            journal,
        }
    }

    /// Drops the connection to wherever dsh was, and with an address makes a new one.
    pub fn point_at(&self, address: Option<Address>) {
        let endpoint = address.and_then(Endpoint::to);
        if let Some(endpoint) = &endpoint {
            let saved = std::fs::read_to_string(&self.cookie_file).unwrap_or_default();
            if let Some((authority, cookie)) = saved.split_once(' ')
                && authority == endpoint.address.authority
            {
                endpoint.set_cookie(cookie);
            }
        }
        self.client.send_replace(None);
        self.last_probed.send_replace(None);
        self.endpoint.send_replace(endpoint.map(Arc::new));
    }

    pub fn endpoint(&self) -> Option<Arc<Endpoint>> {
        self.endpoint.borrow().clone()
    }

    /// Only a dsh that we launched has one.
    pub fn guard(&self) -> Option<Guard> {
        let endpoint = self
            .endpoint()
            .filter(|endpoint| endpoint.address.secret.is_some())?;
        Some(Guard(Rpc {
            http: self.http.clone(),
            endpoint,
        }))
    }

    pub fn endpoints(&self) -> watch::Receiver<Option<Arc<Endpoint>>> {
        self.endpoint.subscribe()
    }

    /// The client, while dsh is observed.
    pub fn client(&self) -> Option<Arc<Client>> {
        self.client.borrow().clone()
    }

    /// A client even while dsh is not observed, as on a full disk. It is only for stopping work.
    pub fn blind_client(&self) -> Option<Arc<Client>> {
        self.last_probed.borrow().clone()
    }

    pub fn set_client(&self, client: Option<Arc<Client>>) {
        self.client.send_replace(client);
    }

    pub async fn client_within(&self, patience: Duration) -> Option<Arc<Client>> {
        let mut clients = self.client.subscribe();
        let client = timeout(patience, clients.wait_for(Option::is_some))
            .await
            .ok()?;
        client.ok()?.clone()
    }

    /// Trades the launch token for a new cookie. Returns whether dsh gave one.
    pub async fn log_in(&self, endpoint: &Arc<Endpoint>) -> Result<bool, Error> {
        let Some(token) = &endpoint.address.token else {
            return Ok(false);
        };
        let authority = &endpoint.address.authority;
        let request = self
            .http
            .get(format!("http://{authority}/"))
            .query(&[("token", token)]);
        let request = request
            .header(header::HOST, &endpoint.host)
            .headers(endpoint.address.pass())
            .timeout(PROBE_TIMEOUT);
        let response = request.send().await?;
        let lines = response.headers().get_all(header::SET_COOKIE).iter();
        let cookies = lines.filter_map(|line| cookie::Cookie::parse(line.to_str().ok()?).ok());
        let pairs: Vec<_> = cookies
            .map(|cookie| cookie.stripped().to_string())
            .collect();
        if pairs.is_empty() {
            return Ok(false);
        }
        let cookie = pairs.join("; ");
        endpoint.set_cookie(&cookie);
        let saved = platform::write_private(&self.cookie_file, format!("{authority} {cookie}"));
        if let Err(error) = saved {
            tracing::warn!(%error, "cannot keep dsh's cookie for the next start");
        }
        Ok(true)
    }

    /// Logs in if dsh wants it, and finds out which wire and dialect it speaks.
    pub async fn probe(&self, endpoint: &Arc<Endpoint>) -> Result<Probe, Error> {
        self.log_in(endpoint).await?;
        let rpc = Rpc {
            http: self.http.clone(),
            endpoint: endpoint.clone(),
        };
        let index = rpc
            .request(Method::GET, "/")
            .timeout(PROBE_TIMEOUT)
            .send()
            .await?;
        match index.status() {
            StatusCode::OK => {}
            StatusCode::UNAUTHORIZED => return Err(Error::Unauthorized),
            status => return Ok(Probe::Unknown(message!("probe-page-bad-status", status))),
        }
        let version = release_in(&index.text().await?);
        let discovery = timeout(PROBE_TIMEOUT, Dialect::discover(rpc, self.journal.clone())).await;
        let silent = |_| Error::Unreachable(message!("probe-timed-out"));
        let Some(dialect) = discovery.map_err(silent)?? else {
            return Ok(Probe::Unknown(message!("probe-wire-unknown")));
        };
        for call in dialect
            .missing_calls()
            .into_iter()
            .filter(|call| call.is_needed_to_observe())
        {
            dialect.spelling(call).await?;
        }
        let client = Arc::new(Client::new(dialect, self.anomalies.clone()));
        self.last_probed.send_replace(Some(client.clone()));
        Ok(Probe::Known { client, version })
    }
}

fn release_in(index: &str) -> Option<semver::Version> {
    Phrase::Release
        .after_first(index)?
        .split('"')
        .next()?
        .parse()
        .ok()
}
