//! Keeps a quiet event stream alive through NATs and front proxies.

use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio_util::sync::CancellationToken;

use super::pool::Download;

/// Sends a comment after each `interval` of silence, but only between events. Ends when `disconnect` does.
pub fn keep_alive(events: Download, interval: Duration, disconnect: CancellationToken) -> Body {
    let start = (Body::new(events).into_data_stream(), *b"\n\n\n");
    let chunks = stream::unfold(start, move |(mut chunks, mut tail)| async move {
        loop {
            let chunk = match tokio::time::timeout(interval, chunks.next()).await {
                Ok(chunk) => chunk?,
                Err(_) if matches!(&tail, [_, b'\n', b'\n'] | b"\n\r\n") => {
                    Ok(Bytes::from_static(b":\n\n"))
                }
                Err(_) => continue,
            };
            for byte in chunk
                .iter()
                .flat_map(|chunk| &chunk[chunk.len().saturating_sub(3)..])
            {
                tail = [tail[1], tail[2], *byte];
            }
            return Some((chunk, (chunks, tail)));
        }
    });
    Body::from_stream(chunks.take_until(disconnect.cancelled_owned()))
}
