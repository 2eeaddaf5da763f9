//! Bodies that give up on a stalled peer, and bodies that are changed as they stream.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::{BoxError, body::Body};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body::{Frame, SizeHint};
use tokio::time::Sleep;

use crate::gate::Revocable;

/// A request's body, past the gate.
pub type Admitted = Revocable<crate::gate::Received>;

pub type Polled = Poll<Option<Result<Frame<Bytes>, BoxError>>>;

/// Times one wait at a time, so that a slow transfer that keeps moving is never cut.
pub struct IdleTimer {
    limit: Duration,
    /// Made only when there is a wait to time.
    timer: Option<Pin<Box<Sleep>>>,
}

impl IdleTimer {
    pub fn new(limit: Duration) -> Self {
        Self { limit, timer: None }
    }

    /// Passes `polled` on, or fails once it has been pending for the whole limit.
    pub fn watch<T>(&mut self, cx: &mut Context, polled: Poll<T>) -> Poll<io::Result<T>> {
        if polled.is_ready() {
            self.timer = None;
            return polled.map(Ok);
        }
        let timer = self
            .timer
            .get_or_insert_with(|| Box::pin(tokio::time::sleep(self.limit)));
        ready!(timer.as_mut().poll(cx));
        Poll::Ready(Err(io::Error::new(
            io::ErrorKind::TimedOut,
            t!("transfer-stalled", limit = format!("{:?}", self.limit)),
        )))
    }

    pub fn poll_body<B>(&mut self, cx: &mut Context, body: &mut B) -> Polled
    where
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Unpin,
    {
        let polled = http_body::Body::poll_frame(Pin::new(body), cx);
        self.watch(cx, polled).map(|watched| match watched {
            Ok(frame) => frame.map(|frame| frame.map_err(Into::into)),
            Err(stalled) => Some(Err(stalled.into())),
        })
    }
}

/// A client's request body.
pub struct Upload {
    body: Option<(Admitted, IdleTimer)>,
    /// Set at every chunk, for whoever times the reply.
    pub moved: Option<Arc<AtomicBool>>,
}

impl Upload {
    pub fn new(body: Admitted, idle: Duration) -> Self {
        if http_body::Body::is_end_stream(&body) {
            return Self::empty();
        }
        Self {
            body: Some((body, IdleTimer::new(idle))),
            moved: Some(Arc::default()),
        }
    }

    pub fn empty() -> Self {
        Self {
            body: None,
            moved: None,
        }
    }
}

impl http_body::Body for Upload {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context) -> Polled {
        let Some((body, idle_timer)) = &mut self.body else {
            return Poll::Ready(None);
        };
        let frame = ready!(idle_timer.poll_body(cx, body));
        if let Some(moved) = &self.moved {
            moved.store(true, Ordering::Relaxed);
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body
            .as_ref()
            .is_none_or(|(body, _)| body.is_end_stream())
    }

    fn size_hint(&self) -> SizeHint {
        self.body
            .as_ref()
            .map_or(SizeHint::with_exact(0), |(body, _)| body.size_hint())
    }
}

/// Turns each chunk of a body into the bytes to send for it.
pub trait Filter: Send + 'static {
    fn push(&mut self, chunk: &[u8]) -> Result<Vec<u8>, BoxError>;
    fn finish(self) -> Result<Vec<u8>, BoxError>;
}

/// A body that is cut short stays cut: the filter is never finished, so the client sees no clean
/// end.
pub fn filtered(body: Body, filter: impl Filter) -> Body {
    Body::from_stream(stream::unfold(
        Some((body.into_data_stream(), filter)),
        |state| async {
            let (mut chunks, mut filter) = state?;
            Some(match chunks.next().await {
                Some(Ok(chunk)) => (filter.push(&chunk), Some((chunks, filter))),
                Some(Err(cut)) => (Err(cut.into()), None),
                None => (filter.finish(), None),
            })
        },
    ))
}
