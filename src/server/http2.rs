//! Notices an HTTP/2 reader that has stalled. Unlike an HTTP/1 one, it goes on reading its socket.

use std::{
    pin::Pin,
    sync::{Arc, Weak},
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::body::Body as AnyBody;
use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

/// hyper asks for the next piece once the last is on its way, so small ones show a slow reader's
/// progress.
const PIECE: usize = 16 * 1024;

/// Since when a reply has waited for its reader, if it does.
type Waiting = Mutex<Option<Instant>>;

/// The open streams of one connection.
#[derive(Default)]
pub struct Streams(Mutex<Vec<Weak<Waiting>>>);

/// Counts as open until it is dropped.
pub struct Stream(Arc<Waiting>);

impl Streams {
    pub fn open(&self) -> Stream {
        let waiting = Arc::default();
        let mut streams = self.0.lock();
        streams.retain(|stream| stream.strong_count() > 0);
        streams.push(Arc::downgrade(&waiting));
        Stream(waiting)
    }

    fn all(&self) -> Vec<Arc<Waiting>> {
        self.0.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Resolves once a reply has waited `limit` for a reader that takes nothing.
    pub async fn stalled(&self, limit: Duration) {
        let is_stalled =
            |stream: &Arc<Waiting>| stream.lock().is_some_and(|since| since.elapsed() > limit);
        while !self.all().iter().any(is_stalled) {
            sleep(limit / 4).await;
        }
    }

    /// Resolves `limit` after the last reply was handed over whole. Its end may still be unread.
    pub async fn finished(&self, limit: Duration) {
        while !self.all().is_empty() {
            sleep(limit / 4).await;
        }
        sleep(limit).await;
    }
}

impl Stream {
    pub fn reply(self, body: AnyBody) -> Reply {
        *self.0.lock() = Some(Instant::now());
        Reply {
            body,
            unsent: Bytes::new(),
            stream: self,
        }
    }
}

pub struct Reply {
    body: AnyBody,
    unsent: Bytes,
    stream: Stream,
}

impl Body for Reply {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        if self.unsent.is_empty() {
            *self.stream.0.lock() = None;
            match ready!(Pin::new(&mut self.body).poll_frame(cx)?).map(Frame::into_data) {
                Some(Ok(data)) => self.unsent = data,
                Some(Err(trailers)) => return Poll::Ready(Some(Ok(trailers))),
                None => return Poll::Ready(None),
            }
        }
        *self.stream.0.lock() = Some(Instant::now());
        let length = self.unsent.len().min(PIECE);
        Poll::Ready(Some(Ok(Frame::data(self.unsent.split_to(length)))))
    }

    fn is_end_stream(&self) -> bool {
        self.unsent.is_empty() && self.body.is_end_stream()
    }

    /// hyper asks only before the first piece.
    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
