//! Accepts connections and serves HTTP on them until the gateway stops.

use std::{
    convert::Infallible,
    io::{self, IoSlice},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use super::route::Gateway;
use crate::{config::Timeouts, gate::Peer, proxy::Patience};

/// The most that a request's line and headers may take, and the most that is buffered for a connection.
const MAX_HEAD: usize = 128 * 1024;

#[derive(Clone)]
pub struct Listener {
    pub gateway: Arc<Gateway>,
    pub timeouts: Timeouts,
    pub tasks: TaskTracker,
    pub stop: CancellationToken,
}

impl Listener {
    pub async fn accept(self, socket: TcpListener) {
        while let Some(accepted) = self.stop.run_until_cancelled(socket.accept()).await {
            match accepted {
                Ok((tcp, from)) => {
                    // It fails only on a connection that is already gone.
                    let _ = tcp.set_nodelay(true);
                    let stream = Impatient { tcp, writes: Patience::new(self.timeouts.idle.0) };
                    let peer = Peer { address: from.ip().to_canonical(), tls: false };
                    self.tasks.spawn(self.clone().serve_http1(stream, peer));
                }
                Err(error) => {
                    // Out of descriptors, as a rule. Trying again at once would only spin.
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }

    async fn serve_http1(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, peer: Peer) {
        let gateway = &self.gateway;
        let service = service_fn(|request: http::Request<_>| {
            // The query is left out: it can hold a credential.
            let span = tracing::debug_span!("request", method = %request.method(), path = request.uri().path());
            async move { Ok::<_, Infallible>(gateway.respond(request, peer).await) }.instrument(span)
        });
        let mut builder = http1::Builder::new();
        // Without a timer, hyper's header timeout silently does nothing.
        builder.timer(TokioTimer::new()).header_read_timeout(self.timeouts.header.0).max_buf_size(MAX_HEAD);
        let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
        let served = match self.stop.run_until_cancelled(&mut connection).await {
            Some(served) => served,
            None => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(error) = served {
            tracing::debug!(%error, "a connection ended");
        }
    }
}

/// A connection that fails when the client stops reading.
struct Impatient {
    tcp: TcpStream,
    writes: Patience,
}

impl AsyncRead for Impatient {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Impatient {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.tcp).poll_write(cx, bytes);
        self.writes.watch(cx, written).map(Result::flatten)
    }

    fn poll_write_vectored(mut self: Pin<&mut Self>, cx: &mut Context, slices: &[IoSlice]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.tcp).poll_write_vectored(cx, slices);
        self.writes.watch(cx, written).map(Result::flatten)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_shutdown(cx)
    }
}
