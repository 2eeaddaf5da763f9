//! A request's body, as it comes from a client.

use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use futures_util::StreamExt;
use http::Version;
use http_body::{Body, Frame, SizeHint};
use hyper::body::Incoming;
use tokio::{runtime::Handle, time::timeout};

/// Long enough for a client to see an early reply, and stop sending.
const DRAIN_TIME: Duration = Duration::from_secs(5);

/// Over HTTP/2, dropping a body that is still arriving resets its stream, and clients then report
/// the reset in place of the reply. So this one reads what is left, and throws it away.
pub struct Received {
    /// `None` only while it is dropped.
    body: Option<Incoming>,
    version: Version,
}

impl Received {
    pub fn new(body: Incoming, version: Version) -> Self {
        Self {
            body: Some(body),
            version,
        }
    }
}

impl Body for Received {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        self.body
            .as_mut()
            .map_or(Poll::Ready(None), |body| Pin::new(body).poll_frame(cx))
    }

    fn is_end_stream(&self) -> bool {
        self.body.as_ref().is_none_or(Incoming::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.body
            .as_ref()
            .map(Incoming::size_hint)
            .unwrap_or_default()
    }
}

impl Drop for Received {
    fn drop(&mut self) {
        if self.version == Version::HTTP_2
            && !self.is_end_stream()
            && let (Some(body), Ok(runtime)) = (self.body.take(), Handle::try_current())
        {
            let mut pieces = axum::body::Body::new(body).into_data_stream();
            let drain = async move { while let Some(Ok(_)) = pieces.next().await {} };
            // It ends by itself, with its stream or its time.
            runtime.spawn(timeout(DRAIN_TIME, drain));
        }
    }
}
