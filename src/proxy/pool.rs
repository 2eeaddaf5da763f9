//! Connections to dsh, kept between requests.

use std::{
    collections::VecDeque,
    pin::Pin,
    sync::{Arc, Weak},
    task::{Context, Poll},
    time::{Duration, Instant},
};

use axum::BoxError;
use bytes::Bytes;
use http::{Request, Response};
use http_body::{Body, SizeHint};
use hyper::body::Incoming;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::{
    body::{IdleTimer, Polled, Upload},
    connection::Connection,
};
use crate::{
    dsh::Endpoint,
    model::{ErrorCode, Problem},
};

pub struct Pool {
    idle: Mutex<Idle>,
    /// How long dsh may stay silent.
    reply_timeout: Duration,
}

#[derive(Default)]
struct Idle {
    /// Oldest first, each with the time that it fell idle.
    connections: VecDeque<(Connection, Instant)>,
    is_swept: bool,
}

impl Idle {
    fn close_expired(&mut self) {
        let now = Instant::now();
        while let Some((_, since)) = self.connections.front()
            && now - *since > Endpoint::IDLE_LIMIT
        {
            self.connections.pop_front();
        }
    }
}

impl Pool {
    pub fn new(reply_timeout: Duration) -> Self {
        Self {
            idle: Mutex::default(),
            reply_timeout,
        }
    }

    /// A request is tried again only if hyper hands it back unwritten, so a prompt is never sent
    /// twice.
    pub async fn send(
        self: &Arc<Self>,
        endpoint: &Arc<Endpoint>,
        mut request: Request<Upload>,
    ) -> Result<Response<Download>, Problem> {
        loop {
            let reused = self.take(endpoint);
            let may_be_stale = reused.is_some();
            let mut connection = match reused {
                Some(connection) => connection,
                None => Box::pin(Connection::open(endpoint)).await?,
            };
            let Some(reply) = connection.send(request, self.reply_timeout).await else {
                let seconds = self.reply_timeout.as_secs_f32();
                let detail = t!("dsh-timed-out", seconds);
                return Err(Problem::new(ErrorCode::DshTimeout, detail));
            };
            match reply {
                Ok(response) => {
                    return Ok(response.map(|body| Download {
                        body,
                        idle_timer: IdleTimer::new(self.reply_timeout),
                        connection: Some(connection),
                        pool: self.clone(),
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

    /// One that dsh has closed meanwhile hands its request back.
    fn take(&self, endpoint: &Arc<Endpoint>) -> Option<Connection> {
        let mut idle = self.idle.lock();
        idle.close_expired();
        let newest = idle
            .connections
            .iter()
            .rposition(|(connection, _)| Arc::ptr_eq(&connection.endpoint, endpoint))?;
        let (connection, _) = idle.connections.remove(newest)?;
        Some(connection)
    }

    fn give_back(self: &Arc<Self>, mut connection: Connection) {
        if !connection.is_idle() {
            return connection.finish_apart();
        }
        let mut idle = self.idle.lock();
        idle.connections.push_back((connection, Instant::now()));
        if !idle.is_swept
            && let Ok(runtime) = Handle::try_current()
        {
            idle.is_swept = true;
            runtime.spawn(sweep(Arc::downgrade(self)));
        }
    }
}

/// No task drives an idle connection, so this closes them when no request comes to do it.
async fn sweep(pool: Weak<Pool>) {
    loop {
        tokio::time::sleep(Endpoint::IDLE_LIMIT).await;
        let Some(pool) = pool.upgrade() else {
            return;
        };
        let mut idle = pool.idle.lock();
        idle.close_expired();
        if idle.connections.is_empty() {
            idle.is_swept = false;
            return;
        }
    }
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
    /// Taken only when this is dropped.
    connection: Option<Connection>,
    pool: Arc<Pool>,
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
        let Some(connection) = &mut this.connection else {
            return Poll::Ready(None);
        };
        let polled = connection.poll_body(cx, &mut this.body);
        this.ended = matches!(polled, Poll::Ready(None));
        this.idle_timer.watch_body(cx, polled)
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
        if was_read_whole && let Some(connection) = self.connection.take() {
            self.pool.give_back(connection);
        }
    }
}
