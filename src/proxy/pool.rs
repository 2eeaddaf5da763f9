//! Connections to dsh, kept between requests.

use std::{
    collections::VecDeque,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError, atomic::Ordering},
    task::{Context, Poll},
    time::{Duration, Instant},
};

use axum::BoxError;
use bytes::Bytes;
use http::{Request, Response};
use http_body::{Body, SizeHint};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpStream, time::timeout};

use super::body::{IdleTimer, Polled, Upload};
use crate::{dsh::Endpoint, model::ErrorCode, problem::Problem};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A client that stops reading holds a few of these. It is also the most that the head of dsh's reply may take.
const BUFFER: usize = 64 * 1024;

struct Connection {
    sender: http1::SendRequest<Upload>,
    endpoint: Arc<Endpoint>,
}

pub struct Pool {
    /// Oldest first, each with the time that it fell idle.
    idle: Mutex<VecDeque<(Connection, Instant)>>,
    /// How long dsh may stay silent.
    patience: Duration,
}

impl Pool {
    pub fn new(patience: Duration) -> Self {
        Self {
            idle: Mutex::default(),
            patience,
        }
    }

    fn idle(&self) -> MutexGuard<'_, VecDeque<(Connection, Instant)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A request is tried again only if hyper hands it back unwritten, so a prompt is never sent twice.
    pub async fn send(
        self: &Arc<Self>,
        endpoint: &Arc<Endpoint>,
        mut request: Request<Upload>,
    ) -> Result<Response<Download>, Problem> {
        let moved = request.body().moved.clone();
        loop {
            let reused = self.take(endpoint);
            let may_be_stale = reused.is_some();
            let mut connection = match reused {
                Some(connection) => connection,
                None => Box::pin(connect(endpoint)).await?,
            };
            let mut reply = std::pin::pin!(connection.sender.try_send_request(request));
            let reply = loop {
                match timeout(self.patience, &mut reply).await {
                    Ok(reply) => break reply,
                    Err(_)
                        if moved
                            .as_ref()
                            .is_some_and(|moved| moved.swap(false, Ordering::Relaxed)) => {}
                    Err(_) => {
                        let detail = format!(
                            "dsh did not answer within {} s",
                            self.patience.as_secs_f32()
                        );
                        return Err(Problem::new(ErrorCode::DshTimeout, detail));
                    }
                }
            };
            match reply {
                Ok(response) => {
                    let (patience, home) = (
                        IdleTimer::new(self.patience),
                        Some((self.clone(), connection)),
                    );
                    return Ok(response.map(|body| Download {
                        body,
                        patience,
                        home,
                        ended: false,
                    }));
                }
                Err(mut error) => match error.take_message().filter(|_| may_be_stale) {
                    Some(unsent) => request = unsent,
                    None => return Err(failure(error.into_error())),
                },
            }
        }
    }

    fn take(&self, endpoint: &Arc<Endpoint>) -> Option<Connection> {
        let mut idle = self.idle();
        let now = Instant::now();
        while idle
            .front()
            .is_some_and(|(it, since)| now - *since > Endpoint::IDLE_LIMIT || it.sender.is_closed())
        {
            idle.pop_front();
        }
        let newest = idle
            .iter()
            .rposition(|(it, _)| it.sender.is_ready() && Arc::ptr_eq(&it.endpoint, endpoint))?;
        idle.remove(newest).map(|(connection, _)| connection)
    }
}

async fn connect(endpoint: &Arc<Endpoint>) -> Result<Connection, Problem> {
    let open = async {
        let tcp = timeout(
            CONNECT_TIMEOUT,
            TcpStream::connect(&endpoint.address.authority),
        )
        .await??;
        tcp.set_nodelay(true)?;
        Ok::<_, BoxError>(
            http1::Builder::new()
                .writev(false)
                .max_buf_size(BUFFER)
                .handshake(TokioIo::new(tcp))
                .await?,
        )
    };
    let (sender, driver) = open.await.map_err(|error| {
        Problem::new(
            ErrorCode::DshUnreachable,
            format!(
                "dsh does not answer at {}: {error}",
                endpoint.address.authority
            ),
        )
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
        return Problem::new(
            ErrorCode::BadBody,
            "the request's body stalled, was cut short or was malformed",
        );
    }
    Problem::new(
        ErrorCode::DshFailed,
        format!("dsh dropped the request, which was not sent again: {error}"),
    )
}

/// The body of dsh's reply. Read to its end, it returns the connection to the pool.
pub struct Download {
    body: Incoming,
    patience: IdleTimer,
    home: Option<(Arc<Pool>, Connection)>,
    ended: bool,
}

impl Download {
    /// For a stream whose silence is normal.
    pub fn into_endless(mut self) -> Self {
        self.patience = IdleTimer::new(Duration::MAX);
        self
    }
}

impl Body for Download {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context) -> Polled {
        let this = self.get_mut();
        let polled = this.patience.poll_body(cx, &mut this.body);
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
        if let Some((pool, connection)) = self
            .home
            .take()
            .filter(|_| self.ended || self.body.is_end_stream())
        {
            pool.idle().push_back((connection, Instant::now()));
        }
    }
}
