//! Keeps a quiet event stream alive through NATs and front proxies.

use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio_util::sync::CancellationToken;

use super::pool::Download;

const COMMENT: &[u8] = b":\n\n";

/// Sends a comment after each `interval` of silence, but only between events. The stream ends when
/// `disconnect` is cancelled.
pub fn keep_alive(events: Download, interval: Duration, disconnect: CancellationToken) -> Body {
    let start = (Body::new(events).into_data_stream(), Tail::AT_START);
    let chunks = stream::unfold(start, move |(mut chunks, mut tail)| async move {
        loop {
            let chunk = match tokio::time::timeout(interval, chunks.next()).await {
                Ok(chunk) => chunk?,
                Err(_) if tail.is_between_events() => Ok(Bytes::from_static(COMMENT)),
                Err(_) => continue,
            };
            if let Ok(bytes) = &chunk {
                tail.push(bytes);
            }
            return Some((chunk, (chunks, tail)));
        }
    });
    Body::from_stream(chunks.take_until(disconnect.cancelled_owned()))
}

/// The last bytes sent: enough to see the blank line that ends an event.
struct Tail([u8; 3]);

impl Tail {
    const AT_START: Self = Self(*b"\n\n\n");

    fn push(&mut self, chunk: &[u8]) {
        let start = chunk.len().saturating_sub(self.0.len());
        for byte in &chunk[start..] {
            self.0 = [self.0[1], self.0[2], *byte];
        }
    }

    fn is_between_events(&self) -> bool {
        self.0.ends_with(b"\n\n") || self.0.ends_with(b"\n\r\n")
    }
}
