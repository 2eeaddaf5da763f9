//! Our own socket to dsh, read by a task that waits for nobody.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use http::{StatusCode, header};
use serde_json::Value;
use tokio::{
    net::TcpStream,
    sync::mpsc,
    task::JoinSet,
    time::{Instant, Interval},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{self, Message, Utf8Bytes, client::IntoClientRequest, protocol::WebSocketConfig},
};

use super::{event::Signal, link::Route, rpc::Error};

/// Over ten seconds of dsh's top speed. When it fills, the feed ends and history makes up for what was missed.
const BACKLOG: usize = 131_072;
/// A snapshot is one frame, and dsh takes requests of up to 300 MiB.
const MAX_FRAME: usize = 512 << 20;
const PING_EVERY: Duration = Duration::from_secs(5);
const SILENCE_LIMIT: Duration = Duration::from_secs(20);

pub struct Feed {
    signals: mpsc::Receiver<Signal>,
    readers: JoinSet<Error>,
}

pub(super) struct Sink(mpsc::Sender<Signal>);

impl Sink {
    pub fn send(&self, signal: Signal) -> Result<(), Error> {
        self.0.try_send(signal).map_err(|_| Error::Unreachable("the ledger fell too far behind its socket".into()))
    }
}

impl Feed {
    pub(super) fn new() -> (Self, impl Fn() -> Sink) {
        let (sender, signals) = mpsc::channel(BACKLOG);
        (Self { signals, readers: JoinSet::new() }, move || Sink(sender.clone()))
    }

    pub(super) fn read_with(&mut self, reader: impl Future<Output = Result<Never, Error>> + Send + 'static) {
        self.readers.spawn(async {
            let Err(error) = reader.await;
            error
        });
    }

    /// Waits up to `patience` for a signal, then takes all that have arrived. An error ends the feed.
    pub async fn take(&mut self, patience: Duration) -> Result<Vec<Signal>, Error> {
        let mut signals = Vec::new();
        let take_all = self.signals.len().max(1024);
        tokio::select! {
            biased;
            Some(ended) = self.readers.join_next() => {
                return Err(ended.unwrap_or_else(|panic| Error::Unexpected(panic.to_string())));
            }
            1.. = self.signals.recv_many(&mut signals, take_all) => {}
            () = tokio::time::sleep(patience) => {}
        }
        Ok(signals)
    }
}

pub(super) type Never = std::convert::Infallible;

pub(super) struct Socket {
    stream: WebSocketStream<TcpStream>,
    pings: Interval,
    heard: Instant,
}

impl From<tungstenite::Error> for Error {
    fn from(error: tungstenite::Error) -> Self {
        match error {
            tungstenite::Error::Http(reply) if reply.status() == StatusCode::UNAUTHORIZED => Self::Unauthorized,
            error => Self::Unreachable(error.to_string()),
        }
    }
}

impl Socket {
    pub async fn open(route: &Route, path: &str) -> Result<Self, Error> {
        let mut request = format!("ws://{}{path}", route.address.authority).into_client_request()?;
        request.headers_mut().insert(header::HOST, route.host.clone());
        request.headers_mut().extend(route.cookie().map(|cookie| (header::COOKIE, cookie)));
        let config = WebSocketConfig::default().max_frame_size(Some(MAX_FRAME)).max_message_size(Some(MAX_FRAME));
        let connect = async {
            let tcp = TcpStream::connect(&route.address.authority).await?;
            tcp.set_nodelay(true)?;
            tokio_tungstenite::client_async_with_config(request, tcp, Some(config)).await
        };
        let connected = tokio::time::timeout(SILENCE_LIMIT, connect).await;
        let (stream, _) = connected.map_err(|_| Error::Unreachable("its socket did not open".into()))??;
        let mut pings = tokio::time::interval_at(Instant::now() + PING_EVERY, PING_EVERY);
        pings.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        Ok(Self { stream, pings, heard: Instant::now() })
    }

    /// The next text frame. Reading is what answers dsh's heartbeat.
    pub async fn next(&mut self) -> Result<Utf8Bytes, Error> {
        loop {
            tokio::select! {
                biased;
                message = self.stream.next() => {
                    self.heard = Instant::now();
                    match message.transpose()? {
                        Some(Message::Text(text)) => return Ok(text),
                        Some(_) => {}
                        None => return Err(Error::Unreachable("its socket closed".into())),
                    }
                }
                _ = self.pings.tick() => {
                    if self.heard.elapsed() > SILENCE_LIMIT {
                        return Err(Error::Unreachable("its socket fell silent".into()));
                    }
                    self.stream.send(Message::Ping(Default::default())).await?;
                }
            }
        }
    }

    pub async fn send(&mut self, frame: Value) -> Result<(), Error> {
        Ok(self.stream.send(Message::text(frame.to_string())).await?)
    }
}
