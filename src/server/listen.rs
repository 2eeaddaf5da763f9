//! Accepts connections and serves HTTP on them until the gateway stops.

use std::{
    convert::Infallible,
    io,
    net::SocketAddr,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    task::{Context, Poll},
    time::Duration,
};

use axum::response::Response;
use http::{Request, header};
use hyper::{
    body::Incoming,
    server::conn::{http1, http2},
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use super::{
    http2::Streams,
    limiter::{ConnectionLimiter, Permit},
    route::Gateway,
};
use crate::{
    api,
    config::Timeouts,
    gate::{Peer, Peers, Process},
    platform::sockets::Ends,
    proxy::IdleTimer,
    text::messages,
    tls::acme,
};

/// The most that a request's line and headers may take, and the most that is buffered for a
/// connection.
const MAX_HEAD: usize = 128 * 1024;
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Listener {
    pub gateway: Arc<Gateway>,
    pub timeouts: Timeouts,
    pub limiter: ConnectionLimiter,
    pub peers: Option<Arc<Peers>>,
    pub tasks: TaskTracker,
    pub stop: CancellationToken,
}

impl Listener {
    pub async fn accept(self, socket: Arc<TcpListener>, tls: Option<TlsAcceptor>) {
        while let Some(accepted) = self.stop.run_until_cancelled(socket.accept()).await {
            match accepted {
                Ok((tcp, from)) => {
                    if let Some(permit) = self.limiter.try_acquire(from.ip().to_canonical()) {
                        self.tasks
                            .spawn(self.clone().serve(tcp, from, permit, tls.clone()));
                    }
                }
                Err(error) => {
                    // Out of descriptors, as a rule. Trying again at once would only spin.
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                }
            }
        }
    }

    async fn serve(
        self,
        tcp: TcpStream,
        from: SocketAddr,
        permit: Permit,
        tls: Option<TlsAcceptor>,
    ) {
        // These fail only on a connection that is already gone.
        let (Ok(ours), Ok(())) = (tcp.local_addr(), tcp.set_nodelay(true)) else {
            return;
        };
        let process = match &self.peers {
            Some(peers) => peers.identify(Ends::new(ours, from)).await,
            None => Process::Ordinary,
        };
        let peer = Peer {
            address: from.ip().to_canonical(),
            tls: tls.is_some(),
            process,
        };
        let permit = Arc::new(permit);
        let stream = WriteTimeout {
            tcp,
            writes: IdleTimer::new(self.timeouts.idle.0),
            _permit: permit.clone(),
        };
        match tls {
            Some(tls) => Box::pin(self.serve_tls(tls, stream, peer, permit)).await,
            None => self.serve_http1(stream, peer, permit).await,
        }
    }

    async fn serve_tls(
        self,
        tls: TlsAcceptor,
        stream: WriteTimeout,
        peer: Peer,
        permit: Arc<Permit>,
    ) {
        let handshake = tokio::time::timeout(self.timeouts.header.0, tls.accept(stream));
        let Some(Ok(Ok(stream))) = self.stop.run_until_cancelled(handshake).await else {
            return;
        };
        let (_, session) = stream.get_ref();
        match session.alpn_protocol() {
            Some(b"h2") => self.serve_http2(stream, peer, permit).await,
            Some(acme::CHALLENGE_PROTOCOL) => {}
            _ => self.serve_http1(stream, peer, permit).await,
        }
    }

    /// Browsers open their WebSockets on separate HTTP/1.1 connections, since extended CONNECT is
    /// not offered.
    async fn serve_http2(
        self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: Peer,
        permit: Arc<Permit>,
    ) {
        let (requests, streams) = (AtomicU64::new(0), Streams::default());
        let service = service_fn(|request| {
            requests.fetch_add(1, Ordering::Relaxed);
            let (gateway, permit, stream) = (self.gateway.clone(), permit.clone(), streams.open());
            async move {
                let response = respond(&gateway, request, peer, &permit).await;
                response.map(|response| response.map(|body| stream.reply(body)))
            }
        });
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder
            .timer(TokioTimer::new())
            .keep_alive_interval(self.timeouts.ping.0)
            .keep_alive_timeout(self.timeouts.idle.0);
        builder.max_header_list_size(MAX_HEAD as u32);
        let mut connection =
            std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
        // HTTP/2 has no timeout of its own for a connection on which nothing is asked.
        let fell_idle = async {
            loop {
                let before = requests.load(Ordering::Relaxed);
                tokio::time::sleep(self.timeouts.header.0).await;
                if requests.load(Ordering::Relaxed) == before {
                    break;
                }
            }
        };
        let idle = self.timeouts.idle.0;
        let served = tokio::select! {
            served = &mut connection => served,
            () = streams.stalled(idle) => return,
            _ = self.stop.run_until_cancelled(fell_idle) => {
                if requests.load(Ordering::Relaxed) == 0 {
                    return;
                }
                // Streams that are open go on.
                connection.as_mut().graceful_shutdown();
                tokio::select! {
                    served = connection => served,
                    () = streams.stalled(idle) => return,
                    () = streams.finished(idle) => return,
                }
            }
        };
        if let Err(error) = served {
            tracing::debug!(%error, "a connection ended");
        }
    }

    async fn serve_http1(
        self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: Peer,
        permit: Arc<Permit>,
    ) {
        let service = service_fn(|request| respond(&self.gateway, request, peer, &permit));
        let mut builder = http1::Builder::new();
        // Without a timer, hyper's header timeout silently does nothing.
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(self.timeouts.header.0)
            .max_buf_size(MAX_HEAD);
        // Copying a reply into one buffer costs less than a vectored write does in the kernel.
        builder.writev(false);
        let mut connection = std::pin::pin!(
            builder
                .serve_connection(TokioIo::new(stream), service)
                .with_upgrades()
        );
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

async fn respond(
    gateway: &Gateway,
    request: Request<Incoming>,
    peer: Peer,
    permit: &Permit,
) -> Result<Response, Infallible> {
    // The query is left out, and so is the path of a notice's link: they can hold a credential.
    let path = request.uri().path();
    let span = tracing::debug_span!(
        "request",
        method = %request.method(),
        path = if api::is_open(path) { "(open route)" } else { path },
    );
    let accepted = request.headers().get(header::ACCEPT_LANGUAGE);
    let language = accepted.and_then(|accepted| messages::preferred_in(accepted.to_str().ok()?));
    // Pinned first, since each wrapper would copy its few kilobytes.
    let responding = std::pin::pin!(gateway.respond(request, peer, permit));
    Ok(messages::in_language(language, responding.instrument(span)).await)
}

/// A connection that fails when the client stops reading.
struct WriteTimeout {
    tcp: TcpStream,
    writes: IdleTimer,
    /// Here, so that a connection keeps its permit after an upgrade.
    _permit: Arc<Permit>,
}

impl AsyncRead for WriteTimeout {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_read(cx, buffer)
    }
}

impl AsyncWrite for WriteTimeout {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.tcp).poll_write(cx, bytes);
        self.writes.watch(cx, written).map(Result::flatten)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_shutdown(cx)
    }
}
