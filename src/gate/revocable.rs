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
    /// `None` for a visitor that cannot be revoked.
    revocation: Option<Revocation>,
}

struct Revocation {
    disconnect: CancellationToken,
    stop: CancellationToken,
}

impl Revocation {
    /// Stopping the gateway cancels `disconnect` too, but then transfers are left to drain.
    fn has_happened(&self) -> bool {
        self.disconnect.is_cancelled() && !self.stop.is_cancelled()
    }
}

impl Gate {
    pub fn revocable<B>(&self, body: B, visitor: Option<&Visitor>) -> Revocable<B> {
        let device = visitor.filter(|visitor| visitor.identity.is_revocable());
        let revocation = device.map(|device| Revocation {
            disconnect: device.disconnect.clone(),
            stop: self.stop.clone(),
        });
        Revocable { body, revocation }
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
        if let Some(revocation) = &self.revocation
            && revocation.has_happened()
        {
            return Poll::Ready(Some(Err(t!("device-login-revoked").into())));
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
