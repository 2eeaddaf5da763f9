//! A WebSocket to dsh that notices when dsh falls silent.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use http::{StatusCode, header};
use serde_json::Value;
use tokio::{
    net::TcpStream,
    time::{Instant, Interval},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{self, Message, Utf8Bytes, client::IntoClientRequest, protocol::WebSocketConfig},
};

use super::{address::Endpoint, error::Error};

/// A snapshot is one frame, and dsh takes requests of up to 300 MiB.
const MAX_FRAME: usize = 512 << 20;
const PING_EVERY: Duration = Duration::from_secs(5);
const SILENCE_LIMIT: Duration = Duration::from_secs(20);

pub(super) struct Socket {
    stream: WebSocketStream<TcpStream>,
    pings: Interval,
    heard: Instant,
}

impl From<tungstenite::Error> for Error {
    fn from(error: tungstenite::Error) -> Self {
        match error {
            tungstenite::Error::Http(reply) if reply.status() == StatusCode::UNAUTHORIZED => {
                Self::Unauthorized
            }
            error => Self::Unreachable(error.to_string().into()),
        }
    }
}

impl Socket {
    pub async fn open(endpoint: &Endpoint, path: &str) -> Result<Self, Error> {
        let mut request =
            format!("ws://{}{path}", endpoint.address.authority).into_client_request()?;
        request
            .headers_mut()
            .insert(header::HOST, endpoint.host.clone());
        request
            .headers_mut()
            .extend(endpoint.cookie().map(|cookie| (header::COOKIE, cookie)));
        endpoint.address.vouch_for(request.headers_mut());
        let config = WebSocketConfig::default()
            .max_frame_size(Some(MAX_FRAME))
            .max_message_size(Some(MAX_FRAME));
        let connect = async {
            let tcp = TcpStream::connect(&endpoint.address.authority).await?;
            tcp.set_nodelay(true)?;
            tokio_tungstenite::client_async_with_config(request, tcp, Some(config)).await
        };
        let connected = tokio::time::timeout(SILENCE_LIMIT, connect).await;
        let (stream, _) =
            connected.map_err(|_| Error::Unreachable(message!("socket-open-timed-out")))??;
        let mut pings = tokio::time::interval_at(Instant::now() + PING_EVERY, PING_EVERY);
        pings.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        Ok(Self {
            stream,
            pings,
            heard: Instant::now(),
        })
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
                        None => return Err(Error::Unreachable(message!("socket-closed"))),
                    }
                }
                _ = self.pings.tick() => {
                    if self.heard.elapsed() > SILENCE_LIMIT {
                        return Err(Error::Unreachable(message!("socket-silent")));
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
