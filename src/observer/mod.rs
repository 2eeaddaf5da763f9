//! The tee: keeps our own connection to dsh, whether or not any browser is open, and feeds the
//! ledger from it. It may use `dsh` and `books`, and reports through `Status`.

mod drafts;
mod driver;
mod family;
mod heartbeat;
mod source;
#[cfg(test)]
mod tests;
mod tracker;

use std::{convert::Infallible, sync::Arc, time::Duration};

use serde::Serialize;
use tokio::{sync::broadcast, time::Instant};

pub use self::drafts::{Draft, Drafts};
use self::{driver::Driver, source::Connection};
use crate::{
    dsh::{self, Client, Endpoint, Probe, Upstream},
    health::{Backoff, Status},
    ledger::{self, Ledger},
    model::{Message, OpId, SessionId, State},
};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(3);
/// dsh's cookie lasts 30 days, and use does not renew it.
const LOG_IN_EVERY: Duration = Duration::from_secs(6 * 3600);

/// Part of a reply as it is written.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Output {
    pub op_id: OpId,
    pub session_id: SessionId,
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Dsh(#[from] dsh::Error),
    #[error(transparent)]
    Ledger(#[from] ledger::Error),
    #[error(transparent)]
    UnknownWire(Message),
}

#[derive(Clone)]
pub struct Observer {
    pub upstream: Arc<Upstream>,
    pub ledger: Ledger,
    pub status: Status,
    pub output: broadcast::Sender<Output>,
    pub drafts: Drafts,
    /// An attached dsh may be another release at every connect. The supervisor knows a launched one.
    pub attached: bool,
}

/// Takes back what a connection told the rest of the gateway, however it ends.
struct Connected<'a>(&'a Observer);

impl Drop for Connected<'_> {
    fn drop(&mut self) {
        self.0.upstream.set_client(None);
        self.0.status.update(|facts| {
            facts.backfill = None;
            facts.unreadable_work.clear();
        });
    }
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
                _ = endpoints.changed() => {}
                never = observe => match never {},
            }
        }
    }

    async fn keep_observing(&self, endpoint: &Arc<Endpoint>) -> Infallible {
        let mut backoff = Backoff::new(FIRST_RETRY, LAST_RETRY);
        loop {
            let began = Instant::now();
            let Err(failure) = self.observe(endpoint).await;
            let (state, detail) = match failure {
                Failure::Dsh(dsh::Error::Unauthorized) => {
                    (State::Unauthorized, message!("upstream-token-needed"))
                }
                Failure::Dsh(error) if error.is_outage() => (
                    State::Unreachable,
                    message!(
                        "dsh-unreachable-at-address",
                        error,
                        authority = endpoint.address.authority
                    ),
                ),
                Failure::Dsh(error) => (State::Unobserved, error.to_message()),
                Failure::Ledger(error) => (State::Unobserved, error.to_string().into()),
                Failure::UnknownWire(why) => (State::Unobserved, why),
            };
            self.status.set(state, detail);
            let pause = backoff.after_run(began.elapsed());
            tokio::time::sleep(pause).await;
        }
    }

    async fn observe(&self, endpoint: &Arc<Endpoint>) -> Result<Infallible, Failure> {
        let _connected = Connected(self);
        let client = self.connect(endpoint).await?;
        let check = || client.check();
        heartbeat::beat(check(), &self.status).await;
        tokio::select! {
            failed = self.follow(client.clone()) => failed,
            failed = self.stay_logged_in(endpoint) => failed,
            never = heartbeat::keep_beating(check, &self.status) => match never {},
        }
    }

    async fn connect(&self, endpoint: &Arc<Endpoint>) -> Result<Arc<Client>, Failure> {
        let (client, version) = match self.upstream.probe(endpoint).await? {
            Probe::Known { client, version } => (client, version),
            Probe::Unknown(why) => {
                self.status.update(|facts| facts.wire = Some("unknown"));
                return Err(Failure::UnknownWire(message!(
                    "wire-unobservable",
                    cause = why
                )));
            }
        };
        self.status.update(|facts| {
            facts.wire = Some(client.wire_name());
            if self.attached {
                facts.dsh_version = version;
            }
        });
        Ok(client)
    }

    async fn follow(&self, client: Arc<Client>) -> Result<Infallible, Failure> {
        let (feed, sessions) = client.observe().await?;
        let driver = Driver::begin(
            self,
            Connection {
                client: client.clone(),
                feed,
            },
            sessions,
        )
        .await?;
        self.upstream.set_client(Some(client));
        self.status.set(State::Ready, None);
        driver.run().await
    }

    async fn stay_logged_in(&self, endpoint: &Arc<Endpoint>) -> Result<Infallible, Failure> {
        loop {
            tokio::time::sleep(LOG_IN_EVERY).await;
            self.upstream.log_in(endpoint).await?;
        }
    }
}
