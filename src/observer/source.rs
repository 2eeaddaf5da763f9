//! What the driver needs of a connection to dsh. Tests play one on paused time.

use std::{sync::Arc, time::Duration};

use crate::{
    dsh::{Client, Error, Feed},
    model::{
        MessageId, Session, SessionId,
        log::{History, Mark, Signal},
    },
};

pub trait Source {
    /// Waits up to `timeout` for a signal, then takes all that have arrived.
    async fn signals(&mut self, timeout: Duration) -> Result<Vec<Signal>, Error>;
    async fn sessions(&self) -> Result<Vec<Session>, Error>;
    async fn history(&self, session: &Session, mark: Option<Mark>) -> Result<History, Error>;
    async fn unqueue(&self, session_id: &SessionId, prompt: &MessageId) -> Result<(), Error>;
}

pub struct Connection {
    pub client: Arc<Client>,
    pub feed: Feed,
}

impl Source for Connection {
    async fn signals(&mut self, timeout: Duration) -> Result<Vec<Signal>, Error> {
        self.feed.take(timeout).await
    }

    async fn sessions(&self) -> Result<Vec<Session>, Error> {
        self.client.sessions().await
    }

    async fn history(&self, session: &Session, mark: Option<Mark>) -> Result<History, Error> {
        self.client.history(session, mark).await
    }

    async fn unqueue(&self, session_id: &SessionId, prompt: &MessageId) -> Result<(), Error> {
        self.client.unqueue(session_id, prompt).await
    }
}
