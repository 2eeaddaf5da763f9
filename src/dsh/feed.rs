//! The signals from our own sockets to dsh, which are read by tasks that wait for nobody.

use std::{convert::Infallible, sync::Arc, time::Duration};

use tokio::{sync::mpsc, task::JoinSet};

use super::{anomalies::Anomalies, error::Error};
use crate::model::log::Signal;

/// Over ten seconds of dsh's top speed. When it fills, the feed ends and history makes up for what
/// was missed.
const BACKLOG: usize = 131_072;
const SMALLEST_BATCH_LIMIT: usize = 1024;

pub struct Feed {
    signals: mpsc::Receiver<Signal>,
    readers: JoinSet<Error>,
}

/// Why a frame gives no signal, although it should have.
#[derive(Debug)]
pub enum Unreadable {
    UnknownEvent(String),
    Unparsed,
}

impl From<serde_json::Error> for Unreadable {
    fn from(_: serde_json::Error) -> Self {
        Self::Unparsed
    }
}

/// The end of a feed at which a socket's reader puts things in.
#[derive(Clone)]
pub(super) struct Sink {
    signals: mpsc::Sender<Signal>,
    anomalies: Arc<Anomalies>,
}

impl Sink {
    pub fn send(&self, signal: Signal) -> Result<(), Error> {
        let is_full = |_| Error::Unreachable(message!("feed-overflowed"));
        self.signals.try_send(signal).map_err(is_full)
    }

    pub fn count(&self, unreadable: Unreadable) {
        match unreadable {
            Unreadable::UnknownEvent(name) => self.anomalies.count_unknown_event(&name),
            Unreadable::Unparsed => self.anomalies.count_unparsed_frame(),
        }
    }
}

impl Feed {
    pub(super) fn new(anomalies: Arc<Anomalies>) -> (Self, Sink) {
        let (sender, signals) = mpsc::channel(BACKLOG);
        (
            Self {
                signals,
                readers: JoinSet::new(),
            },
            Sink {
                signals: sender,
                anomalies,
            },
        )
    }

    pub(super) fn read_with(
        &mut self,
        reader: impl Future<Output = Result<Infallible, Error>> + Send + 'static,
    ) {
        self.readers.spawn(async {
            let Err(error) = reader.await;
            error
        });
    }

    /// Waits up to `patience` for a signal, then takes all that have arrived. An error ends the feed.
    pub async fn take(&mut self, patience: Duration) -> Result<Vec<Signal>, Error> {
        let mut signals = Vec::new();
        let limit = self.signals.len().max(SMALLEST_BATCH_LIMIT);
        tokio::select! {
            biased;
            Some(ended) = self.readers.join_next() => {
                return Err(ended.unwrap_or_else(|panic| Error::Unexpected(panic.to_string().into())));
            }
            1.. = self.signals.recv_many(&mut signals, limit) => {}
            () = tokio::time::sleep(patience) => {}
        }
        Ok(signals)
    }
}
