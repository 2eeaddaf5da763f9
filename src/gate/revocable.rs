//! Cuts what a device is sending or receiving when it is revoked.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use axum::BoxError;
use http_body::{Body, Frame, SizeHint};
use tokio_util::sync::CancellationToken;

use super::{Gate, Visitor};

/// A body of which nothing more passes, not even its end, once its device is revoked.
pub struct Revocable<B> {
    body: B,
    /// The device's disconnect, and the gateway's stop, which ends that too but lets transfers drain.
    tokens: Option<(CancellationToken, CancellationToken)>,
}

impl Gate {
    pub fn revocable<B>(&self, body: B, visitor: Option<&Visitor>) -> Revocable<B> {
        let device = visitor.filter(|visitor| visitor.identity.is_revocable());
        Revocable {
            body,
            tokens: device.map(|device| (device.disconnect.clone(), self.stop.clone())),
        }
    }
}

impl<B: Body<Error: Into<BoxError>> + Unpin> Body for Revocable<B> {
    type Data = B::Data;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<Result<Frame<B::Data>, BoxError>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        if self
            .tokens
            .as_ref()
            .is_some_and(|(disconnect, stop)| disconnect.is_cancelled() && !stop.is_cancelled())
        {
            return Poll::Ready(Some(Err("this device was revoked".into())));
        }
        Poll::Ready(frame.map(|frame| frame.map_err(Into::into)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
