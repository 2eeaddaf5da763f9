//! Connections to dsh, kept between requests.

use std::{
    collections::VecDeque,
    pin::Pin,
    sync::{Arc, atomic::Ordering},
    task::{Context, Poll},
    time::{Duration, Instant},
};

use axum::BoxError;
use bytes::Bytes;
use http::{Request, Response};
use http_body::{Body, SizeHint};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use parking_lot::{Mutex, MutexGuard};
use tokio::{net::TcpStream, time::timeout};

use super::body::{IdleTimer, Polled, Upload};
use crate::{
    dsh::Endpoint,
    model::{ErrorCode, Problem},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A client that stops reading holds a few of these. It is also the most that the head of dsh's
/// reply may take.
const BUFFER: usize = 64 * 1024;

struct Connection {
    sender: http1::SendRequest<Upload>,
    endpoint: Arc<Endpoint>,
}

pub struct Pool {
    /// Oldest first, each with the time that it fell idle.
    idle: Mutex<VecDeque<(Connection, Instant)>>,
    /// How long dsh may stay silent.
    reply_timeout: Duration,
}

impl Pool {
    pub fn new(reply_timeout: Duration) -> Self {
        Self {
            idle: Mutex::default(),
            reply_timeout,
        }
    }

    fn idle(&self) -> MutexGuard<'_, VecDeque<(Connection, Instant)>> {
        self.idle.lock()
    }

    /// A request is tried again only if hyper hands it back unwritten, so a prompt is never sent
    /// twice.
    pub async fn send(
        self: &Arc<Self>,
        endpoint: &Arc<Endpoint>,
        mut request: Request<Upload>,
    ) -> Result<Response<Download>, Problem> {
        let moved = request.body().moved.clone();
        let upload_has_moved = || {
            moved
                .as_ref()
                .is_some_and(|moved| moved.swap(false, Ordering::Relaxed))
        };
        loop {
            let reused = self.take(endpoint);
            let may_be_stale = reused.is_some();
            let mut connection = match reused {
                Some(connection) => connection,
                None => Box::pin(connect(endpoint)).await?,
            };
            let mut reply = std::pin::pin!(connection.sender.try_send_request(request));
            let reply = loop {
                match timeout(self.reply_timeout, &mut reply).await {
                    Ok(reply) => break reply,
                    Err(_) if upload_has_moved() => continue,
                    Err(_) => {
                        let seconds = self.reply_timeout.as_secs_f32();
                        let detail = t!("dsh-timed-out", seconds);
                        return Err(Problem::new(ErrorCode::DshTimeout, detail));
                    }
                }
            };
            match reply {
                Ok(response) => {
                    return Ok(response.map(|body| Download {
                        body,
                        idle_timer: IdleTimer::new(self.reply_timeout),
                        borrowed: Some((self.clone(), connection)),
                        ended: false,
                    }));
                }
                Err(mut error) => match error.take_message() {
                    Some(unsent) if may_be_stale => request = unsent,
                    _ => return Err(failure(error.into_error())),
                },
            }
        }
    }

    fn take(&self, endpoint: &Arc<Endpoint>) -> Option<Connection> {
        let mut idle = self.idle();
        let now = Instant::now();
        while let Some((oldest, since)) = idle.front()
            && (now - *since > Endpoint::IDLE_LIMIT || oldest.sender.is_closed())
        {
            idle.pop_front();
        }
        let newest = idle.iter().rposition(|(connection, _)| {
            connection.sender.is_ready() && Arc::ptr_eq(&connection.endpoint, endpoint)
        })?;
        idle.remove(newest).map(|(connection, _)| connection)
    }
}

async fn connect(endpoint: &Arc<Endpoint>) -> Result<Connection, Problem> {
    let authority = &endpoint.address.authority;
    let open = async {
        let tcp = timeout(CONNECT_TIMEOUT, TcpStream::connect(authority)).await??;
        tcp.set_nodelay(true)?;
        let handshake = http1::Builder::new()
            .writev(false)
            .max_buf_size(BUFFER)
            .handshake(TokioIo::new(tcp));
        Ok::<_, BoxError>(handshake.await?)
    };
    let (sender, driver) = open.await.map_err(|error| {
        let detail = t!("upstream-unreachable", authority, error);
        Problem::new(ErrorCode::DshUnreachable, detail)
    })?;
    // It ends with its sender and its last body, and its errors reach those.
    tokio::spawn(driver.with_upgrades());
    Ok(Connection {
        sender,
        endpoint: endpoint.clone(),
    })
}

fn failure(error: hyper::Error) -> Problem {
    if error.is_user() {
        return Problem::new(ErrorCode::BadBody, t!("request-body-broken"));
    }
    Problem::new(ErrorCode::DshFailed, t!("upstream-dropped-request", error))
}

/// The body of dsh's reply. Read to its end, it returns the connection to the pool.
pub struct Download {
    body: Incoming,
    idle_timer: IdleTimer,
    /// The connection, and the pool that it goes back to.
    borrowed: Option<(Arc<Pool>, Connection)>,
    ended: bool,
}

impl Download {
    /// For a stream whose silence is normal.
    pub fn into_endless(mut self) -> Self {
        self.idle_timer = IdleTimer::new(Duration::MAX);
        self
    }
}

impl Body for Download {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context) -> Polled {
        let this = self.get_mut();
        let polled = this.idle_timer.poll_body(cx, &mut this.body);
        this.ended = matches!(polled, Poll::Ready(None));
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        let was_read_whole = self.ended || self.body.is_end_stream();
        if was_read_whole && let Some((pool, connection)) = self.borrowed.take() {
            pool.idle().push_back((connection, Instant::now()));
        }
    }
}
