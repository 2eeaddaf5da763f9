//! The tee: keeps our own connection to dsh, whether or not any browser is open, and feeds the ledger from it.

mod family;
mod heartbeat;
mod watch;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde::Serialize;
use tokio::sync::broadcast;

use self::watch::Watch;
use crate::{
    dsh::{self, Endpoint, Probe, Upstream},
    ledger::{self, Ledger},
    model::State,
    status::Status,
};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(3);
/// dsh's cookie lasts 30 days, and use does not renew it.
const LOG_IN_EVERY: Duration = Duration::from_secs(6 * 3600);

const PASTE_THE_URL: &str = "dsh wants its login token. Copy the whole line that `dsh web` printed when it last started, \
    `http://127.0.0.1:PORT/?token=…`, and start the gateway with --upstream \"<that URL>\" (keep the quotes). \
    The token changes whenever dsh restarts";

/// Part of a reply as it is written.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    pub op_id: String,
    pub session_id: String,
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Dsh(#[from] dsh::Error),
    #[error(transparent)]
    Ledger(#[from] ledger::Error),
    #[error("dsh is proxied but not observed, so there is no ledger and no notices: {0}")]
    UnknownWire(String),
}

pub struct Observer {
    pub upstream: Arc<Upstream>,
    pub ledger: Ledger,
    pub status: Status,
    pub output: broadcast::Sender<Output>,
    /// An attached dsh may be another release at every connect; a launched one is known to the supervisor.
    pub attached: bool,
}

impl Observer {
    pub async fn run(self) {
        let mut endpoints = self.upstream.endpoints();
        loop {
            let endpoint = endpoints.borrow_and_update().clone();
            let observe = async {
                match endpoint {
                    Some(endpoint) => self.keep_observing(&endpoint).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                _ = endpoints.changed() => self.disconnected(),
                () = observe => {}
            }
        }
    }

    async fn keep_observing(&self, endpoint: &Arc<Endpoint>) {
        let mut pause = FIRST_RETRY;
        loop {
            let began = Instant::now();
            let Err(failure) = self.observe(endpoint).await;
            self.disconnected();
            match failure {
                Failure::Dsh(dsh::Error::Unauthorized) => self
                    .status
                    .set(State::Unauthorized, PASTE_THE_URL.to_owned()),
                Failure::Dsh(error) if error.is_outage() => {
                    self.status.set(
                        State::Unreachable,
                        format!("{error} (at {})", endpoint.address.authority),
                    );
                }
                failure => self.status.set(State::Unobserved, failure.to_string()),
            }
            pause = if began.elapsed() > LAST_RETRY {
                FIRST_RETRY
            } else {
                (pause * 2).min(LAST_RETRY)
            };
            tokio::time::sleep(pause).await;
        }
    }

    async fn observe(&self, endpoint: &Arc<Endpoint>) -> Result<std::convert::Infallible, Failure> {
        let (client, version) = match self.upstream.probe(endpoint).await? {
            Probe::Known { client, version } => (client, version),
            Probe::Unknown(why) => {
                self.status.update(|facts| facts.wire = Some("unknown"));
                return Err(Failure::UnknownWire(why));
            }
        };
        self.status.update(|facts| {
            facts.wire = Some(client.wire_name());
            if self.attached {
                facts.dsh_version = version;
            }
        });
        heartbeat::check(&client, &self.status).await;
        let watch = async {
            let watch = Watch::begin(self, client.clone()).await?;
            self.upstream.set_client(Some(client.clone()));
            self.status.set(State::Ready, None);
            watch.run().await
        };
        let stay_logged_in = async {
            loop {
                tokio::time::sleep(LOG_IN_EVERY).await;
                self.upstream.log_in(endpoint).await?;
            }
        };
        tokio::select! {
            failed = watch => failed,
            never = heartbeat::keep_checking(&client, &self.status) => match never {},
            failed = stay_logged_in => failed,
        }
    }

    fn disconnected(&self) {
        self.upstream.set_client(None);
        self.status.update(|facts| {
            facts.backfill = None;
            facts.unreadable_work.clear();
        });
    }
}
